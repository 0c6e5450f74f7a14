"""NumPy's functions, other than those of substitutes.py. Each handler takes the compiler, and then the arguments."""

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from rlrun.compiler.python import reductions
from rlrun.compiler.python.arithmetic import result_types
from rlrun.compiler.python.builder import MATH_FUNCTIONS
from rlrun.compiler.python.expressions import Expressions
from rlrun.compiler.python.handlers import Handlers
from rlrun.compiler.python.memory import promoted
from rlrun.compiler.python.values import (
    Array,
    Indexed,
    Types,
    as_numpy,
    describe,
    is_constant,
    is_number,
    is_vector,
    kind_of,
    kinds_of,
    types_of,
)

HANDLERS = Handlers()
implements = HANDLERS.implements


def _only(cls: Any) -> Types:
    return frozenset({np.dtype(cls).type})


def _vector(c: Expressions, values: Any) -> Array:
    vector = c.as_vector(values)
    if not is_vector(vector):
        raise TypeError("this function works on vectors, so take one row at a time")
    return vector


# Entry by entry


def _entry_by_entry(c: Expressions, function: Any, compute: Callable[..., Any], *values: Any) -> Any:
    """`compute` works out one entry, which then gets the type that NumPy's own `function` would give it."""

    def entry(*numbers: Any) -> Any:
        result = compute(*numbers)
        return c.cast(result, result_types(function, *numbers)) if c.is_checked else result

    return c.elementwise(entry, *map(c.as_vector_or_number, values))


def _math(name: str, c: Expressions, values: Any) -> Any:
    def compute(number: Any) -> Any:
        if name in ("floor", "ceil") and kind_of(number) is not float and c.is_checked:
            return number  # a float would lose the last digits of a large one
        return c.math(name, number)

    return _entry_by_entry(c, getattr(np, name), compute, values)


for _name in (*MATH_FUNCTIONS, "floor", "ceil", "rint"):
    HANDLERS[getattr(np, _name)] = partial(_math, _name)
HANDLERS[np.arctan2] = lambda c, y, x: _entry_by_entry(c, np.arctan2, partial(c.math, "atan2"), y, x)
HANDLERS[np.bool_] = lambda c, number: c.cast(number, _only(bool))
HANDLERS[np.int64] = lambda c, number: c.cast(number, _only(np.int64))
HANDLERS[np.float64] = lambda c, number: c.cast(number, _only(float))


@implements(np.sign)
def _sign(c: Expressions, values: Any) -> Any:
    def compute(number: Any) -> Any:
        zero_or_nan = c.select(c.is_nan(number), number, 0)
        return c.select(c.binary("gt", number, 0), 1, c.select(c.binary("lt", number, 0), -1, zero_or_nan))

    return _entry_by_entry(c, np.sign, compute, values)


def _better(test: str, c: Expressions, best: Any, other: Any) -> Any:
    """A NaN wins, as in NumPy. rlrun's own code never meets one here, and is spared the test."""
    wins = c.binary(test, other, best)
    if c.is_checked:
        wins = c.either(wins, c.is_nan(other))
    return c.select(wins, other, best)


HANDLERS[np.maximum] = lambda c, a, b: _entry_by_entry(c, np.maximum, partial(_better, "gt", c), a, b)
HANDLERS[np.minimum] = lambda c, a, b: _entry_by_entry(c, np.minimum, partial(_better, "lt", c), a, b)


def _where_of_numbers(condition: Any, yes: Any, no: Any) -> Any:
    return np.where(condition, yes, no)[()]


@implements(np.where)
def _where(c: Expressions, condition: Any, *sides: Any) -> Any:
    if not sides:
        return _nonzero(c, condition)
    if len(sides) != 2:
        raise TypeError("np.where takes a condition alone, or with both sides")
    return _entry_by_entry(c, _where_of_numbers, c.select, condition, *sides)


# Whole vectors


def _entries(c: Expressions, values: Any) -> Array:
    return c.vector([values]) if is_number(values) else c.flat(c.as_vector(values))


@implements(np.sum, np.ndarray.sum)
def _sum(c: Expressions, values: Any) -> Any:
    entries = _entries(c, values)
    return reductions.total(c, "add", entries, result_types(np.sum, entries))


