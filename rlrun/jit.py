"""numba, set up once: where compiled loops are cached, and how they call generated kernels."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from rlrun.files import digest

Function = TypeVar("Function", bound=Callable[..., Any])

# IEEE arithmetic: a diverging run must give inf, not ZeroDivisionError.
_OPTIONS = {"cache": True, "error_model": "numpy"}


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rlrun"
    return Path(os.environ.get("RLRUN_CACHE_DIR") or default)


@cache
def _loops_folder() -> str:
    # numba watches only a function's own file, and would run stale code after an edit to what that function calls.
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return str(cache_folder() / "loops" / digest(b"".join(text for text in sources if b"rlrun.jit" in text)))


def _cached(decorator: Callable[[Any], Any], function: Callable[..., Any]) -> Any:
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _loops_folder()
    try:
        return decorator(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def compiled(function: Function) -> Function:
    """Compile a function that releases the GIL and allocates nothing, which spares it all reference counting."""
    return cast(Function, _cached(numba.njit(nogil=True, _nrt=False, **_OPTIONS), function))


def inlined(function: Function) -> Function:
    """A helper of compiled functions. Called from Python, it stays plain Python."""
    options = {"_nrt": False, "error_model": "numpy", "forceinline": True}
    return cast(Function, numba.extending.register_jitable(**options)(function))


@inlined
def natural(index: int) -> int:
    """An index that is not negative. Saying so spares a hot loop the check for counting from the end."""
    return index & 0x7FFF_FFFF_FFFF


@cache
def plug_in(function: Callable[..., Any], signature: str) -> Any:
    """Compile a function so that a compiled loop can take it as an argument, without being compiled anew."""
    return _cached(numba.cfunc(signature, _nrt=False, **_OPTIONS), function)


@intrinsic
def call_kernel(context: Any, address: Any, *words: Any) -> Any:
    """Call the machine code at `address` with some addresses and a count."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given = zip(numba.core.cgutils.unpack_tuple(builder, arguments[1]), words, strict=True)
        kernel = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * len(words))
        values = [context.cast(builder, value, kind, types.int64) for value, kind in given]
        builder.call(builder.inttoptr(arguments[0], kernel.as_pointer()), values)

    return types.void(types.int64, types.StarArgTuple.from_types(words)), generate


@intrinsic
def flush_subnormals(context: Any, on: Any) -> Any:
    """Make this thread treat numbers below 1e-308 as 0. Decaying traces reach them, and x86 is slow on them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if not builder.module.triple.startswith("x86_64"):
            return
        word = ir.IntType(32)
        flush_bits = word(0x8040)
        control = numba.core.cgutils.alloca_once(builder, word)
        access = ir.FunctionType(ir.VoidType(), [control.type])
        builder.call(builder.module.declare_intrinsic("llvm.x86.sse.stmxcsr", fnty=access), [control])
        cleared = builder.and_(builder.load(control), builder.not_(flush_bits))
        builder.store(builder.select(arguments[0], builder.or_(cleared, flush_bits), cleared), control)
        builder.call(builder.module.declare_intrinsic("llvm.x86.sse.ldmxcsr", fnty=access), [control])

    return types.void(types.boolean), generate
