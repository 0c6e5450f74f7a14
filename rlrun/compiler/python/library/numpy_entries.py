"""Handlers for NumPy's functions that take numbers, or work on each entry of vectors."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rlrun.compiler.python.builder import MATH_FUNCTIONS
from rlrun.compiler.python.kinds import kind_of, result_types
from rlrun.compiler.python.library.tables import HANDLERS, handles
from rlrun.compiler.python.operators import Operators
from rlrun.compiler.python.values import Scalar, Value


def _entry_by_entry(
    compiler: Operators, original: Callable[..., object], compute: Callable[..., Value], *values: Value
) -> Value:
    """`compute` works out one entry, which then gets the type that NumPy's `original` function would give it."""

    def entry(*numbers: Value) -> Value:
        result = compute(*numbers)
        if not compiler.is_checked:
            return result
        return compiler.cast(result, result_types(original, *numbers))

    return compiler.elementwise(entry, *map(compiler.as_vector_or_number, values))


def _math(name: str, compiler: Operators, values: Value) -> Value:
    def compute(number: Value) -> Value:
        if name in ("floor", "ceil") and kind_of(number) is not float and compiler.is_checked:
            return number  # a float would lose the last digits of a large one
        return compiler.math(name, number)

    return _entry_by_entry(compiler, getattr(np, name), compute, values)


for _name in (*MATH_FUNCTIONS, "floor", "ceil", "rint"):
    HANDLERS[getattr(np, _name)] = partial(_math, _name)


def _number_of_type(cls: type, compiler: Operators, number: Value) -> Scalar:
    return compiler.cast(number, frozenset({cls}))


for _cls in (np.bool_, np.int64, np.float64):
    HANDLERS[_cls] = partial(_number_of_type, _cls)


@handles(np.arctan2)
def _arctan2(compiler: Operators, y: Value, x: Value) -> Value:
    return _entry_by_entry(compiler, np.arctan2, partial(compiler.math, "atan2"), y, x)


@handles(np.sign)
def _sign(compiler: Operators, values: Value) -> Value:
    def compute(number: Value) -> Value:
        zero_or_nan = compiler.select(compiler.is_nan(number), number, 0)
        is_positive = compiler.binary("gt", number, 0)
        is_negative = compiler.binary("lt", number, 0)
        unless_positive = compiler.select(is_negative, -1, zero_or_nan)
        return compiler.select(is_positive, 1, unless_positive)

    return _entry_by_entry(compiler, np.sign, compute, values)


def better_of(compiler: Operators, comparison: str, best: Value, other: Value) -> Scalar:
    """The greater of two numbers for "gt", and the lesser for "lt".

    A NaN wins, as in NumPy. rlrun's own code never meets one here, and is spared the test.
    """
    wins = compiler.binary(comparison, other, best)
    if compiler.is_checked:
        wins = compiler.either(wins, compiler.is_nan(other))
    return compiler.select(wins, other, best)


@handles(np.maximum)
def _maximum(compiler: Operators, a: Value, b: Value) -> Value:
    return _entry_by_entry(compiler, np.maximum, partial(better_of, compiler, "gt"), a, b)


@handles(np.minimum)
def _minimum(compiler: Operators, a: Value, b: Value) -> Value:
    return _entry_by_entry(compiler, np.minimum, partial(better_of, compiler, "lt"), a, b)


@handles(np.where)
def _where(compiler: Operators, condition: Value, *sides: Value) -> Value:
    if not sides:
        return compiler.invoke(np.nonzero, condition)
    if len(sides) != 2:
        raise TypeError("np.where takes a condition alone, or with both sides")
    return _entry_by_entry(compiler, _where_of_numbers, compiler.select, condition, *sides)


def _where_of_numbers(condition: bool, yes: float, no: float) -> object:
    """np.where gives an array even for single numbers, and the type of its entry is what counts."""
    return np.where(condition, yes, no)[()]