@implements(np.prod, np.ndarray.prod)
def _prod(c: Expressions, values: Any) -> Any:
    entries = _entries(c, values)
    return reductions.total(c, "mul", entries, result_types(np.prod, entries))


@implements(np.max, np.ndarray.max)
def _max(c: Expressions, values: Any) -> Any:
    return reductions.extreme(c, _entries(c, values), partial(_better, "gt", c))


@implements(np.min, np.ndarray.min)
def _min(c: Expressions, values: Any) -> Any:
    return reductions.extreme(c, _entries(c, values), partial(_better, "lt", c))


@implements(np.any, np.ndarray.any)
def _any(c: Expressions, values: Any) -> Any:
    return c.typed(reductions.any_true(c, _entries(c, values)), _only(bool))


@implements(np.all, np.ndarray.all)
def _all(c: Expressions, values: Any) -> Any:
    return c.typed(reductions.all_true(c, _entries(c, values)), _only(bool))


@implements(np.size)
def _size(c: Expressions, values: Any) -> Any:
    return c.attribute(_entries(c, values), "size")


@implements(np.dot, np.ndarray.dot)
def _dot(c: Expressions, left: Any, right: Any) -> Any:
    left, right = _as_numpy(c, left), _as_numpy(c, right)
    products = c.operate(ast.Mult(), left, right)
    if is_number(left) or is_number(right):
        return products
    if not c.is_checked:
        return _sum(c, products)
    if bool in kinds_of(products) and kind_of(products) is not bool:
        raise TypeError("the entries are truth values on some paths only. Multiply one of the vectors by 1")
    return c.cast(_sum(c, products), types_of(products))  # so the product of two masks is a truth value


@implements(np.nonzero)
def _nonzero(c: Expressions, values: Any) -> tuple[Array]:
    return (c.nonzero(c.as_vector(values)),)


@implements(np.flatnonzero)
def _flatnonzero(c: Expressions, values: Any) -> Array:
    return c.nonzero(_entries(c, values))


def _as_positions(c: Expressions, positions: Any) -> Any:
    positions = c.as_vector_or_number(positions)
    if kinds_of(positions) != {int}:
        raise TypeError("positions must be whole numbers. For a mask, write x[mask]")
    return positions


@implements(np.take)
def _take(c: Expressions, values: Any, positions: Any) -> Any:
    return c.subscript(_entries(c, values), _as_positions(c, positions))


@implements(np.put)
def _put(c: Expressions, array: Any, positions: Any, values: Any) -> None:
    if not isinstance(array, Array):
        raise TypeError(f"np.put changes a NumPy array, not {describe(array)}")
    c.set_item(c.flat(array), _as_positions(c, positions), values)


@implements(np.ndarray.fill)
def _fill(c: Expressions, array: Array, value: Any) -> None:
    if not is_number(value):
        raise TypeError("fill takes one number. For a vector, write x[:] = ...")
    c.store(array, value)


# New vectors


def _new(c: Expressions, shape: Any, types: Types) -> Array:
    lengths = shape if isinstance(shape, tuple | list) else [shape]
    if len(lengths) != 1:
        raise TypeError("a new array must be a vector. Make a table in __init__")
    return c.new_array(lengths[0], types)


def _filled(c: Expressions, array: Array, value: Any) -> Array:
    if is_number(value):
        number = c.cast(value, types_of(array))
        c.each(array.shape[0], lambda index: c.set_entry(array, index, number))
    else:
        c.store(array, c.as_vector(value))
    return array


@implements(np.empty)
def _empty(c: Expressions, shape: Any, dtype: Any = None) -> Array:
    array = _new(c, shape, _only(dtype))
    # LLVM may do anything at all with an entry that was never set, and so skip the check of an index.
    return _filled(c, array, 0) if c.in_users_code else array


@implements(np.full)
def _full(c: Expressions, shape: Any, fill_value: Any, dtype: Any = None) -> Array:
    fill_value = c.as_vector_or_number(fill_value)
    types = as_numpy(types_of(fill_value)) if dtype is None else _only(dtype)
    return _filled(c, _new(c, shape, types), fill_value)


