"""Going through arrays, tuples, lists, ranges and iterators."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rlrun.compiler.origin import is_users
from rlrun.compiler.python.kinds import INT, as_numpy, types_of
from rlrun.compiler.python.simd import Simd
from rlrun.compiler.python.values import (
    Array,
    Indexed,
    Instance,
    Iterator,
    Number,
    PythonObject,
    Range,
    Scalar,
    Value,
    describe,
    has_method,
    is_constant,
    is_number,
    is_vector,
    python_type,
)
from rlrun.compiler.python.variables import int_variable

GENERATOR_NOT_AT_ONCE = (
    "a generator can only be given directly to sum, min, max, any, all, list or tuple. Write [...] in place of (...)"
)


class Sequences(Simd, ABC):
    """The layer of the compiler that handles sequences. An object can be one too, so it needs three later methods."""

    @abstractmethod
    def invoke(self, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
        """Compile `function(*arguments, **keywords)`."""

    @abstractmethod
    def attribute(self, owner: Value, name: str) -> Value:
        """Compile `owner.name`."""

    @abstractmethod
    def subscript(self, owner: Value, index: Value) -> Value:
        """Compile `owner[index]`."""

    def call_method(self, owner: Value, name: str, *arguments: Value) -> Value:
        """Compile `owner.name(*arguments)`."""
        return self.invoke(self.attribute(owner, name), *arguments)

    def consume(self, value: Value, all_at_once: bool = False) -> Value:
        """Use up an iterator, and return its sequence. Any other value stays as it is.

        A generator's items are already worked out, which is right only if they are taken `all_at_once`.
        """
        if not isinstance(value, Iterator):
            return value
        if self.in_users_code:
            if value.is_generator and not all_at_once:
                raise TypeError(GENERATOR_NOT_AT_ONCE)
            if value.is_used or value.loop_depth != self.loop_depth:
                raise TypeError(f"{describe(value)} is used up after one pass. Write list(...) around it")
        value.is_used = True
        return value.sequence

    def items(self, value: Value) -> list[Value]:
        """All the items of a sequence whose length is known in advance."""
        if not has_known_length(value):
            raise TypeError(f"{describe(value)} has no length that is known in advance. Use a for loop, or an index")
        if isinstance(value, Instance):
            return list(value.fields.values())
        if isinstance(value, PythonObject) and isinstance(value.value, tuple) and hasattr(value.value, "_fields"):
            return [self.attribute(value, name) for name in value.value._fields]
        if isinstance(value, Array | Indexed):
            sequence = self.indexed(value)
            return [sequence.entry(index) for index in indices_of(sequence)]
        if isinstance(value, tuple | list | dict | range):
            return list(value)
        if isinstance(value, Iterator):
            raise TypeError(f"{describe(value)} is no sequence. Write list(...) around it")
        raise TypeError(f"{describe(value)} cannot be compiled as a sequence. Use a NumPy array")

    def indexed(self, value: Value) -> Indexed:
        """Any sequence, as its length and a way to get each item."""
        if isinstance(value, Indexed):
            return value
        if isinstance(value, Array):
            return self._indexed_array(value)
        if isinstance(value, Range | range):
            return self._indexed_range(value)
        if has_method(value, "__getitem__"):
            if is_users(python_type(value)):
                raise TypeError("a loop over an object of your own cannot be compiled. Loop over range(len(...))")
            length = self.convert(self.invoke(len, value), int)
            return Indexed(length, partial(self.subscript, value))
        items = self.items(value)
        return Indexed(len(items), partial(self.subscript, items), is_unrolled=True)

    def _indexed_array(self, array: Array) -> Indexed:
        if is_vector(array):
            return replace(self.listed(array), snapshot=lambda: self.listed(self.copy(array)))
        return self.listed(array)

    def _indexed_range(self, span: Range | range) -> Indexed:
        def entry(index: Scalar) -> Scalar:
            offset = self.binary("mul", index, span.step)
            return self.typed(self.binary("add", span.start, offset), INT)

        rounding_up = span.step - 1 if span.step > 0 else span.step + 1
        distance = self.binary("sub", span.stop, span.start)
        length = self.binary("add", distance, rounding_up)
        if span.step != 1:
            length = self.binary("floordiv", length, span.step)
        return Indexed(self.greatest(length, 0), entry)

    def listed(self, array: Array) -> Indexed:
        """A list of an array's entries or rows. It follows any later change to the array."""
        return Indexed(array.length, partial(self.entry_of, array))

    def as_vector(self, value: Value) -> Array:
        """Compile np.asarray(value), for an array or a sequence of numbers."""
        if isinstance(value, Array):
            return value
        if has_known_length(value):
            return self.vector(self.items(value))
        numbers = self.collect(self.indexed(value))
        return replace(numbers, types=as_numpy(types_of(numbers)))

    def as_vector_or_number(self, value: Value) -> Array | Scalar:
        """Like `as_vector`, but a single number stays as it is."""
        return value if is_number(value) else self.as_vector(value)

    def collect(
        self,
        sequence: Indexed,
        element: Callable[[Value], Value] = lambda item: item,
        is_kept: Callable[[Value], Value] = lambda item: True,
    ) -> Array:
        """A new vector of `[element(item) for item in sequence if is_kept(item)]`. The numbers keep their types."""
        count = int_variable(self)
        count.set(0)
        result: Array | None = None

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


def has_known_length(sequence: Value) -> bool:
    """Whether a sequence's length is known in advance."""
    if isinstance(sequence, Array | Indexed):
        return is_constant(sequence.length)
    return not isinstance(sequence, Range) and not has_method(sequence, "__getitem__")


def is_unrolled(sequence: Value) -> bool:
    """Whether a sequence's items may be of different kinds, so that a loop over it is written out for each."""
    if isinstance(sequence, Indexed):
        return sequence.is_unrolled
    return has_known_length(sequence) and not isinstance(sequence, Array | range)


def indices_of(sequence: Indexed) -> range:
    """The indices of a sequence whose length is known in advance."""
    assert not isinstance(sequence.length, Number)
    return range(int(sequence.length))
