"""Functions of NumPy, written again in the Python that can be compiled.

Here `np.asarray` makes a vector of a list, and gives a single number NumPy's type.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from rlrun.compiler.python.handlers import Handlers
from rlrun.compiler.python.markers import call_sampler, is_checked

SUBSTITUTES = Handlers()  # each is compiled in the place of its key
replaces = SUBSTITUTES.implements

_CHOICE_TOLERANCE = math.sqrt(np.finfo(float).eps)  # NumPy's, for the sum of the probabilities


@replaces(np.linalg.norm)
def _norm(values: Any) -> Any:
    x = 1.0 * np.asarray(values)
    return np.sqrt(x @ x)


@replaces(np.mean, np.ndarray.mean)
def _mean(values: Any) -> Any:
    return np.sum(values) / np.size(values)


@replaces(np.var, np.ndarray.var)
def _var(values: Any) -> Any:
    return np.mean((np.asarray(values) - np.mean(values)) ** 2)


@replaces(np.std, np.ndarray.std)
def _std(values: Any) -> Any:
    return np.sqrt(np.var(values))


@replaces(np.count_nonzero)
def _count_nonzero(values: Any) -> Any:
    return np.sum(np.asarray(values) != 0)


@replaces(np.cumsum, np.ndarray.cumsum)
def _cumsum(values: Any) -> Any:
    totals = np.full(len(values), np.sum(np.asarray(values)[:0]))  # of the type that a sum has
    for index, value in enumerate(values):
        totals[index] = totals[index - 1] + value if index > 0 else value
    return totals


@replaces(np.cumprod, np.ndarray.cumprod)
def _cumprod(values: Any) -> Any:
    products = np.full(len(values), np.prod(np.asarray(values)[:0]))
    for index, value in enumerate(values):
        products[index] = products[index - 1] * value if index > 0 else value
    return products


def _not_empty(values: Any) -> Any:
    if is_checked() and len(values) == 0:
        raise ValueError("an empty vector has no greatest or least entry")
    return np.array(values)


@replaces(np.argmax, np.ndarray.argmax)
def _argmax(values: Any) -> Any:
    """The first NaN counts as the greatest, and in argmin as the least."""
    x, best = _not_empty(values), 0
    for index in range(1, len(x)):
        if x[index] > x[best] or (math.isnan(x[index]) and not math.isnan(x[best])):
            best = index
    return np.int64(best)


@replaces(np.argmin, np.ndarray.argmin)
def _argmin(values: Any) -> Any:
    x, best = _not_empty(values), 0
    for index in range(1, len(x)):
        if x[index] < x[best] or (math.isnan(x[index]) and not math.isnan(x[best])):
            best = index
    return np.int64(best)


def _sorts_after(first: Any, second: Any) -> Any:
    return first > second or (math.isnan(first) and not math.isnan(second))


@replaces(np.argsort, np.ndarray.argsort)
def _argsort(values: Any, *, kind: str = "stable") -> Any:
    x, order = np.array(values), np.arange(len(values))
    for index in range(1, len(x)):
        place = index
        while place > 0 and _sorts_after(x[order[place - 1]], x[index]):
            order[place] = order[place - 1]
            place -= 1
        order[place] = index
    return order


@replaces(np.sort)
def _sort(values: Any) -> Any:
    return np.take(values, np.argsort(values))


@replaces(np.clip, np.ndarray.clip)
def _clip(values: Any, low: Any, high: Any) -> Any:
    x = np.asarray(values)
    raised = np.maximum(x, x if low is None else low)
    return raised if high is None else np.minimum(raised, high)


@replaces(np.abs)
def _abs(values: Any) -> Any:
    return abs(np.asarray(values))


@replaces(np.isfinite)
def _isfinite(values: Any) -> Any:
    return np.abs(values) < math.inf


@replaces(np.isinf)
def _isinf(values: Any) -> Any:
    return np.abs(values) == math.inf


@replaces(np.isnan)
def _isnan(values: Any) -> Any:
    x = np.asarray(values)
    return x != x


@replaces(np.isclose)
def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    x, y = np.asarray(a), 1.0 * np.asarray(b)
    return (x == y) | ((abs(x - y) <= atol + rtol * abs(y)) & np.isfinite(y))


@replaces(np.logical_and)
def _logical_and(a: Any, b: Any) -> Any:
    return (np.asarray(a) != 0) & (np.asarray(b) != 0)


@replaces(np.logical_or)
def _logical_or(a: Any, b: Any) -> Any:
    return (np.asarray(a) != 0) | (np.asarray(b) != 0)


@replaces(np.logical_not)
def _logical_not(values: Any) -> Any:
    return np.asarray(values) == 0


@replaces(np.square)
def _square(values: Any) -> Any:
    return np.asarray(values) ** 2


@replaces(np.power)
def _power(base: Any, exponent: Any) -> Any:
    return np.asarray(base) ** (exponent if isinstance(exponent, int | float) else np.asarray(exponent))


def _floats(parameter: Any) -> Any:
    """A distribution's parameter, as one of Python's floats or as a vector."""
    return float(parameter) if isinstance(parameter, int | float | np.generic) else np.asarray(parameter, float)


def _size(size: int | None, parameters: Any) -> int | None:
    return len(parameters) if size is None and isinstance(parameters, np.ndarray) else size


def _require(valid: Any) -> None:
    """NumPy's C functions check nothing, and some would never return."""
    if not np.all(valid):
        raise ValueError("a parameter of this distribution is out of its range")


