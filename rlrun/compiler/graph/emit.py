"""The LLVM instructions that both kernel forms are made of."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from rlrun.compiler.graph.symbols import Symbol

DOUBLE, INDEX = ir.DoubleType(), ir.IntType(64)
Value = Any

_INSTRUCTIONS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv", "negative": "fneg"}
_INTRINSICS = {"absolute": "fabs", "sqrt": "sqrt", "exp": "exp", "log": "log", "power": "pow"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "=="}


class Emitter:
    """Builds the function `kernel(addresses..., count)`. Every value is an LLVM vector of doubles.

    No fast-math flag is set, so NaN and inf mark divergence as they do in NumPy.
    """

    def __init__(self, addresses: int = 5) -> None:
        self.module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [DOUBLE.as_pointer()] * addresses + [INDEX])
        function = ir.Function(self.module, signature, "kernel")
        function.attributes.add("nounwind")
        *self.addresses, self.count = function.args
        self.builder = ir.IRBuilder(function.append_basic_block())

    def finish(self) -> str:
        self.builder.ret_void()
        return str(self.module)

    @contextmanager
    def loop(self, start: Value, stop: Value, step: int, runs: bool = False) -> Iterator[Value]:
        """If it is known that the body `runs`, its values can be used after it."""
        builder, before = self.builder, self.builder.block
        body, after = builder.append_basic_block(), builder.append_basic_block()
        if runs:
            builder.branch(body)
        else:
            builder.cbranch(builder.icmp_signed("<", start, stop), body, after)
        builder.position_at_end(body)
        index = builder.phi(INDEX)
        index.add_incoming(start, before)
        yield index
        following = builder.add(index, INDEX(step))
        index.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, stop), body, after)
        builder.position_at_end(after)

    def pointer(self, address: int, *offsets: Value) -> Value:
        pointer = self.addresses[address]
        for offset in offsets:
            pointer = self.builder.gep(pointer, [INDEX(offset) if isinstance(offset, int) else offset], inbounds=True)
        return pointer

    def load(self, pointer: Value, width: int) -> Value:
        return self.builder.load(self.builder.bitcast(pointer, ir.VectorType(DOUBLE, width).as_pointer()), align=8)

    def store(self, value: Value, pointer: Value) -> None:
        self.builder.store(value, self.builder.bitcast(pointer, value.type.as_pointer()), align=8)

    def constant(self, number: float, width: int) -> Value:
        return ir.Constant(ir.VectorType(DOUBLE, width), [number] * width)

    def pick(self, value: Value, lanes: list[int]) -> Value:
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
        return self.builder.shuffle_vector(value, value, mask)

    def intrinsic(self, name: str, *args: Value) -> Value:
        kind = args[0].type
        signature = ir.FunctionType(kind, [kind] * len(args))
        return self.builder.call(self.module.declare_intrinsic(f"llvm.{name}.v{kind.count}f64", fnty=signature), args)

    def fuses(self, product: Symbol, total: Symbol) -> bool:
        """Whether a product and the sum that it is part of become one multiply-add."""
        return True

    def elementwise(self, node: Symbol, value_of: Callable[[Symbol], Value]) -> Value:
        """One node, given a way to get its operands.

        Multiply-adds are fused here and not by LLVM, so that rounding does not depend on the SIMD width.
        """
        builder, op = self.builder, node.op
        for side in (1, 0) if op in ("add", "subtract") else ():
            product = node.args[side]
            if product.op == "multiply" and product.ndim == node.ndim and self.fuses(product, node):
                terms = [*map(value_of, product.args), value_of(node.args[1 - side])]
                if op == "subtract":
                    negated = 0 if side else 2
                    terms[negated] = builder.fneg(terms[negated])
                return self.intrinsic("fmuladd", *terms)
        if op == "where" and (test := node.args[0]).op in _COMPARISONS:
            holds = builder.fcmp_ordered(_COMPARISONS[test.op], *map(value_of, test.args))
            return builder.select(holds, *map(value_of, node.args[1:]))
        args = [value_of(arg) for arg in node.args]
        zero, one = (self.constant(number, args[0].type.count) for number in (0.0, 1.0))
        if op in _INSTRUCTIONS:
            return getattr(builder, _INSTRUCTIONS[op])(*args)
        if op in _INTRINSICS:
            return self.intrinsic(_INTRINSICS[op], *args)
        if op == "where":
            return builder.select(builder.fcmp_unordered("!=", args[0], zero), args[1], args[2])
        if op in ("minimum", "maximum"):
            chosen = builder.select(builder.fcmp_ordered("<" if op == "minimum" else ">", *args), *args)
            return builder.select(builder.fcmp_unordered("uno", args[0], args[0]), args[0], chosen)
        if op == "not_equal":
            return builder.select(builder.fcmp_unordered("!=", *args), one, zero)
        return builder.select(builder.fcmp_ordered(_COMPARISONS[op], *args), one, zero)
