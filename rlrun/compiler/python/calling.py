"""Calling a function as machine code. A function has one *form* for each kind of arguments that it has had."""

import copy
import ctypes
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from rlrun.compiler.machine import kernel_address, optimised_address
from rlrun.compiler.python.binding import Arguments, Callbacks
from rlrun.compiler.python.translation import Translation, translate, write_blocks
from rlrun.values import Array

Result = TypeVar("Result")

MAX_FORMS = 256  # of one function, kept in memory
_ADDRESS = ctypes.c_void_p
_WHOLE = ctypes.c_int64
_CALLBACK = ctypes.CFUNCTYPE(_WHOLE, ctypes.POINTER(ctypes.c_double), _WHOLE)

# Calls a kernel on each row of words, until one fails. `current` tells a callback which row it serves.
_EACH_ROW = """
define i64 @kernel(ptr %run, ptr %words, i64 %rows, i64 %width, ptr %current, ptr %workspace, ptr %callback) nounwind {
start:
  br label %round
round:
  %row = phi i64 [0, %start], [%next, %round]
  store i64 %row, ptr %current
  %offset = mul i64 %row, %width
  %own_words = getelementptr i64, ptr %words, i64 %offset
  %status = call i64 %run(ptr %own_words, ptr %workspace, ptr %callback)
  %next = add i64 %row, 1
  %has_more = icmp slt i64 %next, %rows
  %went_well = icmp eq i64 %status, 0
  %goes_on = and i1 %has_more, %went_well
  br i1 %goes_on, label %round, label %done
done:
  ret i64 %status
}
"""


def compiled(function: Callable[..., Result], use_numpy: bool = False) -> Callable[..., Result]:
    """The function as machine code, which releases the GIL. With `use_numpy`, it stays plain Python, for a debugger."""

    def call(*arguments: object) -> Result:
        if use_numpy:
            with np.errstate(all="ignore"):
                return function(*arguments)
        return form_for(function, arguments).call(arguments)

    return call


def check(function: Callable[..., object], *arguments: object) -> None:
    """Raise what compiling the function would raise, without the cost of making its machine code."""
    write_blocks(function, arguments)


@dataclass(frozen=True, eq=False)
class Form:
    """A function's machine code for one kind of arguments."""

    address: int
    translation: Translation

    def fits(self, arguments: Arguments) -> bool:
        """Whether this machine code is right for these arguments."""
        try:
            return self.translation.binding.fits(arguments)
        except (AttributeError, LookupError):
            return False

    def words(self, arguments: Arguments) -> Array:
        """Return the words that the machine code takes for these arguments."""
        binding = self.translation.binding
        packed = binding.layout.pack(*binding.words(arguments))
        return np.frombuffer(bytearray(packed), np.uint64)

    def write_back(self, arguments: Arguments, words: Array) -> None:
        """Give the arguments' attributes and generators the values that are in these words."""
        binding = self.translation.binding
        binding.write_back(arguments, binding.layout.unpack(words.data))

    def call(self, arguments: Arguments) -> Any:
        """Run the machine code once, and return or raise what the function would."""
        translation = self.translation
        words = self.words(arguments)
        try:
            self.run(words[None], translation.binding.callbacks(arguments), ctypes.c_int64())
        finally:
            self.write_back(arguments, words)
        if translation.result_kind is None:
            return None
        return translation.result_kind(words.view(float)[0])

    def run(self, words: Array, methods: Callbacks, current_row: ctypes.c_int64) -> None:
        """Run the machine code on each row of words. It calls `methods` in Python, and keeps `current_row` true."""
        translation = self.translation
        workspace_address = None
        if translation.workspace_bytes:
            workspace = np.empty(translation.workspace_bytes, np.uint8)
            workspace_address = workspace.ctypes.data
        raised_in_python: list[BaseException] = []
        callback = _callback(methods, raised_in_python) if methods else None
        rows, width = words.shape
        current = ctypes.addressof(current_row)

        status = _each_row()(self.address, words.ctypes.data, rows, width, current, workspace_address, callback)

        if status < 0:
            raise raised_in_python[0]
        if status > 0:
            raise copy.copy(translation.errors[status - 1])


@cache
def _each_row() -> Callable[..., int]:
    prototype = ctypes.CFUNCTYPE(_WHOLE, _ADDRESS, _ADDRESS, _WHOLE, _WHOLE, _ADDRESS, _ADDRESS, _ADDRESS)
    return prototype(kernel_address(_EACH_ROW, lambda: _EACH_ROW))


_forms: dict[Callable[..., object], list[Form]] = defaultdict(list)  # the one that was used last comes first
_lock = threading.Lock()


def form_for(function: Callable[..., object], arguments: Arguments) -> Form:
    """Return the form that fits these arguments. It is compiled if there is none yet."""
    forms = _forms[function]
    if forms:  # the usual case needs no lock, and so need not wait while another thread compiles
        latest = forms[0]
        if latest.fits(arguments):
            return latest
    with _lock:
        found = _find_or_compile(forms, function, arguments)
        others = [form for form in forms if form is not found]
        forms[:] = [found, *others[: MAX_FORMS - 1]]
    return found


def _find_or_compile(forms: list[Form], function: Callable[..., object], arguments: Arguments) -> Form:
    for form in forms:
        if form.fits(arguments):
            return form
    translation = translate(function, arguments)
    address = optimised_address(translation.texts)
    return Form(address, replace(translation, texts=[]))  # the texts are long, and have served


def _callback(methods: Callbacks, raised: list[BaseException]) -> object:
    """The C function through which a kernel calls these methods. It returns whether the method went well.

    An exception cannot pass through compiled code, so it is kept in `raised` until that has returned.
    """

    def call(numbers: Sequence[float], count: int) -> bool:
        try:
            index, *arguments = numbers[:count]
            methods[int(index)](*arguments)
        except BaseException as error:
            raised.append(error)
        return not raised

    return _CALLBACK(call)
