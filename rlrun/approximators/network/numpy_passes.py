"""A network's forward and backward pass in NumPy, for engine=numpy."""

from typing import NamedTuple

import numpy as np

from rlrun.approximators.network.architecture import LEAK, NORM_EPSILON, Architecture
from rlrun.approximators.network.layout import NetworkLayout, Slot
from rlrun.values import Array


class Norm(NamedTuple):
    """A hidden layer's normalised units, and the inverse of their standard deviation."""

    units: Array
    inverse_sd: Array


class Hidden(NamedTuple):
    """What a forward pass leaves for the last layer and for the backward pass. Arrays have a row for each state."""

    inputs: list[Array]  # of each layer
    norms: list[Norm]  # of each hidden layer, with layer normalisation


def hidden_layers(architecture: Architecture, parameters: Array, inputs: Array) -> Hidden:
    """Run all layers but the last."""
    hidden = Hidden([inputs], [])
    for layer in architecture.layers[:-1]:
        units = hidden.inputs[-1] @ layer.weights(parameters) + layer.biases(parameters)
        if architecture.network.layer_norm:
            inverse_sd = 1 / np.sqrt(units.var(axis=1, keepdims=True) + NORM_EPSILON)
            units = (units - units.mean(axis=1, keepdims=True)) * inverse_sd
            hidden.norms.append(Norm(units, inverse_sd))
        hidden.inputs.append(_activated(architecture.network.activation, units))
    return hidden


def _activated(activation: str, units: Array) -> Array:
    if activation == "relu":
        return np.maximum(units, 0)
    if activation == "leaky_relu":
        return np.maximum(units, LEAK * units)
    return np.tanh(units)


def _slope(activation: str, activated: Array) -> Array:
    """The activation's derivative, from what it gave."""
    if activation == "relu":
        return activated > 0
    if activation == "leaky_relu":
        return np.where(activated > 0, 1, LEAK).astype(activated.dtype)
    return 1 - activated**2


def last_layer(architecture: Architecture, parameters: Array, hidden: Hidden) -> Array:
    """The outputs, as states × outputs."""
    layer = architecture.layers[-1]
    biases = layer.biases(parameters) if layer.has_bias else 0
    return hidden.inputs[-1] @ layer.weights(parameters) + biases


def gradient(architecture: Architecture, parameters: Array, hidden: Hidden, errors: Array, is_head: bool) -> Array:
    """The gradient of Σ errors × outputs. That of a head is 0 below the last layer."""
    result = np.zeros_like(parameters)
    for index in reversed(range(len(architecture.layers))):
        layer = architecture.layers[index]
        below = hidden.inputs[index]
        layer.weights(result)[:] = below.T @ errors
        if layer.has_bias:
            layer.biases(result)[:] = errors.sum(axis=0)
        if is_head or index == 0:
            break
        slope = _slope(architecture.network.activation, below)
        errors = errors @ layer.weights(parameters).T * slope
        if hidden.norms:
            units, inverse_sd = hidden.norms[index - 1]
            along = (errors * units).mean(axis=1, keepdims=True)
            errors = (errors - errors.mean(axis=1, keepdims=True) - units * along) * inverse_sd
    return result


def dense_inputs(architecture: Architecture, slot: Slot, contents: Array) -> Array:
    """The inputs of the states in a slot, as states × features."""
    part = architecture.input
    whole_rows = contents[: slot.batch * slot.width].reshape(slot.batch, -1)
    rows = whole_rows[:, part.first : part.end]
    if part.active is None:
        return rows
    entries = rows[:, : part.active]
    columns = rows[:, part.active :].astype(int)
    states = np.arange(slot.batch)[:, None]
    inputs = np.zeros((slot.batch, part.size), np.float32)
    np.add.at(inputs, (states, columns), entries)
    return inputs


class NumpyForward:
    """Stands in for `forward_kernel`. It keeps only the outputs, and the hidden layer that a head reads."""

    def __init__(self, layout: NetworkLayout, network: str, slot: Slot) -> None:
        self.architecture = layout.architecture(network)
        self.is_head = layout.is_head(network)
        self.slot = slot

    def __call__(self, parameters: Array, contents: Array, activations: Array) -> None:
        """Run the network on the states in a slot's contents."""
        architecture = self.architecture
        if self.is_head:
            body = contents[self.slot.passes["w"] :]
            hidden = Hidden([self._units(body, -2)], [])
        else:
            hidden = hidden_layers(architecture, parameters, dense_inputs(architecture, self.slot, contents))
        if architecture.network.hidden:
            self._units(activations, -2)[:] = hidden.inputs[-1]
        self._units(activations, -1)[:] = last_layer(architecture, parameters, hidden)

    def _units(self, activations: Array, layer: int) -> Array:
        """A view of a layer's units, without their padding."""
        count = self.architecture.layers[layer].units
        start = self.slot.activations.units[layer]
        padded = activations[start : start + self.slot.batch * self.architecture.padded(count)]
        return padded.reshape(self.slot.batch, -1)[:, :count]
