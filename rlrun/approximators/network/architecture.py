"""A network's layers, and where their parameters lie in one array."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rlrun.approximators.network.inputs import Part
from rlrun.approximators.network.options import Network
from rlrun.compiler.machine import simd_width
from rlrun.values import Array

NORM_EPSILON = 1e-5
LEAK = 0.01  # the slope of a leaky ReLU below 0
_TRUNCATION = 2.0  # standard deviations
_SPARSITY = 0.9  # the share of a unit's weights that a sparse start sets to 0


class Layer(NamedTuple):
    """Weights, as rows of `stride` entries from `start` on, and then the biases from `bias` to `end`.

    Rows are padded to whole SIMD vectors, and all padding stays 0. A layer has a row for each input, so that its units
    lie in the SIMD lanes. But the outputs are few, so the layer that follows the hidden ones has a row for each output.
    """

    inputs: int
    units: int
    has_row_per_unit: bool
    has_bias: bool
    start: int
    stride: int
    bias: int
    end: int

    @property
    def rows(self) -> int:
        """How many rows of weights it has, without padding."""
        return self.units if self.has_row_per_unit else self.inputs

    def weights(self, parameters: Array) -> Array:
        """A view of its weights, as inputs × units."""
        rows = parameters[self.start : self.start + self.rows * self.stride].reshape(self.rows, self.stride)
        if self.has_row_per_unit:
            return rows[:, : self.inputs].T
        return rows[:, : self.units]

    def biases(self, parameters: Array) -> Array:
        """A view of its biases. It is empty if there are none."""
        return parameters[self.bias : self.end][: self.units]


@dataclass(frozen=True)
class Architecture:
    """A kind of network, for a given input and number of outputs."""

    network: Network
    input: Part
    outputs: int
    # The float32 entries in a SIMD vector. This decides the padding, and never a digit.
    lanes: int = field(default_factory=lambda: 2 * simd_width())

    def padded(self, count: int) -> int:
        """A count, rounded up to whole SIMD vectors."""
        return math.ceil(count / self.lanes) * self.lanes

    @cached_property
    def layers(self) -> list[Layer]:
        """Its layers, from the input to the outputs."""
        hidden = self.network.hidden
        has_bias = bool(hidden)  # with no hidden layer a network is the linear learner, which has no bias
        layers = []
        start = 0
        for index, (inputs, units) in enumerate(pairwise([self.input.size, *hidden, self.outputs])):
            has_row_per_unit = index > 0 and index == len(hidden)
            if has_row_per_unit:
                rows = units
                stride = self.padded(inputs)
            else:
                rows = inputs if index == 0 else self.padded(inputs)  # the backward pass reads whole vectors of rows
                stride = self.padded(units)
            bias = start + rows * stride
            end = bias + self.padded(units) if has_bias else bias
            layers.append(Layer(inputs, units, has_row_per_unit, has_bias, start, stride, bias, end))
            start = end
        return layers

    @property
    def size(self) -> int:
        """The length of its array, with the padding."""
        return self.layers[-1].end

    @property
    def parameter_count(self) -> int:
        """How many weights and biases it has."""
        count = 0
        for layer in self.layers:
            count += layer.inputs * layer.units
            if layer.has_bias:
                count += layer.units
        return count

    def initialise(self, parameters: Array, rng: np.random.Generator, last_scale: float) -> None:
        """Draw its starting parameters. Those of the last layer are multiplied by `last_scale`."""
        for layer in self.layers:
            weights = layer.weights(parameters)
            biases = layer.biases(parameters)
            scale = layer.inputs**-0.5
            if layer is self.layers[-1]:
                scale *= last_scale
            if self.network.init == "uniform":
                weights[:] = rng.uniform(-scale, scale, weights.shape)
                biases[:] = rng.uniform(-scale, scale, biases.shape)
            elif self.network.init == "sparse":
                weights[:] = rng.uniform(-scale, scale, weights.shape) * _sparse_mask(rng, layer)
            else:
                weights[:] = scale * _truncated_normal(rng, weights.shape)


def _sparse_mask(rng: np.random.Generator, layer: Layer) -> Array:
    """Which weights are kept, as inputs × units. Each unit keeps at least one, or it would ignore its inputs."""
    dropped = min(math.ceil(_SPARSITY * layer.inputs), layer.inputs - 1)
    is_kept = np.ones((layer.inputs, layer.units), bool)
    is_kept[:dropped] = False
    return rng.permuted(is_kept, axis=0)


def _truncated_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    values = rng.standard_normal(shape)
    while True:
        outside = np.abs(values) > _TRUNCATION
        if not outside.any():
            return values
        values[outside] = rng.standard_normal(outside.sum())