@replaces(Generator.uniform)
def _uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: int | None = None) -> Any:
    width = _floats(high) - _floats(low)
    if is_checked():
        _require((width >= 0) & (width < math.inf))
    return _floats(low) + width * rng.random(_size(size, width))


@replaces(Generator.standard_normal)
def _standard_normal(rng: Any, size: int | None = None) -> Any:
    return call_sampler("standard_normal", float, rng, size)


@replaces(Generator.normal)
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: int | None = None) -> Any:
    mean, sd = _floats(loc), _floats(scale)
    if is_checked():
        _require(np.logical_not(sd < 0))
    return mean + sd * rng.standard_normal(_size(size, mean + sd))


@replaces(Generator.integers)
def _integers(rng: Any, low: int, high: int | None = None, size: int | None = None) -> Any:
    first, stop = (0, int(low)) if high is None else (int(low), int(high))
    _require(first < stop)
    return call_sampler("bounded_uint64", np.int64, rng, size, first, stop - 1 - first, 0, 0)


@replaces(Generator.choice)
def _choice(rng: Any, a: Any, *, p: Any = None) -> Any:
    is_count = isinstance(a, int | np.integer)
    count = a if is_count else len(a)
    if p is None:
        index = rng.integers(count)
    else:
        cumulative = np.cumsum(_floats(p))
        _require(len(p) == count and count > 0 and np.min(p) >= 0 and abs(cumulative[-1] - 1) < _CHOICE_TOLERANCE)
        index = (cumulative / cumulative[-1] <= rng.random()).sum()
    if is_count:
        return int(index)
    item = np.asarray(a)[index]
    return item.copy() if isinstance(item, np.ndarray) else item


@replaces(Generator.beta)
def _beta(rng: Any, a: Any, b: Any, size: int | None = None) -> Any:
    _require((_floats(a) > 0) & (_floats(b) > 0))
    return call_sampler("beta", float, rng, size, _floats(a), _floats(b))


@replaces(Generator.gamma)
def _gamma(rng: Any, shape: Any, scale: Any = 1.0, size: int | None = None) -> Any:
    _require((_floats(shape) >= 0) & (_floats(scale) >= 0))
    return call_sampler("gamma", float, rng, size, _floats(shape), _floats(scale))


@replaces(Generator.exponential)
def _exponential(rng: Any, scale: Any = 1.0, size: int | None = None) -> Any:
    _require(_floats(scale) >= 0)
    return call_sampler("exponential", float, rng, size, _floats(scale))


@replaces(Generator.gumbel)
def _gumbel(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: int | None = None) -> Any:
    _require(_floats(scale) >= 0)
    return call_sampler("gumbel", float, rng, size, _floats(loc), _floats(scale))


@replaces(Generator.geometric)
def _geometric(rng: Any, p: Any, size: int | None = None) -> Any:
    _require((_floats(p) > 0) & (_floats(p) <= 1))
    return call_sampler("geometric", int, rng, size, _floats(p))


@replaces(Generator.zipf)
def _zipf(rng: Any, a: Any, size: int | None = None) -> Any:
    _require(_floats(a) > 1)
    return call_sampler("zipf", int, rng, size, _floats(a))
