"""What explorations and targets have in common: a function's arguments say what it reads, and what its keys are."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, get_type_hints

from rlrun.errors import InputError, nearest

Keys = dict[str, tuple[Any, Any]]  # each one's annotation, and its default or `inspect.Parameter.empty`


def reads_of(function: Callable[..., Any], inputs: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in inspect.signature(function).parameters if name in inputs)


def own_keys(function: Callable[..., Any], inputs: Collection[str]) -> Keys:
    """The other arguments. Each needs a default, or must follow a *, so that a mistyped input is not taken for one."""
    hints, keys = hints_of(function), {}
    for name, argument in inspect.signature(function).parameters.items():
        if name in inputs:
            continue
        if argument.default is argument.empty and argument.kind is not argument.KEYWORD_ONLY:
            raise mistake(function, f"reads {name}, which is no input, and has no default. {nearest(name, inputs)}")
        usual = {bool: bool, int: float, float: float, str: str}.get(type(argument.default), Any)
        keys[name] = (hints.get(name, usual), argument.default)
    return keys


def arguments_for(function: Callable[..., Any], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in inspect.signature(function).parameters if name in values}


def hints_of(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        return get_type_hints(function, include_extras=True)
    except NameError as error:
        raise mistake(function, f"has an annotation that cannot be read: {error}.") from error


def mistake(function: Any, complaint: str) -> InputError:
    code = function.__code__
    return InputError(f"{code.co_filename}, line {code.co_firstlineno}: {code.co_name} {complaint}")
