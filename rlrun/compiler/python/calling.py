"""Compiling a function for the arguments that it gets, and calling the result."""

import copy
import ctypes
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from rlrun.compiler.machine import is_x86, optimised_address
from rlrun.compiler.python.builder import LOOP_METADATA, Unreachable
from rlrun.compiler.python.inlining import Compiler
from rlrun.compiler.python.inputs import Binding
from rlrun.compiler.python.joins import place_buffers
from rlrun.compiler.python.values import kind_of

Result = TypeVar("Result")

MAX_FORMS = 256  # of one function, kept in memory
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.POINTER(ctypes.c_double), ctypes.c_int64)
_KERNEL = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
# Numbers below 1e-308 count as 0 during a call. Decaying traces reach them, and x86 is slow on them.
_FLUSH_SUBNORMALS = """%control = alloca i32
call void @llvm.x86.sse.stmxcsr(ptr %control)
%before = load i32, ptr %control
%flushing = or i32 %before, 32832
store i32 %flushing, ptr %control
call void @llvm.x86.sse.ldmxcsr(ptr %control)"""
_RESTORE_SUBNORMALS = "store i32 %before, ptr %control\ncall void @llvm.x86.sse.ldmxcsr(ptr %control)"


@dataclass(frozen=True, eq=False)
class _Form:
    """A function's machine code for one kind of arguments."""

    kernel: Any
    binding: Binding
    workspace_bytes: int
    errors: list[BaseException]
    result_kind: type | None

    def fits(self, arguments: tuple[Any, ...]) -> bool:
        with suppress(AttributeError, LookupError):
            return self.binding.fits(arguments)
        return False

    def __call__(self, arguments: tuple[Any, ...]) -> Any:
        binding, raised = self.binding, list[BaseException]()
        words = ctypes.create_string_buffer(binding.layout.pack(*binding.words(arguments)))
        workspace = np.empty(self.workspace_bytes, np.uint8) if self.workspace_bytes else None
        callback = _callback(methods, raised) if (methods := binding.callbacks(arguments)) else None
        status = self.kernel(words, None if workspace is None else workspace.ctypes.data, callback)
        left = binding.layout.unpack_from(words)
        binding.write_back(arguments, left)
        if status:
            raise raised[0] if status < 0 else copy.copy(self.errors[status - 1])
        return self.result_kind and self.result_kind(left[0])


_forms: dict[Any, list[_Form]] = defaultdict(list)
_lock = threading.Lock()


def compiled(function: Callable[..., Result], use_numpy: bool = False) -> Callable[..., Result]:
    """The function as machine code, which releases the GIL. With `use_numpy`, it stays as it is, for a debugger."""

    def call(*arguments: Any) -> Any:
        if use_numpy:
            with np.errstate(all="ignore"):
                return function(*arguments)
        return _form(function, arguments)(arguments)

    return call


def check(function: Callable[..., Any], *arguments: Any) -> None:
    """Raise what compiling the function would raise, without the cost of making its machine code."""
    _translate(function, arguments)


def _form(function: Any, arguments: tuple[Any, ...]) -> _Form:
    forms = _forms[function]
    if forms and (latest := forms[0]).fits(arguments):
        return latest
    with _lock:
        found = next((form for form in forms if form.fits(arguments)), None) or _compile(function, arguments)
        forms[:] = [found, *(form for form in forms if form is not found)][:MAX_FORMS]
    return found


def _translate(function: Any, arguments: tuple[Any, ...]) -> tuple[Compiler, Any]:
    """Write the code again until no variable has turned out too narrow."""
    learned: dict[Any, list[Any]] = {}
    while True:
        compiler, result = Compiler(learned), None
        try:
            with suppress(Unreachable):
                result = compiler.invoke(function, list(compiler.inputs.read(arguments, "arguments")), {})
        except Exception:
            if not compiler.must_restart:  # otherwise a narrow variable may be the cause
                raise
        if not compiler.must_restart:
            place_buffers(compiler)
            return compiler, result


def _compile(function: Any, arguments: tuple[Any, ...]) -> _Form:
    compiler, result = _translate(function, arguments)
    if result is not None:
        compiler.do(f"store {compiler.operand(result, float)}, ptr %words")
    compiler.jump("exit")
    compiler.block, compiler.blocks["exit"] = "exit", []
    binding = compiler.inputs.finish()
    kernel = _KERNEL(optimised_address([_text(compiler), *compiler.modules]))
    return _Form(
        kernel, binding, compiler.workspace_bytes, compiler.errors, None if result is None else kind_of(result)
    )


def _text(compiler: Compiler) -> str:
    blocks, flush, restore = dict(compiler.blocks), "", ""
    declarations = [*compiler.declarations]
    if is_x86():
        flush, restore = _FLUSH_SUBNORMALS, _RESTORE_SUBNORMALS
        declarations += [f"declare void @llvm.x86.sse.{name}(ptr)" for name in ("stmxcsr", "ldmxcsr")]
    setup = blocks.pop("setup", [])
    blocks["exit"] = [*blocks["exit"], restore, "%result = load i64, ptr %status", "ret i64 %result"]
    return "\n".join(
        [
            "define i64 @kernel(ptr noalias %words, ptr noalias %workspace, ptr %callback) nounwind {",
            *("%status = alloca i64", *compiler.entry, flush, "store i64 0, ptr %status", *setup, "br label %b0"),
            *(f"{name}:\n" + "\n".join(lines or ["unreachable"]) for name, lines in blocks.items()),
            "}",
            *declarations,
            LOOP_METADATA,
        ]
    )


def _callback(methods: tuple[Callable[..., None], ...], raised: list[BaseException]) -> Any:
    """An exception cannot pass through compiled code, so it is kept, and raised again once that has returned."""

    def call(numbers: Any, count: int) -> bool:
        try:
            index, *arguments = numbers[:count]
            methods[int(index)](*arguments)
        except BaseException as error:
            raised.append(error)
        return not raised

    return _CALLBACK(call)
