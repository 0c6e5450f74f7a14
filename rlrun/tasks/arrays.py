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
from rlrun.tasks.inputs.feature_csv import is_state_heading
from rlrun.tasks.inputs.labelled import Axis, as_floats
from rlrun.tasks.inputs.layout import Layout
from rlrun.tasks.task import Task
from rlrun.values import END, Array

_SOURCE = "MDP"  # its name in messages


class MDP:
    """A finite MDP with S states and A actions, to pass as `rlrun.run(task=...)`.

    The arrays are copied and checked. Each may also be a nested list, or a pandas Series or DataFrame, which is
    matched to `states` and `actions` by its labels.

    Args:
        transitions: Shape (S, A, S). The probability of each next state. A row of zeros is an action that the state
            lacks.
        rewards: Shape (S, A), or the shape of `transitions` where they depend on the next state.
        gamma: The discount, from 0 to 1. At 1, every episode must be able to end, unless the task is `continuing`.
        start: Shape (S,). The probability of starting in each state.
        terminal: The states whose entry ends the episode, by number or name, or as a mask of True and False. Their
            own transitions and rewards are not used.
        continuing: Whether the task never ends and is never cut off. It then has no terminal states.
        behavior_policy: Shape (S, A). The probability of each action, under the policy that is followed.
        target_policy: Shape (S, A). The policy whose values are learned. With both policies the task is for
            prediction too, and otherwise only for control.
        features: Shape (S, n). A row of n features for each state. They are tabular by default.
        interest: Shape (S,). How much each state's value matters, in errors and emphasis. It is 1 by default.
        states: The states' names, for plots, messages and logs. By default they are the numbers from 0.
        actions: The actions' names, likewise.
        axes: Another order for the three axes of `transitions`, such as ("action", "state", "next_state"). It must be
            given if S equals A.

    Examples:
        >>> transitions = np.zeros((3, 2, 3))
        >>> transitions[0, 0, 1] = transitions[0, 1, 2] = transitions[1, 0, 2] = 1
        >>> rlrun.MDP(transitions, rewards=[[0, 0.5], [1, 0], [0, 0]], gamma=0.9, start=[1, 0, 0], terminal=[2])
        MDP(3 states, 2 actions, gamma=0.9)
    """

    def __init__(
        self,
        transitions: ArrayLike,
        rewards: ArrayLike,
        gamma: float,
        start: ArrayLike,
        *,
        terminal: Sequence[int | str] | ArrayLike = (),
        continuing: bool = False,
        behavior_policy: ArrayLike | None = None,
        target_policy: ArrayLike | None = None,
        features: ArrayLike | None = None,
        interest: ArrayLike | None = None,
        states: Sequence[object] | None = None,
        actions: Sequence[object] | None = None,
        axes: Sequence[str] | None = None,
    ) -> None:
        try:
            layout = Layout(transitions, axes, states, actions)
            probabilities = layout.by_outcome("transitions", transitions)
            reward_table = _read_rewards(rewards, layout)
            is_terminal = _read_terminal(terminal, layout)
            start_probabilities = layout.by_state("start", start)
            _check_terminal_states(is_terminal, start_probabilities, reward_table)
            discount = _read_gamma(gamma)
            check_size(len(layout.states.names), len(layout.actions.names), int(np.count_nonzero(probabilities)), "it")
            self._definition = Definition(
                source=_SOURCE,
                states=layout.states.names,
                actions=layout.actions.names,
                gamma=discount,
                start=start_probabilities,
                outcomes=_list_outcomes(probabilities, reward_table, is_terminal),
                policies=_read_policies(behavior_policy, target_policy, layout),
                features=None if features is None else _read_features(features, layout.states),
                interest=None if interest is None else layout.by_state("interest", interest),
                continuing=_read_continuing(continuing),
                numbered=True,
            )
        except InputError as error:
            raise InputError(f"{_SOURCE}: {error}") from error
        self.build()  # so that the remaining checks fail here, at the user's own line

    @cached_property
    def digest(self) -> str:
        """A hash of the contents, so that stored results are reused for equal MDPs and only for them."""
        definition = self._definition
        contents = [_array_digest(array) for array in _arrays_of(definition).values()]
        described = [definition.states, definition.actions, definition.gamma, contents]
        if definition.continuing:
            described.append("continuing")
        return digest(described)

    def build(self) -> tuple[Task, ...]:
        """The task for prediction, if there are both policies, and the task for control.

        A task's function returns these, to make the MDP available on the command line.
        """
        return self._definition.build()

    def __repr__(self) -> str:
        definition = self._definition
        return f"MDP({len(definition.states)} states, {len(definition.actions)} actions, gamma={definition.gamma:g})"


def save_mdp(mdp: MDP, file: BinaryIO) -> None:
    """Write an MDP as a .npz archive, which `load_mdp` reads."""
    definition = mdp._definition
    members: dict[str, Any] = {"names": json.dumps([definition.states, definition.actions]), "gamma": definition.gamma}
    members["continuing"] = definition.continuing
    for name, array in _arrays_of(definition).items():
        if array is not None:
            members[name] = array
    np.savez_compressed(file, **members)


