"""The NumPy form of a network's kernels. It calls the learner's own function, so a debugger sees real numbers."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rlrun.approximators.network.architecture import NORM_EPSILON, Architecture
from rlrun.approximators.network.combination import Combination, Interpreter, Kind, NotLinear, Number
from rlrun.approximators.network.layout import PRIOR, NetworkLayout, Slot, side_of
from rlrun.compiler.graph.comparisons import FloatComparisons
from rlrun.learners.contract import Role
from rlrun.values import Array


class Pass(NamedTuple):
    inputs: list[Array]  # of each layer, with a row for each state
    norms: list[tuple[Array, Array]]  # each hidden layer's normalised units, and the inverse of their sd


def hidden_layers(architecture: Architecture, parameters: Array, inputs: Array) -> Pass:
    result = Pass([inputs], [])
    for layer in architecture.layers[:-1]:
        units = result.inputs[-1] @ layer.weights(parameters) + layer.biases(parameters)
        if architecture.network.layer_norm:
            inverse_sd = 1 / np.sqrt(units.var(axis=1, keepdims=True) + NORM_EPSILON)
            units = (units - units.mean(axis=1, keepdims=True)) * inverse_sd
            result.norms.append((units, inverse_sd))
        result.inputs.append(np.maximum(units, 0) if architecture.network.activation == "relu" else np.tanh(units))
    return result


def last_layer(architecture: Architecture, parameters: Array, hidden: Pass) -> Array:
    layer = architecture.layers[-1]
    return hidden.inputs[-1] @ layer.weights(parameters) + (layer.biases(parameters) if layer.has_bias else 0)


def gradient(architecture: Architecture, parameters: Array, hidden: Pass, errors: Array, is_head: bool) -> Array:
    """The gradient of Σ errors × outputs."""
    result = np.zeros_like(parameters)
    for index, layer in reversed(list(enumerate(architecture.layers))):
        below = hidden.inputs[index]
        layer.weights(result)[:] = below.T @ errors
        if layer.has_bias:
            layer.biases(result)[:] = errors.sum(axis=0)
        if is_head or index == 0:
            break
        slope = below > 0 if architecture.network.activation == "relu" else 1 - below**2
        errors = errors @ layer.weights(parameters).T * slope
        if hidden.norms:
            units, inverse_sd = hidden.norms[index - 1]
            along = (errors * units).mean(axis=1, keepdims=True)
            errors = (errors - errors.mean(axis=1, keepdims=True) - units * along) * inverse_sd
    return result


def dense_inputs(architecture: Architecture, slot: Slot, contents: Array) -> Array:
    part = architecture.input
    rows = contents[: slot.batch * slot.width].reshape(slot.batch, -1)[:, part.first : part.end]
    if part.active is None:
        return rows
    inputs = np.zeros((slot.batch, part.size), np.float32)
    np.add.at(inputs, (np.arange(slot.batch)[:, None], rows[:, part.active :].astype(int)), rows[:, : part.active])
    return inputs


class NumpyForward:
    """Takes the arguments of `forward_kernel`, and keeps only the outputs and what a head reads."""

    def __init__(self, plan: NetworkLayout, network: str, slot: Slot) -> None:
        self.architecture, self.is_head, self.slot = plan.architecture(network), plan.is_head(network), slot

    def __call__(self, parameters: Array, contents: Array, activations: Array) -> None:
        architecture = self.architecture
        if self.is_head:
            hidden = Pass([self._units(contents[self.slot.passes["w"] :], -2)], [])
        else:
            hidden = hidden_layers(architecture, parameters, dense_inputs(architecture, self.slot, contents))
        if architecture.network.hidden:
            self._units(activations, -2)[:] = hidden.inputs[-1]
        self._units(activations, -1)[:] = last_layer(architecture, parameters, hidden)

    def _units(self, activations: Array, layer: int) -> Array:
        count, batch = self.architecture.layers[layer].units, self.slot.batch
        padded = activations[self.slot.activations.units[layer] :][: batch * self.architecture.padded(count)]
        return padded.reshape(batch, -1)[:, :count]


class NumpyUpdate:
    """Takes the arguments of `stage_kernel`, and does the work of all stages."""

    def __init__(self, plan: NetworkLayout) -> None:
        self.plan = plan
        self._traced_outputs: dict[int, dict[str, Number]] = {}  # by the address of a member's numbers

    def __call__(
        self, arrays: Array, this: Array, following: Array, _: Array, numbers: Array, setting: Array, samples: Array
    ) -> None:
        plan = self.plan
        traced = self._traced_outputs.setdefault(numbers.ctypes.data, {})
        call = _Call(plan, arrays, (this, following), samples.reshape(plan.batch, -1), traced)
        old = {f"s.{name}": number for name, number in zip(plan.numbers, numbers, strict=False)}
        old |= {f"p.{name}": number for name, number in zip(plan.update.parameters, setting, strict=True)}
        new = plan.bare(call.inputs(old))
        traced |= call.traced_outputs(new.__getitem__)
        for name, value in self._changes(call, new, old).items():
            if name in plan.arrays:
                call.array(name)[:] = value
            else:
                numbers[plan.numbers.index(name)] = value

    def _changes(self, call: "_Call", new: Mapping[str, Any], old: Mapping[str, float]) -> dict[str, Any]:
        plan, changed = self.plan, dict[str, Any]()
        for name, role in plan.bare.roles.items():
            if role.rank == 0:
                value, before = np.asarray(new[name]), old[f"s.{name}"]
                is_averaged = value.ndim or name in plan.update.totals
                changed[name] = before + call.mean(value - before) if is_averaged else value
            elif role is Role.TRACE:
                kept = [field for field in plan.fields if f"{name} of {field}" in plan.arrays]
                changed |= {f"{name} of {field}": call.total(field, new[name]) for field in kept}
        for field in (sweep.field for sweep in plan.lifted.sweeps if sweep.field in sweep.arrays):
            step = new[field] - call.vector(Kind.WEIGHTS, field)
            if field in plan.update.adapted:
                step_size = math.prod(old[f"p.{name}"] for name in plan.update.adapted[field])
                g, arrays = call.total(field, step / step_size), {f"s.{one}": call.array(one) for one in plan.arrays}
                changed |= plan.update.stepped(field, step_size * g, g, {**old, **arrays})
            else:
                changed[field] = call.array(field) + call.total(field, step)
        return changed


class _PerSample(FloatComparisons):
    """One of a learner's numbers. In a batch it has an entry for each sample, and still counts as a number."""

    ndim = 0

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        if any(isinstance(operand, Combination) for operand in operands):
            return NotImplemented
        return super().__array_ufunc__(ufunc, method, *operands, **options).view(_PerSample)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        if Combination in types:
            return NotImplemented
        return super().__array_function__(function, types, operands, options).view(_PerSample)

    def __repr__(self) -> str:
        return str(np.asarray(self))

    __str__ = __repr__


