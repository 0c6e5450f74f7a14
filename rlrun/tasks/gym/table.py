"""An environment's table as a model.

Gymnasium's small environments state their dynamics: `P[state][action]` lists outcomes as (probability, next state,
reward, terminated), and `initial_state_distrib` has the probability of starting in each state. Taxi also states each
state's mask, as `action_mask(state)`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rlrun.tasks.gym.make import layers
from rlrun.tasks.model import ACTION, STATE, Grid, Model, Outcome, Table, cells_from_top_left, regular_grid
from rlrun.tasks.spaces import read_action_mask
from rlrun.values import END, Array

if TYPE_CHECKING:
    from gymnasium import Env
    from gymnasium.spaces import Discrete

_LAKE_MOVES = {"left": (-1, 0), "down": (0, -1), "right": (1, 0), "up": (0, 1)}
_LAKE_LABELS = {b"S": "start", b"H": "hole", b"G": "goal"}


def stated_model(environment: Env, has_mask: bool) -> Model | None:
    """The model that an environment's table states. If it `has_mask`, the model lacks the actions that are masked.

    It is None without a table of the usual form, or where other code stands between the table and the agent.
    """
    from gymnasium.spaces import Discrete

    inner = environment.unwrapped
    states = environment.observation_space
    actions = environment.action_space
    if not hasattr(inner, "P") or not hasattr(inner, "initial_state_distrib") or _is_altered(environment):
        return None
    if not isinstance(states, Discrete) or not isinstance(actions, Discrete):
        return None
    try:
        start = _read_start(inner.initial_state_distrib, states)
        outcomes = _read_outcomes(inner.P, states, actions)
        if has_mask:
            outcomes = _without_masked(outcomes, inner, states, actions)
    except (TypeError, ValueError):
        return None
    if not np.isfinite(outcomes).all() or not start.sum() > 0:
        return None

    if type(inner).__name__ == "FrozenLakeEnv" and hasattr(inner, "desc"):
        model = Model(_names(states), list(_LAKE_MOVES), start, outcomes, _lake_grid(inner.desc))
    else:
        model = Model(_names(states), _names(actions), start, outcomes, numbered=bool(actions.start == 0))
    if model.dead_ends().any():
        return None
    return model


def same_tables(first: Model, second: Model) -> bool:
    """Whether two models have exactly the same starts and outcomes."""
    return all(np.array_equal(getattr(first.table, name), getattr(second.table, name)) for name in Table._fields)


def _is_altered(environment: Env) -> bool:
    """Whether a wrapper, a subclass or a patch changes what `step` or `reset` does."""
    if _overrides(environment, "step") or _overrides(environment, "reset"):
        return True
    return bool(getattr(environment.unwrapped, "fickle_passenger", False))  # Taxi then leaves its table now and then


def _overrides(environment: Env, method: str) -> bool:
    from gymnasium import Env, Wrapper
    from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, RecordEpisodeStatistics, TimeLimit

    *wrappers, inner = layers(environment)
    passive_wrappers = (Wrapper, OrderEnforcing, PassiveEnvChecker, RecordEpisodeStatistics, TimeLimit)
    harmless = [getattr(kind, method) for kind in passive_wrappers]
    by_wrapper = any(getattr(type(wrapper), method) not in harmless for wrapper in wrappers)

    defining_classes = [kind for kind in type(inner).__mro__ if method in vars(kind) and kind is not Env]
    by_subclass = len(defining_classes) > 1

    by_patch = any(method in vars(layer) for layer in layers(environment))
    return by_wrapper or by_subclass or by_patch


def _read_start(probabilities: object, states: Discrete) -> Array:
    start = np.zeros(states.n)
    for state, probability in _by_index(probabilities, states).items():
        start[state] = probability
    return start


def _read_outcomes(table: object, states: Discrete, actions: Discrete) -> Array:
    """An `Outcome` in each row."""
    outcomes = []
    for state, by_action in _by_index(table, states).items():
        for action, listed in _by_index(by_action, actions).items():
            for probability, arrival, reward, terminated in listed:
                next_state = END if terminated else _index(arrival, states)
                outcomes.append(Outcome(state, action, probability, next_state, np.asarray(reward).item()))
    return np.array(outcomes, float).reshape(-1, len(Outcome._fields))


def _without_masked(outcomes: Array, inner: Env, states: Discrete, actions: Discrete) -> Array:
    """The outcomes of the actions that the environment's method `action_mask(state)` allows."""
    allowed = np.zeros((states.n, actions.n), bool)
    for state in range(states.n):
        try:
            mask = inner.action_mask(int(states.start + state))  # type: ignore[attr-defined]
        except Exception as error:  # it has no such method, or one that takes something else
            raise ValueError("it does not state its masks") from error
        if np.any(mask):  # a terminal state need not have an action
            allowed[state] = read_action_mask(mask, int(actions.n), "Its mask")
    is_allowed = allowed[outcomes[:, STATE].astype(int), outcomes[:, ACTION].astype(int)]
    return outcomes[is_allowed]


def _by_index(entries: Any, space: Discrete) -> dict[int, Any]:
    """A user's dict or list with entries for a space's values, by their positions in the space.

    A dict is keyed by the values. A list has one entry for each, perhaps after unused ones from 0.
    """
    if isinstance(entries, Mapping):
        return {_index(value, space): entry for value, entry in entries.items()}
    if len(entries) not in (space.n, space.start + space.n):
        raise ValueError(f"{len(entries)} entries do not fit {space}")
    return dict(enumerate(entries[-space.n :]))


def _index(value: float, space: Discrete) -> int:
    """The position of a value in a space, which need not start at 0."""
    if value != int(value) or not 0 <= value - space.start < space.n:
        raise ValueError(f"{value} is not in {space}")
    return int(value - space.start)


def _names(space: Discrete) -> list[str]:
    return [str(space.start + index) for index in range(space.n)]


def _lake_grid(letters: Array) -> Grid:
    """How to draw FrozenLake, from its map."""
    rows, columns = letters.shape
    cells = cells_from_top_left(rows, columns)
    labels = {}
    for cell, letter in zip(cells, letters.ravel(), strict=True):
        if letter in _LAKE_LABELS:
            labels[cell] = _LAKE_LABELS[letter]
    return regular_grid(cells, _LAKE_MOVES.values(), labels)
