"""The rule that gives a linear learner's vectors a meaning for networks.

Every vector is multiplied out into a sum of factors times points (x, x'), traces and weights. In a dot product with
the weights f, the point x then stands for the output f(x). In f's update, it stands for the gradient of f(x).
The factors are symbols when a learner is compiled, and numbers when it runs on NumPy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from rlrun.compiler.graph.symbols import Symbol, is_constant

Number = Any


class NotLinear(TypeError):
    """Says what a learner does that has no meaning for a network."""


class Kind(Enum):
    POINT = auto()  # one of a transition's two states, with a weight on each of the network's outputs
    TRACE = auto()
    WEIGHTS = auto()


class Atom(NamedTuple):
    kind: Kind
    name: str


class Combination(np.lib.mixins.NDArrayOperatorsMixin):
    """A learner's vector, as Σ factor × atom."""

    ndim = 1

    def __init__(self, interpreter: "Interpreter", terms: Mapping[Atom, Number]) -> None:
        self.interpreter = interpreter
        self.terms = {atom: factor for atom, factor in terms.items() if not _is_symbolic_zero(factor)}

    def factors(self, kind: Kind) -> dict[str, Number]:
        return {atom.name: factor for atom, factor in self.terms.items() if atom.kind is kind}

    def dot(self, other: "Combination") -> Number:
        return self.interpreter.apply("dot", self, other)

    __matmul__ = dot

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
        return self.interpreter.apply(ufunc.__name__, *args)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return self.interpreter.apply(function.__name__, *args)

    def __repr__(self) -> str:
        return " + ".join(f"{factor}·{atom.name}" for atom, factor in self.terms.items()) or "0"


class Interpreter(ABC):
    """Applies the rule to the operations of one call of a learner."""

    def __init__(self) -> None:
        self._dotted_traces: list[tuple[str, str]] = []

    @abstractmethod
    def output(self, network: str, point: str) -> Number:
        """A network's outputs at a point, weighted and summed."""

    @abstractmethod
    def number(self, name: str) -> Number:
        """The old value of a number in the state."""

    @abstractmethod
    def trial(self, field: str, weights: Combination) -> str:
        """The name of a network with these just-updated weights."""

    def vector(self, kind: Kind, name: str) -> Combination:
        return Combination(self, {Atom(kind, name): 1.0})

    def apply(self, op: str, *args: Any) -> Any:
        """One operation, of which at least one operand is a vector."""
        vectors = [isinstance(arg, Combination) for arg in args]
        if op == "dot":
            return self._dot(*args)
        if op in ("add", "subtract"):
            return self._termwise(getattr(np, op), args)
        if op == "negative":
            return self._termwise(np.negative, args)
        if op == "where" and not vectors[0]:
            return self._termwise(lambda a, b: np.where(args[0], a, b), args[1:])
        if op == "multiply" and not all(vectors):
            vector, number = args if vectors[0] else reversed(args)
            return self._termwise(lambda factor: number * factor, [vector])
        if op == "divide" and not vectors[1]:
            return self._termwise(lambda factor: factor / args[1], args[:1])
        raise NotLinear(f"applies {op} to a vector's entries, where a network allows only sums of scaled vectors")

    def traced_outputs(self, new_trace: Callable[[str], Combination]) -> dict[str, Number]:
        """The new value of each number that stood in for a trace in a dot product: the trace of a network's outputs."""
        new = {}
        for network, trace in self._dotted_traces:  # grows if one trace reads another
            new[f"{trace} of {network}'s output"] = self._outputs(network, new_trace(trace))
        return new

    def _termwise(self, function: Callable[..., Number], vectors: Iterable[Any]) -> Combination:
        terms = []
        for vector in vectors:
            if not isinstance(vector, Combination) and not _is_zero(vector):
                raise NotLinear("mixes a number into every entry of a vector, and a network's vectors have no entries")
            terms.append(vector.terms if isinstance(vector, Combination) else {})
        atoms = dict.fromkeys(atom for one in terms for atom in one)
        return Combination(self, {atom: function(*(one.get(atom, 0.0) for one in terms)) for atom in atoms})

    def _dot(self, left: Combination, right: Combination) -> Number:
        if not left.terms or not right.terms:
            return 0.0
        weights, probe = (left, right) if left.factors(Kind.WEIGHTS) else (right, left)
        fields = weights.factors(Kind.WEIGHTS)
        if not fields:
            raise NotLinear("takes a dot product of features or traces with each other, which is no network's output")
        if probe.factors(Kind.WEIGHTS):
            raise NotLinear("takes a dot product of weights with weights, which is no network's output")
        if len(fields) == len(weights.terms):
            return sum(factor * self._outputs(field, probe) for field, factor in fields.items())
        if len(fields) > 1:
            raise NotLinear(f"adds up the weights {' and '.join(fields)}, which belong to separate networks")
        return self._outputs(self.trial(next(iter(fields)), weights), probe)

    def _outputs(self, network: str, probe: Combination) -> Number:
        total: Number = 0.0
        for (kind, name), factor in probe.terms.items():
            if kind is Kind.POINT:
                total = total + factor * self.output(network, name)
            else:
                if (network, name) not in self._dotted_traces:
                    self._dotted_traces.append((network, name))
                total = total + factor * self.number(f"{name} of {network}'s output")
        return total


def needed_traces(vectors: Iterable[Combination], new_trace: Callable[[str], Combination]) -> list[str]:
    """The traces that these vectors read, directly or through other traces."""
    traces = list(dict.fromkeys(name for vector in vectors for name in vector.factors(Kind.TRACE)))
    for trace in traces:
        traces += [name for name in new_trace(trace).factors(Kind.TRACE) if name not in traces]
    return traces


def _is_symbolic_zero(number: Number) -> bool:
    return isinstance(number, Symbol) and is_constant(number, 0)


def _is_zero(number: Number) -> bool:
    return _is_symbolic_zero(number) if isinstance(number, Symbol) else not np.any(number)
