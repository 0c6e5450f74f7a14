"""The part of a control problem that no learner affects: each run's world, features and exact answers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np

from rlrun.compiler import Constant
from rlrun.compiler.graph.update import MAIN
from rlrun.errors import InputError
from rlrun.seeds import Purpose, Run
from rlrun.tasks.environment import EncodedSimulator, SampledModel
from rlrun.tasks.exact import optimal_action_values, stationary_distribution
from rlrun.tasks.features.tiles import TileFeatures
from rlrun.tasks.simulator import Simulator
from rlrun.tasks.task import ControlTask, TaskOptions, World
from rlrun.values import Array


class ModelWorld:
    """A finite model with its features."""

    dimensions = 0  # of a continuous action
    holds_gil = False

    def __init__(self, task: ControlTask, world: World, features: dict[str, Any]) -> None:
        self.model, self.actions, self._features, self._gamma = world.model, world.model.actions, features, task.gamma
        self.marked = None if world.marked is None else np.ascontiguousarray(world.marked, bool)
        self.behavior, self.target_policy, self.interest = task.behavior, task.target_policy, task.interest
        allowed = self.model.allowed
        self.available = None if allowed[allowed.any(axis=1)].all() else allowed
        self.reward_scale = float(np.max(np.abs(self.model.reward) + self.model.reward_sd))
        self.states, self._source = len(self.model.states), task.source

    @cached_property
    def reached(self) -> Array:
        return np.flatnonzero(self.model.reachable(self.model.start > 0, self.model.uniform_policy))

    @cached_property
    def optimum(self) -> Array | None:
        return optimal_action_values(self.model, self._gamma)

    @cached_property
    def objective_weights(self) -> Array:
        """d·i, where d is the state distribution of the task's behaviour."""
        assert self.behavior is not None
        d = stationary_distribution(self.model, self.behavior, self._source)
        return d if self.interest is None else d * self.interest

    def features(self, slots: int) -> dict[str, Any]:
        return self._features

    def open(self, features: Any, slots: range, rng: np.random.Generator) -> AbstractContextManager[SampledModel]:
        return nullcontext(SampledModel(self.model.table, rng))

    def interest_in(self, state: int) -> float:
        return 1.0 if self.interest is None else self.interest[state]


class SimulatedWorld:
    """A simulator with its tiles, or for a network with its observations."""

    low: Constant[Array]
    high: Constant[Array]
    middle: Constant[Array]  # of the box of actions
    scale: Constant[Array]  # half its width
    reward_scale, states = 1.0, 0
    reached = np.zeros(0, int)
    marked = available = behavior = target_policy = None

    def __init__(self, simulator: Simulator, is_tiled: bool) -> None:
        self._is_tiled = is_tiled
        self.simulator, self.actions, self.holds_gil = simulator, simulator.actions, simulator.holds_gil
        self.dimensions = 0 if simulator.limits is None else len(self.actions)
        if simulator.limits is not None:
            self.low, self.high = np.array(simulator.limits, float, order="C")
            self.middle, self.scale = (self.low + self.high) / 2, (self.high - self.low) / 2

    @cached_property
    def _tiles(self) -> Any:
        return self.simulator.tiles()

    def features(self, slots: int) -> dict[str, Any]:
        return {MAIN: TileFeatures(self._tiles, slots) if self._is_tiled else self.simulator.network_inputs(slots)}

    @contextmanager
    def open(self, features: Any, slots: range, rng: np.random.Generator) -> Iterator[EncodedSimulator]:
        with self.simulator.open(rng) as dynamics:
            yield EncodedSimulator(dynamics, features, slots, is_continuous=self.dimensions > 0)

    def interest_in(self, state: int) -> float:
        return 1.0

    def clipped(self, action: Array) -> Array:
        return np.clip(action, self.low, self.high)


class Setup:
    def __init__(self, task: ControlTask, options: TaskOptions, is_tiled: bool = True) -> None:
        if options.log is not None:
            raise InputError("task.log is for prediction: an agent chooses its own actions. Leave it out.")
        if options.weighting != "visits":
            raise InputError("task.weighting is for prediction. In control, rmsve weights all actions alike.")
        self.task, self.max_steps = task, options.max_steps or task.max_steps
        self.first: ModelWorld | SimulatedWorld
        if isinstance(task.world, Simulator):
            options.refuse_tables()
            self.first, self._varies = SimulatedWorld(task.world, is_tiled), False
        else:
            world = self._world(Run(0, 0))
            self._choices = options.feature_choices(task.feature_sets, world.model)
            self.first = self._model_world(world, Run(0, 0))
            self._varies = any(one.vary for one in self._choices.values()) or not isinstance(task.world, World)

    def world(self, run: Run) -> ModelWorld | SimulatedWorld:
        return self._model_world(self._world(run), run) if self._varies else self.first

    def _model_world(self, world: World, run: Run) -> ModelWorld:
        return ModelWorld(self.task, world, {name: choice.sparse(run) for name, choice in self._choices.items()})

    def _world(self, run: Run) -> World:
        world = self.task.world
        assert not isinstance(world, Simulator)
        return world if isinstance(world, World) else world(run.generator(Purpose.MODEL))
