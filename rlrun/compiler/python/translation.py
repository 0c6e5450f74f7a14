"""From a function and its arguments to the LLVM text of a kernel.

The kernel takes three addresses: of the words, of the *workspace*, which holds its large arrays, and of the callback
through which it calls Python. It returns a *status*: 0 if all went well, k if it met the k-th of its errors, and -1 if
a method that it called in Python raised one.
"""

from collections.abc import Callable
from dataclasses import dataclass

from rlrun.compiler.builder import LOOP_METADATA
from rlrun.compiler.machine import is_x86
from rlrun.compiler.python.binding import Arguments, Binding
from rlrun.compiler.python.buffers import place_buffers
from rlrun.compiler.python.builder import Unreachable
from rlrun.compiler.python.inlining import Compiler
from rlrun.compiler.python.inputs import SETUP_BLOCK
from rlrun.compiler.python.kinds import kind_of
from rlrun.compiler.python.memory import LateValues
from rlrun.compiler.python.values import Value

# Numbers below 1e-308 count as 0 during a call. Decaying traces reach them, and x86 is slow on them.
_FLUSH_SUBNORMALS = [
    "%control = alloca i32",
    "call void @llvm.x86.sse.stmxcsr(ptr %control)",
    "%before = load i32, ptr %control",
    "%flushing = or i32 %before, 32832",
    "store i32 %flushing, ptr %control",
    "call void @llvm.x86.sse.ldmxcsr(ptr %control)",
]
_RESTORE_SUBNORMALS = ["store i32 %before, ptr %control", "call void @llvm.x86.sse.ldmxcsr(ptr %control)"]
_SUBNORMAL_DECLARATIONS = ["declare void @llvm.x86.sse.stmxcsr(ptr)", "declare void @llvm.x86.sse.ldmxcsr(ptr)"]


@dataclass(frozen=True)
class Translation:
    """A kernel as text, with all that calling it needs."""

    texts: list[str]  # the kernel's own, and then those of the kernels that it inlines
    binding: Binding
    workspace_bytes: int
    errors: list[BaseException]  # those that it can meet at run time
    result_kind: type | None  # None if the function returns nothing


def translate(function: Callable[..., object], arguments: Arguments) -> Translation:
    """Write the kernel of a function, for arguments like these."""
    compiler, result = write_blocks(function, arguments)
    result_kind = None
    if result is not None:
        compiler.set_slot("%words", result, float)
        result_kind = kind_of(result)
    compiler.jump("exit")
    compiler.blocks["exit"] = []
    compiler.block = "exit"
    binding = compiler.inputs.finish()
    compiler.jump("return")
    compiler.blocks["return"] = []
    texts = [_text(compiler), *compiler.modules]
    return Translation(texts, binding, compiler.workspace_bytes, compiler.errors, result_kind)


def write_blocks(function: Callable[..., object], arguments: Arguments) -> tuple[Compiler, Value]:
    """Compile a call, again and again until no variable has turned out too narrow. Also returns the call's result."""
    late_values: LateValues = {}
    while True:
        compiler = Compiler(late_values)
        result = None
        try:
            stand_ins = compiler.items(compiler.inputs.read(arguments, "arguments"))
            result = compiler.invoke(function, *stand_ins)
        except Unreachable:  # the function always raises
            pass
        except Exception:
            if not compiler.must_restart:  # otherwise a narrow variable may be the cause
                raise
        if not compiler.must_restart:
            place_buffers(compiler, compiler.loop_heads)
            return compiler, result


def _text(compiler: Compiler) -> str:
    """Add the kernel's first and last instructions, and return its text."""
    compiler.entry.insert(0, "%status = alloca i64")
    if is_x86():
        compiler.declarations |= dict.fromkeys(_SUBNORMAL_DECLARATIONS)
        compiler.entry += _FLUSH_SUBNORMALS
        compiler.blocks["return"] += _RESTORE_SUBNORMALS
    compiler.entry.append("store i64 0, ptr %status")
    compiler.entry += compiler.blocks.pop(SETUP_BLOCK, [])
    compiler.blocks["return"] += ["%result = load i64, ptr %status", "ret i64 %result"]
    text = compiler.function_text("i64 @kernel(ptr noalias %words, ptr noalias %workspace, ptr %callback)")
    return f"{text}\n{LOOP_METADATA}"
