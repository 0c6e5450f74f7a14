"""Makes machine code call the same mathematical functions as Python does."""

import ctypes
import sys
from functools import cache

import llvmlite.binding as llvm

# Those that a kernel may call, and whose results depend on the library. A name that ends in f is for float32.
_POWERS = ("exp", "exp2", "expm1", "expf", "pow", "powf")
_LOGARITHMS = ("log", "log2", "log10", "log1p", "logf")
_OTHERS = ("sin", "cos", "tan", "tanh", "atan2", "fmod")
C_FUNCTIONS = _POWERS + _LOGARITHMS + _OTHERS


@cache
def use_pythons_c_library() -> None:
    """Tell LLVM where each function is.

    Windows has two C libraries. Python uses ucrtbase, but LLVM would take whichever was loaded last.
    """
    if sys.platform == "win32":
        library = ctypes.CDLL("ucrtbase")
        for name in C_FUNCTIONS:
            function = ctypes.cast(library[name], ctypes.c_void_p)
            llvm.add_symbol(name, function.value)
