"""`task.kwargs.NAME`: keys that a task's function receives together, as its argument `kwargs`."""

import json
from collections.abc import Mapping
from typing import Any

from rlrun.errors import InputError
from rlrun.values import KWARGS, KWARGS_PREFIX, Key, KwargsDefaults, as_typed


def flattened(keys: Mapping[str, Any]) -> dict[str, Any]:
    """The keys, with `task.kwargs={NAME: value}` written out as `task.kwargs.NAME=value`."""
    together = keys.get(KWARGS)
    if together is None:
        return dict(keys)
    if not isinstance(together, Mapping):
        raise InputError(f"{KWARGS} must hold names and their values. Sweep each as {KWARGS_PREFIX}NAME=VALUE.")
    others = {key: value for key, value in keys.items() if key != KWARGS}
    return {f"{KWARGS_PREFIX}{name}": value for name, value in together.items()} | others


def usual_kwargs(task_keys: Mapping[str, Key], task_values: Mapping[str, Any]) -> dict[str, Any]:
    """The names that the task knows of, as full keys, and the value that each has if it is not given."""
    annotation = task_keys[KWARGS].annotation if KWARGS in task_keys else None
    for extra in getattr(annotation, "__metadata__", ()):
        if isinstance(extra, KwargsDefaults):
            return {KWARGS_PREFIX + name: value for name, value in extra.find(task_values).items()}
    return {}


def with_kwargs(task_keys: Mapping[str, Key], usual: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Key]:
    """A task's keys, and one more for each name that its file or `given` has. The others stay out of a job's id."""
    if KWARGS not in task_keys:
        return dict(task_keys)
    values = flattened({KWARGS: given.get(KWARGS, task_keys[KWARGS].default)}) | dict(given)
    keys = dict(task_keys) | {KWARGS: Key(Any, None)}
    for key, value in values.items():
        if key.startswith(KWARGS_PREFIX):
            if not key.removeprefix(KWARGS_PREFIX).isidentifier():
                raise InputError(f"{key} does not name an argument. Give a dict whole, as in NAME={{size:3}}.")
            keys[key] = Key(_annotation(usual.get(key)), value)
    return keys


def _annotation(usual: Any) -> Any:
    """A list is a sweep where the argument is known to take a single value, and else it is the value."""
    if isinstance(usual, bool):
        return bool | None
    if isinstance(usual, int | float | str):
        return Any
    return Any | list[Any]


def gathered(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A task function's arguments, with each `kwargs.NAME` moved into `kwargs`."""
    kwargs, others = {}, {}
    for key, value in arguments.items():
        if key.startswith("kwargs."):
            _refuse_object(f"task.{key}", value)
            kwargs[key.removeprefix("kwargs.")] = as_typed(value)
        else:
            others[key] = value
    return others | {"kwargs": kwargs} if kwargs else others


def _refuse_object(key: str, value: Any) -> None:
    try:
        json.dumps(value, sort_keys=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{key} is stored with the results, so it can hold only Python's numbers, text, lists and dicts ({error})."
        ) from error
