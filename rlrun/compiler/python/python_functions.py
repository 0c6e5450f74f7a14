"""Python's built-in functions, and those of `math`. Each handler takes the compiler, and then the call's arguments."""

import ast
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from rlrun.compiler.python import reductions
from rlrun.compiler.python.arithmetic import result_types
from rlrun.compiler.python.builder import MATH_FUNCTIONS
from rlrun.compiler.python.expressions import Expressions
from rlrun.compiler.python.handlers import Handlers
from rlrun.compiler.python.values import (
    BOOL,
    FLOAT,
    INT,
    Array,
    Indexed,
    Instance,
    Iterator,
    Number,
    PythonObject,
    Range,
    describe,
    is_constant,
    is_number,
    is_vector,
    kind_of,
    kinds_of,
    python_type,
    types_of,
)

HANDLERS = Handlers()
implements = HANDLERS.implements


def _math(name: str, c: Expressions, value: Any) -> Any:
    return _math_result(c, name, value)


def _math_of_two(name: str, c: Expressions, first: Any, second: Any) -> Any:
    return _math_result(c, name, first, second)


def _math_result(c: Expressions, name: str, *arguments: Any) -> Any:
    if any(isinstance(argument, Array) for argument in arguments):
        raise TypeError("the functions of math take single numbers. Use NumPy's for a vector")
    result = c.math(name, *arguments)
    if c.is_checked:
        c.require_real(result, *arguments)
    return c.typed(result, FLOAT)


def _rounded(name: str, c: Expressions, value: Any) -> Any:
    return c.cast(c.math(name, value) if kind_of(value) is float else value, INT)


for _name in MATH_FUNCTIONS:
    HANDLERS[getattr(math, _name)] = partial(_math, _name)
HANDLERS[math.atan2] = partial(_math_of_two, "atan2")
HANDLERS[math.pow] = partial(_math_of_two, "pow")
HANDLERS[math.floor] = partial(_rounded, "floor")
HANDLERS[math.ceil] = partial(_rounded, "ceil")
HANDLERS[round] = partial(_rounded, "rint")
HANDLERS[math.isnan] = lambda c, value: c.typed(c.is_nan(c.convert(value, float)), BOOL)
HANDLERS[math.isfinite] = lambda c, value: c.typed(c.is_finite(value), BOOL)
HANDLERS[math.isinf] = lambda c, value: c.typed(c.binary("eq", c.math("fabs", value), math.inf), BOOL)

HANDLERS[bool] = lambda c, value: c.typed(c.truth(value), BOOL)
HANDLERS[int] = lambda c, value: c.cast(value, INT)
HANDLERS[float] = lambda c, value: float(value) if isinstance(value, str) else c.cast(value, FLOAT)
HANDLERS[abs] = lambda c, value: c.elementwise(partial(c.unary, "abs"), value)
HANDLERS[pow] = lambda c, base, exponent: c.operate(ast.Pow(), base, exponent)
HANDLERS[getattr] = lambda c, owner, name: c.attribute(owner, name)
HANDLERS[breakpoint] = lambda c: None  # it belongs to engine=numpy, where there are numbers to look at
HANDLERS[dict.items] = lambda c, mapping: tuple(mapping.items())
HANDLERS[dict.values] = lambda c, mapping: tuple(mapping.values())
HANDLERS[dict.keys] = lambda c, mapping: tuple(mapping.keys())


@implements(isinstance)
def _isinstance(c: Expressions, value: Any, cls: Any) -> bool:
    if not (c.in_users_code and isinstance(value, Number)):
        return issubclass(python_type(value), cls)
    answers = {issubclass(one, cls) for one in types_of(value)}
    if len(answers) > 1:
        raise TypeError("this number's type is not known in advance. Test its value, as in x == int(x)")
    return answers.pop()


@implements(len)
def _len(c: Expressions, value: Any) -> Any:
    if isinstance(value, Instance | PythonObject) and python_type(value).__len__ is not tuple.__len__:
        return c.invoke(c.attribute(value, "__len__"), [], {})
    return c.typed(c.indexed(value).length, INT)


@implements(range)
def _range(c: Expressions, *ends: Any) -> Range | range:
    if any(not is_number(end) or float in kinds_of(end) for end in ends):
        raise TypeError("a range takes whole numbers. Write int(...) around each, or annotate a key with int")
    if is_constant(ends):
        return range(*ends)
    if not is_constant(ends[2:]) or ends[2:] == (0,):
        raise TypeError("a range's step must be known in advance, and cannot be 0. Use a while loop")
    ends = tuple(c.convert(end, int) for end in ends)
    return Range(0, *ends) if len(ends) == 1 else Range(*ends)


def _sequence(cls: type, c: Expressions, values: Any) -> Any:
    values = c.consume(values, all_at_once=True)
    if c.is_counted(values):
        return cls(c.items(values))
    return replace(_snapshot(c.indexed(values)), cls=cls)


HANDLERS[list] = partial(_sequence, list)
HANDLERS[tuple] = partial(_sequence, tuple)


