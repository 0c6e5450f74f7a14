"""Windows has two C libraries, and compiled code must call the one that Python calls."""

import ctypes
import math
import sys

import numpy as np
import pytest

from rlrun.compiler import compiled
from rlrun.compiler.c_library import C_FUNCTIONS
from rlrun.compiler.machine import optimised_address


def exp(x):
    return math.exp(x)


@pytest.mark.parametrize("x", [-1e4, -1e300])
def test_exp_far_below_0_is_0(x):
    """A softmax relies on that for an action that a state lacks."""
    assert compiled(exp)(np.float64(x)) == 0


@pytest.mark.skipif(sys.platform != "win32", reason="other systems have only one C library")
def test_each_function_is_that_of_pythons_library():
    ctypes.CDLL("msvcrt")  # the other library
    library = ctypes.CDLL("ucrtbase")
    for name in C_FUNCTIONS:
        text = f"declare void @{name}()\ndefine ptr @kernel() {{ ret ptr @{name} }}"
        address_in_a_kernel = ctypes.CFUNCTYPE(ctypes.c_void_p)(optimised_address([text]))()
        assert address_in_a_kernel == ctypes.cast(library[name], ctypes.c_void_p).value, name
