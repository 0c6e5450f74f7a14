"""Finding a Gymnasium environment, making it with its arguments, and seeding it.

An environment may sit inside wrappers. Each wrapper is a *layer*, and so is the environment itself.
"""

from __future__ import annotations

import copy
import importlib
import inspect
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from inspect import Parameter
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.signatures import signature
from rlrun.tasks.global_state import SMALL_SEEDS, GlobalState, repeatable_import

if TYPE_CHECKING:
    from gymnasium import Env
    from gymnasium.envs.registration import EnvSpec

Kwargs = Mapping[str, object]  # an environment's arguments, by name

_SPACES = ("observation_space", "action_space")
_NO_TIME_LIMIT = -1  # as `max_episode_steps` of `gymnasium.make`


def import_gymnasium() -> ModuleType:
    """The module `gymnasium`, or an error that says how to install it."""
    try:
        import gymnasium
    except ImportError as error:
        raise InputError('This task needs Gymnasium. In your clone of rlrun, run: pip install ".[gym]"') from error
    return gymnasium


@contextmanager
def _explained(id: str) -> Iterator[None]:
    """Silence Gymnasium's warnings, and turn its errors into messages about `task.id`."""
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


def find_spec(id: str) -> EnvSpec:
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
    """Whatever is registered to make the environment. It is usually a class or a function."""
    entry_point = find_spec(id).entry_point
    if not isinstance(entry_point, str):
        return entry_point
    module, _, _ = entry_point.partition(":")
    with _explained(id):
        _import(module)
        return import_gymnasium().envs.registration.load_env_creator(entry_point)


def default_kwargs(id: str) -> Kwargs:
    """The arguments that an environment names, with their defaults. One without a default has None."""
    creator = _creator(id)
    with_bases = creator.__mro__ if inspect.isclass(creator) else (creator,)
    defaults: dict[str, object] = {}
    for function in with_bases:
        try:
            parameters = signature(function).parameters.values()
        except (TypeError, ValueError):  # written in C
            break
        for parameter in parameters:
            if parameter.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY):
                default = None if parameter.default is Parameter.empty else parameter.default
                defaults.setdefault(parameter.name, default)
        passes_on_to_base = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters)
        if not passes_on_to_base:
            break
    defaults.update(find_spec(id).kwargs)
    return defaults


def layers(environment: Env) -> list[Env]:
    """The wrappers from the outside in, and then the environment itself."""
    from gymnasium import Wrapper

    found = [environment]
    while isinstance(environment, Wrapper):
        environment = environment.env
        found.append(environment)
    return found


def time_limit(id: str, environment: Env) -> int | None:
    """The shortest of the registered limit and those of the environment's own wrappers, if there is any."""
    from gymnasium.wrappers import TimeLimit

    limits = []
    registered = find_spec(id).max_episode_steps
    if registered:
        limits.append(registered)
    for layer in layers(environment):
        if isinstance(layer, TimeLimit):
            limits.append(layer._max_episode_steps)
    return min(limits, default=None)


def normalizing_wrapper(environment: Env) -> str | None:
    """The name of a wrapper that scales the observations by their running statistics, if there is one."""
    for layer in layers(environment):
        if hasattr(layer, "obs_rms"):  # as Gymnasium's NormalizeObservation calls them
            return type(layer).__name__
    return None


def global_state_of(id: str) -> GlobalState:
    """The global state that an environment can reach, with the variables of the module that makes it."""
    creator = _creator(id)
    while isinstance(creator, partial):
        creator = creator.func
    return GlobalState(inspect.getmodule(creator))


@contextmanager
def made(id: str, kwargs: Kwargs, rng: np.random.Generator) -> Iterator[Env]:
    """Make an environment for a `with` block, and seed every source of chance that it may draw on.

    Afterwards it is closed, and the global generators are put back.
    """
    with global_state_of(id).seeded(rng), closing(_make(id, kwargs)) as environment:
        _seed_spaces(environment, rng)
        _unshare_spaces(environment.unwrapped)
        environment.unwrapped.np_random = rng.spawn(1)[0]  # for a reset that ignores its seed
        yield environment


def _seed_spaces(environment: Env, rng: np.random.Generator) -> None:
    for layer in layers(environment):
        for name in _SPACES:
            space = getattr(layer, name, None)
            if space is not None:
                space.seed(int(rng.integers(SMALL_SEEDS)))


def _unshare_spaces(environment: Env) -> None:
    """A space has a generator, so instances must not share one that belongs to their class."""
    for name in _SPACES:
        with suppress(AttributeError):  # it is a property
            setattr(environment, name, copy.deepcopy(getattr(environment, name)))


def _make(id: str, kwargs: Kwargs) -> Env:
    if "max_episode_steps" in kwargs:
        raise InputError("In place of task.kwargs.max_episode_steps, give task.max_steps.")
    spec = find_spec(id)
    defaults = default_kwargs(id)
    arguments = copy.deepcopy(dict(kwargs))
    for name, value in arguments.items():
        if isinstance(value, list) and isinstance(defaults.get(name), tuple):
            arguments[name] = tuple(value)  # a config has no tuples, and [3, 3] != (3, 3)

    # The agent's step cap replaces the registered limit, unless registered wrappers go around that limit.
    limit = None if spec.additional_wrappers else _NO_TIME_LIMIT
    try:
        with _explained(id):
            return import_gymnasium().make(spec.id, max_episode_steps=limit, disable_env_checker=True, **arguments)
    except InputError:
        raise
    except Exception as error:
        raise _constructor_error(error, id, kwargs, defaults) from error


def _constructor_error(error: Exception, id: str, kwargs: Kwargs, defaults: Kwargs) -> InputError:
    """A message for an error in an environment's constructor. It names an unknown argument, if that is the cause."""
    for name in kwargs:
        if name not in defaults and f"'{name}'" in str(error):
            choices = [f"task.kwargs.{known}" for known in defaults]
            advice = nearest(f"task.kwargs.{name}", choices) if choices else "It takes no arguments."
            return InputError(f"{id} has no argument {name}. {advice}")
    given = "no task.kwargs"
    if kwargs:
        given = " ".join(f"task.kwargs.{name}={value}" for name, value in kwargs.items())
    return InputError(f"{id} cannot be made with {given}. {type(error).__name__}: {error}")


def first_reset(environment: Env, seed: int) -> object:
    """Reset an environment with a seed, or with a smaller one if it refuses that, and return what it returns."""
    try:
        return environment.reset(seed=seed)
    except (ValueError, OverflowError, TypeError):  # RandomState, and most generators in C, take only 32 bits
        return environment.reset(seed=seed % SMALL_SEEDS)
