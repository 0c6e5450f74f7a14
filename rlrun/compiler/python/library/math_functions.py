"""Handlers for the module `math`, and for `round`. These take single numbers, and give Python's own types."""

import math
from functools import partial

from rlrun.compiler.python.builder import MATH_FUNCTIONS
from rlrun.compiler.python.kinds import BOOL, FLOAT, INT, kind_of
from rlrun.compiler.python.library.tables import HANDLERS, handles
from rlrun.compiler.python.operators import Operators
from rlrun.compiler.python.values import Array, Scalar, Value


def _float_result(compiler: Operators, name: str, *arguments: Value) -> Scalar:
    if any(isinstance(argument, Array) for argument in arguments):
        raise TypeError("the functions of math take single numbers. Use NumPy's for a vector")
    result = compiler.math(name, *arguments)
    if compiler.is_checked:
        compiler.require_real(result, *arguments)
    return compiler.typed(result, FLOAT)


def _of_one_number(name: str, compiler: Operators, value: Value) -> Scalar:
    return _float_result(compiler, name, value)


def _of_two_numbers(name: str, compiler: Operators, first: Value, second: Value) -> Scalar:
    return _float_result(compiler, name, first, second)


def _rounded(name: str, compiler: Operators, value: Value) -> Scalar:
    if kind_of(value) is float:
        value = compiler.math(name, value)
    return compiler.cast(value, INT)


for _name in MATH_FUNCTIONS:
    HANDLERS[getattr(math, _name)] = partial(_of_one_number, _name)
HANDLERS[math.atan2] = partial(_of_two_numbers, "atan2")
HANDLERS[math.pow] = partial(_of_two_numbers, "pow")
HANDLERS[math.floor] = partial(_rounded, "floor")
HANDLERS[math.ceil] = partial(_rounded, "ceil")
HANDLERS[round] = partial(_rounded, "rint")


@handles(math.isnan)
def _isnan(compiler: Operators, value: Value) -> Scalar:
    number = compiler.convert(value, float)
    return compiler.typed(compiler.is_nan(number), BOOL)


@handles(math.isfinite)
def _isfinite(compiler: Operators, value: Value) -> Scalar:
    return compiler.typed(compiler.is_finite(value), BOOL)


@handles(math.isinf)
def _isinf(compiler: Operators, value: Value) -> Scalar:
    size = compiler.math("fabs", value)
    return compiler.typed(compiler.binary("eq", size, math.inf), BOOL)
