"""The rule that gives a linear learner's vectors a meaning for networks.

Every vector is multiplied out into a sum of factors times points (x, x'), traces and weights. In a dot product with
the weights f, the point x then stands for the output f(x). In f's update, it stands for the gradient of f(x).
What cannot be multiplied out, such as abs(z), is kept whole. It works on the entries of those gradients.
The factors are symbols when a learner is compiled, and numbers when it runs on NumPy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from rlrun.compiler.graph.learner import Quantity
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.symbols import Symbol, is_constant
from rlrun.learners.contract import Role

Number = Quantity  # one that is no vector

_NO_OUTPUT = "which is no network's output. For a sum over its parameters, write total(a * b)"


class NoMeaning(TypeError):
    """Says what a learner does that has no meaning for a network."""


class Kind(Enum):
    """What an atom is."""

    POINT = auto()  # one of a transition's two states, with a weight on each of the network's outputs
    TRACE = auto()
    WEIGHTS = auto()
    MOMENT = auto()
    ONES = auto()  # the vector with 1 in every entry
    RESULT = auto()  # of an `Operation`

    @staticmethod
    def of_field(role: Role) -> "Kind":
        """The kind of a vector in the learner's state."""
        return {Role.TRACE: Kind.TRACE, Role.WEIGHTS: Kind.WEIGHTS, Role.MOMENT: Kind.MOMENT}[role]


class Atom(NamedTuple):
    """A vector that cannot be multiplied out any further."""

    kind: Kind
    name: str


_ONES = Atom(Kind.ONES, "1")


class Combination(np.lib.mixins.NDArrayOperatorsMixin):
    """A learner's vector, as Σ factor × atom. All arithmetic on it goes to its interpreter."""

    ndim = 1

    def __init__(self, interpreter: "Interpreter", terms: Mapping[Atom, Number]) -> None:
        self.interpreter = interpreter
        self.terms = {atom: factor for atom, factor in terms.items() if not _is_symbolic_zero(factor)}

    def factors(self, kind: Kind) -> dict[str, Number]:
        """The factors of its atoms of one kind, by their names."""
        return {atom.name: factor for atom, factor in self.terms.items() if atom.kind is kind}

    def has_only(self, *kinds: Kind) -> bool:
        """Whether all its atoms are of these kinds."""
        return all(atom.kind in kinds for atom in self.terms)

    @property
    def is_plain(self) -> bool:
        """Whether it is a sum of scaled points, traces and weights."""
        return self.has_only(Kind.POINT, Kind.TRACE, Kind.WEIGHTS)

    def dot(self, other: "Combination") -> Number:
        """The dot product, which is made of networks' outputs."""
        return self.interpreter.apply("dot", self, other)

    __matmul__ = dot

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Quantity, **options: object) -> Quantity:
        return self.interpreter.apply(ufunc.__name__, *args)

    def __array_function__(
        self, function: Callable[..., object], types: object, args: Sequence[Quantity], options: object
    ) -> Quantity:
        return self.interpreter.apply(function.__name__, *args)

    def __repr__(self) -> str:
        if not self.terms:
            return "0"
        return " + ".join(f"{factor}·{atom.name}" for atom, factor in self.terms.items())


class Operation(NamedTuple):
    """Something that a learner does to vectors entry by entry, by NumPy's name for it."""

    op: str
    operands: list[Combination]


class Trial(NamedTuple):
    """A network with just-updated weights, which a learner reads before its step is over."""

    field: str
    weights: Combination


def trace_array(trace: str, field: str) -> str:
    """The name of the array that holds a trace of one field's gradients. Each network that needs it has its own."""
    return f"{trace} of {field}"


def _traced_output(trace: str, network: str) -> str:
    """The name of the number that stands in for dot(network, trace): the trace of the network's outputs."""
    return f"{trace} of {network}'s output"


