"""The machine's own arithmetic on Python's numbers, and the blocks and memory that compiled Python needs."""

import operator
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from rlrun.compiler.builder import (
    BOOL,
    COMPARISONS,
    FLOAT64,
    INT64,
    OPERATORS,
    PLAIN_LOOP,
    FunctionBuilder,
    Type,
    number_text,
)
from rlrun.compiler.builder import Value as LlvmValue
from rlrun.compiler.python.kinds import kind_of, widest
from rlrun.compiler.python.values import Number, Scalar, Value, describe, is_constant, is_number

TYPES = {bool: BOOL, int: INT64, float: FLOAT64}
# Other local arrays go to the workspace, so that no size or number of them overflows a thread's stack.
MAX_ARRAY_ON_STACK = 2048
MAX_STACK_BYTES = 2**17
# From one float to another. Each has the same name in `math` and in NumPy.
MATH_FUNCTIONS = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "tanh", "log1p", "expm1", "fabs")
SUM_OF_TRUTHS = "NumPy and Python disagree on the sum of two truth values. Multiply one of them by 1"

_FROM_C_LIBRARY = ("tan", "tanh", "atan2", "log1p", "expm1", "fmod")  # the others are LLVM's own
_WIDENINGS = {(bool, int): "zext", (bool, float): "uitofp", (int, float): "sitofp"}
_CACHE_LINE = 64


class Unreachable(Exception):
    """The expression that is being compiled always raises, so it has no value to go on with."""


class NeedsSingleNumbers(Exception):
    """An operation has met a SIMD vector, but works on one number at a time."""


