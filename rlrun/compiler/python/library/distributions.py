"""Substitutes for the methods of a random generator. They draw the very numbers that NumPy's own would."""

import math

import numpy as np
from numpy.random import Generator

from rlrun.compiler.python.library.foreign import call_sampler
from rlrun.compiler.python.library.substitutes import Numbers, is_checked
from rlrun.compiler.python.library.tables import replaces

_CHOICE_TOLERANCE = math.sqrt(np.finfo(float).eps)  # NumPy's, for the sum of the probabilities


def _floats(parameter: Numbers) -> Numbers:
    """A distribution's parameter, as one of Python's floats or as a vector."""
    if isinstance(parameter, int | float | np.generic):
        return float(parameter)
    return np.asarray(parameter, float)


def _size(size: int | None, parameters: Numbers) -> int | None:
    """How many numbers to draw. With no `size`, a vector of parameters takes one for each entry."""
    if size is None and isinstance(parameters, np.ndarray):
        return len(parameters)
    return size


def _require(valid: Numbers) -> None:
    """NumPy's C functions check nothing, and some would never return."""
    if not np.all(valid):
        raise ValueError("a parameter of this distribution is out of its range")


@replaces(Generator.uniform)
def _uniform(rng: Generator, low: Numbers = 0.0, high: Numbers = 1.0, size: int | None = None) -> Numbers:
    width = _floats(high) - _floats(low)
    if is_checked():
        _require((width >= 0) & (width < math.inf))
    return _floats(low) + width * rng.random(_size(size, width))


@replaces(Generator.standard_normal)
def _standard_normal(rng: Generator, size: int | None = None) -> Numbers:
    return call_sampler("standard_normal", float, rng, size)


@replaces(Generator.normal)
def _normal(rng: Generator, loc: Numbers = 0.0, scale: Numbers = 1.0, size: int | None = None) -> Numbers:
    mean = _floats(loc)
    sd = _floats(scale)
    if is_checked():
        _require(np.logical_not(sd < 0))
    return mean + sd * rng.standard_normal(_size(size, mean + sd))


@replaces(Generator.integers)
def _integers(rng: Generator, low: int, high: int | None = None, size: int | None = None) -> Numbers:
    if high is None:
        first = 0
        stop = int(low)
    else:
        first = int(low)
        stop = int(high)
    _require(first < stop)
    # NumPy's function takes the least number, the distance to the greatest, and two switches that are off.
    return call_sampler("bounded_uint64", np.int64, rng, size, first, stop - 1 - first, 0, 0)


@replaces(Generator.choice)
def _choice(rng: Generator, a: Numbers, *, p: Numbers = None) -> Numbers:
    if isinstance(a, int | np.integer):
        return int(_draw_index(rng, a, p))
    index = _draw_index(rng, len(a), p)
    item = np.asarray(a)[index]
    return item.copy() if isinstance(item, np.ndarray) else item


def _draw_index(rng: Generator, count: Numbers, p: Numbers) -> Numbers:
    """One of so many indices, with the probabilities `p`, or evenly if that is None."""
    if p is None:
        return rng.integers(count)
    cumulative = np.cumsum(_floats(p))
    _require(len(p) == count and count > 0 and np.min(p) >= 0 and abs(cumulative[-1] - 1) < _CHOICE_TOLERANCE)
    return (cumulative / cumulative[-1] <= rng.random()).sum()


@replaces(Generator.beta)
def _beta(rng: Generator, a: Numbers, b: Numbers, size: int | None = None) -> Numbers:
    _require((_floats(a) > 0) & (_floats(b) > 0))
    return call_sampler("beta", float, rng, size, _floats(a), _floats(b))


@replaces(Generator.gamma)
def _gamma(rng: Generator, shape: Numbers, scale: Numbers = 1.0, size: int | None = None) -> Numbers:
    _require((_floats(shape) >= 0) & (_floats(scale) >= 0))
    return call_sampler("gamma", float, rng, size, _floats(shape), _floats(scale))


@replaces(Generator.exponential)
def _exponential(rng: Generator, scale: Numbers = 1.0, size: int | None = None) -> Numbers:
    _require(_floats(scale) >= 0)
    return call_sampler("exponential", float, rng, size, _floats(scale))


@replaces(Generator.gumbel)
def _gumbel(rng: Generator, loc: Numbers = 0.0, scale: Numbers = 1.0, size: int | None = None) -> Numbers:
    _require(_floats(scale) >= 0)
    return call_sampler("gumbel", float, rng, size, _floats(loc), _floats(scale))


@replaces(Generator.geometric)
def _geometric(rng: Generator, p: Numbers, size: int | None = None) -> Numbers:
    _require((_floats(p) > 0) & (_floats(p) <= 1))
    return call_sampler("geometric", int, rng, size, _floats(p))


@replaces(Generator.zipf)
def _zipf(rng: Generator, a: Numbers, size: int | None = None) -> Numbers:
    _require(_floats(a) > 1)
    return call_sampler("zipf", int, rng, size, _floats(a))
