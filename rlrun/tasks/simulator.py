"""A world with no table of states."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from rlrun.compiler import Constant
from rlrun.tasks.features.observations import Observations
from rlrun.tasks.features.tiles import Tiles
from rlrun.tasks.global_state import GlobalState
from rlrun.values import Array


class Dynamics(Protocol):
    @property
    def observation(self) -> Array: ...

    def reset(self) -> None: ...

    def step(self, action: Any) -> tuple[float, bool, bool]:
        """The reward, and whether the episode is terminated or truncated."""

    def own_reward(self, reward: float) -> float:
        """The last step's reward in the task's own units. The agent learns from `reward`, which may be scaled."""


@dataclass(frozen=True)
class Simulator:
    open: Callable[[np.random.Generator], AbstractContextManager[Dynamics]]
    observation_size: int
    tiles: Callable[[], Tiles]  # asked for only if they are used, since they need bounds
    actions: tuple[str, ...]  # the names of the choices, or of a continuous action's dimensions
    limits: Array | None = None  # a continuous action's lowest and highest values, as two rows
    holds_gil: bool = False  # it is stepped in Python, and may keep a state from one episode to the next

    def network_inputs(self, slots: int) -> Observations:
        return Observations(self.observation_size, slots)

    def random_action(self, rng: np.random.Generator) -> int | Array:
        if self.limits is None:
            return int(rng.integers(len(self.actions)))
        low, high = self.limits
        return np.asarray(rng.uniform(low, high))

    def global_state(self) -> GlobalState:
        """What it can reach outside of itself when it runs in Python."""
        return GlobalState()

    def can_be_evaluated(self) -> bool:
        """Whether a second instance can be stepped without changing the first. A notice tells of any trouble."""
        return True

    def catch_up(self, twin: Any, training: Any, rng: np.random.Generator) -> None:
        """Give evaluation's dynamics the state that those of training keep between episodes. Equations keep none."""


def _itself(state: Array) -> Array:
    return state


class Equations:
    """Dynamics given by compiled functions of a state vector.

    `start(rng)` gives a first state, `move(state, action, rng)` the next state, the reward and whether that state is
    terminal, and `observe(state)` what the agent sees.
    """

    state: Constant[Array]

    def __init__(self, start: Any, move: Any, observe: Any, rng: np.random.Generator) -> None:
        self.start, self.move, self.observe, self.rng = start, move, observe, rng
        self.state = np.zeros(len(start(np.random.default_rng(0))))

    @property
    def observation(self) -> Array:
        return self.observe(self.state)

    def reset(self) -> None:
        self.state[:] = self.start(self.rng)

    def step(self, action: Any) -> tuple[float, bool, bool]:
        self.state[:], reward, terminated = self.move(self.state.copy(), action, self.rng)
        return reward, terminated, False

    def own_reward(self, reward: float) -> float:
        return reward


def compiled_simulator(
    start: Any,
    move: Any,
    tiles: Callable[[], Tiles],
    actions: tuple[str, ...],
    limits: Array | None = None,
    observe: Any = _itself,
) -> Simulator:
    size = len(observe(start(np.random.default_rng(0))))
    return Simulator(partial(_open, start, move, observe), size, tiles, actions, limits)


def _open(start: Any, move: Any, observe: Any, rng: np.random.Generator) -> AbstractContextManager[Dynamics]:
    return nullcontext(Equations(start, move, observe, rng))