class Builder(FunctionBuilder):
    """Writes the function of a Python loop. Where a method needs a number, it refuses any other value.

    LLVM's passes optimise it afterwards. Floats follow IEEE, as Python's do, so no multiply-add is fused.
    """

    def __init__(self) -> None:
        super().__init__()
        self.modules: dict[str, None] = {}  # the texts of the kernels to inline, as an ordered set
        self.stack_bytes = 0
        self.workspace_bytes = 0
        self.errors: list[BaseException] = []
        self.loop_depth = 0
        self.in_independent_loop = False  # then the lanes are left to its rounds
        self.widths: dict[str, int] = {}  # of the registers that hold SIMD vectors
        # A user's function, and all that it calls, is *checked*: it does just what Python does, or raises.
        # rlrun's own loops are tested instead, and run without the checks.
        self.is_checked = False
        self.in_users_code = False  # the function that is being compiled is itself a user's

    def allocate(self, size: int) -> str:
        """Make room for an array of `size` bytes, and return the register that holds its address."""
        if size <= MAX_ARRAY_ON_STACK and self.stack_bytes < MAX_STACK_BYTES:
            self.stack_bytes += size
            return self.emit(f"alloca [{max(size, 1)} x i8], align 8", at_entry=True)
        offset = self.workspace_bytes
        self.workspace_bytes += (size // _CACHE_LINE + 1) * _CACHE_LINE
        return self.emit(f"getelementptr i8, ptr %workspace, i64 {offset}", at_entry=True)

    def new_slot(self, llvm_type: str) -> str:
        """Make room for one value that starts at 0, and return its address. LLVM will keep it in a register."""
        slot = self.emit(f"alloca {llvm_type}", at_entry=True)
        self.entry.append(f"store {llvm_type} zeroinitializer, ptr {slot}")
        return slot

    def new_value(self, result: Type, instruction: str) -> LlvmValue:
        value = super().new_value(result, instruction)
        if result.width is not None:
            self.widths[value.text] = result.width
        return value

    def jump(self, block: str, loop: str | None = None) -> None:
        """End the current block with a jump. One that ends a round says which kind of `loop` it is, as PLAIN_LOOP."""
        if loop:
            self.do(f"br label %{block}, !llvm.loop {loop}")
            self.block = None
        else:
            super().jump(block)

    def branch(self, condition: Value) -> tuple[str, str]:
        """End the current block with a jump to one of two new ones. Returns those for true and for false."""
        holds = self._single(condition, bool)
        if_true = self.new_block()
        if_false = self.new_block()
        if self.in_independent_loop:  # rounds follow no pattern, so LLVM should not split one branch into several
            self.do(f"br {holds}, label %{if_true}, label %{if_false}, !unpredictable !{{}}")
        else:
            self.jump_if(holds, if_true, if_false)
        return if_true, if_false

    def fail(self, error: BaseException | None) -> None:
        """Leave the compiled code, which then raises this error, or with None the one that a callback met."""
        status = -1
        if error is not None:
            self.errors.append(error)
            status = len(self.errors)
        self.do(f"store i64 {status}, ptr %status")
        # If changed numbers had to be stored, LLVM could not move a check out of a loop and give the rest its lanes.
        self.jump("return" if self.in_independent_loop else "exit")

    def require(self, condition: Value, error: BaseException | None) -> None:
        """Go on if the condition holds, and otherwise `fail` with the error."""
        if is_constant(condition) and condition:
            return
        fine, failed = self.branch(condition)
        self.block = failed
        self.fail(error)
        self.block = fine

    def convert(self, value: Value, kind: type) -> Scalar:
        """A number as a bool, an int or a float."""
        if not is_number(value):
            raise TypeError(f"a number is needed here, not {describe(value)}")
        if not isinstance(value, Number):
            return kind(value)
        if value.kind is kind:
            return value
        if kind is bool:
            return self.binary("ne", value, 0)
        source = self._as_value(value, value.kind)
        if value.kind is float:
            whole = source.convert("fptosi", INT64)
            converted = self.new_value(whole.type, f"freeze {whole}")  # some number, even where the float does not fit
        elif value.kind is bool and kind is float and source.width > 1:  # this is faster than LLVM's conversion
            return self.select(value, 1.0, 0.0)
        else:
            converted = source.convert(_WIDENINGS[value.kind, kind], TYPES[kind])
        return Number(kind, converted.text)

    def text(self, value: Value, kind: type) -> str:
        """The register or the literal that stands for a number, once it is converted to `kind`."""
        return self._single(value, kind).text

    def operand(self, value: Value, kind: type) -> str:
        """A number's `text` with its type before it, as an instruction takes it."""
        return str(self._single(value, kind))

    def _as_value(self, value: Value, kind: type) -> LlvmValue:
        value = self.convert(value, kind)
        if isinstance(value, Number):
            return LlvmValue(self, Type(TYPES[kind], self.widths.get(value.register)), value.register)
        if kind is int and not -(2**63) <= value < 2**63:
            raise OverflowError("a whole number must fit in 64 bits. Use a float")
        return LlvmValue(self, Type(TYPES[kind]), number_text(value, TYPES[kind]))

    def _single(self, value: Value, kind: type) -> LlvmValue:
        single = self._as_value(value, kind)
        if single.type.width is not None:
            raise NeedsSingleNumbers
        return single

    def call(self, result: str, function: str, operands: list[str]) -> str:
        """`call_function` for operands that are given as text. Returns the register that holds the result."""
        values = []
        for operand in operands:
            llvm_type, _, text = operand.partition(" ")
            values.append(LlvmValue(self, Type(llvm_type), text))
        return self.call_function(Type(result), function, values).text

    def math(self, name: str, *values: Value) -> Number:
        """Call a function of floats by its name in C, such as `sqrt` or `fmod`."""
        if name in _FROM_C_LIBRARY:
            result = self.call_function(Type(FLOAT64), f"@{name}", [self._single(value, float) for value in values])
        else:
            result = self.call_intrinsic(name, *_equally_wide([self._as_value(value, float) for value in values]))
        return Number(float, result.text)

    def select(self, condition: Value, yes: Value, no: Value) -> Scalar:
        """`yes` if the condition holds and otherwise `no`, in the wider of their kinds."""
        kind = widest(kind_of(yes), kind_of(no))
        if is_constant(condition):
            return self.convert(yes if condition else no, kind)
        operands = [self._as_value(condition, bool), self._as_value(yes, kind), self._as_value(no, kind)]
        return Number(kind, self.select_value(*_equally_wide(operands)).text)

    def least(self, first: Value, second: Value) -> Scalar:
        """The smaller of two numbers, as Python's `min` gives it."""
        return self.select(self.binary("lt", second, first), second, first)

    def greatest(self, first: Value, second: Value) -> Scalar:
        """The larger of two numbers, as Python's `max` gives it."""
        return self.select(self.binary("gt", second, first), second, first)

    def both(self, first: Value, second: Value) -> Scalar:
        """Whether two truth values both hold."""
        return self.binary("and_", first, second)

    def either(self, first: Value, second: Value) -> Scalar:
        """Whether at least one of two truth values holds."""
        return self.binary("or_", first, second)

    def opposite(self, condition: Value) -> Scalar:
        """Whether a truth value does not hold."""
        return self.binary("xor", condition, True)

    def is_between(self, value: Value, lowest: Value, highest: Value) -> Scalar:
        """Whether lowest <= value <= highest."""
        return self.both(self.binary("ge", value, lowest), self.binary("le", value, highest))

    def binary(self, name: str, left: Value, right: Value) -> Scalar:
        """Apply an operator to two numbers. `name` is that of a function in the module `operator`."""
        if is_constant(left) and is_constant(right):
            return _apply_to_constants(name, left, right)
        kind = widest(kind_of(left), kind_of(right))
        if name in COMPARISONS:
            return Number(bool, self._apply(name, left, right, widest(kind, int)))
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
        if name not in OPERATORS or (kind is float and OPERATORS[name].on_floats is None):
            raise TypeError(f"{name.strip('_')} does not work on a {kind.__name__}")
        return Number(kind, self._apply(name, left, right, kind))

    def _apply(self, name: str, left: Value, right: Value, kind: type) -> str:
        operands = _equally_wide([self._as_value(left, kind), self._as_value(right, kind)])
        return self.apply_operator(name, *operands, never_overflows=not self.is_checked).text

    def _divide_whole_numbers(self, left: Value, right: Value) -> tuple[Scalar, Scalar]:
        """The quotient and the rest. The machine rounds the quotient toward 0, and Python rounds it down."""
        self.require(self.binary("ne", right, 0), ZeroDivisionError("integer division by zero"))
        operands = f"{self.operand(left, int)}, {self.text(right, int)}"
        toward_zero = Number(int, self.emit(f"sdiv {operands}"))
        rest = Number(int, self.emit(f"srem {operands}"))
        signs_differ = self.binary("lt", self.binary("xor", rest, right), 0)
        went_up = self.both(self.binary("ne", rest, 0), signs_differ)
        quotient = self.binary("sub", toward_zero, went_up)
        return quotient, self.binary("sub", left, self.binary("mul", quotient, right))

    def _divide_floats(self, left: Value, right: Value) -> tuple[Scalar, Scalar]:
        """The quotient and the rest.

        The rest is worked out first, since it is exact: 1 / 0.1 rounds up to 10, while 0.1 goes into 1 only 9 times.
        """
        left = self.convert(left, float)
        right = self.convert(right, float)
        rest: Scalar = self.math("fmod", left, right)
        quotient = self.binary("truediv", self.binary("sub", left, rest), right)
        # fmod's rest has the sign of `left`, and Python's has that of `right`.
        signs_differ = self.binary("xor", self.binary("lt", rest, 0), self.binary("lt", right, 0))
        is_exact = self.binary("eq", rest, 0)
        went_up = self.both(signs_differ, self.opposite(is_exact))
        rest = self.select(went_up, self.binary("add", rest, right), rest)
        rest = self.select(is_exact, self.math("copysign", 0.0, right), rest)
        ratio = self.binary("truediv", left, right)
        quotient = self.math("rint", self.binary("sub", quotient, went_up))
        quotient = self.math("copysign", quotient, ratio)
        return self.select(self.binary("eq", right, 0), ratio, quotient), rest

    def loop(self, count: Value, body: Callable[[Number], None]) -> None:
        """Write a loop of the compiler's own, such as over a vector's entries. `body` gets the index.

        Unlike a kernel's loop, it keeps its index in a slot, so the body may leave it or never be reached.
        """
        counter = self.new_slot("i64")
        test = self.new_block()
        self.do(f"store i64 0, ptr {counter}")
        self.jump(test)
        self.block = test
        index = Number(int, self.emit(f"load i64, ptr {counter}"))
        inside, after = self.branch(self.binary("lt", index, count))
        self.block = inside
        self.loop_depth += 1
        with suppress(Unreachable):
            body(index)
        self.loop_depth -= 1
        next_index = self.emit(f"add nsw i64 {index.register}, 1")
        self.do(f"store i64 {next_index}, ptr {counter}")
        self.jump(test, PLAIN_LOOP)
        self.block = after


def _equally_wide(operands: list[LlvmValue]) -> list[LlvmValue]:
    """If one of an instruction's operands is a SIMD vector, each single number goes into all the lanes of another."""
    width = max(operand.width for operand in operands)
    return [operand if operand.width == width else operand.broadcast(width) for operand in operands]


def _apply_to_constants(name: str, left: Value, right: Value) -> Scalar:
    if name == "truediv" and isinstance(left, int | float | np.number | np.bool_):
        left = np.float64(left)  # by 0, this gives inf, as it does for data
    with np.errstate(all="ignore"):
        return getattr(operator, name)(left, right)
