"""Does each kind of work, compiles its kernels once more for a Mac, and prints their symbols as JSON.

It is a program of its own, since a process keeps the kernels that it has made.
"""

import json
import math
import os
import struct
from functools import partial
from unittest.mock import patch

import llvmlite.binding as llvm
import numpy as np

from rlrun.compiler import compiled, machine
from rlrun.compiler.python import translation
from tests.helpers import scores_of

TRIPLE = "arm64-apple-darwin"
CPU = "apple-m1"

# Of Mach-O, which is the format of Apple's object files.
MAGIC = 0xFEEDFACF
HEADER_BYTES = 32
SYMBOL_TABLE = 2  # the number of the load command that says where the symbols are
SYMBOL_BYTES = 16


def users_function(row, x, rng):
    """It calls each function of the C library that compiled Python can, and fills and copies a vector."""
    copy = row.copy()
    row[:] = 0.5
    copy[1:] = 0.0
    total = math.sin(x) + math.cos(x) + math.tan(x) + math.tanh(x) + math.atan2(x, 2.0)
    total += math.log(x) + math.log2(x) + math.log10(x) + math.log1p(x) + math.expm1(x)
    total += math.exp(x) + x**x + 2.0**x + 10.0**x + x % 0.3 + math.sqrt(x) + round(x) + math.floor(x)
    return total + copy[rng.integers(len(row))] + rng.normal()


def call_users_function():
    compiled(users_function)(np.ones(100), 0.7, np.random.default_rng(0))


KINDS = {
    "prediction in lanes": partial(scores_of, learner="gemetd", engine="lanes", steps=10),
    "prediction in arrays": partial(scores_of, learner="gemetd", engine="arrays", steps=10),
    "control": partial(scores_of, task="mountain_car", lmbda=0.9, exploration="softmax", steps=10),
    "a network": partial(scores_of, task="cartpole", network="mlp", agent__warmup=32, steps=50),
    "streaming": partial(scores_of, task="pendulum", network="mlp", learner="stream_ac", steps=10),
    "a user's Python": call_users_function,
}


def apples_machine():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(TRIPLE)
    # "large" is what rlrun's "jitdefault" stands for. But under that name, llvmlite on Windows would write no Mach-O.
    return target.create_target_machine(CPU, "", opt=3, reloc="default", codemodel="large", jit=True)


def symbols_in(code):
    """The names that an object file defines, and those that it needs from elsewhere."""
    assert struct.unpack_from("<I", code) == (MAGIC,)
    position = HEADER_BYTES
    while True:
        command, size = struct.unpack_from("<II", code, position)
        if command == SYMBOL_TABLE:
            break
        position += size
    first_symbol, count, first_name = struct.unpack_from("<III", code, position + 8)

    found = {"defined": [], "needed": []}
    for number in range(count):
        name_offset, _, section = struct.unpack_from("<IBB", code, first_symbol + number * SYMBOL_BYTES)
        start = first_name + name_offset
        name = code[start : code.index(b"\0", start)].decode()
        found["defined" if section else "needed"].append(name)
    return found


def kernels_of(work):
    """The symbols of each kernel that some work loads."""
    with patch.object(machine, "_address", wraps=machine._address) as load:
        work()
    makers = dict(call.args for call in load.call_args_list)
    with patch.object(machine, "_target_machine", apples_machine):
        return [symbols_in(make()) for make in makers.values()]


if __name__ == "__main__":
    # With these two, the kernels are written as they are on ARM. They still run on any CPU.
    os.environ["RLRUN_CPU"] = "generic"
    with patch.object(translation, "is_x86", return_value=False):
        print(json.dumps({kind: kernels_of(work) for kind, work in KINDS.items()}))
