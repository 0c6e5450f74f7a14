"""Arithmetic on single numbers in checked code: the types, the results and the errors of Python and NumPy."""

import itertools
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from rlrun.compiler.python.builder import COMPARISONS, SUM_OF_TRUTHS, Builder
from rlrun.compiler.python.values import (
    INT,
    Number,
    Types,
    is_constant,
    is_numpy,
    is_surely_float,
    kind_of,
    kind_of_type,
    kinds_of,
    may_be_float_or_not,
    types_of,
    widest_kind,
)

EXACT_IN_A_FLOAT = 2**53  # whole numbers up to this
_NEGATIVE_POWER = "NumPy takes no negative powers of whole numbers. Make the base a float"
_TOO_LARGE = "this whole number is too large to be compiled. Use floats, or take a remainder earlier"


def result_types(function: Callable[..., Any], *values: Any) -> Types:
    """The types that the function can give for these numbers. Python and NumPy are asked themselves."""
    return _result_types(function, *map(types_of, values))


@cache
def _result_types(function: Callable[..., Any], *types: Types) -> Types:
    found = set()
    for combination in itertools.product(*types):
        with np.errstate(all="ignore"):
            found.add(type(function(*(cls(1) for cls in combination))))
    if np.float16 in found:
        raise TypeError("NumPy would work this out with three digits only. Multiply its argument by 1.0 first")
    return frozenset(found)


def _may_be_pythons(types: Types) -> bool:
    return not all(map(is_numpy, types))


