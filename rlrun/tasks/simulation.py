"""A user's simulator and policies, as functions."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import ArrayLike

from rlrun.compiler import Constant
from rlrun.errors import InputError, blame
from rlrun.tasks.features.tiles import TileCount, tile_coder
from rlrun.tasks.simulator import Equations, Simulator
from rlrun.tasks.task import ControlTask, Discount, MeasuredStates, RolloutCount, SimulatedPrediction, Task
from rlrun.values import Array, Count, Probability, checked


@dataclass(frozen=True, eq=False)
class Simulation:
    """A task with no table of states, to pass as `rlrun.run(task=...)`. A state is a vector of numbers.

    start(rng): a first state.
    move(state, action, rng): the next state, the reward, and whether that state is terminal.
    ranges: the lowest and highest value of each entry of a state, for the tiles.
    actions: how many there are, or their names.
    target_policy(state): the actions' probabilities. With it the task is for prediction too, and not only control.
    behavior_policy(state): the target policy by default. With the chance `behavior_epsilon`, a uniform action is
        taken in its place.
    max_steps: where an episode is cut off.
    measured_states, rollouts: RMSVE is over so many of the behaviour's states. Where returns are random, each true
        value is the mean of so many.
    """

    start: Callable[[np.random.Generator], Array]
    move: Callable[[Array, int, np.random.Generator], tuple[Array, float, bool]]
    _: KW_ONLY
    ranges: ArrayLike
    actions: int | Sequence[str]
    gamma: Discount
    target_policy: Callable[[Array], Array] | None = None
    behavior_policy: Callable[[Array], Array] | None = None
    behavior_epsilon: Probability = 0.0
    tilings: TileCount = 8
    tiles: TileCount = 8
    max_steps: Count = SimulatedPrediction.max_steps
    measured_states: MeasuredStates = SimulatedPrediction.measured_states
    rollouts: RolloutCount = SimulatedPrediction.rollouts

    def __post_init__(self) -> None:
        kinds = get_type_hints(Simulation, include_extras=True)
        for name in ("gamma", "behavior_epsilon", "tilings", "tiles", "max_steps", "measured_states", "rollouts"):
            object.__setattr__(self, name, checked(f"Simulation: {name}", getattr(self, name), kinds[name]))
        if self.target_policy is None and (self.behavior_policy or self.behavior_epsilon):
            raise InputError("Simulation: there is a behaviour but no target_policy. Prediction needs that.")
        self._try_functions()

    @property
    def _action_names(self) -> tuple[str, ...]:
        given = self.actions
        return tuple(map(str, range(checked("Simulation: actions", given, Count)) if np.ndim(given) == 0 else given))  # type: ignore[arg-type]

    def _try_functions(self) -> None:
        """Once in plain Python, where a wrong shape can still be named."""
        rng, actions = np.random.default_rng(0), len(self._action_names)
        state = _called(self.start, "start", rng)
        if not isinstance(state, np.ndarray) or state.ndim != 1 or not len(state):
            raise InputError(f"Simulation: start must return a vector, as in np.array([0.0]), not {state!r}.")
        ranges = np.array(self.ranges, object)
        if ranges.shape != (len(state), 2) or not all(-np.inf < low < high < np.inf for low, high in ranges):
            raise InputError(f"Simulation: ranges needs a finite [lowest, highest] for each of {len(state)} entries.")
        for action in range(actions):
            moved = _called(self.move, "move", state.astype(float), action, rng)
            if not isinstance(moved, tuple) or list(map(np.shape, moved)) != [state.shape, (), ()]:
                raise InputError(
                    f"Simulation: move must return a state like start's, a reward and True or False, not {moved!r}."
                )
        for name in ("target_policy", "behavior_policy"):
            if (policy := getattr(self, name)) is not None:
                found = _called(policy, name, state.astype(float))
                if not isinstance(found, np.ndarray) or found.shape != (actions,):
                    raise InputError(
                        f"Simulation: {name} must return an array of {actions} probabilities, not {found!r}."
                    )

    def build(self) -> tuple[Task, ...]:
        """The task for prediction, if there is a target policy, and the task for control."""
        ranges = np.array(self.ranges, float)
        tiles = partial(tile_coder, ranges, self.tilings, self.tiles)
        simulator = Simulator(partial(_open, self.start, self.move), len(ranges), tiles, self._action_names)
        control = ControlTask(self.gamma, simulator, max_steps=self.max_steps)
        if self.target_policy is None:
            return (control,)
        names = ("target_policy", "behavior_policy", "behavior_epsilon", "max_steps", "measured_states", "rollouts")
        return SimulatedPrediction(simulator, self.gamma, **{name: getattr(self, name) for name in names}), control


def _called(function: Any, name: str, *arguments: Any) -> Any:
    if not hasattr(function, "__code__"):
        raise InputError(f"Simulation: {name} must be a function, not {function!r}.")
    try:
        return function(*arguments)
    except Exception as error:
        raise blame(error, function.__code__.co_filename) from error


class _FiniteEquations(Equations):
    """A number that is not finite would fall in no tile."""

    state: Constant[Array]

    def __init__(self, start: Any, move: Any, rng: np.random.Generator) -> None:
        super().__init__(start, move, _finite, rng)

    def step(self, action: int) -> tuple[float, bool, bool]:
        reward, terminated, truncated = Equations.step(self, action)
        if not np.isfinite(reward):
            raise InputError("The simulator gave a reward that is not finite.")
        return float(reward), bool(terminated), truncated


def _finite(state: Array) -> Array:
    if not np.isfinite(state).all():
        raise InputError("The simulator gave a state that is not finite.")
    return state.copy()


def _open(start: Any, move: Any, rng: np.random.Generator) -> AbstractContextManager[_FiniteEquations]:
    return nullcontext(_FiniteEquations(start, move, rng))
