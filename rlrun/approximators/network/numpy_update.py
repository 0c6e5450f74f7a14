"""A network's update for engine=numpy. It calls the learner's own function, so a debugger sees real numbers."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from rlrun.approximators.network.combination import Combination, Interpreter, Kind, NoMeaning, Number, trace_array
from rlrun.approximators.network.layout import PRIOR, NetworkLayout, side_of
from rlrun.approximators.network.numpy_passes import Hidden, dense_inputs, gradient, hidden_layers, last_layer
from rlrun.compiler.graph.comparisons import FloatComparisons
from rlrun.compiler.graph.inputs import without_features
from rlrun.compiler.graph.learner import Quantity
from rlrun.learners.contract import Role
from rlrun.values import Array


class NumpyUpdate:
    """Stands in for `stage_kernel`, and does the work of all stages."""

    def __init__(self, layout: NetworkLayout) -> None:
        self.layout = layout
        self._traced_outputs: dict[int, dict[str, Number]] = {}  # by the address of a weight set's scalars

    def __call__(
        self, arrays: Array, this: Array, following: Array, work: Array, scalars: Array, setting: Array, samples: Array
    ) -> None:
        """Apply a batch of samples to one weight set's arrays and scalars."""
        layout = self.layout
        traced = self._traced_outputs.setdefault(scalars.ctypes.data, {})
        call = _Call(layout, arrays, (this, following), samples.reshape(layout.batch, -1), traced)
        old = {f"s.{name}": number for name, number in zip(layout.numbers, scalars, strict=False)}
        old |= {f"p.{name}": number for name, number in zip(layout.update.parameters, setting, strict=True)}
        new = layout.unadapted_update(call.inputs(old))
        traced.update(call.traced_outputs(lambda trace: new[trace]))
        # Nothing is stored until all is worked out, since each part reads the others' old values.
        new_numbers = self._new_numbers(call, new, old)
        new_arrays = self._new_traces(call, new)
        for moment, field in layout.update.weights_of_moments.items():
            new_arrays[moment] = call.entries(field, new[moment])
        for parameter_pass in layout.lifted.parameter_passes:
            if parameter_pass.field in parameter_pass.arrays:
                new_arrays |= self._stepped(call, parameter_pass.field, new, old)
        for name, value in new_numbers.items():
            scalars[layout.numbers.index(name)] = value
        for name, value in new_arrays.items():
            call.array(name)[:] = value

    def _new_numbers(self, call: "_Call", new: Mapping[str, Quantity], old: Mapping[str, float]) -> dict[str, Number]:
        numbers = {}
        for name, role in self.layout.unadapted_update.roles.items():
            if role.rank > 0:
                continue
            value: Number = call.on_network("w", new[name])
            if value.ndim > 0 or name in self.layout.update.totals:
                before = old[f"s.{name}"]
                value = before + call.mean(value - before).item()
            numbers[name] = value
        return numbers

    def _new_traces(self, call: "_Call", new: Mapping[str, Quantity]) -> dict[str, Array]:
        traces = {}
        for name, role in self.layout.unadapted_update.roles.items():
            if role is not Role.TRACE:
                continue
            for field in self.layout.fields:
                if trace_array(name, field) in self.layout.arrays:
                    traces[trace_array(name, field)] = call.entries(field, new[name])
        return traces

    def _stepped(
        self, call: "_Call", field: str, new: Mapping[str, Quantity], old: Mapping[str, float]
    ) -> dict[str, Array]:
        """The new arrays of a field and of its step rule's moments."""
        update = self.layout.update
        if field not in update.adapted:
            return {field: call.array(field) + call.entries(field, call.step(field, new[field]))}
        step_size = math.prod(old[f"p.{name}"] for name in update.adapted[field])
        g = call.entries(field, call.step(field, new[field], step_size))
        arrays = {f"s.{name}": call.array(name) for name in self.layout.arrays}
        return update.stepped(field, step_size * g, g, {**old, **arrays})


class _PerSample(FloatComparisons):
    """One of a learner's numbers. In a batch it has an entry for each sample, and still counts as a number.

    An operation that also has a vector is left to the `Combination`.
    """

    ndim = 0

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: object, **options: object) -> Any:
        if any(isinstance(operand, Combination) for operand in operands):
            return NotImplemented
        return super().__array_ufunc__(ufunc, method, *operands, **options).view(_PerSample)

    def __array_function__(
        self, function: Callable[..., object], types: Any, operands: Any, options: Mapping[str, object]
    ) -> Any:
        if Combination in types:
            return NotImplemented
        return super().__array_function__(function, types, operands, options).view(_PerSample)

    def __repr__(self) -> str:
        return str(np.asarray(self))

    __str__ = __repr__


