"""A linear learner's graph, lifted to networks. Nothing here knows how a network is computed.

Every update is Δθ = c₁∇f(x) + c₂∇f(x') + Σ c_z z + c₀θ. The result holds the c as graphs of numbers, whose inputs are
the learner's own and the networks' outputs, and each new array as a graph that works entry by entry.

A *trial* is a network with just-updated weights, which a learner reads before its step is over.
"""

import linecache
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rlrun.approximators.network.combination import (
    Atom,
    Combination,
    Interpreter,
    Kind,
    NotLinear,
    Number,
    needed_traces,
    trace_array,
)
from rlrun.compiler.graph.inputs import without_features
from rlrun.compiler.graph.learner import Quantity
from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.symbols import (
    COMPARISONS,
    Symbol,
    apply,
    constant,
    inputs_of,
    is_constant,
    substituted,
    symbol,
    variable,
)
from rlrun.compiler.graph.update import Update
from rlrun.errors import InputError
from rlrun.learners.contract import Role

SHARE = "t.share"  # a sample's weight in its batch: its mask, over the batch's size

# Each gradient by name, as the factor of each point. It is Σ factor × ∇f(point), over the points and the batch.
Gradients = dict[str, dict[str, Symbol]]


class Output(NamedTuple):
    """The value of a network at a point, which takes the place of a dot product."""

    network: str
    point: str


@dataclass(frozen=True)
class ParameterPass:
    """One visit to all the parameters of a field's network."""

    field: str
    gradients: Gradients
    arrays: dict[str, Symbol]  # the new values, from the gradients and the old arrays
    trial: str | None = None  # the network that it makes, if that is not the field's own


@dataclass(frozen=True)
class Lifted:
    """A learner's update for networks."""

    outputs: dict[str, Output]  # by their names as inputs
    parameter_passes: list[ParameterPass]  # trials first, each after those that it reads
    numbers: dict[str, Symbol]  # the new numbers of the state

    @property
    def points(self) -> list[str]:
        """The points at which it needs an output or a gradient."""
        points = {output.point for output in self.outputs.values()}
        for parameter_pass in self.parameter_passes:
            for factors in parameter_pass.gradients.values():
                points.update(factors)
        return sorted(points)


def lift(update: Update, program: Program, batched: bool) -> Lifted:
    """Translate a learner to networks, or raise an `InputError` with the line that has no meaning for them.

    `program` is that of the update before its step rule adapts the steps.
    """
    return _Lifter(update, program, batched).lifted()


def _mean(number: Number) -> Symbol:
    """A number's mean over a batch, in which a masked sample counts as 0."""
    return Symbol("sum", (variable(SHARE) * number,), 0)


