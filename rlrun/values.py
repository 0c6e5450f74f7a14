"""Config values: how numbers are written, and the annotations that say which values a key takes."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from rlrun.errors import InputError, nearest

Array = NDArray[Any]
END = -1  # in place of a next state: the episode is over

_POWER = r"(?:([\d.]+(?:e-?\d+)?)\*)?(\d+)\*\*\(?([+-]?\d{1,3}(?:\.\d+)?)\)?"


@dataclass(frozen=True)
class Range:
    """The closed interval that a number must lie in."""

    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        if self.high < math.inf:
            return f" from {self.low:,.12g} to {self.high:,.12g}"
        return f" of at least {self.low:,.12g}" if self.low > -math.inf else ""


@dataclass(frozen=True)
class KwargsDefaults:
    """Annotates a task's `kwargs`. From the task's other keys, `find` gives the names it knows and their defaults."""

    find: Callable[[Mapping[str, Any]], Mapping[str, Any]]


KWARGS = "task.kwargs"
KWARGS_PREFIX = f"{KWARGS}."

Probability = Annotated[float, Range(0, 1)]
NonNegative = Annotated[float, Range(0)]
Count = Annotated[int, Range(1, 10**9)]
Whole = Annotated[int, Range(0, 10**9)]


NO_DEFAULT = inspect.Parameter.empty


class Key(NamedTuple):
    """A config key: the annotation that says which values it takes, and its default."""

    annotation: Any
    default: Any  # NO_DEFAULT where the user must give a value


def keys_of(function: Callable[..., object], prefix: str = "") -> dict[str, Key]:
    """A function's arguments, or a dataclass's fields, as keys whose names begin with `prefix`."""
    hints = get_type_hints(function, include_extras=True)
    keys = {}
    for name, argument in inspect.signature(function).parameters.items():
        keys[prefix + name] = Key(hints.get(name, Any), argument.default)
    return keys


class Sweep(list[Any]):
    """Values to run one by one, even for a key that takes a list."""


def swept_values(key: str, value: Any, annotation: Any) -> list[Any]:
    """The values that a key runs over. A list is a sweep, unless the key takes a list."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    takes_list = any(get_origin(option) is list for option in _options(annotation))
    values = (
        value if isinstance(value, Sweep) or (isinstance(value, list | tuple | range) and not takes_list) else [value]
    )
    if len(values) == 0:
        raise InputError(f"The sweep over {key} is empty. Give it at least one value.")
    return [one for value in values for one in _expand_powers(key, value)]


def _expand_powers(key: str, value: Any) -> list[Any]:
    """Turn `2**-3..2**-1` into its three numbers. Any other value is a list of itself."""
    match = re.fullmatch(rf"{_POWER}\.\.{_POWER}", value.replace(" ", "")) if isinstance(value, str) else None
    if not match:
        return [value]
    factor, base, first, other_factor, other_base, last = match.groups()
    if (factor, base) != (other_factor, other_base) or "." in first + last:
        raise InputError(f"{key}={value}: the two ends may differ only in a whole exponent, as in 2**-10..2**-3.")
    low, high = sorted((int(first), int(last)))
    return [f"{factor or 1}*{base}**{exponent}" for exponent in range(low, high + 1)]


def bounds(annotation: Any) -> Range:
    kind = _options(annotation)[0]
    return next((extra for extra in getattr(kind, "__metadata__", ()) if isinstance(extra, Range)), Range())


def checked(key: str, value: Any, annotation: Any) -> Any:
    """The value in its canonical form, if the annotation allows it."""
    options = _options(annotation)
    if value is None and NoneType in options:
        return None
    kind = get_args(options[0])[0] if get_origin(options[0]) is Annotated else options[0]
    if kind in (int, float):
        return _number(key, value, kind, bounds(annotation))
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            choices = [str(choice).lower() for choice in get_args(kind)]
            raise InputError(f"{key}={value} is not known. {nearest(value, choices)}")
        return value
    if get_origin(kind) is list:
        items = value if isinstance(value, list | tuple | np.ndarray) else [value]
        return [checked(key, item, get_args(kind)[0]) for item in items]
    if get_origin(kind) is dict and get_args(kind)[1] is not Any:
        if not isinstance(value, dict):
            raise InputError(f"{key} must hold keys and their values.")
        return {str(name): checked(f"{key}.{name}", item, get_args(kind)[1]) for name, item in value.items()}
    if kind is bool and not isinstance(value, bool):
        raise InputError(f"{key} must be true or false, not {value}.")
    if kind is str:
        if not isinstance(value, str | Path | Real) or value == "":
            raise InputError(f"{key} needs a name or a path, as in {key}=NAME.")
        return str(value)
    return value


def _options(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _number(key: str, value: Any, kind: type, allowed: Range) -> float:
    wanted = f"{key} must be a {'whole ' if kind is int else ''}number{allowed}"
    try:
        if isinstance(value, str) and (power := re.fullmatch(_POWER, value.replace(" ", ""))):
            number = float(power[1] or 1) * float(power[2]) ** float(power[3])
        else:
            number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, ArithmeticError):
        number = math.nan
    if not math.isfinite(number):
        example = "100" if kind is int else "0.5, 2**-7 or 2**-10..2**-3"
        raise InputError(f"{wanted}, not {value!r}. Write, for example, {example}.")
    closest = min(max(kind(number), allowed.low), allowed.high)
    if closest != number:
        raise InputError(f"{wanted}, not {value}. The nearest valid value is {closest:.12g}.")
    return kind(number) + 0  # adding 0 turns -0.0 into 0.0, so that both are one setting


def number_text(value: Any) -> str:
    """A value as a user would type it: small powers of two as `2**-7`."""
    if not isinstance(value, float):
        return str(value)
    mantissa, exponent = math.frexp(value)
    return f"2**{exponent - 1}" if mantissa == 0.5 and exponent < -1 else f"{value:.6g}"


def as_typed(value: Any) -> Any:
    """The number that a text such as `2**-7` stands for. Any other value stays as it is."""
    if isinstance(value, str) and re.fullmatch(_POWER, value.replace(" ", "")):
        return _number("a power", value, float, Range())
    return value
