"""The rule that gives a linear learner's vectors a meaning for networks.

Every vector is multiplied out into a sum of factors times points (x, x'), traces and weights. In a dot product with
the weights f, the point x then stands for the output f(x). In f's update, it stands for the gradient of f(x).
The factors are symbols when a learner is compiled, and numbers when it runs on NumPy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from rlrun.compiler.graph.learner import Quantity
from rlrun.compiler.graph.symbols import Symbol, is_constant
from rlrun.learners.contract import Role

Number = Quantity  # one that is no vector


class NotLinear(TypeError):
    """Says what a learner does that has no meaning for a network."""


class Kind(Enum):
    """What an atom is."""

    POINT = auto()  # one of a transition's two states, with a weight on each of the network's outputs
    TRACE = auto()
    WEIGHTS = auto()

    @staticmethod
    def of_field(role: Role) -> "Kind":
        """The kind of a vector in the learner's state."""
        return Kind.TRACE if role is Role.TRACE else Kind.WEIGHTS


class Atom(NamedTuple):
    """A vector that the learner is given, and that cannot be multiplied out any further."""

    kind: Kind
    name: str


class Combination(np.lib.mixins.NDArrayOperatorsMixin):
    """A learner's vector, as Σ factor × atom. All arithmetic on it goes to its interpreter."""

    ndim = 1

    def __init__(self, interpreter: "Interpreter", terms: Mapping[Atom, Number]) -> None:
        self.interpreter = interpreter
        self.terms = {atom: factor for atom, factor in terms.items() if not _is_symbolic_zero(factor)}

    def factors(self, kind: Kind) -> dict[str, Number]:
        """The factors of its atoms of one kind, by their names."""
        return {atom.name: factor for atom, factor in self.terms.items() if atom.kind is kind}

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

    def __init__(self) -> None:
        self.trials: dict[str, Trial] = {}
        self._dotted_traces: list[tuple[str, str]] = []  # each is a network and a trace

    @abstractmethod
    def output(self, network: str, point: str) -> Number:
        """A network's outputs at a point, weighted and summed."""

    @abstractmethod
    def number(self, name: str) -> Number:
        """The old value of a number in the state."""

    @abstractmethod
    def start_trial(self, name: str, field: str, weights: Combination) -> None:
        """Get ready to give the outputs of the network `name`, which has these just-updated weights."""

    def vector(self, kind: Kind, name: str) -> Combination:
        """One atom by itself."""
        return Combination(self, {Atom(kind, name): 1.0})

    def apply(self, op: str, *args: Quantity) -> Quantity:
        """The result of one operation, of which at least one operand is a vector."""
        is_vector = [isinstance(arg, Combination) for arg in args]
        if op == "dot":
            return self._dot(*args)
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
        raise NotLinear(f"applies {op} to a vector's entries, where a network allows only sums of scaled vectors")

    def traced_outputs(self, new_trace: Callable[[str], Combination]) -> dict[str, Number]:
        """The new value of each number that stood in for a trace in a dot product."""
        new = {}
        for network, trace in self._dotted_traces:  # the list grows if one trace reads another
            new[_traced_output(trace, network)] = self._outputs(network, new_trace(trace))
        return new

    def _termwise(self, function: Callable[..., Number], vectors: Iterable[Quantity]) -> Combination:
        """Apply a function to the vectors' factors, atom by atom. A vector that lacks an atom has the factor 0."""
        operands: list[dict[Atom, Number]] = []
        for vector in vectors:
            if isinstance(vector, Combination):
                operands.append(vector.terms)
            elif _is_zero(vector):
                operands.append({})
            else:
                raise NotLinear("mixes a number into every entry of a vector, and a network's vectors have no entries")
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
        if left.factors(Kind.WEIGHTS):
            return self._weights_dot(left, right)
        if right.factors(Kind.WEIGHTS):
            return self._weights_dot(right, left)
        raise NotLinear("takes a dot product of features or traces with each other, which is no network's output")

    def _weights_dot(self, weights: Combination, other: Combination) -> Number:
        if other.factors(Kind.WEIGHTS):
            raise NotLinear("takes a dot product of weights with weights, which is no network's output")
        fields = weights.factors(Kind.WEIGHTS)
        are_old_weights = len(fields) == len(weights.terms)
        if are_old_weights:
            return sum(factor * self._outputs(field, other) for field, factor in fields.items())
        if len(fields) > 1:
            raise NotLinear(f"adds up the weights {' and '.join(fields)}, which belong to separate networks")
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


def needed_traces(vectors: Iterable[Combination], new_trace: Callable[[str], Combination]) -> list[str]:
    """The traces that these vectors read, directly or through other traces."""
    traces: list[str] = []
    for vector in vectors:
        traces += [name for name in vector.factors(Kind.TRACE) if name not in traces]
    for trace in traces:  # the list grows if one trace reads another
        traces += [name for name in new_trace(trace).factors(Kind.TRACE) if name not in traces]
    return traces


def _is_symbolic_zero(number: Number) -> bool:
    return isinstance(number, Symbol) and is_constant(number, 0)


def _is_zero(number: Number) -> bool:
    if isinstance(number, Symbol):
        return is_constant(number, 0)
    return not np.any(number)
