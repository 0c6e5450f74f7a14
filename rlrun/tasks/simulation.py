"""A user's simulator and policies, as functions."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import get_type_hints

import numpy as np
from numpy.typing import ArrayLike

from rlrun.compiler import Constant
from rlrun.errors import InputError, blame
from rlrun.tasks.features.tiles import TileCount, tile_coder
from rlrun.tasks.model import numbers_as_names
from rlrun.tasks.simulator import Action, Dynamics, Equations, Move, Simulator, Start
from rlrun.tasks.task import (
    ControlTask,
    Discount,
    MeasuredStates,
    PolicyFunction,
    RolloutCount,
    SimulatedPrediction,
    Task,
)
from rlrun.values import Array, Count, Probability, checked

_NUMBER_FIELDS = ("gamma", "behavior_epsilon", "tilings", "tiles", "max_steps", "measured_states", "rollouts")


@dataclass(frozen=True, eq=False)
class Simulation:
    """A task with no table of states, to pass as `rlrun.run(task=...)`. A state is a NumPy vector of numbers.

    The functions are compiled, so they may use only what docs/compiled-python.md lists, and must draw random numbers
    from `rng`. With `engine=numpy` they run as they are.

    Args:
        start: `start(rng)` returns the first state of an episode.
        move: `move(state, action, rng)` returns the next state, the reward, and whether that state is terminal.
            The action is a number, counted from 0.
        ranges: A `[lowest, highest]` for each entry of a state, for the tile coding. A state outside them falls into
            the outermost tiles.
        actions: How many there are, or their names.
        gamma: The discount, from 0 to 1.
        target_policy: `target_policy(state)` returns the actions' probabilities, as a vector. With it the task is for
            prediction too, and without it only for control.
        behavior_policy: The same for the policy that is followed in prediction. It is the target policy by default.
        behavior_epsilon: The chance of a uniform action in place of the behaviour policy's.
        tilings: How many shifted grids of tiles there are.
        tiles: How many tiles of a grid span each range.
        max_steps: The length at which an episode is cut off, by default 10,000. True values are not cut off.
        measured_states: How many of the behaviour's states RMSVE is taken over, by default 1,000.
        rollouts: How many returns are averaged for each such state's true value if they are random, by default 100.

    Examples:
        >>> def start(rng):
        ...     return np.array([0.5])
        >>> def move(state, action, rng):
        ...     x = state[0] + 0.1 * (2 * action - 1) + rng.normal(0, 0.05)
        ...     return np.array([x]), x > 1, x < 0 or x > 1
        >>> task = rlrun.Simulation(start, move, ranges=[[0, 1]], actions=["left", "right"], gamma=0.9)
    """

    start: Start
    move: Callable[[Array, int, np.random.Generator], tuple[Array, float, bool]]
    _: KW_ONLY
    ranges: ArrayLike
    actions: int | Sequence[str]
    gamma: Discount
    target_policy: PolicyFunction | None = None
    behavior_policy: PolicyFunction | None = None
    behavior_epsilon: Probability = 0.0
    tilings: TileCount = 8
    tiles: TileCount = 8
    max_steps: Count = SimulatedPrediction.max_steps
    measured_states: MeasuredStates = SimulatedPrediction.measured_states
    rollouts: RolloutCount = SimulatedPrediction.rollouts

    def __post_init__(self) -> None:
        annotations = get_type_hints(Simulation, include_extras=True)
        for name in _NUMBER_FIELDS:
            value = checked(f"Simulation: {name}", getattr(self, name), annotations[name])
            object.__setattr__(self, name, value)  # the class is frozen
        if self.target_policy is None and (self.behavior_policy or self.behavior_epsilon):
            raise InputError("Simulation: there is a behaviour but no target_policy. Prediction needs that.")
        self._try_functions()

    def build(self) -> tuple[Task, ...]:
        """The task for prediction, if there is a target policy, and the task for control.

        A task's function returns these, to make the simulation available on the command line.
        """
        ranges = np.array(self.ranges, float)
        simulator = Simulator(
            open=partial(_open, self.start, self.move),
            observation_size=len(ranges),
            tiles=partial(tile_coder, ranges, self.tilings, self.tiles),
            actions=_action_names(self.actions),
        )
        control = ControlTask(self.gamma, simulator, max_steps=self.max_steps)
        if self.target_policy is None:
            return (control,)
        prediction = SimulatedPrediction(
            simulator,
            self.gamma,
            target_policy=self.target_policy,
            behavior_policy=self.behavior_policy,
            behavior_epsilon=self.behavior_epsilon,
            max_steps=self.max_steps,
            measured_states=self.measured_states,
            rollouts=self.rollouts,
        )
        return prediction, control

    def _try_functions(self) -> None:
        """Call each function once in plain Python, where a wrong shape can still be named."""
        rng = np.random.default_rng(0)
        action_count = len(_action_names(self.actions))
        state = _call(self.start, "start", rng)
        if not isinstance(state, np.ndarray) or state.ndim != 1 or len(state) == 0:
            raise InputError(f"Simulation: start must return a vector, as in np.array([0.0]), not {state!r}.")
        _check_ranges(self.ranges, len(state))
        for action in range(action_count):
            _try_move(self.move, state, action, rng)
        if self.target_policy is not None:
            _try_policy(self.target_policy, "target_policy", state, action_count)
        if self.behavior_policy is not None:
            _try_policy(self.behavior_policy, "behavior_policy", state, action_count)


def _action_names(actions: int | Sequence[str]) -> tuple[str, ...]:
    if np.ndim(actions) == 0:
        return numbers_as_names(checked("Simulation: actions", actions, Count))
    assert not isinstance(actions, int)
    return tuple(str(name) for name in actions)


def _check_ranges(ranges: ArrayLike, size: int) -> None:
    pairs = np.array(ranges, object)
    if pairs.shape != (size, 2) or not all(-np.inf < low < high < np.inf for low, high in pairs):
        raise InputError(f"Simulation: ranges needs a finite [lowest, highest] for each of {size} entries.")


def _try_move(move: Move, state: Array, action: int, rng: np.random.Generator) -> None:
    result = _call(move, "move", state.astype(float), action, rng)
    expected_shapes = [state.shape, (), ()]
    if not isinstance(result, tuple) or [np.shape(part) for part in result] != expected_shapes:
        raise InputError(
            f"Simulation: move must return a state like start's, a reward and True or False, not {result!r}."
        )


def _try_policy(policy: PolicyFunction, name: str, state: Array, action_count: int) -> None:
    result = _call(policy, name, state.astype(float))
    if not isinstance(result, np.ndarray) or result.shape != (action_count,):
        raise InputError(f"Simulation: {name} must return an array of {action_count} probabilities, not {result!r}.")


def _call(function: Callable[..., object], name: str, *arguments: object) -> object:
    """Call a user's function, so that an error in it points at their line."""
    if not hasattr(function, "__code__"):
        raise InputError(f"Simulation: {name} must be a function, not {function!r}.")
    try:
        return function(*arguments)
    except Exception as error:
        raise blame(error, function.__code__.co_filename) from error


class _FiniteEquations(Equations):
    """A user's equations. They must give finite numbers, since any other would fall in no tile."""

    state: Constant[Array]

    def __init__(self, start: Start, move: Move, rng: np.random.Generator) -> None:
        super().__init__(start, move, _observe_finite, rng)

    def step(self, action: Action) -> tuple[float, bool, bool]:
        reward, terminated, truncated = Equations.step(self, action)
        if not np.isfinite(reward):
            raise InputError("The simulator gave a reward that is not finite.")
        return float(reward), bool(terminated), truncated


def _observe_finite(state: Array) -> Array:
    if not np.isfinite(state).all():
        raise InputError("The simulator gave a state that is not finite.")
    return state.copy()


def _open(start: Start, move: Move, rng: np.random.Generator) -> AbstractContextManager[Dynamics]:
    return nullcontext(_FiniteEquations(start, move, rng))
