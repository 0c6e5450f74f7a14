"""One number from all of a vector's entries, taken from the first to the last."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import TypeGuard

from rlrun.compiler.python.kinds import kind_of, result_types, types_of, widest, widest_kind
from rlrun.compiler.python.operators import Operators
from rlrun.compiler.python.values import Array, Number, Scalar, Types, Value
from rlrun.compiler.python.variables import NumberVariable

Combine = Callable[[Value, Value], Value]  # takes the result so far and the next entry, and gives the new result


def fold(compiler: Operators, values: Array | list[Value], start: Value, combine: Combine) -> Value:
    """Combine `start` with each entry or item in turn. For a vector, the result has the types of `start`."""
    if isinstance(values, list):
        return reduce(combine, values, start)
    so_far = NumberVariable(compiler, [start], keeps_types=compiler.is_checked)
    so_far.set(start)

    def take_in(index: Scalar) -> None:
        so_far.set(combine(so_far.get(), compiler.entry_of(values, index)))

    compiler.each(values.length, take_in)
    return so_far.get()


def total(compiler: Operators, name: str, vector: Array, types: Types) -> Value:
    """The sum for "add", and the product for "mul", as a number of these types."""
    if name == "add" and _are_lanes_of_truths(vector, compiler):
        return compiler.typed(compiler.count_true(vector), types)
    start = compiler.convert(start_of(name), widest(int, kind_of(vector)))
    if compiler.is_checked:
        example = Number(widest_kind(types), "", types)
        types_after_an_entry = result_types(getattr(operator, name), example, vector)
        start = compiler.typed(start, types | types_after_an_entry)
    return fold(compiler, vector, start, partial(compiler.calculate, name))


def _are_lanes_of_truths(values: Array | list[Value], compiler: Operators) -> TypeGuard[Array]:
    return isinstance(values, Array) and kind_of(values) is bool and compiler.fits_in_lanes(values)


def start_of(name: str) -> int:
    """The sum of no numbers for "add", and their product for "mul"."""
    return 0 if name == "add" else 1


def extreme(compiler: Operators, vector: Array, better: Combine) -> Scalar:
    """The greatest or the least entry. `better` picks one of two."""
    if compiler.is_checked:
        has_entries = compiler.binary("gt", vector.length, 0)
        compiler.require(has_entries, ValueError("an empty vector has no greatest or least entry"))
    best = fold(compiler, vector, compiler.entry_of(vector, 0), better)
    return compiler.typed(best, types_of(vector))


def any_true(compiler: Operators, values: Array | list[Value]) -> Value:
    """Whether any entry or item is true."""
    return fold(compiler, values, False, lambda so_far, entry: compiler.either(so_far, compiler.truth(entry)))


def all_true(compiler: Operators, values: Array | list[Value]) -> Value:
    """Whether every entry or item is true."""
    if _are_lanes_of_truths(values, compiler):
        return compiler.binary("eq", compiler.count_true(values), values.length)
    return fold(compiler, values, True, lambda so_far, entry: compiler.both(so_far, compiler.truth(entry)))