@implements(np.full_like)
def _full_like(c: Expressions, like: Any, fill_value: Any, dtype: Any = None) -> Array:
    like = _vector(c, like)
    types = types_of(like) if dtype is None else _only(dtype)
    is_flag = is_constant(fill_value) and is_number(fill_value) and fill_value in (0, 1)
    if dtype is None and len(kinds_of(like)) > 1 and not is_flag:
        raise TypeError("this vector's entries are not of one kind on every path. Add dtype=float")
    return _filled(c, c.new_array(like.shape[0], types, like.capacity), fill_value)


HANDLERS[np.zeros] = lambda c, shape, dtype=None: _filled(c, _new(c, shape, _only(dtype)), 0)
HANDLERS[np.ones] = lambda c, shape, dtype=None: _filled(c, _new(c, shape, _only(dtype)), 1)
HANDLERS[np.zeros_like] = HANDLERS[np.empty_like] = lambda c, like, dtype=None: _full_like(c, like, 0, dtype)
HANDLERS[np.ones_like] = lambda c, like, dtype=None: _full_like(c, like, 1, dtype)


@implements(np.arange)
def _arange(c: Expressions, *ends: Any) -> Array:
    numbers = c.indexed(c.invoke(range, list(ends), {}))
    array = c.new_array(numbers.length, _only(np.int64))
    c.each(numbers.length, lambda index: c.set_entry(array, index, numbers.entry(index)))
    return array


@implements(np.eye)
def _eye(c: Expressions, n: Any) -> Indexed:
    """The table is never made, but only each row that is read."""
    positions = _arange(c, n)

    def row(k: Any) -> Array:
        ones = c.elementwise(lambda position: c.cast(c.binary("eq", position, k), _only(float)), positions)
        return replace(ones, read_only="It is a row of np.eye. Write np.eye(n)[k] in one go, or copy the row")

    return Indexed(positions.shape[0], row, np.ndarray)


@implements(np.array)
def _array(c: Expressions, values: Any, dtype: Any = None) -> Array:
    vector = _vector(c, values)
    if dtype is None:
        return c.copy(vector)
    return c.elementwise(lambda entry: c.cast(entry, _only(dtype)), vector)


HANDLERS[np.ndarray.astype] = lambda c, values, dtype: _array(c, values, np.dtype(dtype))
HANDLERS[np.copy] = HANDLERS[np.ndarray.copy] = lambda c, values: _array(c, values)


def _as_numpy(c: Expressions, values: Any) -> Any:
    """An array, or a number of NumPy's own type."""
    return c.typed(values, as_numpy(types_of(values))) if is_number(values) else c.as_vector(values)


@implements(np.asarray)
def _asarray(c: Expressions, values: Any, dtype: Any = None) -> Any:
    if is_number(values) and not c.in_users_code:  # the substitutes take numbers and vectors alike
        return _as_numpy(c, values) if dtype is None else c.cast(values, _only(dtype))
    array = c.as_vector(values)
    if dtype is None or types_of(array) == _only(dtype):
        return array
    copy = _array(c, array, dtype)
    if isinstance(values, Array) and _only(dtype) < types_of(array):
        return replace(copy, read_only="It is a copy on some paths only. Use np.array, which always copies")
    return copy


@implements(np.concatenate)
def _concatenate(c: Expressions, parts: Any) -> Array:
    vectors = [_vector(c, part) for part in c.items(parts)]
    if not vectors:
        raise ValueError("there must be at least one vector to concatenate")
    types = promoted([types_of(vector) for vector in vectors])
    length = reduce(partial(c.binary, "add"), [vector.shape[0] for vector in vectors])
    joined, start = c.new_array(length, types), 0
    for vector in vectors:
        part = replace(joined, pointer=c.at(joined, start).pointer, shape=vector.shape)
        _copy_into(c, part, vector)
        start = c.binary("add", start, vector.shape[0])
    return joined


def _copy_into(c: Expressions, new: Array, vector: Array) -> None:
    c.each(vector.shape[0], lambda index: c.set_entry(new, index, c.entry_of(vector, index)))


@implements(np.append)
def _append(c: Expressions, first: Any, second: Any) -> Array:
    return _concatenate(c, [_entries(c, first), _entries(c, second)])
