"""What a task's function returns: a prediction task, a control task, or a tuple of both with the default first."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np

from rlrun.compiler.graph.update import MAIN
from rlrun.errors import InputError
from rlrun.modes import Mode
from rlrun.tasks.exact import ExactValues, TargetPolicy, solve_question, stationary_distribution
from rlrun.tasks.features.sets import FeatureChoice, FeatureSet
from rlrun.tasks.model import Model
from rlrun.tasks.simulator import Simulator
from rlrun.values import Array, Count, Probability, Range

Discount = Probability
MeasuredStates = Annotated[int, Range(1, 10**6)]
RolloutCount = Annotated[int, Range(2, 10**6)]
# From a number of features and a generator to the starting weights, by the names of the state's fields.
InitialWeights = Callable[[int, np.random.Generator], dict[str, Array]]


@dataclass(frozen=True)
class TaskOptions:
    """The keys that every task has, beside its function's arguments."""

    features: str | None = None
    log: str | None = None
    weighting: Literal["visits", "uniform"] = "visits"
    max_steps: Count | None = None
    emphasis_features: str | None = None
    critic_features: str | None = None

    @property
    def separate_sets(self) -> dict[str, str]:
        """The choice of features for each kind of weights that has its own."""
        given = {"emphasis": self.emphasis_features, "critic": self.critic_features}
        return {name: choice for name, choice in given.items() if choice not in (None, self.features)}  # type: ignore[misc]

    def feature_choices(self, sets: Mapping[str, FeatureSet], model: Model) -> dict[str, FeatureChoice]:
        main = {MAIN: FeatureChoice("task.features", self.features, sets, model.states)}
        return main | {
            name: FeatureChoice(f"task.{name}_features", choice, sets, model.states)
            for name, choice in self.separate_sets.items()
        }

    def refuse_tables(self) -> None:
        """For a simulator."""
        for key in ("features", "emphasis_features", "critic_features"):
            if getattr(self, key) is not None:
                raise InputError(
                    f"task.{key} needs a task with a finite model. This one is tile-coded: "
                    "set task.tilings and task.tiles."
                )


@dataclass(frozen=True, eq=False)
class PredictionTask:
    model: Model
    gamma: float
    behavior: Array
    target_policies: tuple[TargetPolicy, ...]
    feature_sets: Mapping[str, FeatureSet] = field(default_factory=dict)  # the first is the default
    interest: Array | None = None
    initial: InitialWeights | None = None
    xi: tuple[float, float] | None = None  # ABTD's, where a published study departs from their definition
    source: str = "the task"

    modes = (Mode.PREDICTION,)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of states and actions."""
        return self.model.shape

    @cached_property
    def d(self) -> Array:
        return stationary_distribution(self.model, self.behavior, self.source)

    @cached_property
    def exact_values(self) -> list[ExactValues]:
        reached = self.model.reachable(self.model.start > 0, self.behavior)
        interest = np.ones(len(reached)) if self.interest is None else self.interest
        return [
            solve_question(self.model, self.gamma, one, reached, interest, self.source) for one in self.target_policies
        ]


@dataclass(frozen=True, eq=False)
class SimulatedPrediction:
    """Each policy is a compiled function from an observation to the actions' probabilities."""

    simulator: Simulator
    gamma: float
    target_policy: Callable[[Array], Array]
    behavior_policy: Callable[[Array], Array] | None = None  # the target policy by default
    behavior_epsilon: float = 0.0  # the chance of a uniform action in its place
    max_steps: int = 10_000
    measured_states: int = 1000
    rollouts: int = 100  # from each of those, unless returns turn out not to be random
    source: str = "the task"

    modes = (Mode.PREDICTION,)

    @property
    def shape(self) -> tuple[int, int]:
        return 0, len(self.simulator.actions)


class Measure(NamedTuple):
    """A task's own metric, worked out from whether each episode took one of the task's marked actions."""

    label: str
    from_marked: Callable[[Array], Array] = lambda marked: marked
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
    # For a finite model: a behaviour to follow, a policy to learn about, and each state's interest.
    behavior: Array | None = None
    target_policy: Array | None = None
    interest: Array | None = None
    initial: InitialWeights | None = None

    @property
    def shape(self) -> tuple[int, int]:
        if isinstance(self.world, Simulator):
            return 0, len(self.world.actions)
        return (self.world if isinstance(self.world, World) else self.world(np.random.default_rng(0))).model.shape

    @property
    def modes(self) -> tuple[Mode, ...]:
        if isinstance(self.world, Simulator) and self.world.limits is not None:
            return (Mode.CONTINUOUS_ACTOR,)
        if self.needs_actor:
            return Mode.DISCRETE_ACTOR, Mode.ACTION_VALUES
        return Mode.ACTION_VALUES, Mode.DISCRETE_ACTOR


Task = PredictionTask | SimulatedPrediction | ControlTask