class _Call(Interpreter):
    """One member's networks, during one call of the learner."""

    def __init__(
        self,
        plan: NetworkLayout,
        arrays: Array,
        slots: tuple[Array, Array],
        samples: Array,
        traced: Mapping[str, Number],
    ) -> None:
        super().__init__()
        self.plan, self.arrays, self.slots, self.samples, self.traced = plan, arrays, slots, samples, traced
        self.shares = samples[:, plan.samples.numbers.index("share")]
        self._trials: dict[str, tuple[str, Combination, Array]] = {}
        self._passes: dict[tuple[str, int], Pass] = {}

    def inputs(self, old: Mapping[str, float]) -> dict[str, Any]:
        found: dict[str, Any] = {name: np.array(number).view(_PerSample) for name, number in old.items()}
        found |= {f"t.{name}": self._per_sample(self.samples[:, i]) for i, name in enumerate(self.plan.samples.numbers)}
        for label in (label for label, (rank, _) in self.plan.bare.inputs.items() if rank):
            owner, _, name = label.partition(" on ")[0].partition(".")
            if owner == "s":
                found[label] = self.vector(
                    Kind.TRACE if self.plan.bare.roles[name] is Role.TRACE else Kind.WEIGHTS, name
                )
            else:
                found[label] = (
                    self.vector(Kind.POINT, name) if name in self.plan.samples.points else Combination(self, {})
                )
        return found

    def apply(self, op: str, *args: Any) -> Any:
        try:
            return super().apply(op, *args)
        except NotLinear:  # The learner was lifted before it got here, so nothing uses this result.
            return 1.0 if op == "dot" else Combination(self, {})

    def output(self, network: str, point: str) -> Number:
        return self._per_sample((self._outputs_at(network, side_of(point)) * self._weights(point)).sum(axis=1))

    def number(self, name: str) -> Number:
        return self.traced.get(name, 0.0)

    def trial(self, field: str, weights: Combination) -> str:
        for name, (_, known, _) in self._trials.items():
            if known is weights:
                return name
        parameters = self.array(field) + self.total(field, weights - self.vector(Kind.WEIGHTS, field))
        self._trials[name := f"trial {len(self._trials) + 1} of {field}"] = field, weights, parameters
        return name

    def array(self, name: str) -> Array:
        return self.arrays[self.plan.arrays[name] :][: self.plan.architecture(name).size]

    def mean(self, number: Number) -> float:
        return float(np.sum(self.shares * np.asarray(number)))

    def total(self, field: str, vector: Combination) -> Array:
        """What a vector means in a field's update."""
        architecture, is_head = self.plan.architecture(field), self.plan.is_head(field)
        total = np.zeros(architecture.size, np.float32)
        for (kind, name), factor in vector.terms.items():
            if kind is Kind.POINT:
                errors = ((self.shares * np.asarray(factor))[:, None] * self._weights(name)).astype(np.float32)
                total += gradient(architecture, self.array(field), self._hidden(field, side_of(name)), errors, is_head)
            elif kind is Kind.WEIGHTS:
                total += self.mean(factor) * self.array(field)
            elif f"{name} of {field}" in self.plan.arrays:
                total += self.mean(factor) * self.array(f"{name} of {field}")
        if is_head:
            total[: architecture.layers[-1].start] = 0
        return total

    def _network(self, name: str) -> tuple[str, Array]:
        """Its field, and its parameters."""
        return self._trials[name][::2] if name in self._trials else (name, self.array(name))

    def _hidden(self, network: str, side: int) -> Pass:
        field, parameters = self._network(network)
        if self.plan.is_head(field):
            return self._hidden("w", side)
        if (network, side) not in self._passes:
            architecture = self.plan.architecture(field)
            inputs = dense_inputs(architecture, self.plan.slot, self.slots[side])
            self._passes[network, side] = hidden_layers(architecture, parameters, inputs)
        return self._passes[network, side]

    def _outputs_at(self, network: str, side: int) -> Array:
        field, parameters = self._network(network)
        values = last_layer(self.plan.architecture(field), parameters, self._hidden(network, side)).astype(float)
        return values + self._outputs_at(PRIOR, side) if self.plan.adds_prior(field) else values

    def _weights(self, point: str) -> Array:
        return self.samples[:, self.plan.samples.points[point] :][:, : self.plan.outputs]

    def _per_sample(self, numbers: Array) -> Number:
        return np.array(numbers if self.plan.batch > 1 else numbers[0]).view(_PerSample)
