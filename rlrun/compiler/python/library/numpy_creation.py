"""Handlers for NumPy's functions that make new vectors."""

from dataclasses import replace
from functools import partial, reduce

import numpy as np
from numpy.typing import DTypeLike

from rlrun.compiler.python.kinds import FLOAT64, INT64, as_numpy, kinds_of, promoted, types_of
from rlrun.compiler.python.library.numpy_vectors import all_entries, as_numpy_value
from rlrun.compiler.python.library.tables import handles
from rlrun.compiler.python.operators import Operators
from rlrun.compiler.python.values import Array, Indexed, Scalar, Types, Value, is_constant, is_number, is_vector

# Of a given length


def _types_of_dtype(dtype: DTypeLike | None) -> Types:
    """None gives float64, as in NumPy."""
    return frozenset({np.dtype(dtype).type})


def _new_vector(compiler: Operators, shape: Value, types: Types) -> Array:
    lengths = shape if isinstance(shape, tuple | list) else [shape]
    if len(lengths) != 1:
        raise TypeError("a new array must be a vector. Make a table in __init__")
    return compiler.new_array(lengths[0], types)


def _filled(compiler: Operators, new: Array, value: Value) -> Array:
    if is_number(value):
        number = compiler.cast(value, types_of(new))
        compiler.set_entries(new, lambda index: number)
    else:
        compiler.store(new, compiler.as_vector(value))
    return new


@handles(np.empty)
def _empty(compiler: Operators, shape: Value, dtype: DTypeLike | None = None) -> Array:
    # LLVM may do anything at all with an entry that was never set, and so skip the check of an index.
    if compiler.in_users_code:
        return _zeros(compiler, shape, dtype)
    return _new_vector(compiler, shape, _types_of_dtype(dtype))


@handles(np.zeros)
def _zeros(compiler: Operators, shape: Value, dtype: DTypeLike | None = None) -> Array:
    return _full(compiler, shape, 0, np.dtype(dtype))


@handles(np.ones)
def _ones(compiler: Operators, shape: Value, dtype: DTypeLike | None = None) -> Array:
    return _full(compiler, shape, 1, np.dtype(dtype))


@handles(np.full)
def _full(compiler: Operators, shape: Value, fill_value: Value, dtype: DTypeLike | None = None) -> Array:
    fill_value = compiler.as_vector_or_number(fill_value)
    types = as_numpy(types_of(fill_value)) if dtype is None else _types_of_dtype(dtype)
    return _filled(compiler, _new_vector(compiler, shape, types), fill_value)


@handles(np.arange)
def _arange(compiler: Operators, *ends: Value) -> Array:
    numbers = compiler.indexed(compiler.invoke(range, *ends))
    new = compiler.new_array(numbers.length, INT64)
    compiler.set_entries(new, numbers.entry)
    return new


@handles(np.eye)
def _eye(compiler: Operators, n: Value) -> Indexed:
    """The table is never made, but only each row that is read."""
    positions = _arange(compiler, n)

    def entry(position: Value, k: Value) -> Scalar:
        return compiler.cast(compiler.binary("eq", position, k), FLOAT64)

    def row(k: Scalar) -> Array:
        entries = compiler.mapped(entry, positions, k)
        return replace(entries, read_only="It is a row of np.eye. Write np.eye(n)[k] in one go, or copy the row")

    return Indexed(positions.length, row, np.ndarray)


# Like another vector


def _vector(compiler: Operators, values: Value) -> Array:
    vector = compiler.as_vector(values)
    if not is_vector(vector):
        raise TypeError("this function works on vectors, so take one row at a time")
    return vector


@handles(np.zeros_like, np.empty_like)
def _zeros_like(compiler: Operators, like: Value, dtype: DTypeLike | None = None) -> Array:
    return _full_like(compiler, like, 0, dtype)


@handles(np.ones_like)
def _ones_like(compiler: Operators, like: Value, dtype: DTypeLike | None = None) -> Array:
    return _full_like(compiler, like, 1, dtype)


@handles(np.full_like)
def _full_like(compiler: Operators, like: Value, fill_value: Value, dtype: DTypeLike | None = None) -> Array:
    vector = _vector(compiler, like)
    types = types_of(vector) if dtype is None else _types_of_dtype(dtype)
    fits_every_kind = is_constant(fill_value) and is_number(fill_value) and fill_value in (0, 1)
    if dtype is None and len(kinds_of(vector)) > 1 and not fits_every_kind:
        raise TypeError("this vector's entries are not of one kind on every path. Add dtype=float")
    return _filled(compiler, compiler.new_array(vector.length, types, vector.capacity), fill_value)


# With the entries of others


@handles(np.array)
def _array(compiler: Operators, values: Value, dtype: DTypeLike | None = None) -> Array:
    vector = _vector(compiler, values)
    if dtype is None:
        return compiler.copy(vector)
    types = _types_of_dtype(dtype)
    return compiler.mapped(lambda entry: compiler.cast(entry, types), vector)


@handles(np.ndarray.astype)
def _astype(compiler: Operators, values: Value, dtype: DTypeLike | None) -> Array:
    return _array(compiler, values, np.dtype(dtype))


@handles(np.copy, np.ndarray.copy)
def _copy(compiler: Operators, values: Value) -> Array:
    return _array(compiler, values)


@handles(np.asarray)
def _asarray(compiler: Operators, values: Value, dtype: DTypeLike | None = None) -> Array | Scalar:
    if is_number(values) and not compiler.in_users_code:  # the substitutes take numbers and vectors alike
        if dtype is None:
            return as_numpy_value(compiler, values)
        return compiler.cast(values, _types_of_dtype(dtype))
    array = compiler.as_vector(values)
    if dtype is None or types_of(array) == _types_of_dtype(dtype):
        return array
    copy = _array(compiler, array, dtype)
    if isinstance(values, Array) and np.dtype(dtype).type in types_of(array):
        return replace(copy, read_only="It is a copy on some paths only. Use np.array, which always copies")
    return copy


@handles(np.concatenate)
def _concatenate(compiler: Operators, parts: Value) -> Array:
    vectors = [_vector(compiler, part) for part in compiler.items(parts)]
    if not vectors:
        raise ValueError("there must be at least one vector to concatenate")
    types = promoted([types_of(vector) for vector in vectors])
    length = reduce(partial(compiler.binary, "add"), [vector.length for vector in vectors])
    joined = compiler.new_array(length, types)
    start: Scalar = 0
    for vector in vectors:
        part = replace(joined, pointer=compiler.at(joined, start).pointer, shape=vector.shape)
        compiler.set_entries(part, partial(compiler.entry_of, vector))
        start = compiler.binary("add", start, vector.length)
    return joined


@handles(np.append)
def _append(compiler: Operators, first: Value, second: Value) -> Array:
    return _concatenate(compiler, [all_entries(compiler, first), all_entries(compiler, second)])
