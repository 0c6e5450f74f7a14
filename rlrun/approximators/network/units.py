"""Writes what a hidden layer does to its units, forward and backward: the activation, and layer normalisation."""

import math
from collections.abc import Callable

from rlrun.approximators.network.architecture import LEAK, NORM_EPSILON
from rlrun.approximators.network.matrices import SUM_LANES, MatrixBuilder, lane_sums
from rlrun.compiler.builder import Index, Pointer, Value

_TANH_LIMIT = 9.0  # beyond it, tanh rounds to 1


def activated(builder: MatrixBuilder, activation: str, units: Value) -> Value:
    """The units after the activation, which is `relu`, `leaky_relu` or `tanh`."""
    if activation == "relu":
        return _at_least(builder, units, 0.0)
    if activation == "leaky_relu":
        leaked = units * LEAK
        return builder.select_value(leaked > units, leaked, units)
    return _tanh(builder, units)


def through_activation(builder: MatrixBuilder, activation: str, errors: Value, hidden: Value) -> Value:
    """The errors before the activation, from those after it. `hidden` is what the activation gave."""
    if activation == "relu":
        return builder.select_value(hidden > 0, errors, errors.like(0))
    if activation == "leaky_relu":
        return builder.select_value(hidden > 0, errors, errors * LEAK)
    return errors * builder.multiply_add(-hidden, hidden, hidden.like(1))


def _at_least(builder: MatrixBuilder, value: Value, low: float) -> Value:
    """The larger of the two. NaN stays NaN, so that divergence shows."""
    bound = value.like(low)
    return builder.select_value(bound > value, bound, value)


def _tanh(builder: MatrixBuilder, x: Value) -> Value:
    """Lambert's continued fraction gives tanh(x/2) = p/q, and then tanh x = 2pq / (p² + q²)."""
    x = _at_least(builder, x, -_TANH_LIMIT)
    x = -_at_least(builder, -x, -_TANH_LIMIT)
    half = x * 0.5
    square = half * half

    def polynomial(highest: float, *others: float) -> Value:
        total = square.like(highest)
        for coefficient in others:
            total = builder.multiply_add(total, square, square.like(coefficient))
        return total

    p = half * polynomial(1, 378, 17325, 135135)
    q = polynomial(28, 3150, 62370, 135135)
    return (p + p) * q / builder.multiply_add(p, p, q * q)


class LayerNorm:
    """Layer normalisation of one state's `count` units.

    The forward pass leaves the `normalised` units and the inverse of their standard deviation for the backward pass.
    """

    def __init__(self, builder: MatrixBuilder, count: int, normalised: Pointer, inverse_sd: Pointer) -> None:
        self.builder = builder
        self.count = count
        self.normalised = normalised
        self.inverse_sd = inverse_sd

    def forward(self, units: Pointer, activation: str) -> None:
        """Normalise the units in place, and then apply the activation."""
        builder = self.builder
        mean = self._mean(units)
        self._map(units, self.normalised, lambda x, _: x - mean)
        variance = self._mean(self.normalised, factors=self.normalised) + NORM_EPSILON
        scale = variance.like(1) / builder.call_intrinsic("sqrt", variance)
        self.inverse_sd.store(scale.pick([0]))
        self._map(self.normalised, self.normalised, lambda x, _: x * scale)
        self._map(self.normalised, units, lambda x, _: activated(builder, activation, x))

    def backward(self, errors: Pointer) -> None:
        """With n the normalised units, each error e becomes (e − mean(e) − n mean(e n)) / sd."""
        mean = self._mean(errors)
        along = -self._mean(errors, factors=self.normalised)
        scale = self.inverse_sd.load(1).broadcast(SUM_LANES)

        def projected(error: Value, unit: Index) -> Value:
            normalised = self.normalised.offset(unit).load(SUM_LANES)
            return self.builder.multiply_add(normalised, along, error - mean) * scale

        self._map(errors, errors, projected)

    def _mean(self, row: Pointer, factors: Pointer | None = None) -> Value:
        """The mean of a row's entries, each times its factor if there are any, in every lane."""

        def add(index: Index, totals: list[Value]) -> list[Value]:
            entries = row.offset(index, SUM_LANES).load(SUM_LANES)
            if factors is None:
                return [totals[0] + entries]
            weights = factors.offset(index, SUM_LANES).load(SUM_LANES)
            return [self.builder.multiply_add(entries, weights, totals[0])]

        vectors = math.ceil(self.count / SUM_LANES)
        totals = self.builder.accumulate(vectors, [self.builder.zeros(SUM_LANES)], add)
        return lane_sums(totals) / self.count

    def _map(self, source: Pointer, target: Pointer, function: Callable[[Value, Index], Value]) -> None:
        """Store `function(units, the first one's number)` for all of a row's units, and leave its padding at 0."""
        for unit, size in self.builder.pieces(self.count, SUM_LANES):
            value = function(source.offset(unit).load(SUM_LANES), unit)
            kept = [lane if lane < size else SUM_LANES for lane in range(SUM_LANES)]
            padded = value.shuffle(value.like(0), kept)
            target.offset(unit).store(padded)
