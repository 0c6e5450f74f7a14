"""One LLVM function as text: its blocks, and the machine's own arithmetic."""

import itertools
import operator
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from rlrun.compiler.python.kinds import kind_of, widest
from rlrun.compiler.python.values import Number, describe, is_constant, is_number

TYPES = {bool: "i1", int: "i64", float: "double"}
# Other local arrays go to the workspace, so that no size or number of them overflows a thread's stack.
MAX_ARRAY_ON_STACK, MAX_STACK_BYTES = 2048, 2**17
# Unrolling a loop of unknown length costs more time in compiling than it saves.
LOOP_METADATA = '!0 = distinct !{!0, !1}\n!1 = !{!"llvm.loop.unroll.runtime.disable"}'
# From one float to another. Each has the same name in `math` and in NumPy.
MATH_FUNCTIONS = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "tanh", "log1p", "expm1", "fabs")
SUM_OF_TRUTHS = "NumPy and Python disagree on the sum of two truth values. Multiply one of them by 1"

_INTEGER = {"add": "add", "sub": "sub", "mul": "mul", "and_": "and", "or_": "or", "xor": "xor"}
_INTEGER |= {"lshift": "shl", "rshift": "ashr"}
_FLOAT = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
COMPARISONS = {
    "lt": {int: "icmp slt", float: "fcmp olt"},
    "le": {int: "icmp sle", float: "fcmp ole"},
    "gt": {int: "icmp sgt", float: "fcmp ogt"},
    "ge": {int: "icmp sge", float: "fcmp oge"},
    "eq": {int: "icmp eq", float: "fcmp oeq"},
    "ne": {int: "icmp ne", float: "fcmp une"},
}


class Unreachable(Exception):
    """The expression that is being compiled always raises, so it has no value to go on with."""


