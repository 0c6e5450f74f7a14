"""Arithmetic on single numbers in checked code: the types, the results and the errors of Python and NumPy.

An operator goes by the name of its function in the module `operator`, such as "add" or "floordiv".
"""

import math
import operator
from dataclasses import replace

import numpy as np

from rlrun.compiler.builder import COMPARISONS
from rlrun.compiler.python.builder import SUM_OF_TRUTHS, TYPES, Builder
from rlrun.compiler.python.kinds import (
    FLOAT,
    FLOAT32,
    INT,
    NUMPY_BOOL,
    is_surely_float,
    kind_of,
    kind_of_type,
    kinds_of,
    may_be_float_or_not,
    may_be_pythons,
    result_types,
    types_of,
    widest_kind,
)
from rlrun.compiler.python.values import Number, Scalar, Types, Value, is_constant

EXACT_IN_A_FLOAT = 2**53  # whole numbers up to this
_NEGATIVE_POWER = "NumPy takes no negative powers of whole numbers. Make the base a float"
_TOO_LARGE = "this whole number is too large to be compiled. Use floats, or take a remainder earlier"


class Arithmetic(Builder):
    """The layer of the compiler that calculates as Python does. In unchecked code it leaves that to the machine."""

    def typed(self, value: Value, types: Types) -> Scalar:
        """The same number, marked as having these types. Nothing is checked."""
        number = self.convert(value, widest_kind(types))
        if isinstance(number, Number):
            return Number(number.kind, number.register, types)
        if len(types) == 1:
            [cls] = types
            return cls(number)
        # A constant has just one type, so this one must move into a register.
        return self.typed(self.select(Number(bool, "true"), number, number), types)

    def cast(self, value: Value, types: Types) -> Scalar:
        """A number as one of these types holds it, as in int(x) or x.astype(np.float32)."""
        if not self.is_checked:
            return self.typed(value, types)
        kind = widest_kind(types)
        if kind is int and kind_of(value) is float and not is_constant(value):
            fits = self.binary("lt", self.math("fabs", value), 2.0**63)
            self.require(fits, ValueError("NaN, infinity or a float beyond 64 bits cannot become a whole number"))
        number = self.convert(value, kind)
        if types == FLOAT32:
            rounded = self.emit(f"fptrunc {self.operand(number, float)} to float")
            number = Number(float, self.emit(f"fpext float {rounded} to double"))
        elif kind is int:
            self._require_in_range(number, types)
        return self.typed(number, types)

    def _require_in_range(self, number: Scalar, types: Types) -> None:
        for cls in sorted(types, key=str):
            if issubclass(cls, np.integer) and np.dtype(cls) != np.int64:
                limits = np.iinfo(cls)
                fits = self.is_between(number, limits.min, min(limits.max, 2**63 - 1))
                self.require(fits, OverflowError(f"this number does not fit in {cls.__name__}. Use int or float"))

    def widened(self, value: Value, kind: type) -> Scalar:
        """A number that stays what it is in Python, though the machine holds it as a wider kind."""
        if self.is_checked and kind is float and kind_of(value) is int:
            is_exact = self.is_between(value, -EXACT_IN_A_FLOAT, EXACT_IN_A_FLOAT)
            self.require(is_exact, OverflowError(_TOO_LARGE))
        return self.convert(value, kind)

    def one_of(self, condition: Value, yes: Value, no: Value) -> Value:
        """`yes if condition else no`, for two numbers that are already worked out."""
        if is_constant(condition):
            return yes if condition else no
        if not self.is_checked:
            return self.select(condition, yes, no)
        types = types_of(yes) | types_of(no)
        kind = widest_kind(types)
        chosen = self.select(condition, self.widened(yes, kind), self.widened(no, kind))
        assert isinstance(chosen, Number)
        if not may_be_float_or_not(types):
            return replace(chosen, types=types)
        is_float = self.select(condition, is_surely_float(yes), is_surely_float(no))
        return replace(chosen, types=types, is_float=is_float)

    def is_nan(self, value: Value) -> Scalar:
        """Whether a number is NaN, the one number that differs from itself."""
        return self.binary("ne", value, value)

    def is_finite(self, value: Value) -> Scalar:
        """Whether a number is neither infinite nor NaN."""
        return self.binary("lt", self.math("fabs", value), math.inf)

    def require_real(self, result: Scalar, *arguments: Value) -> None:
        """Raise where Python's own floats do: when a result is a new NaN or a new infinity."""
        had_nan: Scalar = False
        were_finite: Scalar = True
        for argument in arguments:
            had_nan = self.either(had_nan, self.is_nan(argument))
            were_finite = self.both(were_finite, self.is_finite(argument))
        undefined = ValueError("math domain error: the result is not a real number")
        self.require(self.either(had_nan, self.opposite(self.is_nan(result))), undefined)
        infinite = OverflowError("math range error: the result is infinite. NumPy's functions would give inf")
        self.require(self.either(self.opposite(were_finite), self.is_finite(result)), infinite)

    def unary(self, name: str, value: Value) -> Value:
        """Apply neg, pos, abs or invert to a number."""
        function = getattr(operator, name)
        if is_constant(value):
            return function(value)
        if name == "invert":
            return self._invert(value)
        if not self.is_checked:
            return self._change_sign(name, value, wraps=True)
        types = result_types(function, value)
        return self.cast(self._change_sign(name, value, wraps=not may_be_pythons(types)), types)

    def _invert(self, value: Value) -> Value:
        if self.is_checked and bool in kinds_of(value) and types_of(value) != NUMPY_BOOL:
            raise TypeError("~ makes -2 of Python's True. Write `not` for a single truth value")
        all_bits = True if kind_of(value) is bool else -1
        return self.calculate("xor", value, all_bits)

    def _change_sign(self, name: str, value: Value, wraps: bool) -> Value:
        kind = kind_of(value)
        if name == "pos" or (name == "abs" and kind is bool):
            return value
        if kind is float:
            return self.math("fabs", value) if name == "abs" else self.binary("mul", value, -1)
        negated = self._calculate_whole("sub", 0, value, wraps)
        return self.greatest(value, negated) if name == "abs" else negated

    def calculate(self, name: str, left: Value, right: Value) -> Value:
        """Apply an operator of the source to two numbers, or to any two constants."""
        if not self.is_checked:
            return self.binary(name, left, right)
        function = getattr(operator, name)
        if is_constant(left) and is_constant(right):
            with np.errstate(all="ignore"):
                return function(left, right)

        types = result_types(function, left, right)
        kind = widest_kind(types)
        if result_types(operator.mul, left, right) == FLOAT32:  # NumPy first rounds both sides, even to compare them
            left = self.cast(left, FLOAT32)
            right = self.cast(right, FLOAT32)
        if name == "add" and np.bool_ in types:
            raise TypeError(SUM_OF_TRUTHS)
        if name == "mul" and kind is bool:
            return self.typed(self.both(left, right), types)
        if name in COMPARISONS or kind is bool:
            return self.typed(self.binary(name, left, right), types)

        left = self.convert(left, kind)
        right = self.convert(right, kind)
        if kind is float:
            return self.cast(self._calculate_float(name, left, right, types), types)
        if name == "pow" and may_be_pythons(types) and not _is_two(right):
            return self._whole_power_as_float(left, right, types)
        self._require_in_range(left, types)
        self._require_in_range(right, types)
        return self.cast(self._calculate_whole(name, left, right, wraps=not may_be_pythons(types)), types)

    def _calculate_float(self, name: str, left: Scalar, right: Scalar, types: Types) -> Scalar:
        """The machine holds both sides as floats, though in Python the result may be a whole number."""
        may_be_whole = any(kind_of_type(cls) is int for cls in types)
        if name in ("truediv", "floordiv", "mod") and (may_be_pythons(types) or may_be_whole):
            self.require(self.binary("ne", right, 0), ZeroDivisionError("division by zero"))
        if name in ("floordiv", "mod") and may_be_whole:  # these would show digits that the float has lost
            is_large = self.binary("gt", self.math("fabs", left), EXACT_IN_A_FLOAT)
            has_lost_digits = self.both(is_large, self.is_finite(left))
            self.require(self.opposite(has_lost_digits), OverflowError(_TOO_LARGE))
        result = self.binary(name, left, right)
        if name == "pow" and may_be_pythons(types):
            self.require_real(result, left, right)
        elif name == "pow" and may_be_whole:
            self.require(self.binary("ge", right, 0), ValueError(_NEGATIVE_POWER))
        return result

    def _whole_power_as_float(self, base: Scalar, exponent: Scalar, types: Types) -> Scalar:
        """In Python it can have any size, and is a float if the exponent is negative."""
        result = self.math("pow", base, exponent)
        self.require_real(result, base, exponent)
        return self.typed(result, types | INT | FLOAT)

    def _calculate_whole(self, name: str, left: Value, right: Value, wraps: bool) -> Scalar:
        """NumPy's whole numbers wrap around. Python's grow, which these cannot, so there it is an error."""
        if name == "pow" and _is_two(right):
            return self._calculate_whole("mul", left, left, wraps)
        if name == "pow":
            return self._wrapping_power(left, right)
        if name in ("lshift", "rshift"):
            return self._shift(name, left, right, wraps)
        if name in ("add", "sub", "mul") and not wraps:
            return self._without_overflow(name, left, right)
        if name in ("floordiv", "mod"):  # -2**63 // -1 would stop the process
            is_safe = self.either(self.binary("ne", left, -(2**63)), self.binary("ne", right, -1))
            self.require(is_safe, OverflowError(_TOO_LARGE))
        return self.binary(name, left, right)

    def _without_overflow(self, name: str, left: Value, right: Value) -> Number:
        operands = [self.operand(left, int), self.operand(right, int)]
        pair = self.call("{i64, i1}", f"@llvm.s{name}.with.overflow.i64", operands)
        overflowed = Number(bool, self.emit(f"extractvalue {{i64, i1}} {pair}, 1"))
        self.require(self.opposite(overflowed), OverflowError(_TOO_LARGE))
        return Number(int, self.emit(f"extractvalue {{i64, i1}} {pair}, 0"))

    def _shift(self, name: str, number: Value, places: Value, wraps: bool) -> Scalar:
        self.require(self.binary("ge", places, 0), ValueError("negative shift count"))
        if name == "lshift":
            self.require(self.binary("lt", places, 64), OverflowError(_TOO_LARGE))
        places = self.least(places, 63)
        result = self.binary(name, number, places)
        if name == "lshift" and not wraps:
            shifted_back = self.binary("rshift", result, places)
            self.require(self.binary("eq", shifted_back, number), OverflowError(_TOO_LARGE))
        return result

    def _wrapping_power(self, base: Value, exponent: Value) -> Number:
        """By repeated squaring, with one round for each bit of the exponent."""
        self.require(self.binary("ge", exponent, 0), ValueError(_NEGATIVE_POWER))
        product = self.new_slot("i64")
        square = self.new_slot("i64")
        self.set_slot(product, 1, int)
        self.set_slot(square, base, int)

        def next_bit(bit: Number) -> None:
            so_far = self.get_slot(product, int)
            factor = self.get_slot(square, int)
            is_set = self.binary("and_", self.binary("rshift", exponent, bit), 1)
            self.set_slot(product, self.select(is_set, self.binary("mul", so_far, factor), so_far), int)
            self.set_slot(square, self.binary("mul", factor, factor), int)

        bits = exponent.bit_length() if isinstance(exponent, int) else 63
        self.loop(bits, next_bit)
        return self.get_slot(product, int)

    def get_slot(self, slot: str, kind: type) -> Number:
        """Read the number in a slot, which `new_slot` made for this kind."""
        return Number(kind, self.emit(f"load {TYPES[kind]}, ptr {slot}"))

    def set_slot(self, slot: str, value: Value, kind: type) -> None:
        """Put a number into a slot, which `new_slot` made for this kind."""
        self.do(f"store {self.operand(value, kind)}, ptr {slot}")


def _is_two(exponent: Value) -> bool:
    return is_constant(exponent) and bool(exponent == 2)
