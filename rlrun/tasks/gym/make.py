"""Finding a Gymnasium environment, making it with its arguments, and seeding it."""

import copy
import importlib
import inspect
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.tasks.global_state import SMALL_SEEDS, GlobalState, repeatable_import


def import_gymnasium() -> Any:
    try:
        import gymnasium
    except ImportError as error:
        raise InputError('This task needs Gymnasium. In your clone of rlrun, run: pip install ".[gym]"') from error
    return gymnasium


@contextmanager
def _explained(id: str) -> Iterator[None]:
    gymnasium = import_gymnasium()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except gymnasium.error.DeprecatedEnv as error:
        raise InputError(f"task.id={id} is retired. {error}") from error
    except gymnasium.error.UnregisteredEnv as error:
        raise InputError(f"Gymnasium has no task.id={id}. {nearest(id, gymnasium.registry)}") from error
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Gymnasium cannot make task.id={id}: {error}") from error


def _import(module: str) -> None:
    if module not in sys.modules:
        with repeatable_import():
            importlib.import_module(module)


def find_spec(id: str) -> Any:
    """The registry's entry for `Name-v0` or `module:Name-v0`. A name alone means its latest version."""
    gymnasium = import_gymnasium()
    registration = gymnasium.envs.registration
    module, _, full_name = id.rpartition(":")
    with _explained(id):
        if module:
            _import(module)
        namespace, name, version = registration.parse_env_id(full_name)
        if version is None:
            version = registration.find_highest_version(namespace, name)
        return gymnasium.spec(registration.get_env_id(namespace, name, version))


def _creator(id: str) -> Any:
    """The class or function that makes the environment."""
    entry_point = find_spec(id).entry_point
    if not isinstance(entry_point, str):
        return entry_point
    with _explained(id):
        _import(entry_point.partition(":")[0])
        return import_gymnasium().envs.registration.load_env_creator(entry_point)


def default_kwargs(id: str) -> dict[str, Any]:
    """The arguments that an environment names, with their defaults. One without a default has None."""
    creator = _creator(id)
    defaults: dict[str, Any] = {}
    for function in creator.__mro__ if inspect.isclass(creator) else [creator]:
        try:
            parameters = inspect.signature(function).parameters.values()
        except (TypeError, ValueError):  # written in C
            break
        for one in parameters:
            if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
                defaults.setdefault(one.name, None if one.default is one.empty else one.default)
        if not any(one.kind is one.VAR_KEYWORD for one in parameters):  # nothing is passed on to a base class
            break
    return defaults | dict(find_spec(id).kwargs)


def layers(environment: Any) -> Iterator[Any]:
    """The wrappers from the outside in, and then the environment itself."""
    while isinstance(environment, import_gymnasium().Wrapper):
        yield environment
        environment = environment.env
    yield environment


def time_limit(id: str, environment: Any) -> int | None:
    """The shortest of the registered limit and those of the environment's own wrappers."""
    limiter = import_gymnasium().wrappers.TimeLimit
    inner = [layer._max_episode_steps for layer in layers(environment) if isinstance(layer, limiter)]
    return min(filter(None, [find_spec(id).max_episode_steps, *inner]), default=None)


def global_state_of(id: str) -> GlobalState:
    """With the variables of the module that makes the environment."""
    creator = _creator(id)
    while isinstance(creator, partial):
        creator = creator.func
    return GlobalState(inspect.getmodule(creator))


@contextmanager
def made(id: str, kwargs: Mapping[str, Any], rng: np.random.Generator) -> Iterator[Any]:
    """The environment, with every source of chance that it may draw on seeded. The global ones are put back."""
    with global_state_of(id).seeded(rng), closing(_make(id, kwargs)) as environment:
        for layer in layers(environment):
            for name in ("observation_space", "action_space"):
                if (space := getattr(layer, name, None)) is not None:
                    space.seed(int(rng.integers(SMALL_SEEDS)))
        _unshare_spaces(environment.unwrapped)
        environment.unwrapped.np_random = rng.spawn(1)[0]  # for a reset that ignores its seed
        yield environment


def _unshare_spaces(environment: Any) -> None:
    """A space has a generator, so instances must not share one that belongs to their class."""
    for name in ("observation_space", "action_space"):
        with suppress(AttributeError):  # it is a property
            setattr(environment, name, copy.deepcopy(getattr(environment, name)))


def _make(id: str, kwargs: Mapping[str, Any]) -> Any:
    if "max_episode_steps" in kwargs:
        raise InputError("In place of task.kwargs.max_episode_steps, give task.max_steps.")
    spec, defaults = find_spec(id), default_kwargs(id)
    # A config has no tuples, and [3, 3] != (3, 3).
    arguments = {
        name: tuple(value) if isinstance(value, list) and isinstance(defaults.get(name), tuple) else value
        for name, value in copy.deepcopy(dict(kwargs)).items()
    }
    # The agent's step cap replaces the registered limit, unless registered wrappers go around that limit.
    limit = None if spec.additional_wrappers else -1
    try:
        with _explained(id):
            return import_gymnasium().make(spec.id, max_episode_steps=limit, disable_env_checker=True, **arguments)
    except InputError:
        raise
    except Exception as error:
        for name in kwargs:
            if name not in defaults and f"'{name}'" in str(error):
                choices = [f"task.kwargs.{known}" for known in defaults]
                advice = nearest(f"task.kwargs.{name}", choices) if choices else "It takes no arguments."
                raise InputError(f"{id} has no argument {name}. {advice}") from error
        given = " ".join(f"task.kwargs.{name}={value}" for name, value in kwargs.items()) or "no task.kwargs"
        raise InputError(f"{id} cannot be made with {given}. {type(error).__name__}: {error}") from error


def first_reset(environment: Any, seed: int) -> Any:
    try:
        return environment.reset(seed=seed)
    except (ValueError, OverflowError, TypeError):  # RandomState, and most generators in C, take only 32 bits
        return environment.reset(seed=seed % SMALL_SEEDS)
