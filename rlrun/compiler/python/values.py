"""What an expression stands for while it is compiled. Any other Python value is a constant."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import GeneratorType
from typing import Any

import numpy as np

# A number's *kind* is how the machine holds it: bool, int or float. Its *types* are those that it could have in
# Python, such as int or np.float32. There are several where paths meet.
Types = frozenset[type]

KINDS = (bool, int, float)
NUMPY_TYPE: dict[type, type] = {bool: np.bool_, int: np.int64, float: np.float64}
BOOL: Types = frozenset({bool})
INT: Types = frozenset({int})
FLOAT: Types = frozenset({float})


@dataclass(frozen=True, eq=False)
class Number:
    kind: type
    register: str
    types: Types | None = None  # None for Python's or NumPy's type of this kind
    is_float: Any = False  # where it may also be a whole number, this can tell at run time that it is none


@dataclass(frozen=True, eq=False)
class Tag:
    """Says at run time which of several dtypes an array has."""

    code: Number
    dtypes: tuple[np.dtype[Any], ...]


@dataclass(frozen=True, eq=False)
class Array:
    """A reference to entries, as in NumPy. Only the length of its first axis can be a `Number`."""

    pointer: str
    dtype: np.dtype[Any]
    shape: tuple[Any, ...]
    capacity: int | None = None  # the most that such a length can be
    stride: Any = None  # the bytes from one entry or row to the next, unless they follow each other
    types: Types | None = None  # of its entries, unless the dtype says it
    is_float: Any = False  # as for a number
    tag: Tag | None = None
    read_only: str | None = None  # why it cannot be changed


@dataclass(frozen=True, eq=False)
class Record:
    """An entry of a structured array."""

    pointer: str
    dtype: np.dtype[Any]
    read_only: str | None = None
    is_users: bool = False  # it comes from an array of the user's, and is not one of rlrun's steps


@dataclass(frozen=True, eq=False)
class Generator:
    pointer: str  # to NumPy's bitgen_t


@dataclass(frozen=True, eq=False)
class Range:
    start: Any
    stop: Any
    step: int = 1


@dataclass(frozen=True, eq=False)
class Indexed:
    """A sequence whose items are worked out one by one, such as a list of unknown length."""

    length: Any
    entry: Callable[[Any], Any]
    cls: type = list  # what it is in Python
    is_unrolled: bool = False  # its items may be of different kinds, so a loop is written out for each
    snapshot: "Callable[[], Indexed] | None" = None  # gives one that later changes to its vectors do not reach


@dataclass(eq=False)
class Iterator:
    """What zip, enumerate, reversed or a generator expression gives. Python can go through it only once."""

    sequence: Any
    cls: type
    loop_depth: int
    is_used: bool = False

    @property
    def is_generator(self) -> bool:
        return self.cls is GeneratorType


@dataclass(frozen=True, eq=False)
class Message:
    """An f-string with ? for the numbers that are not known in advance. It serves only in an error."""

    text: str


@dataclass(frozen=True, eq=False)
class Instance:
    """A NamedTuple that the compiled code made."""

    cls: Any
    fields: dict[str, Any]


@dataclass(eq=False)
class PythonObject:
    """An object from Python. `path` is the expression that finds it again in the next call's arguments."""

    value: Any
    path: str
    fields: dict[str, Any] = field(default_factory=dict)  # those that have been read
    is_shared: bool = False  # by all runs


@dataclass(frozen=True, eq=False)
class Method:
    function: Any
    owner: Any


_STAND_INS = (Number, Array, Record, Generator, Range, Indexed, Iterator, Message, Instance, PythonObject, Method)
_PYTHON_TYPES = {Array: np.ndarray, Record: np.record, Generator: np.random.Generator, Range: range, Message: str}


def is_constant(value: Any) -> bool:
    if isinstance(value, _STAND_INS):
        return False
    if isinstance(value, tuple | list):
        return all(map(is_constant, value))
    if isinstance(value, dict):
        return all(map(is_constant, value.values()))
    if isinstance(value, slice):
        return is_constant((value.start, value.stop, value.step))
    return True


def is_number(value: Any) -> bool:
    return isinstance(value, (Number, int, float, np.integer, np.floating, np.bool_))


def is_vector(value: Any) -> bool:
    return isinstance(value, Array) and len(value.shape) == 1 and not value.dtype.names


def is_numpy(cls: type) -> bool:
    return issubclass(cls, np.generic)


def kind_of_type(cls: type) -> type:
    if issubclass(cls, (bool, np.bool_)):
        return bool
    if issubclass(cls, (int, np.integer)):
        return int
    if issubclass(cls, (float, np.float32)):
        return float
    raise TypeError(f"numbers of the type {cls.__name__} cannot be compiled. Use float64")


def kind_of(value: Any) -> type:
    """The kind of a number, or of an array's entries."""
    if isinstance(value, Number):
        return value.kind
    if isinstance(value, Array):
        return kind_of_type(value.dtype.type)
    if not is_number(value):
        raise TypeError(f"a number is needed here, not {describe(value)}")
    return kind_of_type(type(value))


def types_of(value: Any) -> Types:
    """The types that a number, or an array's entries, can have."""
    kind = kind_of(value)
    if isinstance(value, Number):
        return value.types or frozenset({kind, NUMPY_TYPE[kind]})
    if isinstance(value, Array):
        return value.types or frozenset({value.dtype.type})
    return frozenset({type(value) if isinstance(value, np.generic) else kind})


def kinds_of(value: Any) -> set[type]:
    return set(map(kind_of_type, types_of(value)))


def is_surely_float(value: Any) -> Any:
    """True, False, or a truth value that the compiled code works out. For a number, or an array's entries."""
    return kinds_of(value) == {float} or getattr(value, "is_float", False)


def may_be_float_or_not(types: Types) -> bool:
    return widest_kind(types) is float and any(kind_of_type(cls) is not float for cls in types)


def as_numpy(types: Types) -> Types:
    """The types that such numbers have as an array's entries."""
    return frozenset(NUMPY_TYPE.get(cls, cls) for cls in types)


def widest(*kinds: type) -> type:
    return max(kinds, key=KINDS.index)


def widest_kind(types: Types) -> type:
    return widest(*map(kind_of_type, types))


def python_type(value: Any) -> Any:
    if isinstance(value, Number):
        return value.kind
    if isinstance(value, Indexed | Iterator | Instance):
        return value.cls
    if isinstance(value, PythonObject):
        return type(value.value)
    return _PYTHON_TYPES.get(type(value), type(value))


def describe(value: Any) -> str:
    if value is None:
        return "None"
    if isinstance(value, Array):
        return "a vector" if len(value.shape) == 1 else "a table"
    if isinstance(value, Indexed) and value.cls is np.ndarray:
        return "a table"
    if type(value) in (tuple, list):
        return f"a {type(value).__name__} of {len(value)}"
    name = python_type(value).__name__
    return f"an {name}" if name[0] in "aeiou" else f"a {name}"
