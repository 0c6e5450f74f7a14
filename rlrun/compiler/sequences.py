"""Indexing and going through arrays, tuples and ranges. In users' code, every index is checked."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rlrun.compiler.memory import Memory, Variable
from rlrun.compiler.values import (
    Array,
    Given,
    Indexed,
    Instance,
    Number,
    Range,
    Record,
    describe,
    is_constant,
    kind_of,
    python_type,
)

MAX_LENGTH = 2**14  # of a vector that a user's code makes with a length that is not known in advance


class Sequences(Memory):
    @property
    def in_users_code(self) -> bool:
        raise NotImplementedError

    @property
    def serves_users_code(self) -> bool:
        """It is a user's code, or is called from there."""
        raise NotImplementedError

    def invoke(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError

    def attribute(self, owner: Any, name: str) -> Any:
        raise NotImplementedError

    def new_array(self, length: Any, dtype: Any, capacity: int | None = None) -> Array:
        if kind_of(length) is float:
            raise TypeError("a length must be a whole number")
        if capacity is None and not is_constant(length) and self.serves_users_code:
            fits = self.binary("and_", self.binary("ge", length, 0), self.binary("le", length, capacity := MAX_LENGTH))
            self.require(fits, ValueError(f"the length of this new vector must be from 0 to {MAX_LENGTH:,}"))
        return super().new_array(length, dtype, capacity)

    def flat(self, array: Array) -> Array:
        size = array.shape[0]
        for length in array.shape[1:]:
            size = self.binary("mul", size, length)
        return replace(array, shape=(size,))

    def subscript(self, owner: Any, index: Any) -> Any:
        if isinstance(owner, Array):
            if isinstance(index, Array | Indexed):
                return self.invoke(np.take, [owner, self._positions(owner, index)], {})
            if index == slice(None, None, -1):
                return replace(self.as_vector(self.invoke(reversed, [owner], {})), is_writable=False)
            return self.read(self.place(owner, index))
        if isinstance(owner, Record):
            return self.attribute(owner, index)
        if _has_getitem(owner):
            return self.invoke(self.attribute(owner, "__getitem__"), [index], {})
        if isinstance(owner, Indexed) and not isinstance(index, slice):
            return owner.entry(self._from_start(index, owner.length))
        if isinstance(index, Number) and not isinstance(owner, dict):
            return self.read(self.place(self.vector(self.items(owner)), index))
        if not is_constant(index):
            raise TypeError(f"{describe(owner)} cannot be compiled with this index. Use a NumPy array")
        return owner[index] if isinstance(owner, tuple | dict) else tuple(self.items(owner))[index]

    def set_item(self, array: Array, index: Any, value: Any) -> None:
        if self.serves_users_code and isinstance(value, Array) and len(value.shape) == 1 and not value.is_local:
            value = self.elementwise(lambda entry: entry, value)  # it may overlap its new place
        if isinstance(index, Array | Indexed):
            self.invoke(np.put, [array, self._positions(array, index), value], {})
        else:
            self.store(self.place(array, index), value)

    def _positions(self, array: Array, index: Array | Indexed) -> Any:
        vector = self.as_vector(index)
        if kind_of(vector) is not bool:
            return self.elementwise(lambda one: self._from_start(one, array.shape[0]), vector)
        self.length([array, vector])
        return self.invoke(np.flatnonzero, [vector], {})

    def place(self, array: Array, index: Any) -> Array:
        """What `array[index]` refers to."""
        parts = index if isinstance(index, tuple) else (index,)
        for number, part in enumerate(parts, 1):
            if not array.shape:
                raise IndexError("this array has fewer axes")
            if not isinstance(part, slice):
                array = self.at(array, self._from_start(part, array.shape[0]))
            elif part.step is None and number == len(parts):
                array = self._slice(array, part)
            else:
                raise TypeError("a slice must be the last index, and have no step")
        return array

    def _from_start(self, index: Any, length: Any) -> Any:
        if isinstance(index, Array) or kind_of(index) is not int:
            raise TypeError(f"an index must be a whole number, not {describe(index)}")
        index = self._wrapped(index, length)
        if self.serves_users_code:
            within = self.binary("and_", self.binary("ge", index, 0), self.binary("lt", index, length))
            self.require(within, IndexError("an index is out of range"))
        return index

    def _wrapped(self, index: Any, length: Any) -> Any:
        if is_constant(index):
            return self.binary("add", length, index) if index < 0 else index
        if self.serves_users_code:
            return self.select(self.binary("lt", index, 0), self.binary("add", length, index), index)
        return index

    def _slice(self, array: Array, part: slice) -> Array:
        length = array.shape[0]

        def end(given: Any, lowest: Any) -> Any:
            index = self._wrapped(given, length)
            return (
                self.invoke(min, [self.invoke(max, [index, lowest], {}), length], {})
                if self.serves_users_code
                else index
            )

        start = 0 if part.start is None else end(part.start, 0)
        stop = length if part.stop is None else end(part.stop, start)
        view = replace(array, capacity=length if is_constant(length) else array.capacity, is_local=False)
        if part.start is not None:
            view, stop = replace(view, pointer=self.at(array, start).pointer), self.binary("sub", stop, start)
        return replace(view, shape=(stop, *array.shape[1:]))

    def is_counted(self, value: Any) -> bool:
        """Whether its length is known in advance."""
        if isinstance(value, Array | Indexed):
            return is_constant(value.shape[0] if isinstance(value, Array) else value.length)
        return not isinstance(value, Range) and not _has_getitem(value)

    def items(self, value: Any) -> list[Any]:
        """Of something whose length is known in advance."""
        if not self.is_counted(value):
            raise TypeError(f"{describe(value)} has no length that is known in advance. Use a for loop")
        if isinstance(value, Instance):
            return list(value.fields.values())
        if isinstance(value, Given) and hasattr(value.value, "_fields"):
            return [self.attribute(value, name) for name in value.value._fields]
        if isinstance(value, Array | Indexed):
            sequence = self.indexed(value)
            return [sequence.entry(index) for index in range(sequence.length)]
        if isinstance(value, tuple | list | dict | range):
            return list(value)
        raise TypeError(f"{describe(value)} cannot be compiled as a sequence. Use a NumPy array")

    def indexed(self, value: Any) -> Indexed:
        if isinstance(value, Indexed):
            return value
        if isinstance(value, Array):
            return Indexed(value.shape[0], lambda index: self.entry_of(value, index))
        if isinstance(value, Range | range):
            span = self.binary("add", self.binary("sub", value.stop, value.start), value.step - np.sign(value.step))
            length = self.invoke(max, [self.binary("floordiv", span, value.step), 0], {})
            return Indexed(length, lambda index: self.binary("add", value.start, self.binary("mul", index, value.step)))
        return Indexed(self.invoke(len, [value], {}), lambda index: self.subscript(value, index))

    def as_vector(self, value: Any) -> Array:
        if isinstance(value, Array):
            return value
        return self.vector(self.items(value)) if self.is_counted(value) else self.collect(value, lambda item: item)

    def collect(
        self, value: Any, element: Callable[[Any], Any], is_kept: Callable[[Any], Any] = lambda _: True
    ) -> Array:
        """A new vector, with a number for each item that is kept."""
        sequence, count, made = self.indexed(value), Variable(self, ("count",), 0), list[Array]()
        count.set(0)

        def add(index: Any, advance: str, after: str) -> None:
            item = sequence.entry(index)
            keep, self.block = self.branch(is_kept(item))
            self.jump(advance)
            self.block = keep
            if isinstance(number := element(item), Array):
                raise TypeError("this would make a table. Take one number from each row, or use a for loop")
            made.append(self.new_array(sequence.length, kind_of(number)))
            self.store(self.at(made[0], count.get()), number)
            count.set(self.binary("add", count.get(), 1))

        self.loop(0, sequence.length, 1, add)
        return replace(made[0], shape=(count.get(),))


def _has_getitem(value: Any) -> bool:
    return isinstance(value, Instance | Given) and inspect.isfunction(getattr(python_type(value), "__getitem__", None))
