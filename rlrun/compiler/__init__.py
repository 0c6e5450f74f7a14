"""Turns Python into machine code.

There are two front ends, and both write text for LLVM, a library that makes machine code:

- `python/` compiles plain loops, such as the control loop with its exploration and its target. Start with `compiled`.
- `graph/` compiles a learner's equations, by calling the learner once on symbols.

Both write with `builder.py`. `machine.py` hands the text to LLVM, and keeps the result on disk. `origin.py` tells
users' code from that of rlrun and other libraries.
"""

from rlrun.compiler.python.calling import check, compiled
from rlrun.compiler.python.markers import (
    Constant,
    Separate,
    call_address,
    call_inline,
    in_python,
    independent,
    prefetch,
    unchecked,
)

__all__ = [
    "Constant",
    "Separate",
    "call_address",
    "call_inline",
    "check",
    "compiled",
    "in_python",
    "independent",
    "prefetch",
    "unchecked",
]
