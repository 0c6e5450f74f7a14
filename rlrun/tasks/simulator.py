"""A world with no table of states, which can only be stepped."""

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

Action = int | Array  # the number of a choice, or a continuous action's vector

# `start(rng)` gives a first state.
Start = Callable[[np.random.Generator], Array]
# `move(state, action, rng)` gives the next state, the reward and whether that state is terminal. It takes one kind of
# `Action`, and which one depends on the task.
Move = Callable[[Array, Any, np.random.Generator], tuple[Array, float, bool]]
# `observe(state)` gives what the agent sees.
Observe = Callable[[Array], Array]


class Dynamics(Protocol):
    """One running instance of a simulator."""

    @property
    def observation(self) -> Array:
        """What the agent sees now."""

    @property
    def allowed(self) -> Array | None:
        """Which actions may be taken now, or None if all always may."""

    def reset(self) -> None:
        """Start an episode."""

    def step(self, action: Action) -> tuple[float, bool, bool]:
        """Take an action, and return the reward, whether the episode is terminated, and whether it is truncated."""

    def own_reward(self, reward: float) -> float:
        """The last step's reward in the task's own units. The agent learns from `reward`, which may be scaled."""


@dataclass(frozen=True)
class Simulator:
    """The description of a simulated world. `with simulator.open(rng) as dynamics` gives an instance of it."""

    open: Callable[[np.random.Generator], AbstractContextManager[Dynamics]]
    observation_size: int
    tiles: Callable[[], Tiles]  # asked for only if they are used, since they need bounds
    actions: tuple[str, ...]  # the names of the choices, or of a continuous action's dimensions
    limits: Array | None = None  # a continuous action's lowest and highest values, as two rows
    holds_gil: bool = False  # it is stepped in Python, and may keep a state from one episode to the next
    has_mask: bool = False  # its dynamics say which actions are `allowed` in each state

    def network_inputs(self, slots: int) -> Observations:
        """Room for so many observations, in the form that a network reads."""
        return Observations(self.observation_size, slots)

    def random_action(self, rng: np.random.Generator, allowed: Array | None = None) -> Action:
        """An action drawn uniformly, from all or from those that are allowed."""
        if allowed is not None:
            return int(rng.choice(np.flatnonzero(allowed)))
        if self.limits is None:
            return int(rng.integers(len(self.actions)))
        low, high = self.limits
        return np.asarray(rng.uniform(low, high))

    def global_state(self) -> GlobalState:
        """What the simulator can reach outside of itself when it runs in Python."""
        return GlobalState()

    def can_be_evaluated(self) -> bool:
        """Whether a second instance can be stepped without changing the first. A notice tells of any trouble."""
        return True

    def catch_up(self, twin: Dynamics, training: Dynamics, rng: np.random.Generator) -> None:
        """Give evaluation's instance, the `twin`, the state that training's keeps between episodes.

        Equations keep none, so by default this does nothing.
        """


class Equations:
    """`Dynamics` that are given by compiled functions of a state vector."""

    state: Constant[Array]
    allowed = None

    def __init__(self, start: Start, move: Move, observe: Observe, rng: np.random.Generator) -> None:
        self.start = start
        self.move = move
        self.observe = observe
        self.rng = rng
        example = start(np.random.default_rng(0))
        self.state = np.zeros(len(example))

    @property
    def observation(self) -> Array:
        return self.observe(self.state)

    def reset(self) -> None:
        self.state[:] = self.start(self.rng)

    def step(self, action: Action) -> tuple[float, bool, bool]:
        next_state, reward, terminated = self.move(self.state.copy(), action, self.rng)
        self.state[:] = next_state
        return reward, terminated, False

    def own_reward(self, reward: float) -> float:
        return reward


def whole_state(state: Array) -> Array:
    """The observation of an agent that sees the state itself."""
    return state


def compiled_simulator(
    start: Start,
    move: Move,
    tiles: Callable[[], Tiles],
    actions: tuple[str, ...],
    limits: Array | None = None,
    observe: Observe = whole_state,
) -> Simulator:
    """The simulator of a built-in task whose dynamics are these functions."""
    example = observe(start(np.random.default_rng(0)))
    return Simulator(partial(_open, start, move, observe), len(example), tiles, actions, limits)


def _open(start: Start, move: Move, observe: Observe, rng: np.random.Generator) -> AbstractContextManager[Dynamics]:
    return nullcontext(Equations(start, move, observe, rng))
