"""`x[index]`, and assigning to it."""

from dataclasses import replace
from typing import Any

from rlrun.compiler.python.memory import capacity_of, stride_of
from rlrun.compiler.python.sequences import Sequences, has_own_indexing
from rlrun.compiler.python.values import (
    Array,
    Indexed,
    Number,
    Record,
    describe,
    is_constant,
    is_number,
    is_vector,
    kind_of,
    kinds_of,
    types_of,
)


def picks_several(index: Any) -> bool:
    """Whether it is a mask or positions, perhaps after some numbers. Reading by such an index makes a copy."""
    if isinstance(index, tuple) and index and all(map(is_number, index[:-1])):
        index = index[-1]
    return isinstance(index, Array | Indexed | list)


class Indexing(Sequences):
    def subscript(self, owner: Any, index: Any) -> Any:
        if isinstance(owner, Array):
            if picks_several(index):
                return self._take(*self._last_axis(owner, index))
            return self.read(self.place(owner, index))
        if isinstance(owner, Record):
            return self.read(self.field(owner, index))
        if has_own_indexing(owner):
            return self.invoke(self.attribute(owner, "__getitem__"), [index], {})
        if isinstance(owner, Indexed) and not isinstance(index, slice):
            return owner.entry(self._position(index, owner.length))
        if isinstance(index, Number) and not isinstance(owner, dict):
            numbers = self.items(owner)
            if not all(map(is_number, numbers)):
                raise TypeError(
                    "an index that is not known in advance can only pick a number from a list or a tuple. "
                    "For rows, index a table that is made outside the function, as in MOVES = np.array([...])"
                )
            types = frozenset().union(*map(types_of, numbers or [0.0]))
            return self.read(self.place(self.filled(numbers, types), index))
        if not is_constant(index):
            raise TypeError(f"{describe(owner)} cannot be compiled with this index. Use a NumPy array")
        if isinstance(owner, tuple | list | dict | range):
            return owner[index]
        items = self.items(owner)
        return items[index] if isinstance(owner, Indexed) else tuple(items)[index]

    def set_item(self, array: Array, index: Any, value: Any) -> None:
        if not isinstance(value, Array):
            value = self.as_vector_or_number(value)
        elif self.is_checked:
            value = self.copy(value)  # it may overlap its new place
        if picks_several(index):
            self._put(*self._last_axis(array, index), value)
        else:
            self.store(self.place(array, index), value)

    def _last_axis(self, array: Array, index: Any) -> tuple[Array, Any]:
        """`table[state, mask]` is `table[state][mask]`."""
        if not isinstance(index, tuple):
            return array, index
        row = self.place(array, index[:-1])
        if not row.shape:
            raise IndexError("this array has fewer axes")
        return row, index[-1]

    def _take(self, array: Array, index: Any) -> Array:
        if not is_vector(array):
            raise TypeError("this would make a table. Take one row at a time")
        return self.elementwise(lambda position: self.entry_of(array, position), self._positions(array, index))

    def _put(self, array: Array, index: Any, value: Any) -> None:
        positions = self._positions(array, index)
        length = positions.shape[0]
        if isinstance(value, Array):
            if not is_vector(array):
                raise TypeError("several rows of a table can only be set to one number. Set one row at a time")
            length = self.common_length([positions, value])

        def put(k: Any) -> None:
            self.store(self.at(array, self.entry_of(positions, k)), self.entry_of(value, k))

        self.each(length, put)

    def _positions(self, array: Array, index: Any) -> Array:
        """A new vector, whose entries are all within the array."""
        if isinstance(index, Indexed) and index.cls is not list:
            raise TypeError(f"{describe(index)} cannot be compiled as this index. Use a list or a NumPy vector")
        vector = self.as_vector(index)
        if kind_of(vector) is not bool:
            return self.elementwise(lambda one: self._position(one, array.shape[0]), vector)
        self.common_length([array, vector])
        return self.nonzero(vector)

    def nonzero(self, vector: Array) -> Array:
        """np.flatnonzero(vector)"""
        if not is_vector(vector):
            raise TypeError("this works on a vector, so take one row at a time")
        positions = self.collect(
            Indexed(vector.shape[0], lambda index: index),
            element=lambda index: index,
            is_kept=lambda index: self.convert(self.entry_of(vector, index), bool),
        )
        return replace(positions, types=None)

    def place(self, array: Array, index: Any) -> Array:
        """What `array[index]` refers to."""
        parts = index if isinstance(index, tuple) else (index,)
        for number, part in enumerate(parts, 1):
            if not array.shape:
                raise IndexError("this array has fewer axes")
            if not isinstance(part, slice):
                array = self.at(array, self._position(part, array.shape[0]))
            elif number < len(parts):
                raise TypeError("a slice must be the last index. For a column, write [row[k] for row in table]")
            elif part == slice(None, None, -1):
                array = self._reversed(array)
            elif part.step is None:
                array = self._slice(array, part)
            else:
                raise TypeError("a slice can have no step, other than in [::-1]. Use np.arange(...) as the index")
        return array

    def _position(self, index: Any, length: Any) -> Any:
        index = self._from_start(index, length)
        if self.is_checked:
            within = self.both(self.binary("ge", index, 0), self.binary("lt", index, length))
            self.require(within, IndexError("an index is out of range"))
        return index

    def _from_start(self, index: Any, length: Any) -> Any:
        """A negative index counts from the end."""
        if not is_number(index):
            raise TypeError(f"an index must be a whole number, not {describe(index)}")
        if kinds_of(index) != {int}:
            other = "a float" if kind_of(index) is float else "a truth value"
            raise TypeError(f"an index must be a whole number, and this can be {other}. Write int(...) around it")
        if is_constant(index):
            return self.binary("add", length, int(index)) if index < 0 else int(index)
        if self.is_checked:
            return self.select(self.binary("lt", index, 0), self.binary("add", length, index), index)
        return index

    def _slice(self, array: Array, part: slice) -> Array:
        length = array.shape[0]

        def end(given: Any, lowest: Any) -> Any:
            index = self._from_start(given, length)
            return self.least(self.greatest(index, lowest), length) if self.is_checked else index

        start = 0 if part.start is None else end(part.start, 0)
        stop = length if part.stop is None else end(part.stop, start)
        view = replace(array, capacity=capacity_of(array))
        if part.start is None:
            return replace(view, shape=(stop, *array.shape[1:]))
        count = self.binary("sub", stop, start)
        return replace(view, pointer=self.at(array, start).pointer, shape=(count, *array.shape[1:]))

    def _reversed(self, array: Array) -> Array:
        last = self.greatest(self.binary("sub", array.shape[0], 1), 0)
        return replace(array, pointer=self.at(array, last).pointer, stride=self.binary("mul", stride_of(array), -1))
