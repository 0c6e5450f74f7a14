"""`x[index]`, and assigning to it."""

from dataclasses import replace
from typing import Any

from rlrun.compiler.python.kinds import FLOAT, kind_of, kinds_of, types_of_all
from rlrun.compiler.python.memory import capacity_of, stride_of
from rlrun.compiler.python.sequences import Sequences
from rlrun.compiler.python.values import (
    Array,
    Indexed,
    Number,
    Record,
    Scalar,
    Value,
    describe,
    has_method,
    is_constant,
    is_number,
    is_vector,
)


def picks_several(index: Value) -> bool:
    """Whether an index is a mask or positions, perhaps after some numbers. Reading by such an index makes a copy."""
    if isinstance(index, tuple) and index and all(map(is_number, index[:-1])):
        index = index[-1]
    return isinstance(index, Array | Indexed | list)


class Indexing(Sequences):
    """The layer of the compiler that handles square brackets."""

    def subscript(self, owner: Value, index: Value) -> Value:
        if isinstance(owner, Array):
            if picks_several(index):
                return self._take(*self._last_axis(owner, index))
            return self.read(self._place(owner, index))
        if isinstance(owner, Record):
            return self.read(self.field(owner, index))
        if has_method(owner, "__getitem__"):
            return self.call_method(owner, "__getitem__", index)
        if isinstance(owner, Indexed) and not isinstance(index, slice):
            return owner.entry(self._position(index, owner.length))
        if isinstance(index, Number) and not isinstance(owner, dict):
            return self._pick_at_run_time(self.items(owner), index)
        if not is_constant(index):
            raise TypeError(f"{describe(owner)} cannot be compiled with this index. Use a NumPy array")
        if isinstance(owner, tuple | list | dict | range):
            return _in_python(owner, index)
        if isinstance(owner, Indexed):
            return _in_python(self.items(owner), index)
        return _in_python(tuple(self.items(owner)), index)

    def _pick_at_run_time(self, items: list[Value], index: Number) -> Value:
        if not all(map(is_number, items)):
            raise TypeError(
                "an index that is not known in advance can only pick a number from a list or a tuple. "
                "For rows, index a table that is made outside the function, as in MOVES = np.array([...])"
            )
        types = types_of_all(items) if items else FLOAT
        vector = self.vector_with_types(items, types)
        return self.read(self._place(vector, index))

    def set_item(self, array: Array, index: Value, value: Value) -> None:
        """Compile `array[index] = value`."""
        if not isinstance(value, Array):
            value = self.as_vector_or_number(value)
        elif self.is_checked:
            value = self.copy(value)  # it may overlap its new place
        if picks_several(index):
            self._put(*self._last_axis(array, index), value)
        else:
            self.store(self._place(array, index), value)

    # A mask or positions as the index

    def _last_axis(self, array: Array, index: Value) -> tuple[Array, Value]:
        """Turn `table[state, mask]` into the row `table[state]` and the index `mask`."""
        if not isinstance(index, tuple):
            return array, index
        row = self._place(array, index[:-1])
        if not row.shape:
            raise IndexError("this array has fewer axes")
        return row, index[-1]

    def _take(self, array: Array, index: Value) -> Array:
        if not is_vector(array):
            raise TypeError("this would make a table. Take one row at a time")
        positions = self._positions(array, index)
        return self.mapped(lambda position: self.entry_of(array, position), positions)

    def _put(self, array: Array, index: Value, value: Value) -> None:
        positions = self._positions(array, index)
        length = positions.length
        if isinstance(value, Array):
            if not is_vector(array):
                raise TypeError("several rows of a table can only be set to one number. Set one row at a time")
            length = self.common_length([positions, value])

        def put(k: Scalar) -> None:
            place = self.at(array, self.entry_of(positions, k))
            self.store(place, self.entry_of(value, k))

        self.each(length, put)

    def _positions(self, array: Array, index: Value) -> Array:
        """A new vector of the positions that an index picks, which are all within the array."""
        if isinstance(index, Indexed) and index.cls is not list:
            raise TypeError(f"{describe(index)} cannot be compiled as this index. Use a list or a NumPy vector")
        vector = self.as_vector(index)
        if kind_of(vector) is bool:
            self.common_length([array, vector])
            return self.nonzero(vector)
        return self.mapped(lambda entry: self._position(entry, array.length), vector)

    def nonzero(self, vector: Array) -> Array:
        """Compile np.flatnonzero(vector)."""
        if not is_vector(vector):
            raise TypeError("this works on a vector, so take one row at a time")
        all_positions = Indexed(vector.length, lambda position: position)
        positions = self.collect(all_positions, is_kept=lambda position: self.entry_of(vector, position))
        return replace(positions, types=None)

    # Numbers and slices as the index

    def _place(self, array: Array, index: Value) -> Array:
        """The part of an array that `array[index]` refers to."""
        parts = index if isinstance(index, tuple) else (index,)
        for axis, part in enumerate(parts):
            if not array.shape:
                raise IndexError("this array has fewer axes")
            if not isinstance(part, slice):
                array = self.at(array, self._position(part, array.length))
            elif axis < len(parts) - 1:
                raise TypeError("a slice must be the last index. For a column, write [row[k] for row in table]")
            elif part == slice(None, None, -1):
                array = self._reversed(array)
            elif part.step is None:
                array = self._slice(array, part)
            elif isinstance(part.step, int) and part.step > 0:
                array = self._spaced(self._slice(array, part), part.step)
            else:
                raise TypeError("a slice's step must be a fixed number above 0, or as in [::-1]. Index by np.arange")
        return array

    def _position(self, index: Value, length: Scalar) -> Scalar:
        """An index as counted from the start. In checked code it must be below the length."""
        position = self._from_start(index, length)
        if self.is_checked:
            is_within = self.both(self.binary("ge", position, 0), self.binary("lt", position, length))
            self.require(is_within, IndexError("an index is out of range"))
        return position

    def _from_start(self, index: Value, length: Scalar) -> Scalar:
        """A negative index counts from the end. In unchecked code, only a constant can be negative."""
        if not is_number(index):
            raise TypeError(f"an index must be a whole number, not {describe(index)}")
        if kinds_of(index) != {int}:
            other = "a float" if kind_of(index) is float else "a truth value"
            raise TypeError(f"an index must be a whole number, and this can be {other}. Write int(...) around it")
        if not isinstance(index, Number):
            return self.binary("add", length, int(index)) if index < 0 else int(index)
        if not self.is_checked:
            return index
        is_negative = self.binary("lt", index, 0)
        return self.select(is_negative, self.binary("add", length, index), index)

    def _slice(self, array: Array, part: slice) -> Array:
        start = 0 if part.start is None else self._end_of_slice(part.start, 0, array.length)
        stop = array.length if part.stop is None else self._end_of_slice(part.stop, start, array.length)
        if part.start is None:
            length = stop
            pointer = array.pointer
        else:
            length = self.binary("sub", stop, start)
            pointer = self.at(array, start).pointer
        return replace(array, pointer=pointer, shape=(length, *array.shape[1:]), capacity=capacity_of(array))

    def _end_of_slice(self, end: Value, lowest: Scalar, length: Scalar) -> Scalar:
        """In checked code, an end that is out of range moves to the nearest that is not, as in Python."""
        position = self._from_start(end, length)
        if not self.is_checked:
            return position
        return self.least(self.greatest(position, lowest), length)

    def _spaced(self, array: Array, step: int) -> Array:
        """Compile `array[::step]`."""
        if step == 1:
            return array
        length = self.binary("floordiv", self.binary("add", array.length, step - 1), step)  # rounded up
        return replace(array, shape=(length, *array.shape[1:]), stride=self.binary("mul", stride_of(array), step))

    def _reversed(self, array: Array) -> Array:
        last = self.greatest(self.binary("sub", array.length, 1), 0)
        pointer = self.at(array, last).pointer
        return replace(array, pointer=pointer, stride=self.binary("mul", stride_of(array), -1))


def _in_python(container: Any, index: object) -> Value:
    """Have Python itself do the indexing, and raise its own error for an index that does not fit."""
    return container[index]
