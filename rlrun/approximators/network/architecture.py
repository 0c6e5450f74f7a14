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
_TRUNCATION = 2.0  # standard deviations


class Layer(NamedTuple):
    """Weights, as rows of `stride` entries from `start` on, and then the biases. All padding stays 0.

    A layer has a row for each input, so that its units lie in the SIMD lanes. But the outputs are few, so the
    layer that follows the hidden ones has a row for each output.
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
        return self.units if self.has_row_per_unit else self.inputs

    def weights(self, parameters: Array) -> Array:
        """A view, as inputs × units."""
        rows = parameters[self.start : self.start + self.rows * self.stride].reshape(self.rows, self.stride)
        return rows[:, : self.inputs].T if self.has_row_per_unit else rows[:, : self.units]

    def biases(self, parameters: Array) -> Array:
        return parameters[self.bias : self.end][: self.units]


@dataclass(frozen=True)
class Architecture:
    network: Network
    input: Part
    outputs: int
    # The float32 entries in a SIMD vector. This decides the padding, and never a digit.
    lanes: int = field(default_factory=lambda: 2 * simd_width())

    def padded(self, count: int) -> int:
        return math.ceil(count / self.lanes) * self.lanes

    @cached_property
    def layers(self) -> list[Layer]:
        hidden, layers, start = self.network.hidden, list[Layer](), 0
        for index, (inputs, units) in enumerate(pairwise([self.input.size, *hidden, self.outputs])):
            has_row_per_unit = 0 < index == len(hidden)
            rows, columns = (units, inputs) if has_row_per_unit else (self.padded(inputs) if index else inputs, units)
            bias = start + rows * self.padded(columns)
            # With no hidden layer a network is the linear learner, which has no bias.
            end = bias + (self.padded(units) if hidden else 0)
            layers.append(Layer(inputs, units, has_row_per_unit, bool(hidden), start, self.padded(columns), bias, end))
            start = end
        return layers

    @property
    def size(self) -> int:
        return self.layers[-1].end

    @property
    def parameter_count(self) -> int:
        return sum((layer.inputs + layer.has_bias) * layer.units for layer in self.layers)

    def initialise(self, parameters: Array, rng: np.random.Generator, last_scale: float) -> None:
        for layer in self.layers:
            weights, biases = layer.weights(parameters), layer.biases(parameters)
            scale = layer.inputs**-0.5 * (last_scale if layer is self.layers[-1] else 1)
            if self.network.init == "uniform":
                weights[:] = rng.uniform(-scale, scale, weights.shape)
                biases[:] = rng.uniform(-scale, scale, biases.shape)
            else:
                weights[:] = scale * _truncated_normal(rng, weights.shape)


def _truncated_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    values = rng.standard_normal(shape)
    while (outside := np.abs(values) > _TRUNCATION).any():
        values[outside] = rng.standard_normal(outside.sum())
    return values
