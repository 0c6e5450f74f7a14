"""A linear learner's graph, lifted to networks. Nothing here knows how a network is computed.

Every update is Δθ = c₁∇f(x) + c₂∇f(x') + Σ c_z z + c₀θ. The result holds the c as graphs of numbers, whose inputs are
the learner's own and the networks' outputs, and each new array as a graph that works entry by entry.
"""

import linecache
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from rlrun.approximators.network.combination import (
    Atom,
    Combination,
    Interpreter,
    Kind,
    NotLinear,
    Number,
    needed_traces,
)
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.symbols import COMPARISONS, Symbol, apply, constant, is_constant, symbol, variable, walk
from rlrun.compiler.graph.update import Update
from rlrun.errors import InputError
from rlrun.learners.contract import Role

SHARE = "t.share"  # a sample's weight in its batch: its mask, over the batch's size


class Output(NamedTuple):
    network: str
    point: str


@dataclass(frozen=True)
class ParameterPass:
    """One visit to all the parameters of a field's network."""

    field: str
    gradients: dict[str, dict[str, Symbol]]  # each is Σ factor × ∇f(point), over the points and the batch
    arrays: dict[str, Symbol]  # the new values, from the gradients and the old arrays
    trial: str | None = None  # the network that it makes, if that is not the field's own


@dataclass(frozen=True)
class Lifted:
    outputs: dict[str, Output]  # by their names as inputs
    sweeps: list[ParameterPass]  # trials first, each after those that it reads
    numbers: dict[str, Symbol]  # the new numbers of the state


def lift(update: Update, program: Program, batched: bool) -> Lifted:
    """`program` is that of the update before its step rule adapts the steps."""
    return _Lifter(update, program, batched).lifted()


def mean(number: Number) -> Symbol:
    """A number's mean over a batch, in which a masked sample counts as 0."""
    return Symbol("sum", (variable(SHARE) * number,), 0)


