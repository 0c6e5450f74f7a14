"""The part of a control problem that no learner affects: each run's world, features and exact values.

A *world* is what an agent acts in: a finite model or a simulator, with its features. A simulator has no numbered
states, so each observation is stored in a *slot* of its features, whose number then stands for the state.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rlrun.approximators.shape import Features
from rlrun.compiler import Constant
from rlrun.compiler.graph.inputs import MAIN
from rlrun.errors import InputError
from rlrun.exploration.contract import Exploration
from rlrun.seeds import Purpose, Run
from rlrun.tasks.environment import EncodedSimulator, SampledModel
from rlrun.tasks.exact import optimal_action_values, stationary_distribution
from rlrun.tasks.features.observations import Observations
from rlrun.tasks.features.tiles import TileFeatures, Tiles
from rlrun.tasks.rates import optimal_differential_values
from rlrun.tasks.simulator import Simulator
from rlrun.tasks.state_facts import StateFacts
from rlrun.tasks.task import ControlTask, TaskOptions, World
from rlrun.values import Array, read_only

_MAX_HELD_OUTCOMES = 100_000  # in the worlds of one group of runs


class ModelWorld:
    """A finite model with its features."""

    dimensions = 0  # of a continuous action
    holds_gil = False

    def __init__(self, task: ControlTask, world: World, features: Mapping[str, Features]) -> None:
        model = world.model
        self.model = model
        self.states = len(model.states)
        self.actions = model.actions
        self.marked = None if world.marked is None else read_only(np.ascontiguousarray(world.marked, bool))
        self.behavior = task.behavior
        self.target_policy = task.target_policy
        self.interest = task.interest
        self.reward_scale = float(np.max(np.abs(model.reward) + model.reward_sd))
        self._features = features
        self._task = task

    @cached_property
    def reached(self) -> Array:
        """The states that some policy can reach."""
        return np.flatnonzero(self.model.reachable(self.model.start > 0, self.model.uniform_policy))

    @cached_property
    def optimum(self) -> Array | None:
        """The optimal action values q*, or None if they are not finite."""
        return optimal_action_values(self.model, self._task.gamma)

    @cached_property
    def differential_optimum(self) -> Array:
        """The same for a continuing task with no discount. If there is no one answer, it raises an error."""
        return optimal_differential_values(self.model)

    @cached_property
    def objective_weights(self) -> Array:
        """Each state's weight d·i in the objective J, where d is the state distribution of the task's behaviour."""
        assert self.behavior is not None
        d = stationary_distribution(self.model, self.behavior, self._task.source)
        return d if self.interest is None else d * self.interest

    @property
    def effects(self) -> list[Array]:
        """The tables that say what the actions do: where they lead, what they pay, and which are marked."""
        tables = [self.model.table.next_state, self.model.table.reward]
        if self.marked is not None:
            tables.append(self.marked)
        return tables

    def differs_only_in_effects(self, other: "ModelWorld") -> bool:
        """Whether another run's model is the same as this one, but for its `effects`."""
        has_same_outcomes = self.model.table.first is other.model.table.first  # as after `Model.with_effects`
        has_same_tables = len(self.effects) == len(other.effects)
        return has_same_outcomes and has_same_tables and self.reward_scale == other.reward_scale

    def features(self, slots: int) -> Mapping[str, Features]:
        """Return each set of features by its name. A finite model needs no slots."""
        return self._features

    def facts(self, slots: int, exploration: Exploration) -> StateFacts:
        """Return which actions each state has. If each has all or none, the loop is spared a mask."""
        allowed = self.model.allowed
        has_actions = allowed.any(axis=1)
        return StateFacts(None if allowed[has_actions].all() else allowed)

    def open(
        self, features: Features, facts: StateFacts, slots: range, rng: np.random.Generator
    ) -> AbstractContextManager[SampledModel]:
        """Return a context with a source of steps that draws from `rng`."""
        return nullcontext(SampledModel(self.model.table, rng))

    def interest_in(self, state: int) -> float:
        """Return a state's interest."""
        return 1.0 if self.interest is None else self.interest[state]


