"""What a task's function returns: a prediction task, a control task, or a tuple of both with the default first.

Stored results know a built task by a digest under the name of each field, here and in the records that hang from
these. So a field cannot be renamed without a migration.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np

from rlrun.compiler.graph.inputs import MAIN
from rlrun.errors import InputError
from rlrun.modes import Mode
from rlrun.tasks.exact import ExactValues, TargetPolicy, solve_values, stationary_distribution
from rlrun.tasks.features.sets import FeatureChoice, FeatureSet
from rlrun.tasks.model import Model
from rlrun.tasks.rates import differential_values
from rlrun.tasks.simulator import Simulator
from rlrun.tasks.spaces import Spaces
from rlrun.values import Array, Count, Probability, Range

Discount = Probability
MeasuredStates = Annotated[int, Range(1, 10**6)]
RolloutCount = Annotated[int, Range(2, 10**6)]
# From a number of features and a generator to the starting weights, by the names of the learner's fields.
InitialWeights = Callable[[int, np.random.Generator], dict[str, Array]]
# From an observation to the actions' probabilities. It is compiled.
PolicyFunction = Callable[[Array], Array]


@dataclass(frozen=True)
class TaskOptions:
    """The keys that every task has, beside its function's arguments."""

    features: str | None = None  # one of the task's feature sets, "tabular", or a file
    log: str | None = None  # a logged trajectory, to learn from in place of sampling
    weighting: Literal["visits", "uniform"] = "visits"  # how errors weigh the states
    max_steps: Count | None = None  # where an episode is cut off, in place of the task's own limit
    emphasis_features: str | None = None  # other features for the weights that estimate the emphasis
    critic_features: str | None = None  # other features for an actor's critic

    @property
    def separate_sets(self) -> dict[str, str]:
        """The choice of features for each kind of weights that has its own."""
        separate = {}
        for name, choice in (("emphasis", self.emphasis_features), ("critic", self.critic_features)):
            if choice is not None and choice != self.features:
                separate[name] = choice
        return separate

    def feature_choices(self, sets: Mapping[str, FeatureSet], model: Model) -> dict[str, FeatureChoice]:
        """The features that these keys choose from a finite task's `sets`: the main ones, and each separate set."""
        choices = {MAIN: FeatureChoice("task.features", self.features, sets, model.states)}
        for name, choice in self.separate_sets.items():
            choices[name] = FeatureChoice(f"task.{name}_features", choice, sets, model.states)
        return choices

    def refuse_tables(self) -> None:
        """Raise an error if any key chooses a table of features, which a simulator has no states for."""
        for key in ("features", "emphasis_features", "critic_features"):
            if getattr(self, key) is not None:
                raise InputError(
                    f"task.{key} needs a task with a finite model. This one is tile-coded: "
                    "set task.tilings and task.tiles."
                )


@dataclass(frozen=True, eq=False)
class PredictionTask:
    """Learning the values of one or more target policies in a finite model, while following a behaviour policy."""

    model: Model
    gamma: float
    behavior: Array
    target_policies: tuple[TargetPolicy, ...]
    feature_sets: Mapping[str, FeatureSet] = field(default_factory=dict)  # the first is the default
    interest: Array | None = None  # how much each state's value matters; 1 by default
    initial: InitialWeights | None = None  # 0 by default
    xi: tuple[float, float] | None = None  # ABTD's ξ₀ and ξ_max, where a published study departs from their definition
    source: str = "the task"  # its name in messages
    continuing: bool = False  # it never ends, so gamma may be 1

    modes = (Mode.PREDICTION,)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of states and actions."""
        return self.model.shape

    @cached_property
    def d(self) -> Array:
        """The behaviour's long-run share of steps in each state."""
        return stationary_distribution(self.model, self.behavior, self.source)

    @cached_property
    def exact_values(self) -> list[ExactValues]:
        """The true values of each target policy."""
        visited = self.model.visited(self.behavior)
        interest = np.ones(len(visited)) if self.interest is None else self.interest
        if is_differential(self):
            (target,) = self.target_policies
            return [differential_values(self.model, target.policy, visited, interest, self.source)]
        return [
            solve_values(self.model, self.gamma, target, visited, interest, self.source)
            for target in self.target_policies
        ]


