"""Config values: how numbers are written, and the annotations that say which values a key takes."""

import inspect
import math
import re
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from rlrun.errors import InputError, nearest
from rlrun.signatures import hints_of, signature

Array = NDArray[Any]
Value = Any  # of a key, before its annotation has been checked: whatever YAML or Python can write
Values = dict[str, Value]  # by the keys' full names, such as task.gamma
Annotation = Any  # a type such as `int | None`, or `Probability`

END = -1  # in place of a next state: the episode is over
NO_DEFAULT = inspect.Parameter.empty
KWARGS = "task.kwargs"
KWARGS_PREFIX = f"{KWARGS}."

# Such as 2**-7 or 0.1*2**-7. Its groups are the factor, the base and the exponent.
_POWER = r"(?:([\d.]+(?:e-?\d+)?)\*)?(\d+)\*\*\(?([+-]?\d{1,3}(?:\.\d+)?)\)?"


@dataclass(frozen=True)
class Range:
    """The closed interval that a number must lie in."""

    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        if self.high < math.inf:
            return f" from {self.low:,.12g} to {self.high:,.12g}"
        if self.low > -math.inf:
            return f" of at least {self.low:,.12g}"
        return ""


Probability = Annotated[float, Range(0, 1)]
NonNegative = Annotated[float, Range(0)]
Count = Annotated[int, Range(1, 10**9)]
Whole = Annotated[int, Range(0, 10**9)]


@dataclass(frozen=True)
class KwargsDefaults:
    """Annotates a task's `kwargs`. From the task's other keys, `find` gives the names it knows and their defaults."""

    find: Callable[[Mapping[str, Value]], Mapping[str, Value]]


class Key(NamedTuple):
    """A config key: the annotation that says which values it takes, and the default in its function's signature."""

    annotation: Annotation
    default: Value = NO_DEFAULT


def keys_of(function: Callable[..., object], prefix: str = "") -> dict[str, Key]:
    """A function's arguments, or a dataclass's fields, as keys whose names begin with `prefix`."""
    hints = hints_of(function)
    keys = {}
    for name, argument in signature(function).parameters.items():
        keys[prefix + name] = Key(hints.get(name, Value), argument.default)
    return keys


class Sweep(list[Value]):
    """Values to run one by one, even for a key that takes a list."""


def swept_values(key: str, value: Value, annotation: Annotation = Value) -> list[Value]:
    """The values that a key runs over. A list is a sweep, unless the key takes a list."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    takes_list = any(get_origin(option) is list for option in _alternatives(annotation))
    is_sweep = isinstance(value, Sweep) or (isinstance(value, list | tuple | range) and not takes_list)
    if not is_sweep:
        return _expand_powers(key, value)
    if len(value) == 0:
        raise InputError(f"The sweep over {key} is empty. Give it at least one value.")
    values = []
    for one in value:
        values += _expand_powers(key, one)
    return values


def _expand_powers(key: str, value: Value) -> list[Value]:
    """Turn `2**-3..2**-1` into its three numbers. Any other value is a list of itself."""
    match = _match(rf"{_POWER}\.\.{_POWER}", value)
    if not match:
        return [value]
    factor, base, first, other_factor, other_base, last = match.groups()
    if factor != other_factor or base != other_base or "." in first + last:
        raise InputError(f"{key}={value}: the two ends may differ only in a whole exponent, as in 2**-10..2**-3.")
    low, high = sorted([int(first), int(last)])
    return [f"{factor or 1}*{base}**{exponent}" for exponent in range(low, high + 1)]


def _match(pattern: str, value: Value) -> re.Match[str] | None:
    if not isinstance(value, str):
        return None
    return re.fullmatch(pattern, value.replace(" ", ""))


def bounds(annotation: Annotation) -> Range:
    """The range that an annotation allows."""
    for extra in getattr(_alternatives(annotation)[0], "__metadata__", ()):
        if isinstance(extra, Range):
            return extra
    return Range()


def kind_of(annotation: Annotation) -> Annotation:
    """The plain type of an annotation, such as `float` for `Probability | None`."""
    kind = _alternatives(annotation)[0]
    if get_origin(kind) is Annotated:
        return get_args(kind)[0]
    return kind


def checked(key: str, value: Value, annotation: Annotation) -> Value:
    """The value in its one proper form, if the annotation allows it. Otherwise an InputError names the key."""
    if value is None and NoneType in _alternatives(annotation):
        return None
    kind = kind_of(annotation)
    if kind in (int, float):
        return _checked_number(key, value, kind, bounds(annotation))
    if get_origin(kind) is list:
        items = value if isinstance(value, list | tuple | np.ndarray) else [value]
        return [checked(key, item, get_args(kind)[0]) for item in items]
    if get_origin(kind) is dict and get_args(kind)[1] is not Value:
        if not isinstance(value, dict):
            raise InputError(f"{key} must hold keys and their values.")
        return {str(name): checked(f"{key}.{name}", item, get_args(kind)[1]) for name, item in value.items()}
    if kind is str:
        if not isinstance(value, str | Path | Real) or value == "":
            raise InputError(f"{key} needs a name or a path, as in {key}=NAME.")
        return str(value)
    if kind is bool and not isinstance(value, bool):
        raise InputError(f"{key} must be true or false, not {value}.")
    if get_origin(kind) is Literal and value not in get_args(kind):
        choices = [str(choice).lower() for choice in get_args(kind)]
        raise InputError(f"{key}={value} is not known. {nearest(value, choices)}")
    return value


def _alternatives(annotation: Annotation) -> tuple[Annotation, ...]:
    if get_origin(annotation) in (Union, UnionType):
        return get_args(annotation)
    return (annotation,)


def _checked_number(key: str, value: Value, kind: type, allowed: Range) -> float:
    wanted = f"{key} must be a {'whole number' if kind is int else 'number'}{allowed}"
    number = _as_float(value)
    if not math.isfinite(number):
        example = "100" if kind is int else "0.5, 2**-7 or 2**-10..2**-3"
        raise InputError(f"{wanted}, not {value!r}. Write, for example, {example}.")
    closest = min(max(kind(number), allowed.low), allowed.high)
    if closest != number:
        raise InputError(f"{wanted}, not {value}. The nearest valid value is {closest:.12g}.")
    return kind(number) + 0  # adding 0 turns -0.0 into 0.0, so that both are one setting


def _as_float(value: Value) -> float:
    """NaN for anything that is no number."""
    if isinstance(value, bool):
        return math.nan
    try:
        if power := _match(_POWER, value):
            factor, base, exponent = power.groups()
            return float(factor or 1) * float(base) ** float(exponent)
        return float(value)
    except (TypeError, ValueError, ArithmeticError):
        return math.nan


def number_text(value: Value) -> str:
    """A value as a user would type it: small powers of two as `2**-7`."""
    if not isinstance(value, float):
        return str(value)
    mantissa, exponent = math.frexp(value)
    if mantissa == 0.5 and exponent < -1:
        return f"2**{exponent - 1}"
    return f"{value:.6g}"


def as_typed(value: Value) -> Value:
    """The number that a text such as `2**-7` stands for. Any other value stays as it is."""
    if _match(_POWER, value):
        return _checked_number("a power", value, float, Range())
    return value


def read_only(array: Array) -> Array:
    """Return a view through which an array cannot be changed. Runs share such an array, and do not save it."""
    view = array.view()
    view.flags.writeable = False
    return view


def shown(value: object) -> str:
    """A value as a short text, for a message."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return reprlib.repr(value)
