"""Arrays and records in the compiled code: making, reading and writing them.

A *place* is an `Array` that refers to a part of another: a row, a slice, or with no axes a single entry.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from rlrun.compiler.builder import SEPARATE_GROUP
from rlrun.compiler.python.arithmetic import Arithmetic
from rlrun.compiler.python.builder import TYPES
from rlrun.compiler.python.kinds import (
    FLOAT64,
    as_numpy,
    dtype_for,
    is_surely_float,
    kind_of,
    kind_of_type,
    kinds_of,
    may_be_float_or_not,
    promoted,
    types_of,
    widest,
)
from rlrun.compiler.python.values import (
    Array,
    Number,
    Record,
    Scalar,
    Types,
    Value,
    describe,
    is_constant,
    is_number,
    is_vector,
)

MAX_UNROLLED = 16  # a loop over so many entries is written out for each
MAX_LENGTH = 2**14  # of a new vector whose length is not known in advance
MAX_FIXED_LENGTH = 2**28
_MIXED_ENTRIES = (
    "this vector may hold only whole numbers or truth values, which would cut off what is put into it. "
    "Make it of floats, as with dtype=float or 1.0 * x"
)
# The instructions between an entry and a register that is wider, by the entry's `dtype.kind`.
_AFTER_LOADING = {"b": "trunc", "f": "fpext", "i": "sext", "u": "zext"}
_BEFORE_STORING = {"b": "zext", "f": "fptrunc", "i": "trunc", "u": "trunc"}

# Code is written in one pass, so a variable can turn out too narrow: `total = 0` later gets a float, say. That is a
# *late value*. It is noted under a key for its variable, and the compiler starts again with these notes.
LateValues = dict[Hashable, list[Value]]


@dataclass(frozen=True)
class Buffer:
    """Room for the new array of one place in the code. `buffers.place_buffers` gives it its address."""

    pointer: str
    size: int  # in bytes


class Memory(Arithmetic):
    """The layer of the compiler that handles arrays and records."""

    def __init__(self, late_values: LateValues) -> None:
        super().__init__()
        self.late_values = late_values
        self.must_restart = False
        self.buffers: list[Buffer] = []

    def note_late_value(self, key: Hashable, value: Value) -> None:
        """Have the compiler start again, and then make this key's variable wide enough for the value."""
        self.late_values.setdefault(key, []).append(value)
        self.must_restart = True

    # Reading

    def at(self, array: Array, index: Value) -> Array:
        """The place of an entry or a row. The index is not checked."""
        if array.stride is None:
            address = f"inbounds [{row_bytes(array)} x i8], ptr {array.pointer}, {self.operand(index, int)}"
        else:
            offset = self.binary("mul", index, array.stride)
            address = f"inbounds i8, ptr {array.pointer}, {self.operand(offset, int)}"
        pointer = self.emit(f"getelementptr {address}")
        return replace(array, pointer=pointer, shape=array.shape[1:], capacity=None, stride=None)

    def field(self, record: Record, name: Value) -> Array:
        """The place of a record's field."""
        fields = record.dtype.fields
        assert fields is not None
        if not isinstance(name, str) or name not in fields:
            raise AttributeError(f"there is no field {name}. The fields are {', '.join(fields)}")
        dtype, offset = fields[name][:2]
        pointer = self.emit(f"getelementptr inbounds i8, ptr {record.pointer}, i64 {offset}")
        return Array(pointer, dtype.base, dtype.shape, read_only=record.read_only, region=record.region)

    def read(self, place: Array) -> Array | Record | Number:
        """What is in a place. A row or a record stays a reference, and a single number is loaded."""
        if place.shape:
            return place
        if place.dtype.names:
            return Record(place.pointer, place.dtype, place.read_only, is_users=self.is_checked, region=place.region)
        number = self._load(place, place.dtype) if place.tag is None else self._load_tagged(place)
        return Number(number.kind, number.register, types_of(place))

    def entry_of(self, value: Value, index: Value) -> Value:
        """An array's entry or row, at an index that is not checked. A number counts as the same in every entry."""
        if isinstance(value, Array):
            return self.read(self.at(value, index))
        return value

    def _load(self, place: Array, dtype: np.dtype) -> Number:
        stored = _stored_type(dtype)
        kind = kind_of_type(dtype.type)
        register = self.emit(f"load {stored}, ptr {place.pointer}{self._region_tag(place)}")
        if stored != TYPES[kind]:
            register = self.emit(f"{_AFTER_LOADING[dtype.kind]} {stored} {register} to {TYPES[kind]}")
        number = Number(kind, register)
        if dtype == np.uint64:
            self.require(self.binary("ge", number, 0), OverflowError("a whole number must be below 2**63"))
        return number

    def _load_tagged(self, place: Array) -> Number:
        """Load an entry whose dtype is known only at run time, with a branch for each that it can be."""
        assert place.tag
        kind = kind_of(place)
        after = self.new_block()
        slot = self.new_slot(TYPES[kind])
        for dtype in place.tag.dtypes:
            self.block, otherwise = self.branch(self.binary("eq", place.tag.code, code_of(dtype)))
            number = self._load(place, dtype)
            self.set_slot(slot, self.widened(number, kind), kind)
            self.jump(after)
            self.block = otherwise
        self.block = after
        return self.get_slot(slot, kind)

    # Writing

    def store(self, place: Array, value: Value) -> None:
        """Compile `place[...] = value`. The two must not overlap."""
        if place.read_only:
            raise TypeError(f"this array cannot be changed. {place.read_only}")
        if isinstance(value, Array) and len(value.shape) > len(place.shape):
            raise TypeError(f"{describe(value)} does not fit in this place. Take a single entry or row of it")
        if self.in_users_code and len(kinds_of(place)) > 1:
            self._require_room_for(value, place)
            place = replace(place, types=None)

        if not place.shape and place.dtype == np.int32 and kind_of(value) is float and not self.is_checked:
            whole = self.emit(f"fptosi {self.operand(value, float)} to i32")  # unlike i64, AVX2 does several at once
            self.do(f"store i32 {whole}, ptr {place.pointer}{self._region_tag(place)}")
        elif not place.shape:
            self._write(place, self.cast(value, frozenset({place.dtype.type})))
        elif isinstance(value, Array) and len(value.shape) == len(place.shape):
            length = self.common_length([place, value])
            self.each(length, lambda index: self.store(self.at(place, index), self.entry_of(value, index)))
        else:  # each entry or row gets the whole value
            self.each(place.length, lambda index: self.store(self.at(place, index), value))

    def _require_room_for(self, value: Value, place: Array) -> None:
        """np.array([max(0, x)]) holds whole numbers or floats, and only the one kind would cut off what is stored."""
        always_fits = all(widest(kind, kind_of(value)) is kind for kind in kinds_of(place))
        if always_fits:
            return
        if place.is_float is False:
            raise TypeError(_MIXED_ENTRIES)
        self.require(place.is_float, TypeError(_MIXED_ENTRIES))

    def set_entry(self, new: Array, index: Scalar, number: Value) -> None:
        """Set an entry of a new vector, which was made for numbers of this one's types."""
        if new.types:
            number = self.widened(number, kind_of(new))
        self._write(self.at(new, index), number)

    def set_entries(self, new: Array, entry_at: Callable[[Scalar], Value]) -> None:
        """Set all the entries of a new vector, each to what `entry_at` gives for its index."""
        self.each(new.length, lambda index: self.set_entry(new, index, entry_at(index)))

    def _write(self, place: Array, number: Value) -> None:
        stored = _stored_type(place.dtype)
        kind = kind_of(place)
        operand = self.operand(number, kind)
        if stored != TYPES[kind]:
            register = self.emit(f"{_BEFORE_STORING[place.dtype.kind]} {operand} to {stored}")
            operand = f"{stored} {register}"
        self.do(f"store {operand}, ptr {place.pointer}{self._region_tag(place)}")

    def _region_tag(self, place: Array) -> str:
        """Tells LLVM that a load or a store cannot touch another region. It takes each region for a type of data."""
        if place.region is None:
            return ""
        data_type = f'!{{!"{place.region}", !{{!"regions"}}}}'
        return f", !tbaa !{{{data_type}, {data_type}, i64 0}}, !llvm.access.group {SEPARATE_GROUP}"

    # Going through entries

    def each(self, count: Scalar, body: Callable[[Scalar], None]) -> None:
        """Run `body` for each index below `count`. It is compiled even for none, so that it can find out types."""
        if not isinstance(count, Number) and 0 < count <= MAX_UNROLLED:
            for index in range(int(count)):
                body(index)
        else:
            self.loop(count, body)

    def common_length(self, arrays: list[Array]) -> Scalar:
        """Require that arrays have one length, and return it. It is a constant if any of them knows it in advance."""
        length = arrays[0].length
        for array in arrays[1:]:
            other = array.length
            if is_constant(length) and is_constant(other):
                if length != other:
                    raise ValueError(f"arrays of the lengths {length} and {other} do not fit together")
            elif other is not length:
                self.require(self.binary("eq", length, other), ValueError("the lengths of two arrays differ"))
            if is_constant(other):
                length = other
        return length

    def flat(self, array: Array) -> Array:
        """A reference to all of a table's entries, as a vector."""
        if len(array.shape) == 1:
            return array
        if array.stride is not None:
            raise TypeError("a reversed table can only be taken one row at a time")
        size = self.binary("mul", array.length, row_size(array))
        capacity = None if array.capacity is None else array.capacity * row_size(array)
        return replace(array, shape=(size,), capacity=capacity)

    # New arrays

    def new_array(self, length: Value, types: Types, capacity: int | None = None) -> Array:
        """A vector for numbers of these types. Its entries are not yet set."""
        if not is_number(length) or kinds_of(length) != {int}:
            raise TypeError("a length must be a whole number. Write int(...) around it")
        if not isinstance(length, Number):
            length = int(length)
            capacity = length
            if not 0 <= length <= MAX_FIXED_LENGTH:
                raise ValueError(f"the length of a new vector must be from 0 to {MAX_FIXED_LENGTH:,}")
        elif capacity is None:
            capacity = MAX_LENGTH
            too_long = ValueError(f"the length of this new vector must be from 0 to {MAX_LENGTH:,}")
            self.require(self.is_between(length, 0, capacity), too_long)
        dtype = dtype_for(types)
        buffer = Buffer(self.new_register(), capacity * dtype.itemsize)
        self.buffers.append(buffer)
        return Array(buffer.pointer, dtype, (length,), capacity, types=None if types == {dtype.type} else types)

    def vector(self, numbers: Sequence[Value]) -> Array:
        """Compile np.array(numbers)."""
        if not numbers:
            return self.new_array(0, FLOAT64)
        types = promoted([types_of(number) for number in numbers])
        array = self.vector_with_types(numbers, types)
        if not may_be_float_or_not(types):
            return array
        has_a_float = reduce(self.either, map(is_surely_float, numbers))
        return replace(array, is_float=has_a_float)

    def vector_with_types(self, numbers: Sequence[Value], types: Types) -> Array:
        """A new vector of these numbers, whose entries have the given types."""
        array = self.new_array(len(numbers), types)
        for index, number in enumerate(numbers):
            if isinstance(number, Array):
                raise TypeError("this would make a table. Make tables in __init__, and fill them row by row")
            self.set_entry(array, index, number)
        return array

    def mapped(self, function: Callable[..., Value], *values: Value) -> Array:
        """A new vector, with what a function gives for each entry of these vectors. Numbers may be among them."""
        arrays = [value for value in values if isinstance(value, Array)]
        if not all(map(is_vector, arrays)):
            raise TypeError("arithmetic works on numbers and vectors, so take one row at a time")
        length = self.common_length(arrays)
        capacities = [capacity for capacity in map(capacity_of, arrays) if capacity is not None]
        result: Array | None = None

        def set_result(index: Scalar) -> None:
            nonlocal result
            arguments = [self.entry_of(value, index) for value in values]
            entry = function(*arguments)
            if result is None:  # only now are its types known
                result = self.new_array(length, as_numpy(types_of(entry)), min(capacities, default=None))
            self.set_entry(result, index, entry)

        self.each(length, set_result)
        assert result is not None
        return result

    def copy(self, array: Array) -> Array:
        """A new array with the same entries."""
        entries = self.mapped(lambda entry: entry, self.flat(array))
        capacity = capacity_of(array) or entries.capacity
        return replace(entries, shape=array.shape, capacity=capacity, is_float=array.is_float)


def capacity_of(array: Array) -> int | None:
    """The most that an array's length can be, or None if no limit is known."""
    if isinstance(array.length, Number):
        return array.capacity
    return int(array.length)


def row_size(array: Array) -> int:
    """The number of entries in a table's row. For a vector it is 1."""
    size = 1
    for length in array.shape[1:]:
        assert isinstance(length, int)
        size *= length
    return size


def row_bytes(array: Array) -> int:
    """The size of a table's row, or of a vector's entry, in bytes."""
    return array.dtype.itemsize * row_size(array)


def stride_of(array: Array) -> Scalar:
    """The bytes from one entry or row to the next."""
    return row_bytes(array) if array.stride is None else array.stride


def code_of(dtype: np.dtype) -> int:
    """A whole number that stands for a dtype at run time."""
    return 16 * ord(dtype.kind) + dtype.itemsize


def _stored_type(dtype: np.dtype) -> str:
    """LLVM's type for an entry in memory."""
    if kind_of_type(dtype.type) is float:
        return "float" if dtype.itemsize == 4 else "double"
    return f"i{8 * dtype.itemsize}"
