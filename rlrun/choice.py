"""What explorations and targets have in common: a function's arguments say what it reads, and what its keys are.

An *input* is an argument that rlrun fills in at every step, such as `q` or `rewards`. Every other argument is a *key*,
which the user sets in a config or a command.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from rlrun.errors import nearest
from rlrun.signatures import hints_of, mistake, signature
from rlrun.values import NO_DEFAULT, Key

Keys = dict[str, Key]
KeyValues = Mapping[str, Any]  # a key can take any kind of value

# What a key with no annotation takes, by the type of its default. A key that starts at 1 may later be set to 0.5.
_ANNOTATION_BY_DEFAULT: dict[type, type] = {bool: bool, int: float, float: float, str: str}


def reads_of(function: Callable[..., object], inputs: Collection[str]) -> tuple[str, ...]:
    """Return the names of the function's arguments that are inputs."""
    return tuple(name for name in signature(function).parameters if name in inputs)


def own_keys(function: Callable[..., object], inputs: Collection[str]) -> Keys:
    """Return the function's other arguments, which are its keys.

    Each needs a default, or must follow a *, so that a mistyped input is not taken for a key.
    """
    hints = hints_of(function)
    keys = {}
    for name, argument in signature(function).parameters.items():
        if name in inputs:
            continue
        if argument.default is NO_DEFAULT and argument.kind is not argument.KEYWORD_ONLY:
            raise mistake(function, f"reads {name}, which is no input, and has no default. {nearest(name, inputs)}")
        implied = _ANNOTATION_BY_DEFAULT.get(type(argument.default), Any)
        keys[name] = Key(hints.get(name, implied), argument.default)
    return keys


def arguments_for(function: Callable[..., object], values: KeyValues) -> KeyValues:
    """Return those of the values that the function takes, in the order of its arguments."""
    return {name: values[name] for name in signature(function).parameters if name in values}
