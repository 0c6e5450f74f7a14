"""A linear learner's graph, lifted to networks. Nothing here knows how a network is computed.

A plain update is Δθ = c₁∇f(x) + c₂∇f(x') + Σ c_z z + c₀θ. The result holds the c as graphs of numbers, whose inputs are
the learner's own, the networks' outputs and any totals. Each new array is a graph that works entry by entry.

A *trial* is a network with just-updated weights, which a learner reads before its step is over.
"""

import linecache
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rlrun.approximators.network.combination import Atom, Combination, Interpreter, Kind, NoMeaning, Number, trace_array
from rlrun.approximators.network.parameter_pass import MEAN, SHARE, EntryGraphs, ParameterPass, is_per_sample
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


class Output(NamedTuple):
    """The value of a network at a point, which takes the place of a dot product."""

    network: str
    point: str


@dataclass(frozen=True)
class Lifted:
    """A learner's update for networks."""

    outputs: dict[str, Output]  # by their names as inputs
    parameter_passes: list[ParameterPass]  # trials first, each after those that it reads
    numbers: dict[str, Symbol]  # the new numbers of the state
    totals: list[str]  # the passes store these among the state's numbers, and read them there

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


class _Lifter(Interpreter):
    def __init__(self, update: Update, program: Program, batched: bool) -> None:
        super().__init__(program, batched)
        self.update = update
        self.roles = program.update.roles
        self.new = program.outputs
        self.outputs: dict[str, Output] = {}
        self.totals: dict[str, Combination] = {}  # the vectors that are added up, by their totals' names as inputs
        self.summands: dict[str, Symbol] = {}  # the learner's nodes of those vectors
        self.known: dict[str, Quantity] = {}  # what each node has become: a symbol or a `Combination`

    def lifted(self) -> Lifted:
        roles = self.roles
        for name, role in roles.items():
            if role is Role.MATRIX:
                raise self._refusal(self.new[name], f"keeps the matrix {name}, which has no form for a network")
        weights = {name: self._new_weights(name) for name in self.update.weight_fields}
        numbers = {name: symbol(self._lift(self.new[name])) for name, role in roles.items() if role.rank == 0}
        # A trace's factors can hold further dot products, so go on until no more turn up.
        while True:
            known_before = len(self.known)
            numbers |= {name: symbol(new) for name, new in self.traced_outputs(self._dotted_trace).items()}
            passes = self._passes(weights, numbers)
            if len(self.known) == known_before:
                break
        new_numbers = {name: self._new_number(name, new) for name, new in numbers.items()}
        totals = [name.removeprefix("s.") for name in self.totals]
        return Lifted(self.outputs, [one for one in passes if one.arrays or one.totals], new_numbers, totals)

    def output(self, network: str, point: str) -> Symbol:
        name = f"{network}({point})"
        self.outputs[name] = Output(network, point)
        return variable(name)

    def number(self, name: str) -> Symbol:
        return variable(f"s.{name}")

    def total(self, vector: Combination) -> Symbol:
        if not self.networks_of(vector):
            raise NoMeaning("adds up entries of separate networks together. Take a total for each")
        name = f"s.total {len(self.totals) + 1}"
        self.totals[name] = vector
        return variable(name)

    def mean(self, number: Number) -> Symbol:
        return Symbol(MEAN, (variable(SHARE) * number,), 0)

    def start_trial(self, name: str, field: str, weights: Combination) -> None:
        own_factor = _without_parameters(symbol(weights.terms[Atom(Kind.WEIGHTS, field)]))
        is_new_value = weights is self.known.get(self.new[field].key)
        if not is_constant(own_factor, 1) and not is_new_value:
            raise NoMeaning(
                f"scales the updated {field} inside a dot product, but a network's output is not linear in its "
                "weights. Scale the dot product instead"
            )

    def _lift(self, node: Symbol) -> Quantity:
        """What a node means for networks: a number becomes a symbol, and a vector a `Combination`."""
        if node.key not in self.known:
            try:
                self.known[node.key] = self._lift_anew(node)
            except NoMeaning as reason:
                raise self._refusal(node, str(reason)) from None
        return self.known[node.key]

    def _lift_anew(self, node: Symbol) -> Quantity:
        if node.ndim == 0 and not node.args:
            return node
        if node.op == "input":
            return self._input_vector(node.label)
        if node.op == "constant":
            return self.as_vector(constant(node.number))
        if node.op == "where" and node.args[0].op == "constant":  # what a parameter turns off need not be liftable
            condition, if_true, if_false = node.args
            chosen = self._lift(if_true if condition.number else if_false)
            return self.as_vector(chosen) if node.ndim > 0 else chosen
        args = [self._lift(arg) for arg in node.args]
        if any(isinstance(arg, Combination) for arg in args):
            result = self.apply(node.op, *args)
            if node.op == "dot" and symbol(result).label in self.totals:
                self.summands[result.label] = node.args[0] * node.args[1]
            return result
        return apply(node.op, *args)

    def _input_vector(self, label: str) -> Combination:
        owner, _, name = without_features(label).partition(".")  # a network knows its own set of features
        kind = Kind.POINT if owner == "t" else Kind.of_field(self.roles[name])
        return Combination(self, {Atom(kind, name): constant(1)})

    def _new_weights(self, field: str) -> Combination:
        node = self.new[field]
        new = self._lift(node)
        factors = new.factors(Kind.WEIGHTS)
        for name in factors:
            if name != field:
                raise self._refusal(node, f"adds the weights {name} to {field}, but they belong to separate networks")
        if new.is_plain and _can_vanish(symbol(factors.get(field, 0))):
            raise self._refusal(node, f"resets {field}, and a network whose weights are all 0 never learns again")
        return new

    def _trace(self, name: str) -> Combination:
        """The new value of a trace."""
        new = self._lift(self.new[name])
        if new.factors(Kind.WEIGHTS):
            raise self._refusal(self.new[name], f"puts weights into the trace {name}, which can hold only gradients")
        return new

    def _dotted_trace(self, name: str) -> Combination:
        """The new value of a trace that is in a dot product with weights."""
        new = self._trace(name)
        if not new.is_plain:
            reason = f"changes the trace {name} entry by entry, so its dot product with weights is no sum of outputs"
            raise self._refusal(self.new[name], reason)
        return new

    def _new_number(self, name: str, new: Symbol) -> Symbol:
        """In a batch, a number that depends on the sample changes by the mean of its changes."""
        if self.batched and (name in self.update.totals or is_per_sample(new)):
            old = self.number(name)
            return old + self.mean(new - old)
        return new

    def _passes(self, weights: Mapping[str, Combination], numbers: Mapping[str, Symbol]) -> list[ParameterPass]:
        """The passes of the trials, and then those of the fields, given the new weights and numbers."""
        passes = []
        wanted = self._totals_of_numbers(numbers)
        try:
            for name, (field, trial_weights) in list(self.trials.items()):
                graphs = EntryGraphs(self, field, shares_gradients=False)
                arrays = {name: variable(field, 1) + graphs.graph(self.step(field, trial_weights))}
                passes.append(self._completed(graphs, arrays, set(), trial=name))
                wanted[field] |= passes[-1].reads & self._trace_arrays(field).keys()
            for field, new in weights.items():
                passes.append(self._field_pass(field, new, wanted[field]))
        except NoMeaning as reason:
            raise self._refusal(self.new[field], str(reason)) from None
        return passes

    def _totals_of_numbers(self, numbers: Mapping[str, Symbol]) -> dict[str, set[str]]:
        """For each field, the totals that its pass must work out for the state's new numbers."""
        totals: dict[str, set[str]] = {field: set() for field in self.update.weight_fields}
        for name, number in numbers.items():
            for total in inputs_of([number]) & self.totals.keys():
                fields = self.networks_of(self.totals[total])
                if len(fields) > 1:
                    reason = f"puts a total into the number {name}, which could be over {' or '.join(fields)}"
                    raise self._refusal(self.new.get(name, self.new["w"]), reason)
                totals[fields[0]].add(total)
        return totals

    def _field_pass(self, field: str, new: Combination, wanted: set[str]) -> ParameterPass:
        """The pass that stores a field with its moments and traces. Others have `wanted` some traces and totals."""
        has_other_graphs = wanted or new.factors(Kind.TRACE) or self.operations or self.totals
        graphs = EntryGraphs(self, field, shares_gradients=bool(has_other_graphs) and not self.batched)
        # A step rule gets g from the factors, in float64: new − old would lose most of a float32's digits.
        step_size = symbol(math.prod(variable(f"p.{name}") for name in self.update.adapted.get(field, ())))
        g = graphs.graph(self.step(field, new, step_size))
        arrays = {}
        if not is_constant(g, 0):
            arrays = self._stepped(field, step_size * g, g)
            if self._keeps_form(graphs) and field not in self.update.adapted:
                arrays[field] = self._graph(self.new[field], graphs)
        if field in self.update.adapted and self._sets_own_step(new):
            raise self.update.second_step_rule()
        for moment, owner in self.update.weights_of_moments.items():
            if owner == field:
                arrays[moment] = self._graph(self.new[moment], graphs)
        return self._completed(graphs, arrays, wanted)

    def _sets_own_step(self, new: Combination) -> bool:
        """Whether new weights come from a total, a moment or an entry-wise operation."""
        factors = [symbol(factor) for factor in new.terms.values()]
        return not new.is_plain or not inputs_of(factors).isdisjoint(self.totals)

    def _completed(
        self, graphs: EntryGraphs, arrays: dict[str, Symbol], wanted: set[str], trial: str | None = None
    ) -> ParameterPass:
        """The pass that stores some arrays, with the totals and the traces that they read. These can read others."""
        field = graphs.field
        kept_traces = self._trace_arrays(field) if trial is None else {}
        while True:
            traces = {array: self._trace_graph(name, graphs) for array, name in kept_traces.items() if array in wanted}
            totals = {name: self._total_graph(name, graphs) for name in self.totals if name in wanted}
            parameter_pass = ParameterPass(field, graphs.gradients, totals, traces | arrays, trial)
            if parameter_pass.reads <= wanted:
                return parameter_pass
            wanted = wanted | parameter_pass.reads

    def _trace_arrays(self, field: str) -> dict[str, str]:
        """The traces that a field's network could keep, by the names of their arrays."""
        return {trace_array(name, field): name for name, role in self.roles.items() if role is Role.TRACE}

    def _total_graph(self, name: str, graphs: EntryGraphs) -> Symbol:
        fields = self.networks_of(self.totals[name])
        if graphs.field not in fields:
            raise NoMeaning(f"updates {graphs.field} by a total over {fields[0]}, which is a separate network")
        return self._graph(self.summands[name], graphs)

    def _trace_graph(self, name: str, graphs: EntryGraphs) -> Symbol:
        self._trace(name)  # which refuses weights in it
        return self._graph(self.new[name], graphs)

    def _keeps_form(self, graphs: EntryGraphs) -> bool:
        """Whether vectors are not multiplied out. Then a visit after a total can read back a new trace as a whole."""
        return bool(self.totals) and graphs.shares_gradients

    def _graph(self, node: Symbol, graphs: EntryGraphs) -> Symbol:
        """The graph of the entries of one of the learner's vectors."""
        if not self._keeps_form(graphs) or node.op in ("input", "constant", "where"):
            return graphs.graph(self._lift(node))
        operands = [self._graph(arg, graphs) if arg.ndim > 0 else self._lift(arg) for arg in node.args]
        return apply(node.op, *operands)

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

    def _refusal(self, node: Symbol, reason: str) -> InputError:
        code = self.update.function.__code__
        file, line = node.line or (code.co_filename, code.co_firstlineno)
        return InputError(
            f"{file}, line {line}: {code.co_name} cannot run on a network: it {reason}.\n"
            f"    {linecache.getline(file, line).strip()}"
        )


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
