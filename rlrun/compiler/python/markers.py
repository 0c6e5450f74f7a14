"""What compiled code can say to the compiler. All but the last two of these also work in plain Python."""

import ctypes
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from rlrun.compiler.machine import kernel_address

Function = TypeVar("Function", bound=Callable[..., None])
AnyFunction = TypeVar("AnyFunction", bound=Callable[..., Any])
Value = TypeVar("Value")

# As the annotation of an attribute, this fixes its whole numbers, or an array's length, in the code. A new array
# needs a fixed length.
Constant = Annotated[Value, "constant"]


def in_python(method: Function) -> Function:
    """Call this method back in Python. It takes numbers, and gives its results by writing into arrays."""
    method.in_python = True  # type: ignore[attr-defined]
    return method


def unchecked(function: AnyFunction) -> AnyFunction:
    """Compile this function of rlrun's without checks even when a user's code calls it. It must check its arguments."""
    function.is_unchecked = True  # type: ignore[attr-defined]
    return function


def call_address(address: int, *arguments: Any) -> None:
    """Call a kernel. It gets the address of each array or record, and each whole number as it is."""
    words = [one.__array_interface__["data"][0] if _has_memory(one) else int(one) for one in arguments]
    ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(words))(int(address))(*words)


def call_inline(text: str, *arguments: Any) -> None:
    """Like `call_address`, for a kernel that is given as LLVM text, and is so short that it is worth inlining."""
    call_address(kernel_address(text, lambda: text), *arguments)


def call_sampler(name: str, cls: type, rng: Any, size: int | None, *parameters: Any) -> Any:
    """Draw with NumPy's C function `random_NAME`. Only the substitutes of a generator's methods need this."""
    raise NotImplementedError("plain Python calls the generator's own method")


def is_checked() -> bool:
    """Whether a user's function has led to this call. Only the substitutes need this."""
    raise NotImplementedError("plain Python calls NumPy's own functions")


def _has_memory(value: Any) -> bool:
    return getattr(value, "ndim", 0) > 0 or (hasattr(value, "dtype") and value.dtype.names is not None)
