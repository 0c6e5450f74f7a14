"""What explorations and targets have in common: a function's arguments say what it reads, and what its keys are.

An *input* is an argument that rlrun fills in at every step, such as `q` or `rewards`. Every other argument is a *key*,
which the user sets in a config or a command.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, get_type_hints

from rlrun.errors import InputError, nearest
from rlrun.values import NO_DEFAULT, Key

Keys = dict[str, Key]
KeyValues = Mapping[str, Any]  # a key can take any kind of value

# What a key with no annotation takes, by the type of its default. A key that starts at 1 may later be set to 0.5.
_ANNOTATION_BY_DEFAULT: dict[type, type] = {bool: bool, int: float, float: float, str: str}


def reads_of(function: Callable[..., object], inputs: Collection[str]) -> tuple[str, ...]:
    """Return the names of the function's arguments that are inputs."""
    return tuple(name for name in inspect.signature(function).parameters if name in inputs)


def own_keys(function: Callable[..., object], inputs: Collection[str]) -> Keys:
    """Return the function's other arguments, which are its keys.

    Each needs a default, or must follow a *, so that a mistyped input is not taken for a key.
    """
    hints = hints_of(function)
    keys = {}
    for name, argument in inspect.signature(function).parameters.items():
        if name in inputs:
            continue
        if argument.default is NO_DEFAULT and argument.kind is not argument.KEYWORD_ONLY:
            raise mistake(function, f"reads {name}, which is no input, and has no default. {nearest(name, inputs)}")
        implied = _ANNOTATION_BY_DEFAULT.get(type(argument.default), Any)
        keys[name] = Key(hints.get(name, implied), argument.default)
    return keys


def arguments_for(function: Callable[..., object], values: KeyValues) -> KeyValues:
    """Return those of the values that the function takes, in the order of its arguments."""
    return {name: values[name] for name in inspect.signature(function).parameters if name in values}


def hints_of(function: Callable[..., object]) -> dict[str, Any]:
    """Return the function's annotations by argument, with that of its result under "return"."""
    try:
        return get_type_hints(function, include_extras=True)
    except NameError as error:
        raise mistake(function, f"has an annotation that cannot be read: {error}.") from error


def mistake(function: Callable[..., object], complaint: str) -> InputError:
    """Return an error that names the function's file, line and name, and then makes the complaint."""
    code = function.__code__
    return InputError(f"{code.co_filename}, line {code.co_firstlineno}: {code.co_name} {complaint}")
