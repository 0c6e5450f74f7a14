"""A user's finite MDP from arrays in Python."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from rlrun.errors import InputError, nearest
from rlrun.files import digest
from rlrun.tasks.definition import POLICIES, Definition, check_size
from rlrun.tasks.model import END
from rlrun.tasks.task import Task
from rlrun.values import Array

_SOURCE = "MDP"


class MDP:
    """A finite MDP with S states and A actions, to pass as `rlrun.run(task=...)`. The arrays are copied and checked.

    transitions: (S, A, S), the probability of each next state. A row of zeros is an action that the state lacks.
    rewards: (S, A), or (S, A, S) where they depend on the next state.
    start: (S,), the probability of starting in each state.
    terminal: the states, by number or name, whose entry ends the episode. Their own transitions are ignored.
    behavior_policy, target_policy: (S, A). With both the task is for prediction too, and otherwise only for control.
    features: (S, n), tabular by default. interest: (S,), 1 by default.
    states, actions: names for plots, messages and logs; by default the numbers from 0.
    """

    def __init__(
        self,
        transitions: ArrayLike,
        rewards: ArrayLike,
        gamma: float,
        start: ArrayLike,
        *,
        terminal: Sequence[int | str] = (),
        behavior_policy: ArrayLike | None = None,
        target_policy: ArrayLike | None = None,
        features: ArrayLike | None = None,
        interest: ArrayLike | None = None,
        states: Sequence[object] | None = None,
        actions: Sequence[object] | None = None,
    ) -> None:
        chances = _numbers("transitions", transitions)
        if chances.ndim != 3 or chances.shape[0] != chances.shape[2] or not chances.size:
            raise InputError(f"{_SOURCE}: transitions has shape {chances.shape}, not (states, actions, states).")
        shape = chances.shape[:2]
        check_size(shape[0], shape[1], int(np.count_nonzero(chances)), _SOURCE)
        names = _names("states", states, shape[0])
        payoffs = _numbers("rewards", rewards, shape, chances.shape)
        policies = zip(POLICIES, (behavior_policy, target_policy), strict=True)
        self._definition = Definition(
            _SOURCE,
            names,
            _names("actions", actions, shape[1]),
            float(_numbers("gamma", gamma, ())),
            _numbers("start", start, shape[:1]),
            _outcomes(chances, payoffs, [_index(state, names) for state in terminal]),
            {name: _numbers(name, policy, shape) for name, policy in policies if policy is not None},
            None if features is None else _numbers("features", features),
            None if interest is None else _numbers("interest", interest, shape[:1]),
            numbered=True,
        )
        self.build()

    @property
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


def _numbers(name: str, values: ArrayLike, *shapes: tuple[int, ...]) -> Array:
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{_SOURCE}: {name} is not an array of numbers ({error}).") from error
    if shapes and array.shape not in shapes:
        raise InputError(f"{_SOURCE}: {name} has shape {array.shape}, not {' or '.join(map(str, shapes))}.")
    return array


def _names(kind: str, given: Sequence[object] | None, count: int) -> tuple[str, ...]:
    names = tuple(map(str, range(count) if given is None else given))
    if len(names) != count or len(set(names)) != count:
        raise InputError(f"{_SOURCE}: {kind} must be {count} different names, one for each in transitions.")
    return names


def _index(state: int | str, names: tuple[str, ...]) -> int:
    if isinstance(state, str) and state in names:
        return names.index(state)
    if isinstance(state, int | np.integer) and not isinstance(state, bool) and 0 <= state < len(names):
        return int(state)
    raise InputError(f"{_SOURCE}: terminal has {state!r}, which is no state's name or number. {nearest(state, names)}")


def _outcomes(chances: Array, rewards: Array, terminal: list[int]) -> Array:
    chances[terminal] = 0
    state, action, arrival = cells = np.nonzero(chances)
    if not len(state):
        raise InputError(f"{_SOURCE}: no state has an action. Each row of transitions is terminal or all zeros.")
    next_state = np.where(np.isin(arrival, terminal), END, arrival)
    return np.column_stack([state, action, chances[cells], next_state, rewards[cells[: rewards.ndim]]])
