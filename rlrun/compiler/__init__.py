"""Compiles plain Python loops, once for each combination of the objects that they are given.

All calls are inlined. Arrays, generators and numbers are data. Everything else, such as a flag, a function, None or a
`Constant`, is fixed in the code, so an `if` on it costs nothing. The same functions run as they are under a debugger.

The compiler is one class, built up in layers. From the lowest: builder, arithmetic, memory, sequences, indexing,
attributes, operators, expressions, statements and inlining. joins and variables serve where paths meet.
"""

from rlrun.compiler.python.calling import check, compiled
from rlrun.compiler.python.markers import Constant, call_address, call_inline, in_python, unchecked

__all__ = ["Constant", "call_address", "call_inline", "check", "compiled", "in_python", "unchecked"]