class Arithmetic(Builder):
    def typed(self, value: Any, types: Types) -> Any:
        """The same number, with these types."""
        value = self.convert(value, widest_kind(types))
        if isinstance(value, Number):
            return Number(value.kind, value.register, types)
        if len(types) == 1:
            return next(iter(types))(value)
        return replace(self.select(Number(bool, "true"), value, value), types=types)

    def cast(self, value: Any, types: Types) -> Any:
        """A number as one of these types holds it, as in int(x) or x.astype(np.float32)."""
        kind = widest_kind(types)
        if self.is_checked and kind is int and kind_of(value) is float and not is_constant(value):
            fits = self.binary("lt", self.math("fabs", value), 2.0**63)
            self.require(fits, ValueError("NaN, infinity or a float beyond 64 bits cannot become a whole number"))
        value = self.convert(value, kind)
        if self.is_checked and types == {np.float32}:
            single = self.emit(f"fptrunc {self.operand(value, float)} to float")
            value = Number(float, self.emit(f"fpext float {single} to double"))
        elif self.is_checked and kind is int:
            self._require_in_range(value, types)
        return self.typed(value, types)

    def _require_in_range(self, value: Any, types: Types) -> None:
        for cls in sorted(types, key=str):
            if issubclass(cls, np.integer) and np.dtype(cls) != np.int64:
                limits = np.iinfo(cls)
                fits = self.is_between(value, limits.min, min(limits.max, 2**63 - 1))
                self.require(fits, OverflowError(f"this number does not fit in {cls.__name__}. Use int or float"))

    def widened(self, value: Any, kind: type) -> Any:
        """A number that stays what it is in Python, though the machine holds it as a wider kind."""
        if self.is_checked and kind is float and kind_of(value) is int:
            self.require(self.is_between(value, -EXACT_IN_A_FLOAT, EXACT_IN_A_FLOAT), OverflowError(_TOO_LARGE))
        return self.convert(value, kind)

    def one_of(self, condition: Any, yes: Any, no: Any) -> Any:
        """`yes if condition else no`, for two numbers that are already worked out."""
        if is_constant(condition):
            return yes if condition else no
        if not self.is_checked:
            return self.select(condition, yes, no)
        types = types_of(yes) | types_of(no)
        kind = widest_kind(types)
        number = self.typed(self.select(condition, self.widened(yes, kind), self.widened(no, kind)), types)
        if may_be_float_or_not(types):
            return replace(number, is_float=self.select(condition, is_surely_float(yes), is_surely_float(no)))
        return number

    def is_nan(self, value: Any) -> Any:
        return self.binary("ne", value, value)

    def is_finite(self, value: Any) -> Any:
        return self.binary("lt", self.math("fabs", value), math.inf)

    def require_real(self, result: Any, *arguments: Any) -> None:
        """Python's own floats raise where NumPy's make a new NaN or a new infinity."""
        had_nan, were_finite = False, True
        for argument in arguments:
            had_nan = self.either(had_nan, self.is_nan(argument))
            were_finite = self.both(were_finite, self.is_finite(argument))
        undefined = ValueError("math domain error: the result is not a real number")
        self.require(self.either(had_nan, self.opposite(self.is_nan(result))), undefined)
        infinite = OverflowError("math range error: the result is infinite. NumPy's functions would give inf")
        self.require(self.either(self.opposite(were_finite), self.is_finite(result)), infinite)

    def unary(self, name: str, value: Any) -> Any:
        """`name` is neg, pos, abs or invert."""
        if is_constant(value):
            return getattr(operator, name)(value)
        kind = kind_of(value)
        if name == "invert":
            if self.is_checked and bool in kinds_of(value) and types_of(value) != {np.bool_}:
                raise TypeError("~ makes -2 of Python's True. Write `not` for a single truth value")
            return self.calculate("xor", value, True if kind is bool else -1)
        types = result_types(getattr(operator, name), value) if self.is_checked else None
        if name == "abs" and kind is float:
            result = self.math("fabs", value)
        elif name == "pos" or (name == "abs" and kind is bool):
            result = value
        elif kind is float:
            result = self.binary("mul", value, -1)
        else:
            result = self._whole("sub", 0, value, wraps=types is None or not _may_be_pythons(types))
            if name == "abs":
                result = self.greatest(value, result)
        return result if types is None else self.cast(result, types)

    def calculate(self, name: str, left: Any, right: Any) -> Any:
        """An operator of the source. `name` is that of its function in the module `operator`."""
        if not self.is_checked:
            return self.binary(name, left, right)
        function = getattr(operator, name)
        if is_constant(left) and is_constant(right):
            with np.errstate(all="ignore"):
                return function(left, right)
        types = result_types(function, left, right)
        if result_types(operator.mul, left, right) == {np.float32}:
            left, right = (self.cast(one, frozenset({np.float32})) for one in (left, right))
        kind = widest_kind(types)
        if name == "add" and np.bool_ in types:
            raise TypeError(SUM_OF_TRUTHS)
        if name == "mul" and kind is bool:
            return self.typed(self.both(left, right), types)
        if name in COMPARISONS or kind is bool:
            return self.typed(self.binary(name, left, right), types)
        left, right = self.convert(left, kind), self.convert(right, kind)
        if kind is float:
            return self.cast(self._float(name, left, right, types), types)
        if name == "pow" and _may_be_pythons(types) and not (is_constant(right) and right == 2):
            return self._whole_power_as_float(left, right, types)
        self._require_in_range(left, types)
        self._require_in_range(right, types)
        return self.cast(self._whole(name, left, right, wraps=not _may_be_pythons(types)), types)

    def _float(self, name: str, left: Any, right: Any, types: Types) -> Any:
        may_be_whole = int in map(kind_of_type, types)
        if name in ("truediv", "floordiv", "mod") and (_may_be_pythons(types) or may_be_whole):
            self.require(self.binary("ne", right, 0), ZeroDivisionError("division by zero"))
        if name in ("floordiv", "mod") and may_be_whole:  # these would show digits that the float has lost
            is_large = self.both(self.binary("gt", self.math("fabs", left), EXACT_IN_A_FLOAT), self.is_finite(left))
            self.require(self.opposite(is_large), OverflowError(_TOO_LARGE))
        result = self.binary(name, left, right)
        if name == "pow" and _may_be_pythons(types):
            self.require_real(result, left, right)
        elif name == "pow" and may_be_whole:
            self.require(self.binary("ge", right, 0), ValueError(_NEGATIVE_POWER))
        return result

    def _whole_power_as_float(self, base: Any, exponent: Any, types: Types) -> Any:
        """In Python it can have any size, and is a float if the exponent is negative."""
        result = self.math("pow", base, exponent)
        self.require_real(result, base, exponent)
        return self.typed(result, types | INT | {float})

    def _whole(self, name: str, left: Any, right: Any, wraps: bool) -> Any:
        """NumPy's whole numbers wrap around. Python's grow, which these cannot, so there it is an error."""
        too_large = OverflowError(_TOO_LARGE)
        if name == "pow" and is_constant(right) and right == 2:
            name, right = "mul", left
        if name == "pow":
            return self._wrapping_power(left, right)
        if name in ("add", "sub", "mul") and not wraps:
            operands = [self.operand(left, int), self.operand(right, int)]
            pair = self.call("{i64, i1}", f"@llvm.s{name}.with.overflow.i64", operands)
            self.require(self.opposite(Number(bool, self.emit(f"extractvalue {{i64, i1}} {pair}, 1"))), too_large)
            return Number(int, self.emit(f"extractvalue {{i64, i1}} {pair}, 0"))
        if name in ("floordiv", "mod"):  # this one division would stop the process
            self.require(self.either(self.binary("ne", left, -(2**63)), self.binary("ne", right, -1)), too_large)
        if name in ("lshift", "rshift"):
            self.require(self.binary("ge", right, 0), ValueError("negative shift count"))
            if name == "lshift":
                self.require(self.binary("lt", right, 64), too_large)
            right = self.least(right, 63)
        result = self.binary(name, left, right)
        if name == "lshift" and not wraps:
            self.require(self.binary("eq", self.binary("rshift", result, right), left), too_large)
        return result

    def _wrapping_power(self, base: Any, exponent: Any) -> Number:
        """By repeated squaring, with one round for each bit of the exponent."""
        self.require(self.binary("ge", exponent, 0), ValueError(_NEGATIVE_POWER))
        product, square = self.new_slot("i64"), self.new_slot("i64")
        self.do(f"store i64 1, ptr {product}")
        self.do(f"store {self.operand(base, int)}, ptr {square}")

        def next_bit(bit: Number) -> None:
            so_far, factor = (Number(int, self.emit(f"load i64, ptr {slot}")) for slot in (product, square))
            is_set = self.binary("and_", self.binary("rshift", exponent, bit), 1)
            so_far = self.select(is_set, self.binary("mul", so_far, factor), so_far)
            self.do(f"store {self.operand(so_far, int)}, ptr {product}")
            self.do(f"store {self.operand(self.binary('mul', factor, factor), int)}, ptr {square}")

        self.loop(int(exponent).bit_length() if is_constant(exponent) else 63, next_bit)
        return Number(int, self.emit(f"load i64, ptr {product}"))
