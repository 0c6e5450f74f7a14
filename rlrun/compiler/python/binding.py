"""How the arguments of each call reach a kernel that was compiled for those of an earlier call.

While it compiles, the compiler notes all that it reads from Python as *paths*: expressions such as
"arguments[0].window.count". These become small Python functions, so that a later call repeats only those reads.
The data go to the kernel as *words*, which are numbers and addresses of 8 bytes each.
"""

import ctypes
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Arguments = tuple[object, ...]
Words = tuple[int | float, ...]
Callbacks = tuple[Callable[..., None], ...]

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass(frozen=True)
class Binding:
    """The functions that connect a call's arguments to one kernel."""

    fits: Callable[[Arguments], bool]  # whether the kernel is right for them
    words: Callable[[Arguments], Words]
    layout: struct.Struct  # packs the words
    write_back: Callable[[Arguments, Words], None]  # sets the attributes that changed, from the words that were left
    callbacks: Callable[[Arguments], Callbacks]  # the methods that the kernel calls in Python


class BindingWriter:
    """Collects the source of a `Binding`'s functions."""

    def __init__(self) -> None:
        self._known: list[object] = []
        self._conditions: list[str] = []
        self._words = ["0.0"]  # the first is for the result
        self._formats = ["d"]
        self._assignments: list[str] = []
        self._callbacks: list[str] = []

    def path_to(self, value: object) -> str:
        """A path to an object that is the same in every call."""
        self._known.append(value)
        return f"known[{len(self._known) - 1}]"

    def require(self, condition: str) -> None:
        """Use the kernel only for arguments that meet this condition."""
        self._conditions.append(condition)

    def add_word(self, expression: str, struct_format: str) -> int:
        """Give the kernel the value of an expression, and return its position among the words."""
        self._words.append(expression)
        self._formats.append(struct_format)
        return len(self._words) - 1

    def add_changed_word(self, path: str, cls: type, struct_format: str) -> int:
        """Add a word in which the kernel leaves the new value for a path, and return its position."""
        position = self.add_word("0", struct_format)
        self._assignments.append(f"{path} = {self.path_to(cls)}(words[{position}])")
        return position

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
            f"def callbacks(arguments): return {_tuple_of(self._callbacks)}"
        )
        names: dict[str, Any] = {"known": self._known, "capsule_pointer": _capsule_pointer}
        exec(source, names)
        layout = struct.Struct("".join(self._formats))
        return Binding(names["fits"], names["words"], layout, names["write_back"], names["callbacks"])


def generator_address(path: str) -> str:
    """An expression for the address of a random generator's bitgen_t."""
    return f"capsule_pointer({path}.bit_generator.capsule, b'BitGenerator')"


def _tuple_of(expressions: list[str]) -> str:
    items = "".join(f"{expression}, " for expression in expressions)
    return f"({items})"
