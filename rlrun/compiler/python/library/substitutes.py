"""Substitutes for functions of NumPy: the same functions, written again in the Python that can be compiled.

They are only ever compiled, and never run as they are. Here `np.asarray` makes a vector of a list, and gives a single
number NumPy's type.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from rlrun.compiler.python.library.tables import handles, replaces
from rlrun.compiler.python.operators import Operators

# A number, a list or a vector. Each call is compiled for what it is given, which is more than mypy can follow.
Numbers: TypeAlias = Any


def is_checked() -> bool:
    """Whether a user's function has led to this call. It exists only to be compiled, and is then a constant."""
    raise NotImplementedError("plain Python calls NumPy's own functions")


@handles(is_checked)
def _is_checked(compiler: Operators) -> bool:
    return compiler.is_checked


# Whole vectors


@replaces(np.linalg.norm)
def _norm(values: Numbers) -> Numbers:
    x = 1.0 * np.asarray(values)
    return np.sqrt(x @ x)


@replaces(np.mean, np.ndarray.mean)
def _mean(values: Numbers) -> Numbers:
    return np.sum(values) / np.size(values)


@replaces(np.var, np.ndarray.var)
def _var(values: Numbers) -> Numbers:
    return np.mean((np.asarray(values) - np.mean(values)) ** 2)


@replaces(np.std, np.ndarray.std)
def _std(values: Numbers) -> Numbers:
    return np.sqrt(np.var(values))


@replaces(np.count_nonzero)
def _count_nonzero(values: Numbers) -> Numbers:
    return np.sum(np.asarray(values) != 0)


@replaces(np.cumsum, np.ndarray.cumsum)
def _cumsum(values: Numbers) -> Numbers:
    totals = np.full(len(values), np.sum(np.asarray(values)[:0]))  # of the type that a sum has
    for index, value in enumerate(values):
        totals[index] = totals[index - 1] + value if index > 0 else value
    return totals


@replaces(np.cumprod, np.ndarray.cumprod)
def _cumprod(values: Numbers) -> Numbers:
    products = np.full(len(values), np.prod(np.asarray(values)[:0]))  # of the type that a product has
    for index, value in enumerate(values):
        products[index] = products[index - 1] * value if index > 0 else value
    return products


def _not_empty(values: Numbers) -> Numbers:
    if is_checked() and len(values) == 0:
        raise ValueError("an empty vector has no greatest or least entry")
    return np.array(values)


@replaces(np.argmax, np.ndarray.argmax)
def _argmax(values: Numbers) -> Numbers:
    """The first NaN counts as the greatest."""
    x = _not_empty(values)
    best = 0
    for index in range(1, len(x)):
        if x[index] > x[best] or (math.isnan(x[index]) and not math.isnan(x[best])):
            best = index
    return np.int64(best)


@replaces(np.argmin, np.ndarray.argmin)
def _argmin(values: Numbers) -> Numbers:
    """The first NaN counts as the least."""
    x = _not_empty(values)
    best = 0
    for index in range(1, len(x)):
        if x[index] < x[best] or (math.isnan(x[index]) and not math.isnan(x[best])):
            best = index
    return np.int64(best)


def _sorts_after(first: float, second: float) -> bool:
    """NaN comes last."""
    return first > second or (math.isnan(first) and not math.isnan(second))


@replaces(np.argsort, np.ndarray.argsort)
def _argsort(values: Numbers, *, kind: str = "stable") -> Numbers:
    """An insertion sort, which keeps ties in order."""
    x = np.array(values)
    order = np.arange(len(values))
    for index in range(1, len(x)):
        place = index
        while place > 0 and _sorts_after(x[order[place - 1]], x[index]):
            order[place] = order[place - 1]
            place -= 1
        order[place] = index
    return order


@replaces(np.sort)
def _sort(values: Numbers) -> Numbers:
    return np.take(values, np.argsort(values))


# Entry by entry


@replaces(np.clip, np.ndarray.clip)
def _clip(values: Numbers, low: Numbers, high: Numbers) -> Numbers:
    x = np.asarray(values)
    raised = np.maximum(x, x if low is None else low)
    return raised if high is None else np.minimum(raised, high)


@replaces(np.abs)
def _abs(values: Numbers) -> Numbers:
    return abs(np.asarray(values))


@replaces(np.isfinite)
def _isfinite(values: Numbers) -> Numbers:
    return np.abs(values) < math.inf


@replaces(np.isinf)
def _isinf(values: Numbers) -> Numbers:
    return np.abs(values) == math.inf


@replaces(np.isnan)
def _isnan(values: Numbers) -> Numbers:
    x = np.asarray(values)
    return x != x


@replaces(np.isclose)
def _isclose(a: Numbers, b: Numbers, rtol: float = 1e-5, atol: float = 1e-8) -> Numbers:
    x = np.asarray(a)
    y = 1.0 * np.asarray(b)
    is_equal = x == y
    is_near = abs(x - y) <= atol + rtol * abs(y)
    return is_equal | (is_near & np.isfinite(y))


@replaces(np.logical_and)
def _logical_and(a: Numbers, b: Numbers) -> Numbers:
    return (np.asarray(a) != 0) & (np.asarray(b) != 0)


@replaces(np.logical_or)
def _logical_or(a: Numbers, b: Numbers) -> Numbers:
    return (np.asarray(a) != 0) | (np.asarray(b) != 0)


@replaces(np.logical_not)
def _logical_not(values: Numbers) -> Numbers:
    return np.asarray(values) == 0


@replaces(np.square)
def _square(values: Numbers) -> Numbers:
    return np.asarray(values) ** 2


@replaces(np.power)
def _power(base: Numbers, exponent: Numbers) -> Numbers:
    if isinstance(exponent, int | float):  # with one of NumPy's types, it could widen the result
        return np.asarray(base) ** exponent
    return np.asarray(base) ** np.asarray(exponent)