def _snapshot(sequence: Indexed) -> Indexed:
    return sequence.snapshot() if sequence.snapshot else sequence


def _derived(sources: list[Indexed], length: Any, entry: Callable[[list[Indexed], Any], Any]) -> Indexed:
    """A sequence whose items come from those of others. `entry` gets these sources and an index."""
    are_counted = all(is_constant(source.length) for source in sources)
    return Indexed(
        length,
        partial(entry, sources),
        is_unrolled=are_counted and any(source.is_unrolled for source in sources),
        snapshot=lambda: _derived([_snapshot(source) for source in sources], length, entry),
    )


@implements(zip)
def _zip(c: Expressions, first: Any, *others: Any, strict: bool = False) -> Iterator:
    sources = [c.indexed(c.consume(one)) for one in (first, *others)]
    lengths = [source.length for source in sources]
    if not is_constant(strict):
        raise TypeError("strict must be True or False")
    if strict:
        for length in lengths[1:]:
            c.require(c.binary("eq", length, lengths[0]), ValueError("the arguments of zip differ in length"))

    def entry(sources: list[Indexed], index: Any) -> tuple[Any, ...]:
        return tuple(source.entry(index) for source in sources)

    return Iterator(_derived(sources, reduce(c.least, lengths), entry), zip, c.loop_depth)


@implements(enumerate)
def _enumerate(c: Expressions, values: Any, start: Any = 0) -> Iterator:
    if kind_of(start) is float:
        raise TypeError("enumerate starts at a whole number")

    def entry(sources: list[Indexed], index: Any) -> tuple[Any, Any]:
        return c.typed(c.binary("add", start, index), INT), sources[0].entry(index)

    source = c.indexed(c.consume(values))
    return Iterator(_derived([source], source.length, entry), enumerate, c.loop_depth)


@implements(reversed)
def _reversed(c: Expressions, values: Any) -> Iterator:
    if isinstance(values, range):
        return Iterator(values[::-1], reversed, c.loop_depth)
    if isinstance(values, Range) and values.step == 1:
        backward = Range(c.binary("sub", values.stop, 1), c.binary("sub", values.start, 1), -1)
        return Iterator(backward, reversed, c.loop_depth)
    source = c.indexed(values)
    last = c.binary("sub", source.length, 1)

    def entry(sources: list[Indexed], index: Any) -> Any:
        return sources[0].entry(c.binary("sub", last, index))

    return Iterator(_derived([source], source.length, entry), reversed, c.loop_depth)


def _items_or_vector(c: Expressions, values: Any) -> list[Any] | Array:
    """What sum, min and the like go through: items of any kinds, or numbers that keep their types."""
    if isinstance(values, Array):
        if not is_vector(values):
            raise TypeError("Python's own function would go by rows. For all the entries, use NumPy's")
        return values
    if is_number(values):
        raise TypeError(f"this takes a sequence, not {describe(values)}")
    if c.is_counted(values):
        return c.items(values)
    return c.collect(c.indexed(values), lambda item: item)


def _extreme(test: str, c: Expressions, first: Any, *others: Any) -> Any:
    def better(best: Any, other: Any) -> Any:
        if not is_constant((best, other)) and not (is_number(best) and is_number(other)):
            raise TypeError("min and max compare single numbers. For vectors, use np.minimum or np.maximum")
        return c.one_of(c.calculate(test, other, best), other, best)

    values = [first, *others] if others else _items_or_vector(c, c.consume(first, all_at_once=True))
    if isinstance(values, Array):
        return reductions.extreme(c, values, better)
    if not values:
        raise ValueError("an empty sequence has no greatest or least item")
    return reduce(better, values)


def _total(name: str, c: Expressions, values: Any) -> Any:
    start, operation = (0, ast.Add()) if name == "add" else (1, ast.Mult())
    values = _items_or_vector(c, c.consume(values, all_at_once=True))
    if not isinstance(values, Array):
        return reduce(partial(c.operate, operation), values, start)
    if is_constant(values.shape[0]) and values.shape[0] == 0:
        return start
    total = reductions.total(c, name, values, result_types(getattr(operator, name), start, values))
    if c.is_checked and not is_constant(values.shape[0]):
        return c.typed(total, types_of(total) | INT)  # it is Python's own 0 or 1 if there are no items
    return total


HANDLERS[max] = partial(_extreme, "gt")
HANDLERS[min] = partial(_extreme, "lt")
HANDLERS[sum] = partial(_total, "add")
HANDLERS[math.prod] = partial(_total, "mul")


@implements(any)
def _any(c: Expressions, values: Any) -> Any:
    values = _items_or_vector(c, c.consume(values))
    if isinstance(values, Array):
        return c.typed(reductions.any_true(c, values), BOOL)
    return c.typed(reduce(c.either, map(c.truth, values), False), BOOL)


@implements(all)
def _all(c: Expressions, values: Any) -> Any:
    values = _items_or_vector(c, c.consume(values))
    if isinstance(values, Array):
        return c.typed(reductions.all_true(c, values), BOOL)
    return c.typed(reduce(c.both, map(c.truth, values), True), BOOL)