class _Lifter(Interpreter):
    def __init__(self, update: Update, program: Program, batched: bool) -> None:
        super().__init__()
        self.update, self.roles, self.new, self.batched = update, program.update.roles, program.outputs, batched
        self.outputs: dict[str, Output] = {}
        self.numbers: dict[str, Symbol] = {}
        self.known: dict[str, Any] = {}
        self.trials: dict[str, tuple[str, Combination]] = {}

    def lifted(self) -> Lifted:
        roles = self.roles
        for name, role in roles.items():
            if role is Role.MATRIX:
                raise self._refusal(self.new[name], f"keeps the matrix {name}, which has no form for a network")
        weights = {name: self._new_weights(name) for name, role in roles.items() if role is Role.WEIGHTS}
        numbers = {name: self._lift(self.new[name]) for name, role in roles.items() if role.rank == 0}
        # A trace's factors can hold further dot products, so go on until no more turn up.
        found = -1
        while found != (found := len(self.known)):
            traces = {field: needed_traces(self._versions(field, new), self._trace) for field, new in weights.items()}
            numbers |= self.traced_outputs(self._trace)
        for name, new in numbers.items():
            old = self.number(name)
            is_averaged = self.batched and (name in self.update.totals or _is_per_sample(symbol(new)))
            self.numbers[name] = old + mean(new - old) if is_averaged else symbol(new)
        sweeps = [self._trial_sweep(name, *trial) for name, trial in self.trials.items()]
        sweeps += [self._sweep(field, new, traces[field]) for field, new in weights.items()]
        return Lifted(self.outputs, [one for one in sweeps if one.arrays], self.numbers)

    def output(self, network: str, point: str) -> Symbol:
        self.outputs[f"{network}({point})"] = Output(network, point)
        return variable(f"{network}({point})")

    def number(self, name: str) -> Symbol:
        return variable(f"s.{name}")

    def trial(self, field: str, weights: Combination) -> str:
        for name, (_, known) in self.trials.items():
            if known is weights:
                return name
        kept = _without_parameters(symbol(weights.terms[Atom(Kind.WEIGHTS, field)]))
        if not is_constant(kept, 1) and weights is not self.known.get(self.new[field].key):
            raise NotLinear(
                f"scales the updated {field} inside a dot product, but a network's output is not linear in its "
                "weights. Scale the dot product instead"
            )
        self.trials[name := f"trial {len(self.trials) + 1} of {field}"] = field, weights
        return name

    def _lift(self, node: Symbol) -> Any:
        if node.key not in self.known:
            try:
                self.known[node.key] = self._lift_anew(node)
            except NotLinear as reason:
                raise self._refusal(node, str(reason)) from None
        return self.known[node.key]

    def _lift_anew(self, node: Symbol) -> Any:
        if node.ndim == 0 and not node.args:
            return node
        if node.op == "input":
            owner, _, name = node.label.partition(" on ")[0].partition(".")  # a network knows its own set of features
            if owner == "t":
                return Combination(self, {Atom(Kind.POINT, name): constant(1)})
            kind = Kind.TRACE if self.roles[name] is Role.TRACE else Kind.WEIGHTS
            return Combination(self, {Atom(kind, name): constant(1)})
        if node.op == "constant":
            return self.apply("add", Combination(self, {}), node.label)
        if node.op == "where" and node.args[0].op == "constant":  # what a parameter turns off need not be liftable
            chosen = self._lift(node.args[1 if node.args[0].label else 2])
            is_widened = node.ndim and not isinstance(chosen, Combination)
            return self.apply("add", Combination(self, {}), chosen) if is_widened else chosen
        args = [self._lift(arg) for arg in node.args]
        if any(isinstance(arg, Combination) for arg in args):
            return self.apply(node.op, *args)
        return apply(node.op, *args)

    def _new_weights(self, field: str) -> Combination:
        node = self.new[field]
        new = self._lift(node)
        if others := [name for name in new.factors(Kind.WEIGHTS) if name != field]:
            raise self._refusal(node, f"adds the weights {others[0]} to {field}, but they belong to separate networks")
        if _can_vanish(symbol(new.factors(Kind.WEIGHTS).get(field, 0))):
            raise self._refusal(node, f"resets {field}, and a network whose weights are all 0 never learns again")
        return new

    def _trace(self, name: str) -> Combination:
        new = self._lift(self.new[name])
        if new.factors(Kind.WEIGHTS):
            raise self._refusal(self.new[name], f"puts weights into the trace {name}, which can hold only gradients")
        return new

    def _versions(self, field: str, new: Combination) -> list[Combination]:
        return [new, *(weights for owner, weights in self.trials.values() if owner == field)]

    def _trial_sweep(self, name: str, field: str, weights: Combination) -> ParameterPass:
        gradients, step = self._direction(field, weights, constant(1), shares_gradients=False)
        return ParameterPass(field, gradients, {name: variable(field, 1) + step}, trial=name)

    def _sweep(self, field: str, new: Combination, traces: list[str]) -> ParameterPass:
        # A step rule gets g from the factors, in float64: new − old would lose most of a float32's digits.
        step_size = symbol(math.prod(variable(f"p.{name}") for name in self.update.adapted.get(field, ())))
        gradients, g = self._direction(field, new, step_size, shares_gradients=bool(traces))
        arrays = {}
        for trace in traces:
            more, arrays[f"{trace} of {field}"] = self._sum(field, self._trace(trace).terms, shares_gradients=True)
            gradients |= more
        if not is_constant(g, 0):
            arrays |= self._stepped(field, step_size * g, g)
        return ParameterPass(field, gradients, arrays)

    def _stepped(self, field: str, step: Symbol, g: Symbol) -> dict[str, Symbol]:
        if field not in self.update.adapted:
            return {field: variable(field, 1) + step}
        inputs = {
            name: variable(name.removeprefix("s."), 1) if rank else variable(name)
            for name, (rank, _) in self.update.inputs.items()
        }
        return self.update.stepped(field, step, g, inputs)

    def _direction(
        self, field: str, new: Combination, step_size: Symbol, shares_gradients: bool
    ) -> tuple[dict[str, dict[str, Symbol]], Symbol]:
        """(new − old) / step size."""
        step = new - self._lift(variable(f"s.{field}", 1))
        if not is_constant(step_size, 1):
            step = step / step_size
        return self._sum(field, step.terms, shares_gradients)

    def _sum(
        self, field: str, terms: Mapping[Atom, Number], shares_gradients: bool
    ) -> tuple[dict[str, dict[str, Symbol]], Symbol]:
        """The gradients that a sum needs, and the sum.

        Factors go into a single backward pass, unless the traces share the points' gradients with the step.
        """
        gradients: dict[str, dict[str, Symbol]] = {}
        total = constant(0, 1)
        for (kind, name), factor in terms.items():
            if kind is Kind.WEIGHTS:
                total = total + (mean(factor) if self.batched else factor) * variable(field, 1)
            elif kind is Kind.TRACE:
                total = total + factor * variable(f"{name} of {field}", 1)
            elif shares_gradients:
                gradients[f"gradient at {name}"] = {name: constant(1)}
                total = total + factor * variable(f"gradient at {name}", 1)
            else:
                share = variable(SHARE) if self.batched else constant(1)
                gradients.setdefault("gradient", {})[name] = share * factor
        if "gradient" in gradients:
            total = total + variable("gradient", 1)
        return gradients, total

    def _refusal(self, node: Symbol, reason: str) -> InputError:
        code = self.update.function.__code__
        file, line = getattr(node, "line", None) or (code.co_filename, code.co_firstlineno)
        return InputError(
            f"{file}, line {line}: {code.co_name} cannot run on a network: it {reason}.\n"
            f"    {linecache.getline(file, line).strip()}"
        )


def _is_per_sample(number: Symbol) -> bool:
    """A counter is not: it counts a batch as one update."""
    return any(node.op == "input" and not node.label.startswith(("s.", "p.")) for node in walk([number]))


def _can_vanish(factor: Symbol) -> bool:
    """Whether a factor is 0, or is switched to 0 by a condition or by an episode's end."""
    if factor.op == "where":
        return any(map(_can_vanish, factor.args[1:]))
    if factor.op == "multiply":
        return any(map(_can_vanish, factor.args))
    if factor.op == "subtract" and is_constant(factor.args[0], 1):
        return factor.args[1].op in COMPARISONS
    return is_constant(factor, 0) or factor.op in COMPARISONS or factor.label in ("t.gamma", "t.gamma_next")


def _without_parameters(number: Symbol) -> Symbol:
    nodes: dict[str, Symbol] = {}
    for node in walk([number]):
        if node.args:
            nodes[node.key] = apply(node.op, *(nodes[arg.key] for arg in node.args))
        else:
            nodes[node.key] = constant(0) if str(node.label).startswith("p.") else node
    return nodes[number.key]
