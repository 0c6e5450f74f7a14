"""One LLVM function as text: its blocks, and the arithmetic of numbers."""

import itertools
import operator
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from rlrun.compiler.values import Number, is_constant, is_number, kind_of, widest

TYPES = {bool: "i1", int: "i64", float: "double"}
MAX_STACK_BYTES = 2048  # a larger local array goes to the workspace, so that no size overflows a thread's stack
# Unrolling a loop of unknown length costs more time in compiling than it saves.
LOOP_METADATA = '!0 = distinct !{!0, !1}\n!1 = !{!"llvm.loop.unroll.runtime.disable"}'

_INTEGER = {"add": "add nsw", "sub": "sub nsw", "mul": "mul nsw", "and_": "and", "or_": "or", "xor": "xor"}
_INTEGER |= {"lshift": "shl", "rshift": "ashr"}
_FLOAT = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
_COMPARISONS = {"lt": "slt olt", "le": "sle ole", "gt": "sgt ogt", "ge": "sge oge", "eq": "eq oeq", "ne": "ne une"}


class Builder:
    """Arithmetic is Python's on whole numbers, and IEEE's on floats: no fast-math, and no fused multiply-adds."""

    def __init__(self) -> None:
        self._names = itertools.count()
        self.entry: list[str] = []  # allocations and inputs, which come before all blocks
        self.blocks: dict[str, list[str]] = {}
        self.declarations: dict[str, None] = {}
        self.modules: dict[str, None] = {}  # the kernels to inline
        self.workspace_bytes = 0
        self.errors: list[BaseException] = []
        self.block: str | None = self.new_block()  # None where no path leads
        self.region: tuple[int, ...] = ()  # the branches and loops around the current block

    def new_block(self) -> str:
        self.blocks[name := f"b{next(self._names)}"] = []
        return name

    def do(self, instruction: str) -> None:
        if self.block:
            self.blocks[self.block].append(instruction)

    def emit(self, instruction: str, at_entry: bool = False) -> str:
        register = f"%v{next(self._names)}"
        (self.entry.append if at_entry else self.do)(f"{register} = {instruction}")
        return register

    def allocate(self, size: int) -> str:
        if size <= MAX_STACK_BYTES:
            return self.emit(f"alloca [{max(size, 1)} x i8], align 8", at_entry=True)
        offset, self.workspace_bytes = self.workspace_bytes, self.workspace_bytes + -(-size // 64) * 64
        return self.emit(f"getelementptr i8, ptr %workspace, i64 {offset}", at_entry=True)

    def jump(self, block: str) -> None:
        self.do(f"br label %{block}")
        self.block = None

    def branch(self, condition: Any) -> tuple[str, str]:
        """The blocks for true and for false."""
        yes, no = self.new_block(), self.new_block()
        self.do(f"br {self.operand(condition, bool)}, label %{yes}, label %{no}")
        return yes, no

    @contextmanager
    def inside(self, block: str) -> Iterator[None]:
        outer, self.block, self.region = self.region, block, (*self.region, next(self._names))
        yield
        self.region = outer

    def fail(self, error: BaseException | None) -> None:
        """Leave the compiled code, which then raises this error, or with None the one that a callback met."""
        if error:
            self.errors.append(error)
        self.do(f"store i64 {len(self.errors) if error else -1}, ptr %status")
        self.jump("exit")

    def require(self, condition: Any, error: BaseException | None) -> None:
        fine, self.block = self.branch(condition)
        self.fail(error)
        self.block = fine

    def convert(self, value: Any, kind: type) -> Any:
        have = kind_of(value)
        if not isinstance(value, Number):
            return kind(value)
        if have is kind:
            return value
        if kind is bool:
            return self.binary("ne", value, 0)
        if have is float:
            return Number(int, self.call("i64", "@llvm.fptosi.sat.i64.f64", [self.operand(value, float)]))
        instruction = "zext" if kind is int else "uitofp" if have is bool else "sitofp"
        return Number(kind, self.emit(f"{instruction} {self.operand(value, have)} to {TYPES[kind]}"))

    def text(self, value: Any, kind: type) -> str:
        value = self.convert(value, kind)
        if isinstance(value, Number):
            return value.register
        return f"0x{struct.pack('>d', value).hex()}" if kind is float else str(int(value))

    def operand(self, value: Any, kind: type) -> str:
        return f"{TYPES[kind]} {self.text(value, kind)}"

    def call(self, result: str, function: str, operands: list[str]) -> str:
        if function.startswith("@"):
            self.declarations[f"declare {result} {function}({', '.join(one.split()[0] for one in operands)})"] = None
        return self.emit(f"call {result} {function}({', '.join(operands)})")

    def math(self, name: str, *values: Any) -> Number:
        function = f"@{name}" if name in ("tan", "tanh", "atan2", "log1p", "expm1") else f"@llvm.{name}.f64"
        return Number(float, self.call("double", function, [self.operand(value, float) for value in values]))

    def select(self, condition: Any, yes: Any, no: Any) -> Number:
        kind = widest(kind_of(yes), kind_of(no))
        operands = (self.operand(condition, bool), self.operand(yes, kind), self.operand(no, kind))
        return Number(kind, self.emit(f"select {', '.join(operands)}"))

    def binary(self, name: str, left: Any, right: Any) -> Any:
        """`name` is that of a function in the module `operator`."""
        if is_constant(left) and is_constant(right):
            divides = name == "truediv" and is_number(left)  # by 0, this gives inf, as it does for data
            with np.errstate(all="ignore"):
                return getattr(operator, name)(np.float64(left) if divides else left, right)
        kind = widest(kind_of(left), kind_of(right))
        if name in _COMPARISONS:
            kind = widest(kind, int)
            test = f"{'fcmp' if kind is float else 'icmp'} {_COMPARISONS[name].split()[kind is float]}"
            return Number(bool, self.emit(f"{test} {self.operand(left, kind)}, {self.text(right, kind)}"))
        if kind is bool and name in ("add", "sub"):
            raise TypeError("NumPy and Python disagree on the sum of two truth values. Multiply one of them by 1")
        if name == "pow":
            return self.binary("mul", left, left) if is_constant(right) and right == 2 else self.math(name, left, right)
        if name in ("floordiv", "mod"):
            return self._floor_division(left, right, widest(kind, int))[name == "mod"]
        kind = float if name == "truediv" else kind if name in ("and_", "or_", "xor") else widest(kind, int)
        if not (instruction := (_FLOAT if kind is float else _INTEGER).get(name)):
            raise TypeError(f"{name.strip('_')} does not work on a {kind.__name__}")
        return Number(kind, self.emit(f"{instruction} {self.operand(left, kind)}, {self.text(right, kind)}"))

    def _floor_division(self, left: Any, right: Any, kind: type) -> tuple[Any, Any]:
        if kind is float:
            quotient: Any = self.math("floor", self.binary("truediv", left, right))
        else:
            self.require(self.binary("ne", right, 0), ZeroDivisionError("integer division by zero"))
            operands = f"{self.operand(left, int)}, {self.text(right, int)}"
            toward_zero, rest = (Number(int, self.emit(f"{name} {operands}")) for name in ("sdiv", "srem"))
            signs_differ = self.binary("lt", self.binary("xor", rest, right), 0)
            quotient = self.binary("sub", toward_zero, self.binary("and_", self.binary("ne", rest, 0), signs_differ))
        return quotient, self.binary("sub", left, self.binary("mul", quotient, right))

    def loop(self, start: Any, stop: Any, step: int, body: Callable[[Number, str, str], None]) -> None:
        """`body` gets the index, and the blocks that `continue` and `break` go to."""
        counter, test, advance = self.allocate(8), self.new_block(), self.new_block()
        self.do(f"store {self.operand(start, int)}, ptr {counter}")
        self.jump(test)
        self.block = test
        index = Number(int, self.emit(f"load i64, ptr {counter}"))
        inside, after = self.branch(self.binary("lt" if step > 0 else "gt", index, stop))
        with self.inside(inside):
            body(index, advance, after)
            self.jump(advance)
        self.block = advance
        self.do(f"store {self.operand(self.binary('add', index, step), int)}, ptr {counter}")
        self.do(f"br label %{test}, !llvm.loop !0")
        self.block = after