class SimulatedWorld:
    """A simulator with its tiles, or for a network with its observations."""

    # The box that a continuous action must lie in.
    low: Constant[Array]
    high: Constant[Array]
    middle: Constant[Array]
    scale: Constant[Array]  # half its width

    # What only a finite model knows.
    states = 0
    reached = np.zeros(0, int)
    reward_scale = 1.0
    marked = None
    behavior = None
    target_policy = None

    def __init__(self, simulator: Simulator, is_tiled: bool) -> None:
        self.simulator = simulator
        self.actions = simulator.actions
        self.holds_gil = simulator.holds_gil  # true if it is stepped in Python, which only one thread can do at a time
        self._is_tiled = is_tiled
        self.dimensions = 0  # of a continuous action
        if simulator.limits is not None:
            self.dimensions = len(self.actions)
            self.low, self.high = np.array(simulator.limits, float, order="C")
            self.middle = (self.low + self.high) / 2
            self.scale = (self.high - self.low) / 2

    @cached_property
    def _tiles(self) -> Tiles:
        return self.simulator.tiles()

    def features(self, slots: int) -> Mapping[str, Features]:
        """Return new features with so many slots, as the one set that a simulator has."""
        if self._is_tiled:
            return {MAIN: TileFeatures(self._tiles, slots)}
        return {MAIN: self.simulator.network_inputs(slots)}

    def facts(self, slots: int, exploration: Exploration) -> StateFacts:
        """Return room for so many slots' masks and observations, as far as those are needed."""
        available = None
        if self.simulator.has_mask:
            available = np.ones((slots, len(self.actions)), bool)
        observations = None
        if "observation" in exploration.reads:
            observations = np.zeros((slots, self.simulator.observation_size))
        return StateFacts(available, observations, steps_have_observations=exploration.observed_in_steps > 0)

    @contextmanager
    def open(
        self, features: Features, facts: StateFacts, slots: range, rng: np.random.Generator
    ) -> Iterator[EncodedSimulator]:
        """Return a context with a new instance of the simulator, which stores its observations in some slots."""
        assert isinstance(features, TileFeatures | Observations)
        with self.simulator.open(rng) as dynamics:
            yield EncodedSimulator(dynamics, features, facts, slots, is_continuous=self.dimensions > 0)

    def interest_in(self, state: int) -> float:
        """Return a state's interest, which is always 1."""
        return 1.0

    def clipped(self, action: Array) -> Array:
        """Return the nearest continuous action that is allowed."""
        return np.clip(action, self.low, self.high)


AnyWorld = ModelWorld | SimulatedWorld


class RunInWorld(NamedTuple):
    """A run, with the world that it has."""

    run: Run
    world: AnyWorld


class Setup:
    """A control task, which gives each run its world. `first` is run 0's, and stands for all in checks and sizes."""

    def __init__(self, task: ControlTask, options: TaskOptions, is_tiled: bool = True) -> None:
        if options.log is not None:
            raise InputError("task.log is for prediction: an agent chooses its own actions. Leave it out.")
        if options.weighting != "visits":
            raise InputError("task.weighting is for prediction. In control, rmsve weights all actions alike.")
        self.task = task
        self.max_steps = options.max_steps or task.max_steps
        self.first: AnyWorld
        if isinstance(task.world, Simulator):
            options.refuse_tables()
            self.first = SimulatedWorld(task.world, is_tiled)
            self._varies = False
            self._features_vary = False
        else:
            world = self._tasks_world(Run(0, 0))
            self._choices = options.feature_choices(task.feature_sets, world.model)
            self.first = self._with_features(world, Run(0, 0))
            self._features_vary = any(choice.vary for choice in self._choices.values())
            self._varies = self._features_vary or not isinstance(task.world, World)

    def world(self, run: Run) -> AnyWorld:
        """Return a run's world. All runs share one, unless each draws its own model or features."""
        if not self._varies:
            return self.first
        return self._with_features(self._tasks_world(run), run)

    def groups(self, runs: Sequence[Run], effects_may_differ: bool) -> Iterator[list[RunInWorld]]:
        """Yield the runs in order, in groups whose worlds are the same, or differ only in their effects."""
        group: list[RunInWorld] = []
        for run in runs:
            world = self.world(run)
            if group and not self._can_join(world, group, effects_may_differ):
                yield group
                group = []
            group.append(RunInWorld(run, world))
        yield group

    def _can_join(self, world: AnyWorld, group: Sequence[RunInWorld], effects_may_differ: bool) -> bool:
        first = group[0].world
        if world is first:
            return True
        if not effects_may_differ or self._features_vary:
            return False
        assert isinstance(world, ModelWorld) and isinstance(first, ModelWorld)
        held_outcomes = len(group) * len(world.model.reward)
        if held_outcomes > _MAX_HELD_OUTCOMES:
            return False
        return world.differs_only_in_effects(first)

    def _tasks_world(self, run: Run) -> World:
        world = self.task.world
        assert not isinstance(world, Simulator)
        if isinstance(world, World):
            return world
        return world(run.generator(Purpose.MODEL))

    def _with_features(self, world: World, run: Run) -> ModelWorld:
        features = {name: choice.sparse(run) for name, choice in self._choices.items()}
        return ModelWorld(self.task, world, features)
