"""`task.kwargs.NAME`: keys that a task's function receives together, as its argument `kwargs`.

Gymnasium's environments have these, as in `rlrun task=gym task.id=FrozenLake-v1 task.kwargs.is_slippery=false`.
"""

import json
from collections.abc import Mapping
from typing import get_args

from rlrun.config.layers import spread_kwargs
from rlrun.errors import InputError
from rlrun.values import KWARGS, KWARGS_PREFIX, Annotation, Key, KwargsDefaults, Value, Values


def usual_kwargs(task_keys: Mapping[str, Key], task_values: Values) -> Values:
    """The names that the task knows of, as full keys, and the value that each has if it is not given."""
    if KWARGS not in task_keys:
        return {}
    for extra in get_args(task_keys[KWARGS].annotation):  # the parts of Annotated[dict, KwargsDefaults(...)]
        if isinstance(extra, KwargsDefaults):
            return spread_kwargs(extra.find(task_values))
    return {}


def with_kwargs(task_keys: Mapping[str, Key], values: Values, usual: Values) -> dict[str, Key]:
    """A task's keys, and one more for each argument that its file or the user gives.

    An argument that nobody gives is no key, so that a setting keeps its id when an environment gains an argument.
    """
    if KWARGS not in task_keys:
        return dict(task_keys)
    of_the_file = values.get(KWARGS, task_keys[KWARGS].default)
    if of_the_file is not None:
        values = spread_kwargs(of_the_file) | values
    keys = dict(task_keys) | {KWARGS: Key(Value, None)}
    for key, value in values.items():
        if not key.startswith(KWARGS_PREFIX):
            continue
        if not key.removeprefix(KWARGS_PREFIX).isidentifier():
            raise InputError(f"{key} does not name an argument. Give a dict whole, as in NAME={{size:3}}.")
        keys[key] = Key(_annotation(usual.get(key)), value)
    return keys


def _annotation(usual: Value) -> Annotation:
    """A list is a sweep where the argument is known to take a single value, and else it is the value."""
    if isinstance(usual, bool):
        return bool | None
    if isinstance(usual, int | float | str):
        return Value
    return Value | list[Value]


def refuse_objects(task_values: Values) -> None:
    """Refuse an argument that a manifest could not hold."""
    for key, value in task_values.items():
        if not key.startswith(KWARGS_PREFIX):
            continue
        try:
            json.dumps(value, sort_keys=True)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{key} is stored with the results, so it can hold only Python's numbers, text, lists and dicts "
                f"({error})."
            ) from error
