"""A user's finite MDP from arrays in Python."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from rlrun.errors import InputError, nearest
from rlrun.files import digest
from rlrun.tasks.definition import POLICIES, Definition, check_size
from rlrun.tasks.inputs.feature_table import is_state_heading
from rlrun.tasks.labelled import Axis, numbers
from rlrun.tasks.model import END
from rlrun.tasks.task import Task
from rlrun.values import Array

_SOURCE = "MDP"
_AXES = ("state", "action", "next_state")
_ACTION_FIRST = 'If its first axis is the action, as in pymdptoolbox, give axes=("action", "state", "next_state").'


class MDP:
    """A finite MDP with S states and A actions, to pass as `rlrun.run(task=...)`. The arrays are copied and checked.

    transitions: (S, A, S), the probability of each next state. A row of zeros is an action that the state lacks.
    rewards: (S, A), or the shape of transitions where they depend on the next state.
    start: (S,), the probability of starting in each state.
    terminal: the states whose entry ends the episode, by number or name, or as a mask of True and False. Their own
        transitions and rewards are ignored.
    behavior_policy, target_policy: (S, A). With both the task is for prediction too, and otherwise only for control.
    features: (S, n), tabular by default. interest: (S,), 1 by default.
    states, actions: names for plots, messages and logs; by default the numbers from 0. A pandas Series or DataFrame
        is matched to them by its labels.
    axes: another order for the three axes of transitions, such as ("action", "state", "next_state"). It must be given
        if S equals A.
    """

    def __init__(
        self,
        transitions: ArrayLike,
        rewards: ArrayLike,
        gamma: float,
        start: ArrayLike,
        *,
        terminal: Sequence[int | str] | ArrayLike = (),
        behavior_policy: ArrayLike | None = None,
        target_policy: ArrayLike | None = None,
        features: ArrayLike | None = None,
        interest: ArrayLike | None = None,
        states: Sequence[object] | None = None,
        actions: Sequence[object] | None = None,
        axes: Sequence[str] | None = None,
    ) -> None:
        try:
            layout = _Layout(transitions, axes, states, actions)
            chances = layout.by_outcome("transitions", transitions)
            is_per_outcome = numbers("rewards", rewards).ndim == 3
            payoffs = layout.by_outcome("rewards", rewards) if is_per_outcome else layout.by_pair("rewards", rewards)
            ends, starts = _terminal_mask(terminal, layout), layout.by_state("start", start)
            if (starts[ends] > 0).any():
                raise InputError("start gives a probability to a terminal state, where no episode can begin.")
            if not is_per_outcome:
                _refuse_terminal_rewards(payoffs, ends)
            if (discount := numbers("gamma", gamma)).ndim:
                raise InputError("gamma must be one number.")
            policies = zip(POLICIES, (behavior_policy, target_policy), strict=True)
            check_size(len(layout.states.names), len(layout.actions.names), int(np.count_nonzero(chances)), "it")
            self._definition = Definition(
                source=_SOURCE,
                states=layout.states.names,
                actions=layout.actions.names,
                gamma=float(discount),
                start=starts,
                outcomes=_outcomes(chances, payoffs, ends),
                policies={name: layout.by_pair(name, policy) for name, policy in policies if policy is not None},
                features=None if features is None else _features(features, layout.states),
                interest=None if interest is None else layout.by_state("interest", interest),
                numbered=True,
            )
        except InputError as error:
            raise InputError(f"{_SOURCE}: {error}") from error
        self.build()

    @cached_property
    def digest(self) -> str:
        """Equal for equal contents, so that stored results are reused for them and only for them."""
        own = self._definition
        arrays = (own.start, own.outcomes, *map(own.policies.get, POLICIES), own.features, own.interest)
        contents = [None if array is None else (array.shape, digest(array.tobytes())) for array in arrays]
        return digest([own.states, own.actions, own.gamma, contents])

    def build(self) -> tuple[Task, ...]:
        return self._definition.build()

    def __repr__(self) -> str:
        own = self._definition
        return f"MDP({len(own.states)} states, {len(own.actions)} actions, gamma={own.gamma:g})"


def save_mdp(mdp: MDP, file: BinaryIO) -> None:
    own = mdp._definition
    arrays = {"start": own.start, "outcomes": own.outcomes, "features": own.features, "interest": own.interest}
    given: dict[str, Any] = {name: array for name, array in (arrays | dict(own.policies)).items() if array is not None}
    np.savez_compressed(file, names=json.dumps([own.states, own.actions]), gamma=own.gamma, **given)


def load_mdp(path: Path) -> MDP:
    with np.load(path) as archive:
        arrays = dict(archive)
    states, actions = json.loads(arrays.pop("names").item())
    policies = {name: arrays.pop(name) for name in POLICIES if name in arrays}
    gamma, mdp = arrays.pop("gamma").item(), MDP.__new__(MDP)
    mdp._definition = Definition(
        source=_SOURCE,
        states=tuple(states),
        actions=tuple(actions),
        gamma=gamma,
        policies=policies,
        numbered=True,
        **arrays,
    )
    return mdp


class _Layout:
    """Turns each argument into an array over states and actions, in that order."""

    def __init__(
        self,
        transitions: ArrayLike,
        axes: Sequence[str] | None,
        states: Sequence[object] | None,
        actions: Sequence[object] | None,
    ) -> None:
        self._axes = _AXES if axes is None else tuple(axes)
        if sorted(map(str, self._axes)) != sorted(_AXES):
            raise InputError(f"axes must be {_AXES} in some order, not {axes!r}.")
        shape = numbers("transitions", transitions).shape
        sizes = dict(zip(self._axes, shape, strict=False))
        if len(shape) != 3 or sizes["state"] != sizes["next_state"] or 0 in shape:
            hint = f" {_ACTION_FIRST}" if len(shape) == 3 and shape[1] == shape[2] else ""
            raise InputError(f"transitions has shape {shape}, not ({', '.join(self._axes)}).{hint}")
        if axes is None and sizes["state"] == sizes["action"] > 1:
            raise InputError(
                "there are as many states as actions, so the shape of transitions does not show its order. "
                f"Give axes={_AXES} if that is its order. {_ACTION_FIRST}"
            )
        self.states, self.actions = Axis("states", states, sizes["state"]), Axis("actions", actions, sizes["action"])

    def by_state(self, name: str, values: Any) -> Array:
        return self._shaped(name, values, [self.states])

    def by_pair(self, name: str, values: Any) -> Array:
        return self._shaped(name, values, [self.states, self.actions])

    def by_outcome(self, name: str, values: Any) -> Array:
        array = self._shaped(name, values, [self.actions if axis == "action" else self.states for axis in self._axes])
        return array.transpose([self._axes.index(axis) for axis in _AXES])

    def _shaped(self, name: str, values: Any, axes: list[Axis]) -> Array:
        array, shape = numbers(name, values, axes), tuple(len(axis.names) for axis in axes)
        if array.shape != shape:
            meaning = " × ".join(axis.argument for axis in axes)
            raise InputError(f"{name} has shape {array.shape}, not {shape}, which is {meaning}.")
        return array


def _refuse_terminal_rewards(rewards: Array, terminal: Array) -> None:
    """A number that other states have too is taken for filling, as in an array that is -1 everywhere."""
    filling = np.append(rewards[~terminal], 0)
    if not np.isin(rewards[terminal], filling).all():
        raise InputError(
            "a terminal state's rewards are never paid. Put them on the steps that enter it, and make its own 0."
        )


def _features(features: Any, states: Axis) -> Array:
    for heading in getattr(features, "columns", ()):
        if is_state_heading(str(heading)):
            raise InputError(f"the column {heading} would be a feature. Pass features.set_index({heading!r}).")
    return numbers("features", features, [states])


def _terminal_mask(terminal: Any, layout: _Layout) -> Array:
    names = layout.states.names
    if isinstance(terminal, Mapping):
        raise InputError("terminal must list states, or be a mask of True and False.")
    listed = list(terminal) if isinstance(terminal, Iterable) and not isinstance(terminal, str) else [terminal]
    if listed and all(isinstance(one, bool | np.bool_) for one in listed):
        return layout.by_state("terminal", terminal) > 0
    if len(listed) == len(names) and all(one in (0, 1) for one in listed):
        raise InputError("terminal could be a mask, or the numbers of states. Write a mask with True and False.")
    return np.isin(np.arange(len(names)), [_position(state, names) for state in listed])


def _position(state: object, names: tuple[str, ...]) -> int:
    meanings = {names.index(str(state))} if str(state) in names else set()
    if isinstance(state, int | np.integer) and not isinstance(state, bool) and 0 <= state < len(names):
        meanings.add(int(state))
    if not meanings:
        raise InputError(f"terminal has {state!r}, which is no state's name or number. {nearest(state, names)}")
    if len(meanings) > 1:
        raise InputError(f"terminal has {state}, which is one state's name and another's number. Give names as text.")
    return meanings.pop()


def _outcomes(chances: Array, rewards: Array, terminal: Array) -> Array:
    state, action, arrival = cells = np.nonzero((chances != 0) & ~terminal[:, None, None])
    if not len(state):
        raise InputError("no state has an action. Each row of transitions is terminal or all zeros.")
    next_state = np.where(terminal[arrival], END, arrival)
    return np.column_stack([state, action, chances[cells], next_state, rewards[cells[: rewards.ndim]]])