class _Call(Interpreter):
    """One weight set's networks, during one call of the learner."""

    def __init__(
        self,
        layout: NetworkLayout,
        arrays: Array,
        slots: tuple[Array, Array],
        samples: Array,
        traced: Mapping[str, Number],
    ) -> None:
        super().__init__(layout.program, batched=layout.batch > 1)
        self.layout = layout
        self.arrays = arrays
        self.slots = slots
        self.samples = samples
        self.traced = traced
        self.shares = samples[:, layout.samples.numbers.index("share")]
        self._trial_parameters: dict[str, Array] = {}
        self._passes: dict[tuple[str, int], Hidden] = {}  # by network and side

    def inputs(self, old: Mapping[str, float]) -> dict[str, Quantity]:
        """All that the learner's update takes, given the state's numbers and the parameters."""
        inputs: dict[str, Quantity] = {name: np.array(number).view(_PerSample) for name, number in old.items()}
        for column, name in enumerate(self.layout.samples.numbers):
            inputs[f"t.{name}"] = self._per_sample(self.samples[:, column])
        for label, shape in self.layout.unadapted_update.inputs.items():
            if shape.rank > 0:
                inputs[label] = self._input_vector(label)
        return inputs

    def apply(self, op: str, *args: Quantity) -> Quantity:
        try:
            return super().apply(op, *args)
        except NoMeaning:  # The learner was lifted before it got here, so nothing uses this result.
            return 1.0 if op in ("dot", "sum") else Combination(self, {})

    def output(self, network: str, point: str) -> Number:
        weighted = self._outputs_at(network, side_of(point)) * self._point_weights(point)
        return self._per_sample(weighted.sum(axis=1))

    def number(self, name: str) -> Number:
        return self.traced.get(name, 0.0)

    def start_trial(self, name: str, field: str, weights: Combination) -> None:
        self._trial_parameters[name] = self.array(field) + self.entries(field, self.step(field, weights))

    def array(self, name: str) -> Array:
        """A view of one of the weight set's arrays."""
        start = self.layout.arrays[name]
        return self.arrays[start : start + self.layout.architecture(name).size]

    def mean(self, number: Number) -> Array:
        return np.sum(self.shares * np.asarray(number), axis=-1, keepdims=True)

    def total(self, vector: Combination) -> Number:
        """If it could be over several networks, it is a column with a row for each field, as is all that follows."""
        fields = self.networks_of(vector)
        if not fields or not self.layout.lifted.totals:
            raise NoMeaning
        totals = {field: self.entries(field, vector).sum(dtype=float) for field in fields}
        if len(fields) == 1:
            return np.array(totals[fields[0]]).view(_PerSample)
        return np.array([[totals.get(field, np.nan)] for field in self.layout.fields]).view(_PerSample)

    def on_network(self, field: str, number: Number) -> Array:
        """What a number is in one field's update."""
        values = np.asarray(number)
        return values[self.layout.fields.index(field)] if values.ndim == 2 else values

    def entries(self, field: str, vector: Combination) -> Array:
        """What a vector means in a field's update, as an array in the shape of its parameters."""
        entries = np.zeros(self.layout.architecture(field).size, np.float32)
        for (kind, name), factor in vector.terms.items():
            if kind is Kind.POINT:
                entries += self._gradient(field, name, factor)
            elif kind is Kind.RESULT:
                entries += self._result(field, name, factor)
            elif kind is Kind.ONES:
                entries += self._shared(field, factor)
            elif kind is not Kind.TRACE:
                entries += self._shared(field, factor) * self.array(name)
            elif trace_array(name, field) in self.layout.arrays:
                entries += self._shared(field, factor) * self.array(trace_array(name, field))
        return np.where(self._is_parameter(field), entries, 0)

    def _gradient(self, field: str, point: str, factor: Number) -> Array:
        factors = self.shares * self.on_network(field, factor)
        errors = (factors[:, None] * self._point_weights(point)).astype(np.float32)
        hidden = self._hidden(field, side_of(point))
        return gradient(self.layout.architecture(field), self.array(field), hidden, errors, self.layout.is_head(field))

    def _result(self, field: str, name: str, factor: Number) -> Array:
        factor, operation = self.scaled_result(name, factor)
        operands = [self.entries(field, operand).view(FloatComparisons) for operand in operation.operands]
        with np.errstate(divide="ignore", invalid="ignore"):  # the padding is all 0
            return self._shared(field, factor) * np.asarray(getattr(np, operation.op)(*operands))

    def _shared(self, field: str, factor: Number) -> float:
        """A factor that is the same for all samples."""
        return float(self.on_network(field, factor).flat[0])

    def _is_parameter(self, field: str) -> Array:
        """Which entries of a field's array are no padding. A head has only its last layer."""
        architecture = self.layout.architecture(field)
        is_parameter = np.zeros(architecture.size, bool)
        for layer in architecture.layers[-1:] if self.layout.is_head(field) else architecture.layers:
            layer.weights(is_parameter)[:] = True
            layer.biases(is_parameter)[:] = True
        return is_parameter

    def _input_vector(self, label: str) -> Combination:
        owner, _, name = without_features(label).partition(".")
        if owner == "s":
            return self.vector(Kind.of_field(self.layout.unadapted_update.roles[name]), name)
        if name in self.layout.samples.points:
            return self.vector(Kind.POINT, name)
        return Combination(self, {})

    def _field_and_parameters(self, network: str) -> tuple[str, Array]:
        if network in self.trials:
            return self.trials[network].field, self._trial_parameters[network]
        return network, self.array(network)

    def _hidden(self, network: str, side: int) -> Hidden:
        field, parameters = self._field_and_parameters(network)
        if self.layout.is_head(field):
            return self._hidden("w", side)
        if (network, side) not in self._passes:
            architecture = self.layout.architecture(field)
            inputs = dense_inputs(architecture, self.layout.slot, self.slots[side])
            self._passes[network, side] = hidden_layers(architecture, parameters, inputs)
        return self._passes[network, side]

    def _outputs_at(self, network: str, side: int) -> Array:
        field, parameters = self._field_and_parameters(network)
        values = last_layer(self.layout.architecture(field), parameters, self._hidden(network, side)).astype(float)
        if self.layout.adds_prior(field):
            return values + self._outputs_at(PRIOR, side)
        return values

    def _point_weights(self, point: str) -> Array:
        """A point's weight on each output, with a row for each sample."""
        start = self.layout.samples.points[point]
        return self.samples[:, start : start + self.layout.outputs]

    def _per_sample(self, numbers: Array) -> Number:
        return np.array(numbers if self.layout.batch > 1 else numbers[0]).view(_PerSample)