class Builder:
    """Floats follow IEEE: no fast-math, and no fused multiply-adds."""

    def __init__(self) -> None:
        self._names = itertools.count()
        self.entry: list[str] = []  # allocations and inputs, which come before all blocks
        self.blocks: dict[str, list[str]] = {}
        self.declarations: dict[str, None] = {}
        self.modules: dict[str, None] = {}  # the kernels to inline
        self.stack_bytes = self.workspace_bytes = 0
        self.errors: list[BaseException] = []
        self.block: str | None = self.new_block()  # None where no path leads
        self.loop_depth = 0
        # A user's function, and all that it calls, is *checked*: it does just what Python does, or raises.
        # rlrun's own loops are tested instead, and run without the checks.
        self.is_checked = False
        self.in_users_code = False  # the function that is being compiled is itself a user's

    def new_block(self) -> str:
        name = f"b{next(self._names)}"
        self.blocks[name] = []
        return name

    def new_register(self) -> str:
        return f"%v{next(self._names)}"

    def do(self, instruction: str) -> None:
        if self.block:
            self.blocks[self.block].append(instruction)

    def emit(self, instruction: str, at_entry: bool = False) -> str:
        register = self.new_register()
        if at_entry:
            self.entry.append(f"{register} = {instruction}")
        else:
            self.do(f"{register} = {instruction}")
        return register

    def allocate(self, size: int) -> str:
        if size <= MAX_ARRAY_ON_STACK and self.stack_bytes < MAX_STACK_BYTES:
            self.stack_bytes += size
            return self.emit(f"alloca [{max(size, 1)} x i8], align 8", at_entry=True)
        offset = self.workspace_bytes
        self.workspace_bytes += (size // 64 + 1) * 64
        return self.emit(f"getelementptr i8, ptr %workspace, i64 {offset}", at_entry=True)

    def new_slot(self, llvm_type: str) -> str:
        """Room for one value, which LLVM will keep in a register."""
        slot = self.emit(f"alloca {llvm_type}", at_entry=True)
        self.entry.append(f"store {llvm_type} zeroinitializer, ptr {slot}")
        return slot

    def jump(self, block: str, ends_round: bool = False) -> None:
        self.do(f"br label %{block}, !llvm.loop !0" if ends_round else f"br label %{block}")
        self.block = None

    def branch(self, condition: Any) -> tuple[str, str]:
        """The blocks for true and for false."""
        yes, no = self.new_block(), self.new_block()
        self.do(f"br {self.operand(condition, bool)}, label %{yes}, label %{no}")
        return yes, no

    def fail(self, error: BaseException | None) -> None:
        """Leave the compiled code, which then raises this error, or with None the one that a callback met."""
        status = -1
        if error is not None:
            self.errors.append(error)
            status = len(self.errors)
        self.do(f"store i64 {status}, ptr %status")
        self.jump("exit")

    def require(self, condition: Any, error: BaseException | None) -> None:
        if is_constant(condition) and condition:
            return
        fine, self.block = self.branch(condition)
        self.fail(error)
        self.block = fine

    def convert(self, value: Any, kind: type) -> Any:
        if not is_number(value):
            raise TypeError(f"a number is needed here, not {describe(value)}")
        if not isinstance(value, Number):
            return kind(value)
        if value.kind is kind:
            return value
        if kind is bool:
            return self.binary("ne", value, 0)
        if value.kind is float:
            return Number(int, self.call("i64", "@llvm.fptosi.sat.i64.f64", [self.operand(value, float)]))
        instruction = {(bool, int): "zext", (bool, float): "uitofp", (int, float): "sitofp"}[value.kind, kind]
        return Number(kind, self.emit(f"{instruction} {self.operand(value, value.kind)} to {TYPES[kind]}"))

    def text(self, value: Any, kind: type) -> str:
        value = self.convert(value, kind)
        if isinstance(value, Number):
            return value.register
        if kind is float:
            return f"0x{struct.pack('>d', value).hex()}"
        if not -(2**63) <= value < 2**63:
            raise OverflowError("a whole number must fit in 64 bits. Use a float")
        return str(int(value))

    def operand(self, value: Any, kind: type) -> str:
        return f"{TYPES[kind]} {self.text(value, kind)}"

    def call(self, result: str, function: str, operands: list[str]) -> str:
        if function.startswith("@"):
            operand_types = ", ".join(one.split()[0] for one in operands)
            self.declarations[f"declare {result} {function}({operand_types})"] = None
        return self.emit(f"call {result} {function}({', '.join(operands)})")

    def math(self, name: str, *values: Any) -> Number:
        function = f"@{name}" if name in ("tan", "tanh", "atan2", "log1p", "expm1", "fmod") else f"@llvm.{name}.f64"
        return Number(float, self.call("double", function, [self.operand(value, float) for value in values]))

    def select(self, condition: Any, yes: Any, no: Any) -> Any:
        kind = widest(kind_of(yes), kind_of(no))
        if is_constant(condition):
            return self.convert(yes if condition else no, kind)
        operands = (self.operand(condition, bool), self.operand(yes, kind), self.operand(no, kind))
        return Number(kind, self.emit(f"select {', '.join(operands)}"))

    def least(self, first: Any, second: Any) -> Any:
        return self.select(self.binary("lt", second, first), second, first)

    def greatest(self, first: Any, second: Any) -> Any:
        return self.select(self.binary("gt", second, first), second, first)

    def both(self, first: Any, second: Any) -> Any:
        return self.binary("and_", first, second)

    def either(self, first: Any, second: Any) -> Any:
        return self.binary("or_", first, second)

    def opposite(self, condition: Any) -> Any:
        return self.binary("xor", condition, True)

    def is_between(self, value: Any, lowest: Any, highest: Any) -> Any:
        return self.both(self.binary("ge", value, lowest), self.binary("le", value, highest))

    def binary(self, name: str, left: Any, right: Any) -> Any:
        """`name` is that of a function in the module `operator`."""
        if is_constant(left) and is_constant(right):
            if name == "truediv" and is_number(left):
                left = np.float64(left)  # by 0, this gives inf, as it does for data
            with np.errstate(all="ignore"):
                return getattr(operator, name)(left, right)
        kind = widest(kind_of(left), kind_of(right))
        if name in COMPARISONS:
            kind = widest(kind, int)
            return Number(bool, self._instruction(COMPARISONS[name][kind], left, right, kind))
        if kind is bool and name in ("add", "sub"):
            raise TypeError(SUM_OF_TRUTHS)
        if name == "pow":
            if is_constant(right) and right == 2:
                return self.binary("mul", left, left)
            return self.math("pow", left, right)
        if name in ("floordiv", "mod"):
            divide = self._divide_floats if kind is float else self._divide_whole_numbers
            quotient, rest = divide(left, right)
            return rest if name == "mod" else quotient
        if name == "truediv":
            kind = float
        elif name not in ("and_", "or_", "xor"):
            kind = widest(kind, int)
        instruction = (_FLOAT if kind is float else _INTEGER).get(name)
        if instruction is None:
            raise TypeError(f"{name.strip('_')} does not work on a {kind.__name__}")
        if instruction in ("add", "sub", "mul") and not self.is_checked:
            instruction += " nsw"  # LLVM may take it that there is no overflow
        return Number(kind, self._instruction(instruction, left, right, kind))

    def _instruction(self, instruction: str, left: Any, right: Any, kind: type) -> str:
        return self.emit(f"{instruction} {self.operand(left, kind)}, {self.text(right, kind)}")

    def _divide_whole_numbers(self, left: Any, right: Any) -> tuple[Any, Any]:
        """The machine rounds the quotient toward 0, and Python rounds it down."""
        self.require(self.binary("ne", right, 0), ZeroDivisionError("integer division by zero"))
        toward_zero = Number(int, self._instruction("sdiv", left, right, int))
        rest = Number(int, self._instruction("srem", left, right, int))
        signs_differ = self.binary("lt", self.binary("xor", rest, right), 0)
        quotient = self.binary("sub", toward_zero, self.both(self.binary("ne", rest, 0), signs_differ))
        return quotient, self.binary("sub", left, self.binary("mul", quotient, right))

    def _divide_floats(self, left: Any, right: Any) -> tuple[Any, Any]:
        """The rest comes first, since it is exact: 1 / 0.1 rounds up to 10, while 0.1 goes into 1 only 9 times."""
        left, right = self.convert(left, float), self.convert(right, float)
        rest = self.math("fmod", left, right)
        quotient = self.binary("truediv", self.binary("sub", left, rest), right)
        signs_differ = self.binary("xor", self.binary("lt", rest, 0), self.binary("lt", right, 0))
        is_exact = self.binary("eq", rest, 0)
        went_up = self.both(signs_differ, self.opposite(is_exact))
        rest = self.select(went_up, self.binary("add", rest, right), rest)
        rest = self.select(is_exact, self.math("copysign", 0.0, right), rest)
        ratio = self.binary("truediv", left, right)
        quotient = self.math("copysign", self.math("rint", self.binary("sub", quotient, went_up)), ratio)
        return self.select(self.binary("eq", right, 0), ratio, quotient), rest

    def loop(self, count: Any, body: Callable[[Number], None]) -> None:
        """A loop of the compiler's own, such as over a vector's entries. `body` gets the index."""
        counter, test = self.new_slot("i64"), self.new_block()
        self.do(f"store i64 0, ptr {counter}")
        self.jump(test)
        self.block = test
        index = Number(int, self.emit(f"load i64, ptr {counter}"))
        self.block, after = self.branch(self.binary("lt", index, count))
        self.loop_depth += 1
        with suppress(Unreachable):
            body(index)
        self.loop_depth -= 1
        self.do(f"store i64 {self.emit(f'add nsw i64 {index.register}, 1')}, ptr {counter}")
        self.jump(test, ends_round=True)
        self.block = after
