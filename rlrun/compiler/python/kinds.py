"""The types of numbers, in Python and in the machine.

A number's *kind* is how the machine holds it: bool, int or float. Each of these is *wider* than the one before.
Its *types* are those that it could have in plain Python, such as int or np.float32. They decide what an operator gives,
and whether it raises: 1 / 0.0 does for Python's floats, and gives infinity for NumPy's.
"""

import itertools
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from rlrun.compiler.python.values import Array, Number, Scalar, Types, Value, describe, is_number

KINDS = (bool, int, float)
NUMPY_TYPE: dict[type, type] = {bool: np.bool_, int: np.int64, float: np.float64}

BOOL: Types = frozenset({bool})
INT: Types = frozenset({int})
FLOAT: Types = frozenset({float})
NUMPY_BOOL: Types = frozenset({np.bool_})
INT64: Types = frozenset({np.int64})
FLOAT32: Types = frozenset({np.float32})
FLOAT64: Types = frozenset({np.float64})


def kind_of_type(cls: type) -> type:
    """The kind in which the machine holds numbers of this type."""
    if issubclass(cls, (bool, np.bool_)):
        return bool
    if issubclass(cls, (int, np.integer)):
        return int
    if issubclass(cls, (float, np.float32)):
        return float
    raise TypeError(f"numbers of the type {cls.__name__} cannot be compiled. Use float64")


def kind_of(value: Value) -> type:
    """The kind of a number, or of an array's entries. Any other value is refused."""
    if isinstance(value, Number):
        return value.kind
    if isinstance(value, Array):
        return kind_of_type(value.dtype.type)
    if not is_number(value):
        raise TypeError(f"a number is needed here, not {describe(value)}")
    return kind_of_type(type(value))


def types_of(value: Value) -> Types:
    """The types that a number, or an array's entries, can have."""
    kind = kind_of(value)
    if isinstance(value, Number):
        return value.types or frozenset({kind, NUMPY_TYPE[kind]})
    if isinstance(value, Array):
        return value.types or frozenset({value.dtype.type})
    if isinstance(value, np.generic):
        return frozenset({type(value)})
    return frozenset({kind})


def types_of_all(values: Iterable[Value]) -> Types:
    """The types that any of these numbers or arrays can have."""
    return frozenset().union(*map(types_of, values))


def kinds_of(value: Value) -> set[type]:
    """The kinds that a number, or an array's entries, can have in Python. The machine holds the widest."""
    return {kind_of_type(cls) for cls in types_of(value)}


def widest(*kinds: type) -> type:
    """The kind that can hold numbers of all these kinds."""
    return max(kinds, key=KINDS.index)


def widest_kind(types: Types) -> type:
    """The kind that can hold numbers of all these types."""
    return widest(*map(kind_of_type, types))


def is_surely_float(value: Value) -> Scalar:
    """Whether a number, or an array's entries, would be floats in Python. The answer may come only at run time."""
    if kinds_of(value) == {float}:
        return True
    if isinstance(value, Number | Array):
        return value.is_float
    return False


def may_be_float_or_not(types: Types) -> bool:
    """Whether some of these types are floats, and others are not."""
    kinds = {kind_of_type(cls) for cls in types}
    return float in kinds and len(kinds) > 1


def may_be_pythons(types: Types) -> bool:
    """Whether one of these types is Python's own, and not NumPy's."""
    return any(not issubclass(cls, np.generic) for cls in types)


def as_numpy(types: Types) -> Types:
    """The types that such numbers have as an array's entries."""
    return frozenset(NUMPY_TYPE.get(cls, cls) for cls in types)


def dtype_for(types: Types) -> np.dtype:
    """A dtype that can hold numbers of all these types."""
    if len(types) == 1:
        [cls] = as_numpy(types)
        return np.dtype(cls)
    return np.dtype(NUMPY_TYPE[widest_kind(types)])


def promoted(parts: list[Types]) -> Types:
    """The types that NumPy can give a vector that is made of parts with these types."""
    types = as_numpy(parts[0])
    for part in set(parts):
        pairs = itertools.product(types, as_numpy(part))
        types = frozenset(np.promote_types(one, other).type for one, other in pairs)
    return types


def result_types(function: Callable[..., object], *values: Value) -> Types:
    """The types that a function of Python or NumPy can give for these numbers."""
    return _try_on_ones(function, *map(types_of, values))


@cache
def _try_on_ones(function: Callable[..., object], *types_of_arguments: Types) -> Types:
    """Call the function with a 1 of each type, so that Python's and NumPy's rules need no copy here."""
    found = set()
    for combination in itertools.product(*types_of_arguments):
        ones = [cls(1) for cls in combination]
        with np.errstate(all="ignore"):
            found.add(type(function(*ones)))
    if np.float16 in found:
        raise TypeError("NumPy would work this out with three digits only. Multiply its argument by 1.0 first")
    return frozenset(found)
