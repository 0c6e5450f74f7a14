"""Arrays, records and variables in the compiled code."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rlrun.compiler.builder import TYPES, Builder
from rlrun.compiler.values import Array, Instance, Number, Record, describe, is_constant, is_number, kind_of, widest

MAX_UNROLLED = 16


class Widened(Exception):
    """A variable that began as a whole number is given a float, say. The compiler starts again, knowing that."""


class Memory(Builder):
    def __init__(self, kinds: dict[Any, type]) -> None:
        super().__init__()
        self.kinds = kinds  # of the variables that earlier attempts found to be widened

    def load(self, pointer: str, dtype: np.dtype[Any]) -> Any:
        if dtype.names:
            return Record(pointer, dtype)
        stored = _stored_type(dtype)
        register = self.emit(f"load {stored}, ptr {pointer}")
        kind = kind_of(dtype.type(0))
        if stored != TYPES[kind]:
            extension = {"b": "trunc", "f": "fpext", "i": "sext", "u": "zext"}[dtype.kind]
            register = self.emit(f"{extension} {stored} {register} to {TYPES[kind]}")
        return Number(kind, register)

    def store(self, place: Any, value: Any) -> None:
        """`place` is an `Array`, with no axes for a single entry."""
        if not place.is_writable:
            raise TypeError(
                "this array cannot be changed. If it belongs to a module or a class, all runs would share it: make it "
                "in __init__, or copy it. If its name is assigned twice, give it a name of its own"
            )
        if place.shape:
            return self.each(
                self.length([place, value]), lambda i: self.store(self.at(place, i), self.entry_of(value, i))
            )
        stored, kind = _stored_type(place.dtype), kind_of(place)
        operand = self.operand(value, kind)
        if stored != TYPES[kind]:
            narrowing = {"b": "zext", "f": "fptrunc"}.get(place.dtype.kind, "trunc")
            operand = f"{stored} {self.emit(f'{narrowing} {operand} to {stored}')}"
        self.do(f"store {operand}, ptr {place.pointer}")

    def at(self, array: Array, index: Any) -> Array:
        """The place of an entry or a row."""
        if not array.shape or kind_of(index) is not int or isinstance(index, Array):
            raise TypeError(f"an array takes a whole number for each axis, not {describe(index)}")
        size = array.dtype.itemsize * math.prod(array.shape[1:])
        pointer = self.emit(f"getelementptr inbounds [{size} x i8], ptr {array.pointer}, {self.operand(index, int)}")
        return Array(pointer, array.dtype, array.shape[1:], is_writable=array.is_writable)

    def field(self, record: Record, name: str) -> Array:
        if name not in (record.dtype.names or ()):
            raise AttributeError(f"there is no field {name}. The fields are {', '.join(record.dtype.names or ())}")
        dtype, offset = record.dtype.fields[name][:2]  # type: ignore[index]
        return Array(
            self.emit(f"getelementptr inbounds i8, ptr {record.pointer}, i64 {offset}"), dtype.base, dtype.shape
        )

    def read(self, place: Array) -> Any:
        return place if place.shape else self.load(place.pointer, place.dtype)

    def entry_of(self, value: Any, index: Any) -> Any:
        """A number counts as the same in every entry."""
        if isinstance(value, tuple | list):
            value = self.vector(value)
        return self.read(self.at(value, index)) if isinstance(value, Array) else value

    def length(self, values: list[Any]) -> Any:
        first, *others = (one.shape[0] if isinstance(one, Array) else len(one) for one in values if not is_number(one))
        for other in others:
            if is_constant(first) and is_constant(other) and first != other:
                raise ValueError(f"arrays of the lengths {first} and {other} do not fit together")
            if other is not first and not (is_constant(first) and is_constant(other)):
                self.require(self.binary("eq", first, other), ValueError("the lengths of two arrays differ"))
        return next((one for one in (first, *others) if is_constant(one)), first)

    def each(self, count: Any, body: Callable[[Any], None]) -> None:
        if is_constant(count) and count <= MAX_UNROLLED:
            for index in range(count):
                body(index)
        else:
            self.loop(0, count, 1, lambda index, *_: body(index))

    def new_array(self, length: Any, dtype: Any, capacity: int | None = None) -> Array:
        capacity = length if is_constant(length) else capacity
        if capacity is None:
            raise TypeError("the length of a new array must be known in advance. Use a loop over the entries")
        dtype = np.dtype(dtype)
        return Array(self.allocate(capacity * dtype.itemsize), dtype, (length,), capacity, is_local=True)

    def vector(self, numbers: Any) -> Array:
        array = self.new_array(len(numbers), widest(bool, *map(kind_of, numbers)))
        for index, number in enumerate(numbers):
            self.store(self.at(array, index), number)
        return array

    def elementwise(self, function: Callable[..., Any], *values: Any) -> Any:
        arrays = [value for value in values if isinstance(value, Array)]
        if not arrays:
            return function(*values)
        if any(len(array.shape) != 1 for array in arrays):
            raise TypeError("arithmetic works on numbers and vectors, so take one row at a time")
        length, results = self.length(arrays), list[Array]()
        capacities = [one.shape[0] if is_constant(one.shape[0]) else one.capacity for one in arrays]

        def fill(index: Any) -> None:
            entry = function(*(self.entry_of(value, index) for value in values))
            if not results:
                results.append(self.new_array(length, kind_of(entry), max(filter(None, capacities), default=None)))
            self.store(self.at(results[0], index), entry)

        self.each(length, fill)
        return results[0] if results else self.new_array(0, float)


class Variable:
    """A value that more than one branch, or more than one round of a loop, can set."""

    def __init__(self, memory: Memory, key: tuple[Any, ...], first: Any) -> None:
        self.memory, self.key, self.first = memory, key, first
        self.place: Any = None
        self.parts = [Variable(memory, (*key, index), part) for index, part in enumerate(_parts(first))]
        if is_number(first) or _is_vector(first):
            kind = widest(kind_of(first), memory.kinds.get(key, bool))
            place = memory.new_array(first.shape[0] if _is_vector(first) else 1, kind)
            self.place = place if _is_vector(first) else replace(place, shape=())
        elif isinstance(first, Record):
            self.place = memory.allocate(8)

    def set(self, value: Any) -> None:
        if isinstance(self.place, Array) and (_is_vector(value) if self.place.shape else is_number(value)):
            if widest(kind_of(value), kind_of(self.place)) is not kind_of(self.place):
                self.memory.kinds[self.key] = kind_of(value)
                raise Widened
            self.memory.store(self.place, value)
        elif isinstance(value, Record) and isinstance(self.first, Record) and value.dtype == self.first.dtype:
            self.memory.do(f"store ptr {value.pointer}, ptr {self.place}")
        elif self.parts and describe(value) == describe(self.first) and len(_parts(value)) == len(self.parts):
            for variable, part in zip(self.parts, _parts(value), strict=True):
                variable.set(part)
        elif value is not self.first:
            raise TypeError(
                f"a value must be of one kind on every path, and this is {describe(value)} "
                f"where another path has {describe(self.first)}"
            )

    def get(self) -> Any:
        if isinstance(self.first, Record):
            return Record(self.memory.emit(f"load ptr, ptr {self.place}"), self.first.dtype)
        if isinstance(self.first, Array) and self.place:
            return replace(self.place, is_local=self.first.is_local, is_writable=self.first.is_local, is_variable=True)
        if self.place:
            return self.memory.read(self.place)
        parts = tuple(part.get() for part in self.parts)
        if isinstance(self.first, Instance):
            return Instance(self.first.cls, dict(zip(self.first.fields, parts, strict=True)))
        return parts or self.first


def _parts(value: Any) -> tuple[Any, ...]:
    return tuple(value.fields.values()) if isinstance(value, Instance) else value if type(value) is tuple else ()


def _is_vector(value: Any) -> bool:
    return isinstance(value, Array) and len(value.shape) == 1 and is_constant(value.shape[0]) and not value.dtype.names


def _stored_type(dtype: np.dtype[Any]) -> str:
    if dtype.kind not in "biuf":
        raise TypeError(f"an array of {dtype} cannot be compiled")
    return {4: "float", 8: "double"}[dtype.itemsize] if dtype.kind == "f" else f"i{8 * dtype.itemsize}"
