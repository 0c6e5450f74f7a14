"""A learner's vectors, as graphs that work entry by entry on the parameters of one field's network.

The inputs of such a graph are the network's arrays, its gradients, and numbers.
"""

from dataclasses import dataclass
from typing import NamedTuple

from rlrun.approximators.network.combination import Combination, Interpreter, Kind, NoMeaning, Number, trace_array
from rlrun.compiler.graph.symbols import Symbol, apply, constant, inputs_of, replaced, symbol, variable

SHARE = "t.share"  # a sample's weight in its batch: its mask, over the batch's size
MEAN = "mean over the batch"  # an operation of the graphs

# Each gradient by name, as the factor of each point. It is Σ factor × ∇f(point), over the points and the batch.
Gradients = dict[str, dict[str, Symbol]]


class Visit(NamedTuple):
    """One loop over a network's parameters. It may store arrays, and all but the last add up a total."""

    graphs: dict[str, Symbol]  # by the names of the arrays and the total
    total: str | None


@dataclass(frozen=True)
class ParameterPass:
    """All the work on the parameters of a field's network."""

    field: str
    gradients: Gradients
    totals: dict[str, Symbol]  # the graphs to add up, each after the totals that it reads
    arrays: dict[str, Symbol]  # the new values, from the gradients and the old arrays
    trial: str | None = None  # the network that it makes, if that is not the field's own

    @property
    def reads(self) -> set[str]:
        """The names of all its inputs."""
        graphs = [*self.totals.values(), *self.arrays.values()]
        for factors in self.gradients.values():
            graphs += factors.values()
        return inputs_of(graphs)

    @property
    def visits(self) -> list[Visit]:
        """One for each total, and then one for the arrays.

        The first also stores the new traces and moments if it can, so that the others need not work them out again.
        """
        if not self.totals:
            return [Visit(self.arrays, None)]
        first_total, *other_totals = self.totals
        early = self._early_arrays()
        later = {name: node for name, node in (self.totals | self.arrays).items() if name not in (first_total, *early)}
        without_early = replaced(later, {node.key: variable(f"new {name}", 1) for name, node in early.items()})
        if inputs_of(without_early.values()).isdisjoint(early):
            later = replaced(later, {node.key: variable(name, 1) for name, node in early.items()})
        else:  # their old values are still needed
            later |= early
            early = {}
        visits = [Visit({first_total: self.totals[first_total]} | early, first_total)]
        for name in other_totals:
            visits.append(Visit({name: later.pop(name)}, name))
        return [*visits, Visit(later, None)]

    def _early_arrays(self) -> dict[str, Symbol]:
        """The new arrays that wait for no total. The weights always wait, since a backward pass may need them."""
        late = set(self.totals)
        for name, factors in self.gradients.items():
            if not inputs_of(factors.values()).isdisjoint(self.totals):
                late.add(name)
        early = {}
        for name, node in self.arrays.items():
            if name not in (self.field, self.trial) and inputs_of([node]).isdisjoint(late):
                early[name] = node
        return early


def is_per_sample(number: Symbol) -> bool:
    """Whether a number differs between a batch's samples. A counter does not: it counts a batch as one update."""
    return number.op != MEAN and any(not name.startswith(("s.", "p.")) for name in inputs_of([number]))


class EntryGraphs:
    """Makes the graphs of one pass, and collects the `gradients` that they need.

    A sum of points has its factors inside one backward pass. With `shares_gradients`, each point has a backward pass
    of its own instead, which then serves all graphs.
    """

    def __init__(self, interpreter: Interpreter, field: str, shares_gradients: bool) -> None:
        self.interpreter = interpreter
        self.field = field
        self.shares_gradients = shares_gradients
        self.gradients: Gradients = {}

    def graph(self, vector: Combination) -> Symbol:
        """The graph of a vector's entries."""
        point_factors = {}
        entries = constant(0, 1)
        for (kind, name), factor in vector.terms.items():
            if kind is Kind.POINT and self.shares_gradients:
                entries = entries + factor * self._gradient({name: constant(1)})
            elif kind is Kind.POINT:
                share = variable(SHARE) if self.interpreter.batched else constant(1)
                point_factors[name] = share * factor
            elif kind is Kind.TRACE:
                entries = entries + factor * variable(trace_array(name, self.field), 1)
            elif kind is Kind.RESULT:
                entries = entries + self._result(name, factor)
            elif kind is Kind.ONES:
                entries = entries + self._shared(factor) * constant(1, 1)
            else:
                entries = entries + self._shared(factor) * self._own_array(name)
        if point_factors:
            entries = entries + self._gradient(point_factors)
        return entries

    def _gradient(self, factors: dict[str, Symbol]) -> Symbol:
        """The input that stands for a gradient. Equal gradients get the same name."""
        terms = [f"{factor.key} at {point}" for point, factor in factors.items()]
        name = f"gradient of {', '.join(terms)}"
        self.gradients[name] = factors
        return variable(name, 1)

    def _result(self, name: str, factor: Number) -> Symbol:
        factor, operation = self.interpreter.scaled_result(name, factor)
        operands = [self.graph(operand) for operand in operation.operands]
        return self._shared(factor) * apply(operation.op, *operands)

    def _own_array(self, name: str) -> Symbol:
        owner = self.interpreter.owner(name)
        if owner != self.field:
            raise NoMeaning(f"puts entries of {name} into the update of {self.field}, which is a separate network")
        return variable(name, 1)

    def _shared(self, factor: Number) -> Symbol:
        """The factor of a vector that a batch has only once."""
        if self.interpreter.batched and is_per_sample(symbol(factor)):
            raise NoMeaning(
                "scales entries by a number that differs between a batch's samples, but those entries come after the "
                "batch's mean. Scale the gradient first, as in abs(delta * t.x), or use agent.batch=1"
            )
        return symbol(factor)
