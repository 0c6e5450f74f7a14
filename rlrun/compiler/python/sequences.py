"""Going through arrays, tuples, lists, ranges and iterators."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from rlrun.compiler.origin import is_users
from rlrun.compiler.python.memory import Memory
from rlrun.compiler.python.values import (
    INT,
    Array,
    Indexed,
    Instance,
    Iterator,
    Number,
    PythonObject,
    Range,
    as_numpy,
    describe,
    is_constant,
    is_number,
    is_vector,
    python_type,
    types_of,
)
from rlrun.compiler.python.variables import NumberVariable


class Sequences(Memory):
    def invoke(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError

    def attribute(self, owner: Any, name: str) -> Any:
        raise NotImplementedError

    def subscript(self, owner: Any, index: Any) -> Any:
        raise NotImplementedError

    def consume(self, value: Any, all_at_once: bool = False) -> Any:
        """The sequence to go through. A generator's items are already worked out, which fits only `all_at_once`."""
        if not isinstance(value, Iterator):
            return value
        if self.in_users_code:
            if value.is_generator and not all_at_once:
                raise TypeError(GENERATOR_NOT_AT_ONCE)
            if value.is_used or value.loop_depth != self.loop_depth:
                raise TypeError(f"{describe(value)} is used up after one pass. Write list(...) around it")
        value.is_used = True
        return value.sequence

    def is_counted(self, value: Any) -> bool:
        """Whether its length is known in advance."""
        if isinstance(value, Array):
            return is_constant(value.shape[0])
        if isinstance(value, Indexed):
            return is_constant(value.length)
        return not isinstance(value, Range) and not has_own_indexing(value)

    def is_unrolled(self, value: Any) -> bool:
        """Whether its items may be of different kinds, so that a loop is written out for each."""
        if isinstance(value, Indexed):
            return value.is_unrolled
        return self.is_counted(value) and not isinstance(value, Array | range)

    def items(self, value: Any) -> list[Any]:
        """Of something whose length is known in advance."""
        if not self.is_counted(value):
            raise TypeError(f"{describe(value)} has no length that is known in advance. Use a for loop, or an index")
        if isinstance(value, Instance):
            return list(value.fields.values())
        if isinstance(value, PythonObject) and isinstance(value.value, tuple) and hasattr(value.value, "_fields"):
            return [self.attribute(value, name) for name in value.value._fields]
        if isinstance(value, Array | Indexed):
            sequence = self.indexed(value)
            return [sequence.entry(index) for index in range(sequence.length)]
        if isinstance(value, tuple | list | dict | range):
            return list(value)
        if isinstance(value, Iterator):
            raise TypeError(f"{describe(value)} is no sequence. Write list(...) around it")
        raise TypeError(f"{describe(value)} cannot be compiled as a sequence. Use a NumPy array")

    def indexed(self, value: Any) -> Indexed:
        """Any sequence, as its length and a way to get each item."""
        if isinstance(value, Indexed):
            return value
        if isinstance(value, Array):
            snapshot = (lambda: self.listed(self.copy(value))) if is_vector(value) else None
            return Indexed(value.shape[0], partial(self.entry_of, value), snapshot=snapshot)
        if isinstance(value, Range | range):
            return self._indexed_range(value)
        if has_own_indexing(value):
            if is_users(python_type(value)):
                raise TypeError("a loop over an object of your own cannot be compiled. Loop over range(len(...))")
            return Indexed(self.invoke(len, [value], {}), partial(self.subscript, value))
        items = self.items(value)
        return Indexed(len(items), partial(self.subscript, items), is_unrolled=True)

    def _indexed_range(self, span: Range | range) -> Indexed:
        def entry(index: Any) -> Any:
            return self.typed(self.binary("add", span.start, self.binary("mul", index, span.step)), INT)

        rounding = span.step - 1 if span.step > 0 else span.step + 1
        distance = self.binary("add", self.binary("sub", span.stop, span.start), rounding)
        length = distance if span.step == 1 else self.binary("floordiv", distance, span.step)
        return Indexed(self.greatest(length, 0), entry)

    def listed(self, numbers: Array) -> Indexed:
        """A list of the numbers in a vector that nothing else refers to."""
        return Indexed(numbers.shape[0], partial(self.entry_of, numbers))

    def as_vector(self, value: Any) -> Array:
        """np.asarray(value), for an array or a sequence of numbers."""
        if isinstance(value, Array):
            return value
        if self.is_counted(value):
            return self.vector(self.items(value))
        numbers = self.collect(self.indexed(value), lambda item: item)
        return replace(numbers, types=as_numpy(types_of(numbers)))

    def as_vector_or_number(self, value: Any) -> Any:
        return value if is_number(value) else self.as_vector(value)

    def collect(
        self, sequence: Indexed, element: Callable[[Any], Any], is_kept: Callable[[Any], Any] = lambda _: True
    ) -> Array:
        """A new vector, with a number for each item that is kept. The numbers keep their types, as in a list."""
        count = NumberVariable(self, [0])
        count.set(0)
        result: Any = None

        def add(index: Number) -> None:
            nonlocal result
            item = sequence.entry(index)
            self.block, skip = self.branch(is_kept(item))
            number = element(item)
            if not is_number(number):
                raise TypeError(
                    f"a list whose length is not known in advance holds only numbers, not {describe(number)}. "
                    "This would make a table: take one number from each row, or use a for loop"
                )
            result = self.new_array(sequence.length, types_of(number))
            self.set_entry(result, count.get(), number)
            count.set(self.binary("add", count.get(), 1))
            self.jump(skip)
            self.block = skip

        self.loop(sequence.length, add)
        if result is None:  # working out an item always raises
            raise self.errors[-1]
        return replace(result, shape=(count.get(),))


GENERATOR_NOT_AT_ONCE = (
    "a generator can only be given directly to sum, min, max, any, all, list or tuple. Write [...] in place of (...)"
)


def has_own_indexing(value: Any) -> bool:
    if not isinstance(value, Instance | PythonObject):
        return False
    return inspect.isfunction(getattr(python_type(value), "__getitem__", None))
