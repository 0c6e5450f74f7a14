"""Each kind of kernel compiles for a Mac with Apple's CPU, and calls only functions that macOS has.

The code is not run. LLVM would end the whole process at a function that it cannot find.
"""

import json
import subprocess
import sys

from rlrun.compiler.c_library import C_FUNCTIONS
from tests.helpers import ROOT
from tests.platforms.apple import KINDS

# Functions of libSystem, which every process on a Mac has loaded. In an object file, each has one more underscore.
OF_MEMORY = "memcpy memmove memset"
OF_MATH = "exp exp2 log log2 log10 log1p expm1 pow fmod sin cos tan tanh atan2 expf logf powf"
OF_APPLE = "bzero memset_pattern16 __sincos_stret __exp10"
ON_MACOS = {f"_{name}" for name in f"{OF_MEMORY} {OF_MATH} {OF_APPLE}".split()}


def compiled_kernels():
    """For each kind of work, the symbols of each of its kernels."""
    command = [sys.executable, "-m", "tests.platforms.apple"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_same_functions_are_taken_from_pythons_library_on_windows():
    assert set(C_FUNCTIONS) == set(OF_MATH.split())


def test_every_kernel_needs_only_what_macos_has():
    kernels = compiled_kernels()
    for kind in KINDS:
        assert kernels[kind], kind
        for kernel in kernels[kind]:
            assert "_kernel" in kernel["defined"], kind
            assert set(kernel["needed"]) <= ON_MACOS, kind
    (users_kernel,) = kernels["a user's Python"]
    assert {"_tanh", "_atan2", "_log1p"} <= set(users_kernel["needed"])
