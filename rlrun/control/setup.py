"""The part of a control problem that no learner affects: each run's world, features and exact answers."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

import numpy as np

from rlrun.control.environment import Environment, model_environment, simulated_environment
from rlrun.control.linear import Rows, blank_rows, model_rows
from rlrun.errors import InputError
from rlrun.seeds import Purpose, Run
from rlrun.tasks.exact import optimal_action_values
from rlrun.tasks.features import Features
from rlrun.tasks.task import ControlTask, Ports, Simulator, TaskOptions, World
from rlrun.values import Array

# Threads that take turns at the GIL on every step are slower than one thread alone.
_python_turn = threading.Lock()


class ModelStage:
    """A finite world with its features."""

    tilings = 1
    limits = np.zeros((0, 0))

    def __init__(self, world: World, features: Array | None, gamma: float) -> None:
        self.world, self.model, self._features, self._gamma = world, world.model, features, gamma
        self.actions, self.rows = self.model.actions, model_rows(features, self.model.allowed)
        self.feature_count = len(self.model.states) if features is None else features.shape[1]
        self.width = self.rows.columns.shape[1]
        self.reward_scale = float(np.max(np.abs(self.model.reward) + self.model.reward_sd))

    @cached_property
    def reached(self) -> Array:
        return np.flatnonzero(self.model.reachable(self.model.start > 0, self.model.uniform_policy))

    @cached_property
    def optimum(self) -> Array | None:
        return optimal_action_values(self.model, self._gamma)

    @cached_property
    def unit_weights(self) -> Array:
        """The weights that come closest to a value of 1 everywhere."""
        if self._features is None:
            return np.ones(self.feature_count)
        return np.linalg.lstsq(self._features[self.reached], np.ones(len(self.reached)))[0]

    @contextmanager
    def open(
        self, run: Run, kept_steps: int, caps: tuple[int, int], halt: Array
    ) -> Iterator[tuple[Rows, Environment, Environment]]:
        """The rows, and the environments for training and for evaluation, with their step caps."""
        yield self.rows, model_environment(self.world, caps[0]), model_environment(self.world, caps[1])


class SimulatorStage:
    """A simulator with its tiles."""

    reward_scale = 1.0

    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self.actions, self.feature_count = simulator, simulator.actions, simulator.tiles.size
        self.tilings = self.width = len(simulator.tiles.shifts)
        self.limits = ModelStage.limits if simulator.limits is None else np.ascontiguousarray(simulator.limits, float)

    @cached_property
    def unit_weights(self) -> Array:
        return np.full(self.feature_count, 1 / self.tilings)

    @contextmanager
    def open(
        self, run: Run, kept_steps: int, caps: tuple[int, int], halt: Array
    ) -> Iterator[tuple[Rows, Environment, Environment]]:
        simulator, ring = self.simulator, 2 * kept_steps + 2  # a step that starts an episode writes two rows
        with ExitStack() as stack:
            if simulator.holds_gil:
                stack.enter_context(_python_turn)

            def environment(purpose: Purpose, rows: range, cap: int) -> Environment:
                ports = Ports.of(len(simulator.tiles.low), len(self.actions) if len(self.limits) else 1)
                kernel = stack.enter_context(simulator.open(ports, run.generator(purpose).spawn(1)[0], halt))
                return simulated_environment(kernel, ports, simulator.tiles, rows, cap)

            yield (
                blank_rows(ring + 1, self.width, len(self.actions)),
                environment(Purpose.TRAJECTORY, range(ring), caps[0]),
                environment(Purpose.EVALUATION, range(ring, ring + 1), caps[1]),
            )


Stage = ModelStage | SimulatorStage


class Setup:
    def __init__(self, task: ControlTask, options: TaskOptions) -> None:
        if options.log is not None:
            raise InputError("task.log is for prediction: an agent chooses its own actions. Leave it out.")
        if options.weighting != "visits":
            raise InputError("task.weighting is for prediction. In control, rmsve weights all actions alike.")
        self.task, self.max_steps = task, options.max_steps or task.max_steps
        self.first: Stage
        if isinstance(task.world, Simulator):
            if options.features is not None:
                raise InputError(
                    "task.features needs a task with a finite model. This one is tile-coded: "
                    "set task.tilings and task.tiles."
                )
            self.first, self._varies = SimulatorStage(task.world), False
        else:
            self._features = Features(options.features, task.feature_sets, self._world(Run(0, 0)).model)
            self._varies = True
            self.first = self.stage(Run(0, 0))
            self._varies = self._features.vary or not isinstance(task.world, World)

    def stage(self, run: Run) -> Stage:
        if not self._varies:
            return self.first
        features = None if self._features.is_tabular else self._features.of(run)
        return ModelStage(self._world(run), features, self.task.gamma)

    def _world(self, run: Run) -> World:
        world = self.task.world
        assert not isinstance(world, Simulator)
        return world if isinstance(world, World) else world(run.generator(Purpose.MODEL))