class Interpreter(ABC):
    """Applies the rule to the operations of one call of a learner."""

    def __init__(self, program: Program, batched: bool) -> None:
        self.program = program
        self.batched = batched
        self.operations: dict[str, Operation] = {}  # by the names of their results
        self.trials: dict[str, Trial] = {}
        self._dotted_traces: list[tuple[str, str]] = []  # each is a network and a trace

    @abstractmethod
    def output(self, network: str, point: str) -> Number:
        """A network's outputs at a point, weighted and summed."""

    @abstractmethod
    def number(self, name: str) -> Number:
        """The old value of a number in the state."""

    @abstractmethod
    def total(self, vector: Combination) -> Number:
        """The sum of a vector's entries, on the network whose update uses it."""

    @abstractmethod
    def mean(self, number: Number) -> Number:
        """A number's mean over the batch, in which a masked sample counts as 0."""

    @abstractmethod
    def start_trial(self, name: str, field: str, weights: Combination) -> None:
        """Get ready to give the outputs of the network `name`, which has these just-updated weights."""

    def vector(self, kind: Kind, name: str) -> Combination:
        """One atom by itself."""
        return Combination(self, {Atom(kind, name): 1.0})

    def as_vector(self, value: Quantity) -> Combination:
        """A vector as it is, or the vector that has a number in every entry."""
        if isinstance(value, Combination):
            return value
        return Combination(self, {} if _is_zero(value) else {_ONES: value})

    def apply(self, op: str, *args: Quantity) -> Quantity:
        """The result of one operation, of which at least one operand is a vector."""
        is_vector = [isinstance(arg, Combination) for arg in args]
        if op == "dot":
            return self._dot(*args)
        if op == "sum":
            return self.total(*args)
        if op in ("add", "subtract", "negative"):
            return self._termwise(getattr(np, op), args)
        if op == "where" and not is_vector[0]:
            return self._termwise(lambda if_true, if_false: np.where(args[0], if_true, if_false), args[1:])
        if op == "multiply" and not is_vector[0]:
            return self._termwise(lambda factor: args[0] * factor, [args[1]])
        if op == "multiply" and not is_vector[1]:
            return self._termwise(lambda factor: args[1] * factor, [args[0]])
        if op == "divide" and not is_vector[1]:
            return self._termwise(lambda factor: factor / args[1], [args[0]])
        name = f"{op} {len(self.operations) + 1}"
        self.operations[name] = Operation(op, [self.as_vector(arg) for arg in args])
        return self.vector(Kind.RESULT, name)

    def scaled_result(self, name: str, factor: Number) -> tuple[Number, Operation]:
        """A factor and an operation whose product is factor × the result `name`.

        δ(x / v) becomes (δx) / v. In a batch, each sample's δ then meets its own x, before the mean is taken.
        """
        op, operands = self.operations[name]
        has_points = [bool(operand.factors(Kind.POINT)) for operand in operands]
        if op == "divide" or (op == "multiply" and has_points == [True, False]):
            return 1.0, Operation(op, [self.apply("multiply", factor, operands[0]), operands[1]])
        if op == "multiply" and has_points == [False, True]:
            return 1.0, Operation(op, [operands[0], self.apply("multiply", factor, operands[1])])
        return factor, Operation(op, operands)

    def step(self, field: str, new: Combination, step_size: Number = 1.0) -> Combination:
        """(new − old) / step size, for a field of weights. In a batch, a masked sample adds nothing to their decay."""
        step = (new - self.vector(Kind.WEIGHTS, field)) / step_size
        own = Atom(Kind.WEIGHTS, field)
        if self.batched and step.is_plain and own in step.terms:
            return Combination(self, step.terms | {own: self.mean(step.terms[own])})
        return step

    def owner(self, name: str) -> str:
        """The field whose network some weights or a moment belong to."""
        return self.program.update.weights_of_moments.get(name, name)

    def networks_of(self, vector: Combination) -> list[str]:
        """The fields whose networks a vector can lie on."""
        fields = self.program.update.weight_fields
        for atom in vector.terms:
            fields = [field for field in fields if self._can_lie_on(atom, field)]
        return fields

    def _can_lie_on(self, atom: Atom, field: str) -> bool:
        """A point or a trace belongs to the weights that move along it, if there are any."""
        if atom.kind is Kind.ONES:
            return True
        if atom.kind is Kind.RESULT:
            return all(field in self.networks_of(operand) for operand in self.operations[atom.name].operands)
        if atom.kind in (Kind.WEIGHTS, Kind.MOMENT):
            return self.owner(atom.name) == field
        label = f"t.{atom.name}" if atom.kind is Kind.POINT else f"s.{atom.name}"
        movers = [name for name in self.program.update.weight_fields if self.program.moves_along(name, label)]
        return field in movers or not movers

    def traced_outputs(self, new_trace: Callable[[str], Combination]) -> dict[str, Number]:
        """The new value of each number that stood in for a trace in a dot product."""
        new = {}
        for network, trace in self._dotted_traces:  # the list grows if one trace reads another
            new[_traced_output(trace, network)] = self._outputs(network, new_trace(trace))
        return new

    def _termwise(self, function: Callable[..., Number], vectors: Iterable[Quantity]) -> Combination:
        """Apply a function to the vectors' factors, atom by atom. A vector that lacks an atom has the factor 0."""
        operands = [self.as_vector(vector).terms for vector in vectors]
        result = {}
        for terms in operands:
            for atom in terms:
                if atom not in result:
                    factors = [operand.get(atom, 0.0) for operand in operands]
                    result[atom] = function(*factors)
        return Combination(self, result)

    def _dot(self, left: Combination, right: Combination) -> Number:
        if not left.terms or not right.terms:
            return 0.0
        if right.has_only(Kind.ONES):  # this is how a graph records a total
            return self.total(left * right.terms[_ONES])
        if left.factors(Kind.WEIGHTS) and right.is_plain:
            return self._weights_dot(left, right)
        if right.factors(Kind.WEIGHTS) and left.is_plain:
            return self._weights_dot(right, left)
        if not left.is_plain or not right.is_plain:
            raise NoMeaning(f"takes a dot product with a moment or an entry-wise result, {_NO_OUTPUT}")
        if self.batched:
            raise NoMeaning(
                "takes a dot product of two gradients, and a batch has only their means. "
                "Use agent.batch=1, or total(a * b) if the means will do"
            )
        return self.total(left * right)

    def _weights_dot(self, weights: Combination, other: Combination) -> Number:
        if other.factors(Kind.WEIGHTS):
            raise NoMeaning(f"takes a dot product of weights with weights, {_NO_OUTPUT}")
        fields = weights.factors(Kind.WEIGHTS)
        are_old_weights = len(fields) == len(weights.terms)
        if are_old_weights:
            return sum(factor * self._outputs(field, other) for field, factor in fields.items())
        if len(fields) > 1:
            raise NoMeaning(f"adds up the weights {' and '.join(fields)}, which belong to separate networks")
        [field] = fields
        return self._outputs(self._trial(field, weights), other)

    def _trial(self, field: str, weights: Combination) -> str:
        """The name of the network with these just-updated weights."""
        for name, trial in self.trials.items():
            if trial.weights is weights:
                return name
        name = f"trial {len(self.trials) + 1} of {field}"
        self.start_trial(name, field, weights)
        self.trials[name] = Trial(field, weights)
        return name

    def _outputs(self, network: str, vector: Combination) -> Number:
        """What the dot product of a network's weights with a vector of points and traces stands for."""
        total: Number = 0.0
        for (kind, name), factor in vector.terms.items():
            if kind is Kind.POINT:
                total = total + factor * self.output(network, name)
            else:
                if (network, name) not in self._dotted_traces:
                    self._dotted_traces.append((network, name))
                total = total + factor * self.number(_traced_output(name, network))
        return total


def _is_symbolic_zero(number: Number) -> bool:
    return isinstance(number, Symbol) and is_constant(number, 0)


def _is_zero(number: Number) -> bool:
    if isinstance(number, Symbol):
        return is_constant(number, 0)
    return not np.any(number)
