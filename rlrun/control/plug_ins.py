"""Calls from the agent's loop to the rules of an exploration or a target, which are compiled on their own."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def call_rule(context: Any, address: Any, arguments: Any) -> Any:
    """Call the `rlrun.jit.plug_in` at `address` with a tuple of arguments of exactly its types."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        unpacked = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        rule = ir.FunctionType(ir.VoidType(), [value.type for value in unpacked])
        builder.call(builder.inttoptr(values[0], rule.as_pointer()), unpacked)

    return types.void(types.int64, arguments), generate
