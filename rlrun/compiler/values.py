"""What an expression stands for while it is compiled. Any other Python value is a constant."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Number:
    kind: type  # bool, int or float
    register: str


@dataclass(frozen=True, eq=False)
class Array:
    """Contiguous. Only the length of its first axis can be a `Number`."""

    pointer: str
    dtype: np.dtype[Any]
    shape: tuple[Any, ...]
    capacity: int | None = None  # the most that such a length can be
    is_local: bool = False  # it was made by the compiled code, and is no view of another
    is_writable: bool = True
    is_variable: bool = False


@dataclass(frozen=True, eq=False)
class Record:
    """An entry of a structured array."""

    pointer: str
    dtype: np.dtype[Any]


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
    """Items that a loop works out one by one, as from `zip`."""

    length: Any
    entry: Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Instance:
    """A NamedTuple that the compiled code made."""

    cls: Any
    fields: dict[str, Any]


@dataclass(eq=False)
class Given:
    """An object from Python. `path` is the expression that finds it again in the next call's arguments."""

    value: Any
    path: str
    fields: dict[str, Any] = field(default_factory=dict)  # those that have been read
    is_shared: bool = False  # by all runs


@dataclass(frozen=True, eq=False)
class Method:
    function: Any
    owner: Any


def is_constant(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return all(map(is_constant, value))
    if isinstance(value, dict):
        return all(map(is_constant, value.values()))
    return not isinstance(value, Number | Array | Record | Generator | Range | Indexed | Instance | Given | Method)


def is_number(value: Any) -> bool:
    return isinstance(value, Number | int | float | np.number | np.bool_)


def kind_of(value: Any) -> type:
    """bool, int or float, for a number or for the entries of an array."""
    if isinstance(value, Number):
        return value.kind
    if not (is_number(value) or isinstance(value, Array)):
        raise TypeError(f"a number is needed here, not {describe(value)}")
    dtype = value.dtype if isinstance(value, Array) else np.asarray(value).dtype
    return {"b": bool, "f": float}.get(dtype.kind, int)


def widest(*kinds: type) -> type:
    return max(kinds, key=[bool, int, float].index)


def python_type(value: Any) -> Any:
    match value:
        case Number():
            return value.kind
        case Array():
            return np.ndarray
        case Indexed():
            return list
        case Instance():
            return value.cls
        case Given():
            return type(value.value)
    return type(value)


def describe(value: Any) -> str:
    return "None" if value is None else f"a {python_type(value).__name__}"
