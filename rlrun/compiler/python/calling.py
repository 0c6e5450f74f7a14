"""Calling a function as machine code. A function has one *form* for each kind of arguments that it has had."""

import copy
import ctypes
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from rlrun.compiler.machine import optimised_address
from rlrun.compiler.python.binding import Arguments, Callbacks
from rlrun.compiler.python.translation import Translation, translate, write_blocks

Result = TypeVar("Result")

MAX_FORMS = 256  # of one function, kept in memory
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.POINTER(ctypes.c_double), ctypes.c_int64)
_KERNEL = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


def compiled(function: Callable[..., Result], use_numpy: bool = False) -> Callable[..., Result]:
    """The function as machine code, which releases the GIL. With `use_numpy`, it stays plain Python, for a debugger."""

    def call(*arguments: object) -> Result:
        if use_numpy:
            with np.errstate(all="ignore"):
                return function(*arguments)
        return _form(function, arguments).run(arguments)

    return call


def check(function: Callable[..., object], *arguments: object) -> None:
    """Raise what compiling the function would raise, without the cost of making its machine code."""
    write_blocks(function, arguments)


@dataclass(frozen=True, eq=False)
class _Form:
    """A function's machine code for one kind of arguments."""

    kernel: Callable[..., int]
    translation: Translation

    def fits(self, arguments: Arguments) -> bool:
        """Whether this machine code is right for these arguments."""
        try:
            return self.translation.binding.fits(arguments)
        except (AttributeError, LookupError):
            return False

    def run(self, arguments: Arguments) -> Any:
        """Run the machine code, and return or raise what the function would."""
        translation = self.translation
        binding = translation.binding
        words = ctypes.create_string_buffer(binding.layout.pack(*binding.words(arguments)))
        workspace_address = None
        if translation.workspace_bytes:
            workspace = np.empty(translation.workspace_bytes, np.uint8)
            workspace_address = workspace.ctypes.data
        methods = binding.callbacks(arguments)
        raised_in_python: list[BaseException] = []
        callback = _callback(methods, raised_in_python) if methods else None

        status = self.kernel(words, workspace_address, callback)

        words_left = binding.layout.unpack_from(words)
        binding.write_back(arguments, words_left)
        if status < 0:
            raise raised_in_python[0]
        if status > 0:
            raise copy.copy(translation.errors[status - 1])
        if translation.result_kind is None:
            return None
        return translation.result_kind(words_left[0])


_forms: dict[Callable[..., object], list[_Form]] = defaultdict(list)  # the one that was used last comes first
_lock = threading.Lock()


def _form(function: Callable[..., object], arguments: Arguments) -> _Form:
    """The form that fits these arguments. It is compiled if there is none yet."""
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


def _find_or_compile(forms: list[_Form], function: Callable[..., object], arguments: Arguments) -> _Form:
    for form in forms:
        if form.fits(arguments):
            return form
    translation = translate(function, arguments)
    kernel = _KERNEL(optimised_address(translation.texts))
    return _Form(kernel, replace(translation, texts=[]))  # the texts are long, and have served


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
