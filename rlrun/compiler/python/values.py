"""What an expression stands for while it is compiled: a `Value`.

A value that is known in advance is a *constant*, and is simply the Python object itself, such as 3 or None. Anything
else has a *stand-in* from this file, which says where the compiled code will find it. A `register` or a `pointer` is
the name that LLVM's text has for a number or an address, such as "%v12".

Tuples, lists and dicts of known length are real ones, whose items are values.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from types import GeneratorType, ModuleType
from typing import Any, TypeAlias, TypeGuard

import numpy as np

# The types that a number could have in Python, such as int or np.float32. There are several where paths meet.
Types: TypeAlias = frozenset[type]


@dataclass(frozen=True, eq=False)
class Number:
    """A number or a truth value that the compiled code works out."""

    kind: type  # how the machine holds it: bool, int or float
    register: str
    types: Types | None = None  # None for Python's or NumPy's type of this kind
    is_float: Scalar = False  # where its type may be int or float, this says at run time that it is float


@dataclass(frozen=True, eq=False)
class DtypeTag:
    """Says at run time which of several dtypes an array has."""

    code: Number  # from `memory.code_of`
    dtypes: tuple[np.dtype, ...]


@dataclass(frozen=True, eq=False)
class Array:
    """A reference to entries, as in NumPy. A *vector* has one axis, a *table* has more, and a single entry has none."""

    pointer: str
    dtype: np.dtype
    shape: tuple[Scalar, ...]  # only the first length can be a `Number`
    capacity: int | None = None  # the most that such a length can be
    stride: Scalar | None = None  # the bytes from one entry or row to the next, unless they follow each other
    types: Types | None = None  # of its entries, unless the dtype says it
    is_float: Scalar = False  # as for a number
    tag: DtypeTag | None = None
    read_only: str | None = None  # why it cannot be changed
    region: str | None = None  # the name of the `Separate` attribute that it is part of, if that is known

    @property
    def length(self) -> Scalar:
        """The number of entries in a vector, or of rows in a table."""
        return self.shape[0]


@dataclass(frozen=True, eq=False)
class Record:
    """An entry of a structured array, such as a step."""

    pointer: str
    dtype: np.dtype
    read_only: str | None = None  # why it cannot be changed
    is_users: bool = False  # it comes from an array of the user's, and is not one of rlrun's steps
    region: str | None = None  # as for an array


@dataclass(frozen=True, eq=False)
class RandomGenerator:
    """One of NumPy's generators of random numbers."""

    pointer: str  # to its state among the kernel's words


@dataclass(frozen=True, eq=False)
class Range:
    """A range whose ends are not both known in advance, or whose rounds are independent."""

    start: Scalar
    stop: Scalar
    step: int = 1
    is_independent: bool = False  # it comes from `independent`


@dataclass(frozen=True, eq=False)
class Indexed:
    """A sequence whose items are worked out one by one, such as a list of unknown length."""

    length: Scalar
    entry: Callable[[Scalar], Value]  # writes the code that gets the item at an index
    cls: type = list  # what it is in Python
    is_unrolled: bool = False  # its items may be of different kinds, so a loop is written out for each
    snapshot: Callable[[], Indexed] | None = None  # gives one that later changes to its vectors do not reach


@dataclass(eq=False)
class Iterator:
    """What zip, enumerate, reversed or a generator expression gives. Python can go through it only once."""

    sequence: Value
    cls: type  # what it is in Python
    loop_depth: int  # how many loops were around the place that made it
    is_used: bool = False

    @property
    def is_generator(self) -> bool:
        """Whether it comes from a generator expression."""
        return self.cls is GeneratorType


@dataclass(frozen=True, eq=False)
class Message:
    """An f-string with ? for the numbers that are not known in advance. It serves only in an error."""

    text: str


@dataclass(frozen=True, eq=False)
class Instance:
    """A NamedTuple that the compiled code made."""

    cls: type
    fields: dict[str, Value]


@dataclass(eq=False)
class PythonObject:
    """An object that Python made, such as an agent. Its attributes get their stand-ins when they are first read."""

    value: object
    path: str  # the expression that finds it again in the next call, such as "arguments[0].window"
    is_shared: bool = False  # by all runs, since it belongs to a module or a class


@dataclass(frozen=True, eq=False)
class Method:
    """A function together with the object that it gets as `self`."""

    function: Callable[..., object]
    owner: Value


# A single number or truth value, whether it is known in advance or not.
Scalar: TypeAlias = Number | bool | int | float | np.bool_ | np.integer | np.floating
StandIn: TypeAlias = (
    Number | Array | Record | RandomGenerator | Range | Indexed | Iterator | Message | Instance | PythonObject | Method
)
Code: TypeAlias = ModuleType | type | Callable[..., object]
OtherConstant: TypeAlias = str | range | Enum | np.dtype | BaseException | Code | None
Key: TypeAlias = Any  # of a dict. It can be any constant that Python can hash
Container: TypeAlias = tuple["Value", ...] | list["Value"] | dict[Key, "Value"] | slice
Value: TypeAlias = Scalar | StandIn | OtherConstant | Container

_PYTHON_TYPES: dict[type, type] = {
    Array: np.ndarray,
    Record: np.record,
    RandomGenerator: np.random.Generator,
    Range: range,
    Message: str,
}


def is_constant(value: object) -> bool:
    """Whether a value, with all that it holds, is known in advance."""
    if isinstance(value, StandIn):
        return False
    if isinstance(value, tuple | list):
        return all(map(is_constant, value))
    if isinstance(value, dict):
        return all(map(is_constant, value.values()))
    if isinstance(value, slice):
        return is_constant((value.start, value.stop, value.step))
    return True


def is_number(value: object) -> TypeGuard[Scalar]:
    """Whether a value is a single number or truth value."""
    return isinstance(value, Scalar)


def is_vector(value: Value) -> TypeGuard[Array]:
    """Whether a value is an array of numbers with one axis."""
    return isinstance(value, Array) and len(value.shape) == 1 and not value.dtype.names


def is_eye(value: Value) -> bool:
    """Whether a value is what np.eye gives: the one table that is never made, but worked out row by row."""
    return isinstance(value, Indexed) and value.cls is np.ndarray


def has_method(value: Value, name: str) -> bool:
    """Whether a value is an object whose class has this method, written in Python."""
    if not isinstance(value, Instance | PythonObject):
        return False
    return inspect.isfunction(getattr(python_type(value), name, None))


def python_type(value: Value) -> type[Any]:
    """The type that a value would have in plain Python."""
    if isinstance(value, Number):
        return value.kind
    if isinstance(value, Indexed | Iterator | Instance):
        return value.cls
    if isinstance(value, PythonObject):
        return type(value.value)
    return _PYTHON_TYPES.get(type(value), type(value))


def describe(value: Value) -> str:
    """A few words for a value in an error's message, such as "a vector" or "a tuple of 2"."""
    if value is None:
        return "None"
    if isinstance(value, Array):
        return "a vector" if len(value.shape) == 1 else "a table"
    if is_eye(value):
        return "a table"
    name = python_type(value).__name__
    if is_tuple_or_list(value):
        return f"a {name} of {len(value)}"
    return f"an {name}" if name[0] in "aeiou" else f"a {name}"


def is_tuple_or_list(value: object) -> TypeGuard[tuple[Value, ...] | list[Value]]:
    """Whether a value is a plain tuple or list. A NamedTuple is neither."""
    return type(value) in (tuple, list)
