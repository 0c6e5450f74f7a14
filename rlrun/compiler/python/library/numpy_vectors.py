"""Handlers for NumPy's functions that take whole vectors."""

from functools import partial

import numpy as np

from rlrun.compiler.python.kinds import NUMPY_BOOL, as_numpy, kind_of, kinds_of, result_types, types_of
from rlrun.compiler.python.library import reductions
from rlrun.compiler.python.library.numpy_entries import better_of
from rlrun.compiler.python.library.tables import handles
from rlrun.compiler.python.operators import Operators
from rlrun.compiler.python.values import Array, Scalar, Value, describe, is_number


def all_entries(compiler: Operators, values: Value) -> Array:
    """A number, a list or a table as one vector, like np.ravel."""
    if is_number(values):
        return compiler.vector([values])
    return compiler.flat(compiler.as_vector(values))


def as_numpy_value(compiler: Operators, values: Value) -> Array | Scalar:
    """An array, or a number of NumPy's own type."""
    if is_number(values):
        return compiler.typed(values, as_numpy(types_of(values)))
    return compiler.as_vector(values)


@handles(np.sum, np.ndarray.sum)
def _sum(compiler: Operators, values: Value) -> Value:
    entries = all_entries(compiler, values)
    return reductions.total(compiler, "add", entries, result_types(np.sum, entries))


@handles(np.prod, np.ndarray.prod)
def _prod(compiler: Operators, values: Value) -> Value:
    entries = all_entries(compiler, values)
    return reductions.total(compiler, "mul", entries, result_types(np.prod, entries))


@handles(np.max, np.ndarray.max)
def _max(compiler: Operators, values: Value) -> Scalar:
    entries = all_entries(compiler, values)
    return reductions.extreme(compiler, entries, partial(better_of, compiler, "gt"))


@handles(np.min, np.ndarray.min)
def _min(compiler: Operators, values: Value) -> Scalar:
    entries = all_entries(compiler, values)
    return reductions.extreme(compiler, entries, partial(better_of, compiler, "lt"))


@handles(np.any, np.ndarray.any)
def _any(compiler: Operators, values: Value) -> Scalar:
    entries = all_entries(compiler, values)
    return compiler.typed(reductions.any_true(compiler, entries), NUMPY_BOOL)


@handles(np.all, np.ndarray.all)
def _all(compiler: Operators, values: Value) -> Scalar:
    entries = all_entries(compiler, values)
    return compiler.typed(reductions.all_true(compiler, entries), NUMPY_BOOL)


@handles(np.size)
def _size(compiler: Operators, values: Value) -> Value:
    return compiler.attribute(all_entries(compiler, values), "size")


@handles(np.dot, np.ndarray.dot)
def _dot(compiler: Operators, left: Value, right: Value) -> Value:
    left = as_numpy_value(compiler, left)
    right = as_numpy_value(compiler, right)
    products = compiler.operate("mul", left, right)
    if is_number(left) or is_number(right):
        return products
    if not compiler.is_checked:
        return _sum(compiler, products)
    if bool in kinds_of(products) and kind_of(products) is not bool:
        raise TypeError("the entries are truth values on some paths only. Multiply one of the vectors by 1")
    return compiler.cast(_sum(compiler, products), types_of(products))  # so the product of two masks is a truth value


@handles(np.nonzero)
def _nonzero(compiler: Operators, values: Value) -> tuple[Array]:
    positions = compiler.nonzero(compiler.as_vector(values))
    return (positions,)


@handles(np.flatnonzero)
def _flatnonzero(compiler: Operators, values: Value) -> Array:
    return compiler.nonzero(all_entries(compiler, values))


def _as_positions(compiler: Operators, positions: Value) -> Array | Scalar:
    positions = compiler.as_vector_or_number(positions)
    if kinds_of(positions) != {int}:
        raise TypeError("positions must be whole numbers. For a mask, write x[mask]")
    return positions


@handles(np.take)
def _take(compiler: Operators, values: Value, positions: Value) -> Value:
    return compiler.subscript(all_entries(compiler, values), _as_positions(compiler, positions))


@handles(np.put)
def _put(compiler: Operators, array: Value, positions: Value, values: Value) -> None:
    if not isinstance(array, Array):
        raise TypeError(f"np.put changes a NumPy array, not {describe(array)}")
    compiler.set_item(compiler.flat(array), _as_positions(compiler, positions), values)


@handles(np.ndarray.fill)
def _fill(compiler: Operators, array: Array, value: Value) -> None:
    if not is_number(value):
        raise TypeError("fill takes one number. For a vector, write x[:] = ...")
    compiler.store(array, value)
