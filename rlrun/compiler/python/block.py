"""All that a compiled call can change, as one block with a row for each run.

The compiler sees every number, array and generator that the call reaches, so nothing has to declare its state, and no
part of it can be forgotten. An array that never changes should be read-only. Then the rows share it, and it is not
saved.
"""

import ctypes
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from rlrun.compiler.graph.layout import aligned_zeros
from rlrun.compiler.python.binding import Arguments
from rlrun.compiler.python.calling import compiled, form_for
from rlrun.compiler.python.generators import generator_words
from rlrun.values import Array

MAX_BYTES = 2**24  # of a block with several rows
_CACHE_LINE = 64
_PAGE = 4096


class _Span(NamedTuple):
    """The bytes of one of the arguments' arrays, or of several that overlap."""

    address: int
    own: Array  # the bytes themselves
    offset: int  # of their copy in a row


class Block:
    """The state of some runs of one function. `run` calls the function on each, in machine code.

    The arguments are the *template*: each row starts as a copy of their state. Python writes what differs between the
    rows through `of`, `seed` and `replace`, and looks at a row by loading it into the template.

    There are fewer `rows` than `most_rows` if they are large. A sole row is not copied: its arrays are the template's.
    """

    def __init__(
        self, function: Callable[..., None], arguments: Arguments, most_rows: int = 1, unsaved: Collection[Array] = ()
    ) -> None:
        """Each row has a copy of the `unsaved` arrays too, reached or not. The caller saves those in its own way."""
        self._arguments = arguments
        self._form = form_for(function, arguments)
        binding = self._form.translation.binding
        self._changed_words = binding.changed_words
        self._generator_paths = {id(rng): path for path, rng in binding.generators(arguments).items()}
        self._arrays = {}
        self._table_words = defaultdict(list)  # where each read-only array's address is, by the array's id
        self._replacements: list[Array] = []  # which must live as long as their addresses
        for path, array in binding.arrays(arguments).items():
            if not array.flags.writeable:
                self._table_words[id(array)].append(binding.address_words[path])
            elif array.size:
                self._arrays[path] = array
        self._unsaved = [array for array in unsaved if array.size]

        self.rows = 1
        self._spans: list[_Span] = []
        if most_rows > 1:
            self._spans, row_bytes = _spans_of([*self._arrays.values(), *self._unsaved])
            self.rows = max(1, min(most_rows, MAX_BYTES // row_bytes))
        self._words = self._form.words(arguments)[None].repeat(self.rows, axis=0)
        self._current_row = ctypes.c_int64()
        self._methods = binding.callbacks(arguments)
        if self.rows > 1:
            self._make_rows(row_bytes, binding.address_words)
            self._methods = tuple(partial(self._call_on_current_row, method) for method in self._methods)

    def _make_rows(self, row_bytes: int, address_words: Mapping[str, int]) -> None:
        self._memory = aligned_zeros(self.rows, row_bytes, dtype=np.uint8)
        for span in self._spans:
            if span.own.any():
                self._copies(span)[:] = span.own
        row_addresses = self._memory.ctypes.data + row_bytes * np.arange(self.rows)
        for path, array in self._arrays.items():
            self._words[:, address_words[path]] = row_addresses + self._offset_of(array)

    def run(self) -> None:
        """Call the function on every row."""
        self._form.run(self._words, self._methods, self._current_row)

    def of(self, array: Array) -> Array:
        """Return a view of all the rows' copies of one of the template's arrays, with the rows as its first axis."""
        if self.rows == 1:
            return array[None]
        if array.size == 0:
            return np.zeros((self.rows, *array.shape), array.dtype)
        strides = (self._memory.strides[0], *array.strides)
        return np.ndarray((self.rows, *array.shape), array.dtype, self._memory, self._offset_of(array), strides)

    def seed(self, row: int, rng: np.random.Generator, make: Callable[[], np.random.Generator]) -> None:
        """Give a row the generator that `make` returns in place of the template's `rng`, if the function uses that."""
        if id(rng) in self._generator_paths:
            positions = self._changed_words[self._generator_paths[id(rng)]]
            self._words[row, positions.start : positions.stop] = generator_words(make())

    def replace(self, row: int, table: Array, other: Array) -> None:
        """Let a row read another array in place of one of the template's read-only ones. `load` does not copy that."""
        if table.flags.writeable or other.dtype != table.dtype or other.shape != table.shape:
            raise ValueError("only a read-only array can be replaced, and only by one of the same form")
        self._replacements.append(other)
        for position in self._table_words[id(table)]:
            self._words[row, position] = other.ctypes.data

    def load(self, row: int) -> None:
        """Give the template one row's state."""
        self._form.write_back(self._arguments, self._words[row])
        self._load_arrays(row)

    def saved(self, row: int) -> dict[str, Array]:
        """Return a row's state by its paths. Zeros at an array's end are left off."""
        state = {path: self._words[row, positions] for path, positions in self._changed_words.items()}
        for path, array in self._saved_arrays.items():
            state[path] = _without_last_zeros(_bytes_of(self.of(array)[row]))
        return state

    def can_restore(self, state: Mapping[str, Array]) -> bool:
        """Whether a saved state has just the parts that a row has. An array may have grown, as for a longer run."""
        arrays = self._saved_arrays
        if state.keys() != {*self._changed_words, *arrays}:
            return False
        return all(len(state[path]) <= array.nbytes for path, array in arrays.items())

    def restore(self, row: int, state: Mapping[str, Array]) -> None:
        """Give a row that has not yet run a saved state."""
        for path, positions in self._changed_words.items():
            self._words[row, positions] = state[path]
        for path, array in self._saved_arrays.items():
            own = _bytes_of(self.of(array)[row])
            own[: len(state[path])] = state[path]
            rest = own[len(state[path]) :]
            if rest.any():  # writing to untouched pages would make them take memory
                rest[:] = 0

    @cached_property
    def _saved_arrays(self) -> dict[str, Array]:
        """Each array once, by the first of its paths."""
        seen = {(array.ctypes.data, array.nbytes) for array in self._unsaved}
        arrays = {}
        for path, array in self._arrays.items():
            place = (array.ctypes.data, array.nbytes)
            if place not in seen:
                seen.add(place)
                arrays[path] = array
        return arrays

    def _offset_of(self, array: Array) -> int:
        address = array.ctypes.data
        for span in self._spans:
            if span.address <= address < span.address + len(span.own):
                return span.offset + address - span.address
        raise LookupError("the function does not reach this array, or it is read-only")

    def _copies(self, span: _Span) -> Array:
        return self._memory[:, span.offset : span.offset + len(span.own)]

    def _load_arrays(self, row: int) -> None:
        if self.rows > 1:
            for span in self._spans:
                span.own[:] = self._copies(span)[row]

    def _call_on_current_row(self, method: Callable[..., None], *numbers: float) -> None:
        """A method that runs in Python reads and writes the template's arrays."""
        row = self._current_row.value
        self._load_arrays(row)
        method(*numbers)
        for span in self._spans:
            self._copies(span)[row] = span.own


class PythonBlock:
    """Takes the place of a `Block` with engine=numpy. Its one row is the template itself, and cannot be saved."""

    rows = 1

    def __init__(self, function: Callable[..., None], arguments: Arguments) -> None:
        self.run = partial(compiled(function, use_numpy=True), *arguments)

    def of(self, array: Array) -> Array:
        """Return a view of an array, with the one row as its first axis."""
        return array[None]

    def load(self, row: int) -> None:
        """Do nothing, since the template has the row's state."""


def _spans_of(arrays: Collection[Array]) -> tuple[list[_Span], int]:
    """Lay the arrays out in a row, and return its size too. Views of the same memory must stay so in each copy."""
    stretches: list[Array] = []
    for array in sorted(arrays, key=lambda array: array.ctypes.data):
        own = _bytes_of(array)
        if stretches:
            last = stretches[-1]
            distance = own.ctypes.data - last.ctypes.data
            if distance < len(last):
                length = max(len(last), distance + len(own))
                stretches[-1] = np.lib.stride_tricks.as_strided(last, shape=(length,))
                continue
        stretches.append(own)

    spans = []
    size = 0
    for own in stretches:
        spans.append(_Span(own.ctypes.data, own, offset=size))
        size += -(-len(own) // _CACHE_LINE) * _CACHE_LINE  # rounded up
    return spans, max(size, _CACHE_LINE)


def _bytes_of(array: Array) -> Array:
    return np.asarray(array).reshape(-1).view(np.uint8)


def _without_last_zeros(content: Array) -> Array:
    """It takes off many at a time, which is close enough, and much faster than one by one."""
    length = len(content)
    while length > 0:
        start = max(0, length - 16 * _PAGE)
        if content[start:length].any():
            break
        length = start
    return content[:length]
