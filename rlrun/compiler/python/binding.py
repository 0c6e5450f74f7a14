"""How the arguments of each call reach a kernel that was compiled for those of an earlier call.

While it compiles, the compiler notes all that it reads from Python as *paths*: expressions such as
"arguments[0].window.count". These become small Python functions, so that a later call repeats only those reads.
The data go to the kernel as *words*, which are numbers and addresses of 8 bytes each. The kernel leaves each number
that it changes in that number's word, so calling it again on the same words goes on where it stopped.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlrun.compiler.python import generators
from rlrun.values import Array

Arguments = tuple[object, ...]
Words = tuple[int | float, ...]
Callbacks = tuple[Callable[..., None], ...]


@dataclass(frozen=True)
class Binding:
    """The functions that connect a call's arguments to one kernel, and some positions among its words, by path."""

    fits: Callable[[Arguments], bool]  # whether the kernel is right for them
    words: Callable[[Arguments], Words]
    layout: struct.Struct  # packs the words
    write_back: Callable[[Arguments, Words], None]  # sets the attributes that changed, from the words that were left
    callbacks: Callable[[Arguments], Callbacks]  # the methods that the kernel calls in Python

    changed_words: dict[str, range]  # of each number that the kernel changes, and of each generator
    generators: Callable[[Arguments], dict[str, np.random.Generator]]
    address_words: dict[str, int]  # of each array that belongs to no module or class
    arrays: Callable[[Arguments], dict[str, Array]]


class BindingWriter:
    """Collects the source of a `Binding`'s functions."""

    def __init__(self) -> None:
        self._known: list[object] = []
        self._conditions: list[str] = []
        self._words = ["0.0"]  # the first is for the result
        self._formats = ["d"]
        self._assignments: list[str] = []
        self._callbacks: list[str] = []
        self._changed_words: dict[str, range] = {}
        self._generators: list[str] = []
        self._address_words: dict[str, int] = {}

    def path_to(self, value: object) -> str:
        """A path to an object that is the same in every call."""
        if type(value) is str:
            return repr(value)
        self._known.append(value)
        return f"known[{len(self._known) - 1}]"

    def require(self, condition: str) -> None:
        """Use the kernel only for arguments that meet this condition."""
        self._conditions.append(condition)

    def add_word(self, expression: str, struct_format: str) -> int:
        """Give the kernel the value of an expression, and return its position among the words."""
        self._words.append(expression)
        self._formats.append(struct_format)
        return len(self._formats) - 1

    def add_array(self, path: str, is_shared: bool) -> int:
        """Give the kernel an array's address, and return its position among the words."""
        position = self.add_word(f"{path}.ctypes.data", "Q")
        if not is_shared:
            self._address_words[path] = position
        return position

    def add_generator(self, path: str) -> int:
        """Give the kernel a generator's state, and return the position of its first word."""
        first = len(self._formats)
        stop = first + generators.WORDS
        self._words.append(f"*generator_words({path})")
        self._formats += ["Q"] * generators.WORDS
        self._assignments.append(f"set_generator({path}, words[{first}:{stop}])")
        self._changed_words[path] = range(first, stop)
        self._generators.append(path)
        return first

    def note_changed_word(self, path: str, cls: type, position: int) -> None:
        """Say that the kernel leaves the new value for a path in one of the words."""
        self._assignments.append(f"{path} = {self.path_to(cls)}(words[{position}])")
        self._changed_words[path] = range(position, position + 1)

    def add_callback(self, path: str) -> int:
        """Let the kernel call a method in Python, and return the number by which it asks for that."""
        self._callbacks.append(path)
        return len(self._callbacks) - 1

    def finish(self) -> Binding:
        """Turn the notes into functions."""
        assignments = self._assignments or ["pass"]
        source = (
            f"def fits(arguments): return {' and '.join(self._conditions)}\n"
            f"def words(arguments): return {_tuple_of(self._words)}\n"
            f"def write_back(arguments, words): {'; '.join(assignments)}\n"
            f"def callbacks(arguments): return {_tuple_of(self._callbacks)}\n"
            f"def generators(arguments): return {_dict_of(self._generators)}\n"
            f"def arrays(arguments): return {_dict_of(list(self._address_words))}"
        )
        names: dict[str, Any] = {
            "known": self._known,
            "generator_words": generators.generator_words,
            "set_generator": generators.set_generator,
        }
        exec(source, names)
        return Binding(
            fits=names["fits"],
            words=names["words"],
            layout=struct.Struct("".join(self._formats)),
            write_back=names["write_back"],
            callbacks=names["callbacks"],
            changed_words=self._changed_words,
            generators=names["generators"],
            address_words=self._address_words,
            arrays=names["arrays"],
        )


def _tuple_of(expressions: list[str]) -> str:
    items = "".join(f"{expression}, " for expression in expressions)
    return f"({items})"


def _dict_of(paths: list[str]) -> str:
    items = ", ".join(f"{path!r}: {path}" for path in paths)
    return f"{{{items}}}"
