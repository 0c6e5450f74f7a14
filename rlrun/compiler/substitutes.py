"""Functions of Python and NumPy, written again in the Python that can be compiled."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from rlrun.compiler.library import register
from rlrun.compiler.markers import call_sampler

SUBSTITUTES: dict[Any, Callable[..., Any]] = {}  # each is compiled in the place of its key
replaces = partial(register, SUBSTITUTES)


@replaces(np.dot, np.ndarray.dot)
def _dot(left: Any, right: Any) -> Any:
    return (left * right).sum()


@replaces(np.linalg.norm)
def _norm(x: Any) -> Any:
    return np.sqrt(x @ x)


@replaces(np.mean, np.ndarray.mean)
def _mean(values: Any) -> Any:
    return np.sum(values) / np.asarray(values).size


@replaces(np.var, np.ndarray.var)
def _var(values: Any) -> Any:
    return np.mean((np.asarray(values) - np.mean(values)) ** 2)


@replaces(np.std, np.ndarray.std)
def _std(values: Any) -> Any:
    return np.sqrt(np.var(values))


@replaces(np.count_nonzero)
def _count_nonzero(values: Any) -> Any:
    return (values != 0).sum()


@replaces(np.cumsum, np.ndarray.cumsum)
def _cumsum(values: Any) -> Any:
    totals = 1 * np.asarray(values)
    for index in range(1, len(totals)):
        totals[index] += totals[index - 1]
    return totals


@replaces(np.cumprod, np.ndarray.cumprod)
def _cumprod(values: Any) -> Any:
    products = 1 * np.asarray(values)
    for index in range(1, len(products)):
        products[index] *= products[index - 1]
    return products


@replaces(np.argmax, np.ndarray.argmax)
def _argmax(values: Any) -> int:
    best = 0
    for index in range(1, len(values)):
        if values[index] > values[best]:
            best = index
    return best


@replaces(np.argmin, np.ndarray.argmin)
def _argmin(values: Any) -> int:
    return _argmax(-1 * np.asarray(values))


@replaces(np.argsort, np.ndarray.argsort)
def _argsort(values: Any, *, kind: str = "stable") -> Any:
    order = np.arange(len(values))
    for index in range(1, len(values)):
        place = index
        while place > 0 and values[order[place - 1]] > values[index]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = index
    return order


@replaces(np.sort)
def _sort(values: Any) -> Any:
    return np.take(values, np.argsort(values))


@replaces(np.take)
def _take(values: Any, positions: Any) -> Any:
    return np.array([values[_within(position, len(values))] for position in positions])


@replaces(np.put)
def _put(values: Any, positions: Any, new: Any) -> None:
    for position, value in zip(positions, new + 0 * positions, strict=True):
        values[_within(position, len(values))] = value


def _within(position: int, length: int) -> int:
    if not -length <= position < length:
        raise IndexError("an index is out of range")
    return position % length


@replaces(np.concatenate)
def _concatenate(parts: Any) -> Any:
    vectors = [np.asarray(part) for part in parts]
    like = sum([0 * vector[:0].sum() for vector in vectors])  # a number of the widest kind
    joined, start = np.full(sum([len(vector) for vector in vectors]), like), 0
    for vector in vectors:
        joined[start : start + len(vector)] = vector
        start += len(vector)
    return joined


@replaces(np.append)
def _append(first: Any, second: Any) -> Any:
    return np.concatenate([[part] if isinstance(part, (int, float)) else part for part in (first, second)])


@replaces(np.clip, np.ndarray.clip)
def _clip(values: Any, low: Any, high: Any) -> Any:
    raised = values if low is None else np.maximum(values, low)
    return raised if high is None else np.minimum(raised, high)


@replaces(np.isfinite, math.isfinite)
def _isfinite(values: Any) -> Any:
    return abs(values) < math.inf


@replaces(np.isinf, math.isinf)
def _isinf(values: Any) -> Any:
    return abs(values) == math.inf


@replaces(np.isnan, math.isnan)
def _isnan(values: Any) -> Any:
    return values != values


@replaces(np.isclose)
def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return (a == b) | ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b))


@replaces(np.logical_and)
def _logical_and(a: Any, b: Any) -> Any:
    return (a != 0) & (b != 0)


@replaces(np.logical_or)
def _logical_or(a: Any, b: Any) -> Any:
    return (a != 0) | (b != 0)


@replaces(np.logical_not)
def _logical_not(values: Any) -> Any:
    return values == 0


@replaces(np.sign)
def _sign(values: Any) -> Any:
    return 1.0 * (values > 0) - 1.0 * (values < 0)


@replaces(np.square)
def _square(values: Any) -> Any:
    return values**2


@replaces(np.power, math.pow, pow)
def _power(base: Any, exponent: Any) -> Any:
    return base**exponent


@replaces(math.floor)
def _floor(value: float) -> int:
    return int(np.floor(value))


@replaces(math.ceil)
def _ceil(value: float) -> int:
    return int(np.ceil(value))


@replaces(round)
def _round(value: float) -> int:
    return int(np.rint(value))


@replaces(Generator.uniform)
def _uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: int | None = None) -> Any:
    return low + (high - low) * rng.random(_size(size, high - low))


@replaces(Generator.standard_normal)
def _standard_normal(rng: Any, size: int | None = None) -> Any:
    return call_sampler("standard_normal", float, rng, size)


@replaces(Generator.normal)
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: int | None = None) -> Any:
    return loc + scale * rng.standard_normal(_size(size, loc + scale))


def _size(size: int | None, parameters: Any) -> int | None:
    return len(parameters) if size is None and isinstance(parameters, np.ndarray) else size


def _require(valid: Any) -> None:
    """NumPy's C functions check nothing, and some would never return."""
    if not np.all(valid):
        raise ValueError("a parameter of this distribution is out of its range")


