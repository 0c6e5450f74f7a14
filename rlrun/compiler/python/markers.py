"""What rlrun's own loops can say to the compiler. All of it also works in plain Python."""

import ctypes
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numpy as np

from rlrun.compiler.machine import kernel_address

Function = TypeVar("Function", bound=Callable[..., object])
T = TypeVar("T")

# As the annotation of an attribute, this fixes its whole numbers, or an array's length, in the code. A new array
# needs a fixed length.
Constant = Annotated[T, "constant"]
# As the annotation of an array attribute, this promises that it shares no memory with any other `Separate` attribute.
# A store to one then does not make the code read the other again.
Separate = Annotated[T, "separate"]

IN_PYTHON: set[Callable[..., object]] = set()
UNCHECKED: set[Callable[..., object]] = set()


def in_python(method: Function) -> Function:
    """Have compiled code call this method in Python. It takes numbers, and gives its results by writing into arrays."""
    IN_PYTHON.add(method)
    return method


def unchecked(function: Function) -> Function:
    """Compile this function of rlrun's without checks even when a user's code calls it. It must check its arguments."""
    UNCHECKED.add(function)
    return function


def independent(count: int) -> range:
    """Return `range(count)`, for a loop in which no round touches what another writes into a `Separate` array.

    If the rounds are simple enough, and their numbers lie side by side, each SIMD instruction then serves several.
    After an error in such a loop, attributes that are numbers may still have the values from before the call.
    """
    return range(count)


def prefetch(record: object) -> None:
    """Have the CPU begin to fetch a record into its cache, and go on meanwhile. In plain Python this does nothing."""


def call_address(address: int, *arguments: object) -> None:
    """Call a kernel. It gets the address of each array or record, and each whole number as it is."""
    words = [_word(argument) for argument in arguments]
    word_types = [ctypes.c_int64] * len(words)
    kernel = ctypes.CFUNCTYPE(None, *word_types)(int(address))
    kernel(*words)


def call_inline(text: str, *arguments: object) -> None:
    """Like `call_address`, for a kernel that is given as LLVM text, and is so short that it is worth inlining."""
    call_address(kernel_address(text, lambda: text), *arguments)


def _word(argument: Any) -> int:
    if isinstance(argument, np.ndarray | np.void):
        return argument.__array_interface__["data"][0]
    return int(argument)