class _Lifter(Interpreter):
    def __init__(self, update: Update, program: Program, batched: bool) -> None:
        super().__init__()
        self.update = update
        self.roles = program.update.roles
        self.new = program.outputs
        self.batched = batched
        self.outputs: dict[str, Output] = {}
        self.known: dict[str, Quantity] = {}  # what each node has become: a symbol or a `Combination`

    def lifted(self) -> Lifted:
        roles = self.roles
        for name, role in roles.items():
            if role is Role.MATRIX:
                raise self._refusal(self.new[name], f"keeps the matrix {name}, which has no form for a network")
        weights = {name: self._new_weights(name) for name, role in roles.items() if role is Role.WEIGHTS}
        numbers = {name: self._lift(self.new[name]) for name, role in roles.items() if role.rank == 0}
        # A trace's factors can hold further dot products, so go on until no more turn up.
        while True:
            known_before = len(self.known)
            traces = {field: self._traces_of(field, new) for field, new in weights.items()}
            numbers |= self.traced_outputs(self._trace)
            if len(self.known) == known_before:
                break
        new_numbers = {name: self._new_number(name, symbol(new)) for name, new in numbers.items()}
        passes = [self._trial_pass(name, trial.field, trial.weights) for name, trial in self.trials.items()]
        passes += [self._field_pass(field, new, traces[field]) for field, new in weights.items()]
        return Lifted(self.outputs, [one for one in passes if one.arrays], new_numbers)

    def output(self, network: str, point: str) -> Symbol:
        name = f"{network}({point})"
        self.outputs[name] = Output(network, point)
        return variable(name)

    def number(self, name: str) -> Symbol:
        return variable(f"s.{name}")

    def start_trial(self, name: str, field: str, weights: Combination) -> None:
        own_factor = _without_parameters(symbol(weights.terms[Atom(Kind.WEIGHTS, field)]))
        is_new_value = weights is self.known.get(self.new[field].key)
        if not is_constant(own_factor, 1) and not is_new_value:
            raise NotLinear(
                f"scales the updated {field} inside a dot product, but a network's output is not linear in its "
                "weights. Scale the dot product instead"
            )

    def _lift(self, node: Symbol) -> Quantity:
        """What a node means for networks: a number becomes a symbol, and a vector a `Combination`."""
        if node.key not in self.known:
            try:
                self.known[node.key] = self._lift_anew(node)
            except NotLinear as reason:
                raise self._refusal(node, str(reason)) from None
        return self.known[node.key]

    def _lift_anew(self, node: Symbol) -> Quantity:
        if node.ndim == 0 and not node.args:
            return node
        if node.op == "input":
            return self._input_vector(node.label)
        if node.op == "constant":
            return self._as_vector(node.number)
        if node.op == "where" and node.args[0].op == "constant":  # what a parameter turns off need not be liftable
            condition, if_true, if_false = node.args
            chosen = self._lift(if_true if condition.number else if_false)
            if node.ndim > 0 and not isinstance(chosen, Combination):
                return self._as_vector(chosen)
            return chosen
        args = [self._lift(arg) for arg in node.args]
        if any(isinstance(arg, Combination) for arg in args):
            return self.apply(node.op, *args)
        return apply(node.op, *args)

    def _input_vector(self, label: str) -> Combination:
        owner, _, name = without_features(label).partition(".")  # a network knows its own set of features
        kind = Kind.POINT if owner == "t" else Kind.of_field(self.roles[name])
        return Combination(self, {Atom(kind, name): constant(1)})

    def _as_vector(self, number: Number) -> Combination:
        """The vector with a number in every entry. For any number but 0, that is refused."""
        return self.apply("add", Combination(self, {}), number)

    def _new_weights(self, field: str) -> Combination:
        node = self.new[field]
        new = self._lift(node)
        factors = new.factors(Kind.WEIGHTS)
        for name in factors:
            if name != field:
                raise self._refusal(node, f"adds the weights {name} to {field}, but they belong to separate networks")
        if _can_vanish(symbol(factors.get(field, 0))):
            raise self._refusal(node, f"resets {field}, and a network whose weights are all 0 never learns again")
        return new

    def _trace(self, name: str) -> Combination:
        """The new value of a trace."""
        new = self._lift(self.new[name])
        if new.factors(Kind.WEIGHTS):
            raise self._refusal(self.new[name], f"puts weights into the trace {name}, which can hold only gradients")
        return new

    def _traces_of(self, field: str, new: Combination) -> list[str]:
        """The traces that a field's network must keep, for its new weights and for its trials."""
        trials = [trial.weights for trial in self.trials.values() if trial.field == field]
        return needed_traces([new, *trials], self._trace)

    def _new_number(self, name: str, new: Symbol) -> Symbol:
        """In a batch, a number that depends on the sample changes by the mean of its changes."""
        if self.batched and (name in self.update.totals or _is_per_sample(new)):
            old = self.number(name)
            return old + _mean(new - old)
        return new

    def _trial_pass(self, name: str, field: str, weights: Combination) -> ParameterPass:
        gradients, step = self._direction(field, weights, constant(1), shares_gradients=False)
        return ParameterPass(field, gradients, {name: variable(field, 1) + step}, trial=name)

    def _field_pass(self, field: str, new: Combination, traces: list[str]) -> ParameterPass:
        # A step rule gets g from the factors, in float64: new − old would lose most of a float32's digits.
        step_size = symbol(math.prod(variable(f"p.{name}") for name in self.update.adapted.get(field, ())))
        gradients, g = self._direction(field, new, step_size, shares_gradients=bool(traces))
        arrays = {}
        for trace in traces:
            trace_gradients, new_trace = self._sum(field, self._trace(trace).terms, shares_gradients=True)
            gradients |= trace_gradients
            arrays[trace_array(trace, field)] = new_trace
        if not is_constant(g, 0):
            arrays |= self._stepped(field, step_size * g, g)
        return ParameterPass(field, gradients, arrays)

    def _stepped(self, field: str, step: Symbol, g: Symbol) -> dict[str, Symbol]:
        """The new arrays of a field and of its step rule's moments."""
        if field not in self.update.adapted:
            return {field: variable(field, 1) + step}
        inputs = {}
        for name, shape in self.update.inputs.items():
            if shape.rank == 0:
                inputs[name] = variable(name)
            else:
                inputs[name] = variable(name.removeprefix("s."), 1)
        return self.update.stepped(field, step, g, inputs)

    def _direction(
        self, field: str, new: Combination, step_size: Symbol, shares_gradients: bool
    ) -> tuple[Gradients, Symbol]:
        """The gradients that (new − old) / step size needs, and its graph."""
        step = new - self._input_vector(f"s.{field}")
        if not is_constant(step_size, 1):
            step = step / step_size
        return self._sum(field, step.terms, shares_gradients)

    def _sum(self, field: str, terms: Mapping[Atom, Number], shares_gradients: bool) -> tuple[Gradients, Symbol]:
        """The gradients that a sum needs, and its graph.

        Factors go into a single backward pass, unless the traces share the points' gradients with the step.
        """
        gradients: Gradients = {}
        point_factors = {}
        total = constant(0, 1)
        for (kind, name), factor in terms.items():
            if kind is Kind.WEIGHTS:
                if self.batched:
                    factor = _mean(factor)
                total = total + factor * variable(field, 1)
            elif kind is Kind.TRACE:
                total = total + factor * variable(trace_array(name, field), 1)
            elif shares_gradients:
                gradients[f"gradient at {name}"] = {name: constant(1)}
                total = total + factor * variable(f"gradient at {name}", 1)
            else:
                share = variable(SHARE) if self.batched else constant(1)
                point_factors[name] = share * factor
        if point_factors:
            gradients["gradient"] = point_factors
            total = total + variable("gradient", 1)
        return gradients, total

    def _refusal(self, node: Symbol, reason: str) -> InputError:
        code = self.update.function.__code__
        file, line = node.line or (code.co_filename, code.co_firstlineno)
        return InputError(
            f"{file}, line {line}: {code.co_name} cannot run on a network: it {reason}.\n"
            f"    {linecache.getline(file, line).strip()}"
        )


def _is_per_sample(number: Symbol) -> bool:
    """Whether a number differs between a batch's samples. A counter does not: it counts a batch as one update."""
    return any(not name.startswith(("s.", "p.")) for name in inputs_of([number]))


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
    """What a number is when all parameters are 0."""
    zeros = {name: 0 for name in inputs_of([number]) if name.startswith("p.")}
    return substituted([number], zeros)[number.key]