@replaces(Generator.integers)
def _integers(rng: Any, low: int, high: int | None = None, size: int | None = None) -> Any:
    first, stop = (0, int(low)) if high is None else (int(low), int(high))
    _require(first < stop)
    return call_sampler("bounded_uint64", int, rng, size, first, stop - 1 - first, 0, 0)


@replaces(Generator.choice)
def _choice(rng: Any, a: Any, *, p: Any = None) -> Any:
    count = a if isinstance(a, int) else len(a)
    if p is None:
        index = rng.integers(count)
    else:
        cumulative = np.cumsum(p)
        _require(len(p) == count and count > 0 and np.min(p) >= 0 and abs(cumulative[-1] - 1) < 1e-8)
        index = (cumulative / cumulative[-1] <= rng.random()).sum()
    return index if isinstance(a, int) else np.asarray(a)[index]


@replaces(Generator.beta)
def _beta(rng: Any, a: Any, b: Any, size: int | None = None) -> Any:
    _require((a > 0) & (b > 0))
    return call_sampler("beta", float, rng, size, 1.0 * a, 1.0 * b)


@replaces(Generator.gamma)
def _gamma(rng: Any, shape: Any, scale: Any = 1.0, size: int | None = None) -> Any:
    _require((shape >= 0) & (scale >= 0))
    return call_sampler("gamma", float, rng, size, 1.0 * shape, 1.0 * scale)


@replaces(Generator.exponential)
def _exponential(rng: Any, scale: Any = 1.0, size: int | None = None) -> Any:
    _require(scale >= 0)
    return call_sampler("exponential", float, rng, size, 1.0 * scale)


@replaces(Generator.gumbel)
def _gumbel(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: int | None = None) -> Any:
    _require(scale >= 0)
    return call_sampler("gumbel", float, rng, size, 1.0 * loc, 1.0 * scale)


@replaces(Generator.geometric)
def _geometric(rng: Any, p: Any, size: int | None = None) -> Any:
    _require((p > 0) & (p <= 1))
    return call_sampler("geometric", int, rng, size, 1.0 * p)


@replaces(Generator.zipf)
def _zipf(rng: Any, a: Any, size: int | None = None) -> Any:
    _require(a > 1)
    return call_sampler("zipf", int, rng, size, 1.0 * a)
