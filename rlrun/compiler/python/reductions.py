"""One number from all of a vector's entries, taken from the first to the last."""

import operator
from collections.abc import Callable
from typing import Any

from rlrun.compiler.python.arithmetic import result_types
from rlrun.compiler.python.expressions import Expressions
from rlrun.compiler.python.values import Array, Number, Types, kind_of, types_of, widest, widest_kind
from rlrun.compiler.python.variables import NumberVariable


def fold(c: Expressions, vector: Array, start: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """The result has the types of `start`."""
    total = NumberVariable(c, [start], keeps_types=c.is_checked)
    total.set(start)
    c.each(vector.shape[0], lambda index: total.set(combine(total.get(), c.entry_of(vector, index))))
    return total.get()


def total(c: Expressions, name: str, vector: Array, types: Types) -> Any:
    """The sum for `add`, and the product for `mul`, as a number of these types."""
    start = c.convert(0 if name == "add" else 1, widest(int, kind_of(vector)))
    if c.is_checked:
        types |= result_types(getattr(operator, name), Number(widest_kind(types), "", types), vector)
        start = c.typed(start, types)
    return fold(c, vector, start, lambda so_far, entry: c.calculate(name, so_far, entry))


def extreme(c: Expressions, vector: Array, better: Callable[[Any, Any], Any]) -> Any:
    if c.is_checked:
        c.require(c.binary("gt", vector.shape[0], 0), ValueError("an empty vector has no greatest or least entry"))
    return c.typed(fold(c, vector, c.entry_of(vector, 0), better), types_of(vector))


def any_true(c: Expressions, vector: Array) -> Any:
    return fold(c, vector, False, lambda so_far, entry: c.either(so_far, c.truth(entry)))


def all_true(c: Expressions, vector: Array) -> Any:
    return fold(c, vector, True, lambda so_far, entry: c.both(so_far, c.truth(entry)))