@dataclass(frozen=True, eq=False)
class SimulatedPrediction:
    """Learning a target policy's values in a simulator. The true values are estimated from sampled returns."""

    simulator: Simulator
    gamma: float
    target_policy: PolicyFunction
    behavior_policy: PolicyFunction | None = None  # the target policy by default
    behavior_epsilon: float = 0.0  # the chance of a uniform action in its place
    max_steps: int = 10_000  # where an episode is cut off, unless task.max_steps says otherwise
    measured_states: int = 1000  # how many of the behaviour's states the error is taken over
    rollouts: int = 100  # returns sampled from each of those, unless returns turn out not to be random
    source: str = "the task"  # its name in messages

    modes = (Mode.PREDICTION,)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of states and actions. A simulator has 0 states, since they cannot be counted."""
        return 0, len(self.simulator.actions)


@dataclass(frozen=True, eq=False)
class SeriesPrediction:
    """Predicting the discounted future of one column of a time series. Each column has a number for each row."""

    cumulant_name: str
    cumulant: Array
    inputs: Mapping[str, Array]  # the columns to predict it from, by their names
    gamma: float
    source: str = "the series"  # its name in messages

    modes = (Mode.PREDICTION,)
    shape = (0, 1)  # its states cannot be counted, and there is nothing to do but go on


def _one_if_marked(marked: bool) -> float:
    return float(marked)


class Measure(NamedTuple):
    """A task's own metric, worked out from whether each episode took one of the task's marked actions."""

    label: str
    from_marked: Callable[[bool], float] = _one_if_marked  # gives each episode's value in turn. It is compiled
    cumulative: bool = False  # each value sums up the run so far, so values are not averaged over windows


class World(NamedTuple):
    """The finite model of a control task, with the actions that its `Measure`s watch for."""

    model: Model
    marked: Array | None = None  # a mask of states × actions


@dataclass(frozen=True, eq=False)
class ControlTask:
    """Learning to act, in a finite model or in a simulator."""

    gamma: float
    world: World | Callable[[np.random.Generator], World] | Simulator  # a function where each run draws its own
    feature_sets: Mapping[str, FeatureSet] = field(default_factory=dict)  # the first is the default
    measures: Mapping[str, Measure] = field(default_factory=dict)  # by their names in `metrics`
    max_steps: int = 10_000  # where an episode is cut off, unless task.max_steps says otherwise
    source: str = "the task"  # its name in messages
    needs_actor: bool = False  # action values cannot solve it, so an actor is the default
    # For a finite model: a behaviour to follow, a policy to learn about, and each state's interest.
    behavior: Array | None = None
    target_policy: Array | None = None
    interest: Array | None = None
    initial: InitialWeights | None = None
    gym_spaces: Spaces | None = None  # those of its Gymnasium environment, for a trained agent to act in
    continuing: bool = False  # it never ends, so gamma may be 1. Its `max_steps` must be NO_LIMIT

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of states and actions. A simulator has 0 states, since they cannot be counted."""
        if isinstance(self.world, Simulator):
            return 0, len(self.world.actions)
        if isinstance(self.world, World):
            return self.world.model.shape
        example = self.world(np.random.default_rng(0))
        return example.model.shape

    @property
    def modes(self) -> tuple[Mode, ...]:
        """The kinds of agent that can run on it, with the default first."""
        if isinstance(self.world, Simulator) and self.world.limits is not None:
            return (Mode.CONTINUOUS_ACTOR,)
        if self.needs_actor:
            return Mode.DISCRETE_ACTOR, Mode.ACTION_VALUES
        return Mode.ACTION_VALUES, Mode.DISCRETE_ACTOR


Task = PredictionTask | SimulatedPrediction | SeriesPrediction | ControlTask


def simulator_of(task: Task) -> Simulator | None:
    """A task's simulator, or None if it is finite or a series."""
    if isinstance(task, SimulatedPrediction):
        return task.simulator
    if isinstance(task, ControlTask) and isinstance(task.world, Simulator):
        return task.world
    return None


def is_continuing(task: Task) -> bool:
    """Whether a task is marked as one that never ends and is never cut off. Only a finite one can be."""
    return isinstance(task, PredictionTask | ControlTask) and task.continuing


def is_differential(task: Task) -> bool:
    """Whether a task's true values are differential ones, since its undiscounted rewards add up without end."""
    return is_continuing(task) and task.gamma == 1
