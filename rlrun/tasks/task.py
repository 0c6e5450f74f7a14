"""What a task's function returns: a prediction task, a control task, or a tuple of both with the default first."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from rlrun.problem import Mode
from rlrun.tasks.exact import Answer, Question, solve_question, stationary_distribution
from rlrun.tasks.model import Model
from rlrun.tasks.tiles import Tiles
from rlrun.values import Array, Count, Probability

Discount = Probability
FeatureSet = Array | Callable[[np.random.Generator], Array]  # a function where each run draws its own


@dataclass(frozen=True)
class TaskOptions:
    """The keys that every task has, beside its function's arguments."""

    features: str | None = None
    log: str | None = None
    weighting: Literal["visits", "uniform"] = "visits"
    max_steps: Count | None = None


@dataclass(frozen=True, eq=False)
class PredictionTask:
    model: Model
    gamma: float
    behavior: Array
    questions: tuple[Question, ...]
    feature_sets: Mapping[str, FeatureSet] = field(default_factory=dict)  # the first is the default
    interest: Array | None = None
    initial: Callable[[int, np.random.Generator], dict[str, Array]] = lambda n, rng: {}  # by the state's field names
    xi: tuple[float, float] | None = None  # ABTD's, where a published study departs from their definition
    source: str = "the task"

    modes = (Mode.PREDICTION,)

    @cached_property
    def d(self) -> Array:
        return stationary_distribution(self.model, self.behavior, self.source)

    @cached_property
    def answers(self) -> list[Answer]:
        reached = self.model.reachable(self.model.start > 0, self.behavior)
        interest = np.ones(len(reached)) if self.interest is None else self.interest
        return [solve_question(self.model, self.gamma, one, reached, interest, self.source) for one in self.questions]


class Ports(NamedTuple):
    """The memory that an agent shares with a simulator."""

    observation: Array
    action: Array  # a choice's number, or a continuous action
    result: Array  # reward, terminated, truncated
    uniform: Array  # a random number, new at each reset

    @classmethod
    def of(cls, observation_size: int, action_size: int) -> "Ports":
        return cls(np.zeros(observation_size), np.zeros(action_size), np.zeros(3), np.zeros(1))


class Simulator(NamedTuple):
    """A world with no table. Opening it, with its ports, a generator and the halt flag, gives its kernel's address.

    The kernel gets the ports' addresses, and RESET or STEP as its count. It overwrites the observation, and after a
    step the result.
    """

    open: Callable[[Ports, np.random.Generator, Array], AbstractContextManager[int]]
    tiles: Tiles
    actions: tuple[str, ...]  # the names of the choices, or of a continuous action's dimensions
    limits: Array | None = None  # a continuous action's lowest and highest values, as two rows
    holds_gil: bool = False


RESET, STEP = 0, 1


class Measure(NamedTuple):
    """A task's own metric, worked out from whether each episode took one of the task's marked actions."""

    label: str
    from_marks: Callable[[Array], Array] = lambda marks: marks
    cumulative: bool = False  # each value sums up the run so far, so values are not averaged over windows


class World(NamedTuple):
    model: Model
    marked: Array | None = None  # for each state and action


@dataclass(frozen=True, eq=False)
class ControlTask:
    gamma: float
    world: World | Callable[[np.random.Generator], World] | Simulator  # a function where each run draws its own
    feature_sets: Mapping[str, FeatureSet] = field(default_factory=dict)
    measures: Mapping[str, Measure] = field(default_factory=dict)
    max_steps: int = 10_000  # where an episode is cut off, unless task.max_steps says otherwise
    source: str = "the task"
    needs_actor: bool = False  # action values cannot solve it, so an actor is the default

    @property
    def modes(self) -> tuple[Mode, ...]:
        if isinstance(self.world, Simulator) and self.world.limits is not None:
            return (Mode.CONTINUOUS_ACTOR,)
        return (Mode.ACTION_VALUES, Mode.DISCRETE_ACTOR)[:: -1 if self.needs_actor else 1]


Task = PredictionTask | ControlTask