def load_mdp(path: Path) -> MDP:
    """Read an MDP that `save_mdp` wrote."""
    with np.load(path) as archive:
        members = dict(archive)
    states, actions = json.loads(members["names"].item())
    mdp = MDP.__new__(MDP)  # the archive holds a definition, and not the arguments of `__init__`
    mdp._definition = Definition(
        source=_SOURCE,
        states=tuple(states),
        actions=tuple(actions),
        gamma=members["gamma"].item(),
        start=members["start"],
        outcomes=members["outcomes"],
        policies={name: members[name] for name in POLICIES if name in members},
        features=members.get("features"),
        interest=members.get("interest"),
        continuing=bool(members.get("continuing", False)),
        numbered=True,
    )
    return mdp


def _arrays_of(definition: Definition) -> dict[str, Array | None]:
    """A definition's arrays, with None for those that were not given. Stored digests depend on this order."""
    return {
        "start": definition.start,
        "outcomes": definition.outcomes,
        "behavior_policy": definition.policies.get("behavior_policy"),
        "target_policy": definition.policies.get("target_policy"),
        "features": definition.features,
        "interest": definition.interest,
    }


def _array_digest(array: Array | None) -> tuple[tuple[int, ...], str] | None:
    if array is None:
        return None
    return array.shape, digest(array.tobytes())


def _read_rewards(rewards: ArrayLike, layout: Layout) -> Array:
    if as_floats("rewards", rewards).ndim == 3:
        return layout.by_outcome("rewards", rewards)
    return layout.by_pair("rewards", rewards)


def _read_gamma(gamma: float) -> float:
    discount = as_floats("gamma", gamma)
    if discount.ndim > 0:
        raise InputError("gamma must be one number.")
    return float(discount)


def _read_continuing(continuing: object) -> bool:
    if not isinstance(continuing, bool | np.bool_):
        raise InputError("continuing must be True or False.")
    return bool(continuing)


def _read_policies(behavior: ArrayLike | None, target: ArrayLike | None, layout: Layout) -> dict[str, Array]:
    policies = {}
    if behavior is not None:
        policies["behavior_policy"] = layout.by_pair("behavior_policy", behavior)
    if target is not None:
        policies["target_policy"] = layout.by_pair("target_policy", target)
    return policies


def _read_features(features: ArrayLike, states: Axis) -> Array:
    headings = getattr(features, "columns", ())  # a DataFrame has them
    for heading in headings:
        if is_state_heading(str(heading)):
            raise InputError(f"the column {heading} would be a feature. Pass features.set_index({heading!r}).")
    return as_floats("features", features, [states])


def _read_terminal(terminal: object, layout: Layout) -> Array:
    """The mask of the terminal states, from one state, a list of states, or a mask."""
    names = layout.states.names
    if isinstance(terminal, Mapping):
        raise InputError("terminal must list states, or be a mask of True and False.")
    listed = [terminal]
    if isinstance(terminal, Iterable) and not isinstance(terminal, str):
        listed = list(terminal)

    if listed and all(isinstance(entry, bool | np.bool_) for entry in listed):
        return layout.by_state("terminal", terminal) > 0
    if len(listed) == len(names) and all(entry in (0, 1) for entry in listed):
        raise InputError("terminal could be a mask, or the numbers of states. Write a mask with True and False.")
    is_terminal = np.zeros(len(names), bool)
    for state in listed:
        is_terminal[_state_number(state, names)] = True
    return is_terminal


def _state_number(state: object, names: tuple[str, ...]) -> int:
    """The number of a terminal state that is given by its name or by its number."""
    meanings = set()
    if str(state) in names:
        meanings.add(names.index(str(state)))
    if isinstance(state, int | np.integer) and not isinstance(state, bool) and 0 <= state < len(names):
        meanings.add(int(state))
    if not meanings:
        raise InputError(f"terminal has {state!r}, which is no state's name or number. {nearest(state, names)}")
    if len(meanings) > 1:
        raise InputError(f"terminal has {state}, which is one state's name and another's number. Give names as text.")
    return meanings.pop()


def _check_terminal_states(is_terminal: Array, start: Array, rewards: Array) -> None:
    """No step is taken in a terminal state, so it can be no start, and a reward of its own would be lost."""
    if (start[is_terminal] > 0).any():
        raise InputError("start gives a probability to a terminal state, where no episode can begin.")
    if rewards.ndim == 3:
        return
    # A number that other states have too is taken for filling, as in an array that is -1 everywhere.
    filling = np.append(rewards[~is_terminal], 0)
    if not np.isin(rewards[is_terminal], filling).all():
        raise InputError(
            "a terminal state's rewards are never paid. Put them on the steps that enter it, and make its own 0."
        )


def _list_outcomes(probabilities: Array, rewards: Array, is_terminal: Array) -> Array:
    """An `Outcome` in each row, for each transition that can happen."""
    can_happen = (probabilities != 0) & ~is_terminal[:, None, None]
    state, action, arrival = np.nonzero(can_happen)
    if len(state) == 0:
        raise InputError("no state has an action. Each row of transitions is terminal or all zeros.")
    probability = probabilities[state, action, arrival]
    next_state = np.where(is_terminal[arrival], END, arrival)
    reward = rewards[state, action, arrival] if rewards.ndim == 3 else rewards[state, action]
    return np.column_stack([state, action, probability, next_state, reward])
