"""Arrays and records in the compiled code: making, reading and writing them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from rlrun.compiler.python.arithmetic import Arithmetic
from rlrun.compiler.python.builder import TYPES
from rlrun.compiler.python.values import (
    NUMPY_TYPE,
    Array,
    Number,
    Record,
    Types,
    as_numpy,
    describe,
    is_constant,
    is_number,
    is_surely_float,
    is_vector,
    kind_of,
    kind_of_type,
    kinds_of,
    may_be_float_or_not,
    types_of,
    widest,
    widest_kind,
)

MAX_UNROLLED = 16
MAX_LENGTH = 2**14  # of a new vector whose length is not known in advance
MAX_FIXED_LENGTH = 2**28
_MIXED_ENTRIES = (
    "this vector may hold only whole numbers or truth values, which would cut off what is put into it. "
    "Make it of floats, as with dtype=float or 1.0 * x"
)


@dataclass(frozen=True)
class Buffer:
    """Room for the new array of one place in the code. `joins.place_buffers` gives it its address."""

    pointer: str
    size: int
    loops: tuple[Any, ...]  # the heads of the source's loops around it, from the outermost


class Memory(Arithmetic):
    def __init__(self, learned: dict[Any, list[Any]]) -> None:
        super().__init__()
        # Code is written in one pass, so a variable can turn out too narrow: `total = 0` later gets a float, say.
        # That value is then noted here, and the compiler starts again.
        self.learned = learned
        self.must_restart = False
        self.buffers: list[Buffer] = []
        self.open_loops: list[Any] = []

    def learn(self, key: Any, value: Any) -> None:
        self.learned.setdefault(key, []).append(value)
        self.must_restart = True

    def at(self, array: Array, index: Any) -> Array:
        """The place of an entry or a row."""
        if array.stride is None:
            address = f"inbounds [{row_bytes(array)} x i8], ptr {array.pointer}, {self.operand(index, int)}"
        else:
            address = f"i8, ptr {array.pointer}, {self.operand(self.binary('mul', index, array.stride), int)}"
        pointer = self.emit(f"getelementptr {address}")
        return replace(array, pointer=pointer, shape=array.shape[1:], capacity=None, stride=None)

    def field(self, record: Record, name: str) -> Array:
        names = record.dtype.names or ()
        if name not in names:
            raise AttributeError(f"there is no field {name}. The fields are {', '.join(names)}")
        dtype, offset = record.dtype.fields[name][:2]  # type: ignore[index]
        pointer = self.emit(f"getelementptr inbounds i8, ptr {record.pointer}, i64 {offset}")
        return Array(pointer, dtype.base, dtype.shape, read_only=record.read_only)

    def read(self, place: Array) -> Any:
        """A row stays a reference, and a single entry is loaded."""
        if place.shape:
            return place
        if place.dtype.names:
            return Record(place.pointer, place.dtype, place.read_only, is_users=self.is_checked)
        number = self._load(place.pointer, place.dtype) if place.tag is None else self._load_tagged(place)
        return Number(number.kind, number.register, types_of(place))

    def _load(self, pointer: str, dtype: np.dtype[Any]) -> Number:
        stored, kind = _stored_type(dtype), kind_of_type(dtype.type)
        register = self.emit(f"load {stored}, ptr {pointer}")
        if stored != TYPES[kind]:
            extension = {"b": "trunc", "f": "fpext", "i": "sext", "u": "zext"}[dtype.kind]
            register = self.emit(f"{extension} {stored} {register} to {TYPES[kind]}")
        number = Number(kind, register)
        if dtype == np.uint64:
            self.require(self.binary("ge", number, 0), OverflowError("a whole number must be below 2**63"))
        return number

    def _load_tagged(self, place: Array) -> Number:
        assert place.tag
        kind, after = kind_of(place), self.new_block()
        slot = self.new_slot(TYPES[kind])
        for dtype in place.tag.dtypes:
            self.block, otherwise = self.branch(self.binary("eq", place.tag.code, code_of(dtype)))
            number = self.widened(self._load(place.pointer, dtype), kind)
            self.do(f"store {self.operand(number, kind)}, ptr {slot}")
            self.jump(after)
            self.block = otherwise
        self.block = after
        return Number(kind, self.emit(f"load {TYPES[kind]}, ptr {slot}"))

    def store(self, place: Array, value: Any) -> None:
        """`place[...] = value`, where `place` has no axes for a single entry. The two must not overlap."""
        if place.read_only:
            raise TypeError(f"this array cannot be changed. {place.read_only}")
        axes = len(value.shape) if isinstance(value, Array) else 0
        if axes > len(place.shape):
            raise TypeError(f"{describe(value)} does not fit in this place. Take a single entry or row of it")
        if self.in_users_code and len(kinds_of(place)) > 1:
            place = self._of_one_kind(place, value)
        if not place.shape:
            self._write(place, self.cast(value, frozenset({place.dtype.type})))
        elif axes < len(place.shape):
            self.each(place.shape[0], lambda index: self.store(self.at(place, index), value))
        else:
            length = self.common_length([place, value])
            self.each(length, lambda index: self.store(self.at(place, index), self.entry_of(value, index)))

    def _of_one_kind(self, place: Array, value: Any) -> Array:
        """np.array([max(0, x)]) holds whole numbers or floats, and only the one kind would cut off what is stored."""
        if any(widest(kind, kind_of(value)) is not kind for kind in kinds_of(place)):
            if place.is_float is False:
                raise TypeError(_MIXED_ENTRIES)
            self.require(place.is_float, TypeError(_MIXED_ENTRIES))
        return replace(place, types=None)

    def set_entry(self, new: Array, index: Any, number: Any) -> None:
        """Fill in a new array, which was made for numbers of this one's types."""
        if new.types:
            number = self.widened(number, kind_of(new))
        self._write(self.at(new, index), number)

    def _write(self, place: Array, number: Any) -> None:
        stored, kind = _stored_type(place.dtype), kind_of(place)
        operand = self.operand(number, kind)
        if stored != TYPES[kind]:
            narrowing = {"b": "zext", "f": "fptrunc"}.get(place.dtype.kind, "trunc")
            operand = f"{stored} {self.emit(f'{narrowing} {operand} to {stored}')}"
        self.do(f"store {operand}, ptr {place.pointer}")

    def entry_of(self, value: Any, index: Any) -> Any:
        """A number counts as the same in every entry."""
        return self.read(self.at(value, index)) if isinstance(value, Array) else value

    def common_length(self, arrays: list[Array]) -> Any:
        length = arrays[0].shape[0]
        for array in arrays[1:]:
            other = array.shape[0]
            if is_constant(length) and is_constant(other):
                if length != other:
                    raise ValueError(f"arrays of the lengths {length} and {other} do not fit together")
            elif other is not length:
                self.require(self.binary("eq", length, other), ValueError("the lengths of two arrays differ"))
            if is_constant(other):
                length = other
        return length

    def each(self, count: Any, body: Callable[[Any], None]) -> None:
        """`body` is compiled at least once, even for no entries, so that it can find out their types."""
        if is_constant(count) and 0 < count <= MAX_UNROLLED:
            for index in range(count):
                body(index)
        else:
            self.loop(count, body)

    def new_array(self, length: Any, types: Types, capacity: int | None = None) -> Array:
        """A vector for numbers of these types. Its entries are not yet set."""
        if not is_number(length) or kinds_of(length) != {int}:
            raise TypeError("a length must be a whole number. Write int(...) around it")
        if is_constant(length):
            length = capacity = int(length)
            if not 0 <= length <= MAX_FIXED_LENGTH:
                raise ValueError(f"the length of a new vector must be from 0 to {MAX_FIXED_LENGTH:,}")
        elif capacity is None:
            capacity = MAX_LENGTH
            too_long = ValueError(f"the length of this new vector must be from 0 to {MAX_LENGTH:,}")
            self.require(self.is_between(length, 0, capacity), too_long)
        dtype = dtype_for(types)
        buffer = Buffer(self.new_register(), capacity * dtype.itemsize, tuple(self.open_loops))
        self.buffers.append(buffer)
        return Array(buffer.pointer, dtype, (length,), capacity, types=None if types == {dtype.type} else types)

    def vector(self, numbers: list[Any]) -> Array:
        """np.array(numbers)"""
        array = self.filled(numbers, promoted([types_of(number) for number in numbers or [0.0]]))
        if may_be_float_or_not(types_of(array)):
            return replace(array, is_float=reduce(self.either, map(is_surely_float, numbers)))
        return array

    def filled(self, numbers: list[Any], types: Types) -> Array:
        array = self.new_array(len(numbers), types)
        for index, number in enumerate(numbers):
            if isinstance(number, Array):
                raise TypeError("this would make a table. Make tables in __init__, and fill them row by row")
            self.set_entry(array, index, number)
        return array

    def elementwise(self, function: Callable[..., Any], *values: Any) -> Any:
        """Apply a function of numbers to numbers, or to each entry of vectors."""
        arrays = [value for value in values if isinstance(value, Array)]
        if not arrays:
            return function(*values)
        if not all(map(is_vector, arrays)):
            raise TypeError("arithmetic works on numbers and vectors, so take one row at a time")
        length = self.common_length(arrays)
        capacities = [capacity for capacity in map(capacity_of, arrays) if capacity is not None]
        result: Any = None

        def fill(index: Any) -> None:
            nonlocal result
            entry = function(*(self.entry_of(value, index) for value in values))
            if result is None:  # only now are its types known
                result = self.new_array(length, as_numpy(types_of(entry)), min(capacities, default=None))
            self.set_entry(result, index, entry)

        self.each(length, fill)
        return result

    def flat(self, array: Array) -> Array:
        """All of a table's entries, as a vector."""
        if len(array.shape) == 1:
            return array
        if array.stride is not None:
            raise TypeError("a reversed table can only be taken one row at a time")
        row = math.prod(array.shape[1:])
        capacity = None if array.capacity is None else array.capacity * row
        return replace(array, shape=(self.binary("mul", array.shape[0], row),), capacity=capacity)

    def copy(self, array: Array) -> Array:
        entries = self.elementwise(lambda entry: entry, self.flat(array))
        return replace(
            entries, shape=array.shape, capacity=capacity_of(array) or entries.capacity, is_float=array.is_float
        )


def dtype_for(types: Types) -> np.dtype[Any]:
    """One that can hold numbers of all these types."""
    if len(types) == 1:
        return np.dtype(next(iter(as_numpy(types))))
    return np.dtype(NUMPY_TYPE[widest_kind(types)])


def promoted(parts: list[Types]) -> Types:
    """The types that NumPy can give a vector that is made of such parts."""
    types = as_numpy(parts[0])
    for part in set(parts):
        types = frozenset(np.promote_types(one, other).type for one in types for other in as_numpy(part))
    return types


def capacity_of(array: Array) -> int | None:
    return array.shape[0] if is_constant(array.shape[0]) else array.capacity


def row_bytes(array: Array) -> int:
    return array.dtype.itemsize * math.prod(array.shape[1:])


def stride_of(array: Array) -> Any:
    return row_bytes(array) if array.stride is None else array.stride


def code_of(dtype: np.dtype[Any]) -> int:
    return 16 * ord(dtype.kind) + dtype.itemsize


def _stored_type(dtype: np.dtype[Any]) -> str:
    if kind_of_type(dtype.type) is float:
        return "float" if dtype.itemsize == 4 else "double"
    return f"i{8 * dtype.itemsize}"
