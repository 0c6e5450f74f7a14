"""Handlers for Python's built-in functions."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from rlrun.compiler.python.kinds import BOOL, FLOAT, INT, kind_of, kinds_of, result_types, types_of
from rlrun.compiler.python.library import reductions
from rlrun.compiler.python.library.tables import HANDLERS, handles
from rlrun.compiler.python.markers import independent
from rlrun.compiler.python.operators import Operators
from rlrun.compiler.python.sequences import has_known_length
from rlrun.compiler.python.values import (
    Array,
    Indexed,
    Instance,
    Iterator,
    Key,
    Number,
    PythonObject,
    Range,
    Scalar,
    Value,
    describe,
    is_constant,
    is_number,
    is_vector,
    python_type,
)

# Numbers and objects


@handles(bool)
def _bool(compiler: Operators, value: Value) -> Scalar:
    return compiler.typed(compiler.truth(value), BOOL)


@handles(int)
def _int(compiler: Operators, value: Value) -> Scalar:
    return compiler.cast(value, INT)


@handles(float)
def _float(compiler: Operators, value: Value) -> Scalar:
    if isinstance(value, str):  # as in float("inf")
        return float(value)
    return compiler.cast(value, FLOAT)


@handles(abs)
def _abs(compiler: Operators, value: Value) -> Value:
    return compiler.elementwise(partial(compiler.unary, "abs"), value)


@handles(pow)
def _pow(compiler: Operators, base: Value, exponent: Value) -> Value:
    return compiler.operate("pow", base, exponent)


@handles(getattr)
def _getattr(compiler: Operators, owner: Value, name: str) -> Value:
    return compiler.attribute(owner, name)


@handles(isinstance)
def _isinstance(compiler: Operators, value: Value, cls: type) -> bool:
    if not (compiler.in_users_code and isinstance(value, Number)):
        return issubclass(python_type(value), cls)
    answers = {issubclass(one, cls) for one in types_of(value)}
    if len(answers) > 1:
        raise TypeError("this number's type is not known in advance. Test its value, as in x == int(x)")
    return answers.pop()


@handles(breakpoint)
def _breakpoint(compiler: Operators) -> None:
    """Do nothing. It belongs to engine=numpy, where there are numbers to look at."""


# Sequences


def _view_of_dict(name: str, compiler: Operators, mapping: dict[Key, Value]) -> tuple[Value, ...]:
    return tuple(getattr(mapping, name)())


for _name in ("items", "values", "keys"):
    HANDLERS[getattr(dict, _name)] = partial(_view_of_dict, _name)


@handles(len)
def _len(compiler: Operators, value: Value) -> Value:
    if isinstance(value, Instance | PythonObject) and python_type(value).__len__ is not tuple.__len__:
        return compiler.call_method(value, "__len__")
    return compiler.typed(compiler.indexed(value).length, INT)


@handles(independent)
def _independent(compiler: Operators, count: int) -> Range:
    return Range(0, count, is_independent=count > 1)


@handles(range)
def _range(compiler: Operators, *ends: Value) -> Range | range:
    if any(not is_number(end) or float in kinds_of(end) for end in ends):
        raise TypeError("a range takes whole numbers. Write int(...) around each, or annotate a key with int")
    if is_constant(ends):
        known_ends: tuple[Any, ...] = ends
        return range(*known_ends)
    step = ends[2:]
    if not is_constant(step) or step == (0,):
        raise TypeError("a range's step must be known in advance, and cannot be 0. Use a while loop")
    numbers: list[Any] = [compiler.convert(end, int) for end in ends]
    if len(numbers) == 1:
        return Range(0, numbers[0])
    return Range(*numbers)


def _sequence(cls: type, compiler: Operators, values: Value) -> Value:
    values = compiler.consume(values, all_at_once=True)
    if has_known_length(values):
        return cls(compiler.items(values))
    return replace(_snapshot(compiler.indexed(values)), cls=cls)


HANDLERS[list] = partial(_sequence, list)
HANDLERS[tuple] = partial(_sequence, tuple)


def _snapshot(sequence: Indexed) -> Indexed:
    """The sequence as it is now, whatever happens later to the vectors that it reads."""
    return sequence.snapshot() if sequence.snapshot else sequence


def _derived(sources: list[Indexed], length: Scalar, entry: Callable[[list[Indexed], Scalar], Value]) -> Indexed:
    """A sequence whose items come from those of others. `entry` gets these sources and an index."""

    def snapshot() -> Indexed:
        return _derived([_snapshot(source) for source in sources], length, entry)

    is_unrolled = all(map(has_known_length, sources)) and any(source.is_unrolled for source in sources)
    return Indexed(length, partial(entry, sources), is_unrolled=is_unrolled, snapshot=snapshot)


@handles(zip)
def _zip(compiler: Operators, first: Value, *others: Value, strict: Value = False) -> Iterator:
    sources = [compiler.indexed(compiler.consume(values)) for values in (first, *others)]
    lengths = [source.length for source in sources]
    if not is_constant(strict):
        raise TypeError("strict must be True or False")
    if strict:
        for length in lengths[1:]:
            is_same = compiler.binary("eq", length, lengths[0])
            compiler.require(is_same, ValueError("the arguments of zip differ in length"))

    def entry(sources: list[Indexed], index: Scalar) -> Value:
        return tuple(source.entry(index) for source in sources)

    shortest = reduce(compiler.least, lengths)
    return Iterator(_derived(sources, shortest, entry), zip, compiler.loop_depth)


@handles(enumerate)
def _enumerate(compiler: Operators, values: Value, start: Value = 0) -> Iterator:
    if kind_of(start) is float:
        raise TypeError("enumerate starts at a whole number")

    def entry(sources: list[Indexed], index: Scalar) -> Value:
        count = compiler.typed(compiler.binary("add", start, index), INT)
        return count, sources[0].entry(index)

    source = compiler.indexed(compiler.consume(values))
    return Iterator(_derived([source], source.length, entry), enumerate, compiler.loop_depth)


@handles(reversed)
def _reversed(compiler: Operators, values: Value) -> Iterator:
    return Iterator(_backward(compiler, values), reversed, compiler.loop_depth)


def _backward(compiler: Operators, values: Value) -> range | Range | Indexed:
    """A range stays one, so that a loop over it only counts down."""
    if isinstance(values, range):
        return values[::-1]
    if isinstance(values, Range) and values.step == 1:
        start = compiler.binary("sub", values.stop, 1)
        stop = compiler.binary("sub", values.start, 1)
        return Range(start, stop, step=-1)
    source = compiler.indexed(values)
    last = compiler.binary("sub", source.length, 1)

    def entry(sources: list[Indexed], index: Scalar) -> Value:
        return sources[0].entry(compiler.binary("sub", last, index))

    return _derived([source], source.length, entry)


# One value from a sequence


def _items_or_vector(compiler: Operators, values: Value, all_at_once: bool) -> list[Value] | Array:
    """What sum, min and the like go through: items of any kinds, or numbers that keep their types."""
    values = compiler.consume(values, all_at_once)
    if is_vector(values):
        return values
    if isinstance(values, Array):
        raise TypeError("Python's own function would go by rows. For all the entries, use NumPy's")
    if is_number(values):
        raise TypeError(f"this takes a sequence, not {describe(values)}")
    if has_known_length(values):
        return compiler.items(values)
    return compiler.collect(compiler.indexed(values))


def _extreme(comparison: str, compiler: Operators, first: Value, *others: Value) -> Value:
    def better(best: Value, other: Value) -> Value:
        are_numbers = is_number(best) and is_number(other)
        if not are_numbers and not is_constant((best, other)):
            raise TypeError("min and max compare single numbers. For vectors, use np.minimum or np.maximum")
        return compiler.one_of(compiler.calculate(comparison, other, best), other, best)

    if others:
        return reduce(better, others, first)
    values = _items_or_vector(compiler, first, all_at_once=True)
    if isinstance(values, Array):
        return reductions.extreme(compiler, values, better)
    if not values:
        raise ValueError("an empty sequence has no greatest or least item")
    return reduce(better, values)


def _total(name: str, compiler: Operators, values: Value) -> Value:
    start = reductions.start_of(name)
    terms = _items_or_vector(compiler, values, all_at_once=True)
    if isinstance(terms, list):
        return reductions.fold(compiler, terms, start, partial(compiler.operate, name))
    if has_known_length(terms) and terms.length == 0:
        return start
    types = result_types(getattr(operator, name), start, terms)
    total = reductions.total(compiler, name, terms, types)
    if compiler.is_checked and not has_known_length(terms):
        return compiler.typed(total, types_of(total) | INT)  # it is Python's own 0 or 1 if there are no items
    return total


HANDLERS[max] = partial(_extreme, "gt")
HANDLERS[min] = partial(_extreme, "lt")
HANDLERS[sum] = partial(_total, "add")
HANDLERS[math.prod] = partial(_total, "mul")


@handles(any)
def _any(compiler: Operators, values: Value) -> Scalar:
    items = _items_or_vector(compiler, values, all_at_once=False)
    return compiler.typed(reductions.any_true(compiler, items), BOOL)


@handles(all)
def _all(compiler: Operators, values: Value) -> Scalar:
    items = _items_or_vector(compiler, values, all_at_once=False)
    return compiler.typed(reductions.all_true(compiler, items), BOOL)
