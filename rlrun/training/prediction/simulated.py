"""Prediction without a finite model: a simulator's trajectories, and true values from rollouts."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from rlrun.compiler import compiled
from rlrun.errors import InputError
from rlrun.exploration.behavior import Behavior
from rlrun.exploration.contract import Exploration
from rlrun.job import RunOptions
from rlrun.seeds import Purpose, Run
from rlrun.targets.contract import Target
from rlrun.tasks.environment import EncodedSimulator, Environment
from rlrun.tasks.features.observations import Observations
from rlrun.tasks.features.tiles import TileFeatures
from rlrun.tasks.global_state import GlobalState
from rlrun.tasks.task import SimulatedPrediction, TaskOptions
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.prediction.policies import ObservingPolicies, SimulatedQuestion
from rlrun.training.prediction.rollouts import measured_sample
from rlrun.training.prediction.stream import Stream
from rlrun.training.prediction.trajectory import Sampler, Trajectory
from rlrun.values import Array


class SimulatedSetup:
    """Errors are measured on one sample of the states that the task's own behaviour visits, the same in all runs."""

    log = d = None
    runs_differ = True

    def __init__(
        self,
        task: SimulatedPrediction,
        options: TaskOptions,
        exploration: Exploration,
        target: Target,
        use_numpy: bool = False,
    ) -> None:
        options.refuse_tables()
        if options.log is not None or options.weighting != "visits":
            raise InputError("task.log and task.weighting need a task with a finite model.")
        if exploration.needs_states:
            raise InputError(f"exploration={exploration.name} reads the state's number, so it needs a finite task.")
        self.task, self.exploration, self.target, self.n, self.use_numpy = (
            task,
            exploration,
            target,
            target.n,
            use_numpy,
        )
        self.max_steps, self.separate_sets = options.max_steps or task.max_steps, options.separate_sets
        with self.seeded_globals(Run(0, 0).generator(Purpose.MODEL)):
            self.sample = measured_sample(task, self.max_steps, use_numpy)  # its observations fill a run's first slots

    def seeded_globals(self, rng: np.random.Generator) -> AbstractContextManager[None]:
        """In plain Python, a simulator may call a library that draws from `np.random`."""
        return GlobalState().seeded(rng) if self.use_numpy else nullcontext()

    def length(self, options: RunOptions) -> int:
        if options.steps is None:
            raise InputError("Prediction on a simulator is counted in steps, not episodes. Give steps=N.")
        return options.steps

    def expected_steps(self, schedule: MeasurementSchedule) -> float:
        return schedule.length

    def trajectory(
        self, run: Run, schedule: MeasurementSchedule, numbers: tuple[str, ...], is_tiled: bool = True
    ) -> tuple[Trajectory, TileFeatures | Observations]:
        task, rng, observations = self.task, run.generator(Purpose.TRAJECTORY), self.sample.observations
        slots = range(len(observations), len(observations) + 2 * (schedule.length + self.n) + 1)
        size = task.simulator.observation_size
        features = TileFeatures(task.simulator.tiles(), slots.stop) if is_tiled else Observations(size, slots.stop)
        compiled(_store_all)(features, observations)
        with task.simulator.open(rng) as dynamics:
            environment = Environment(EncodedSimulator(dynamics, features, slots), task.gamma, self.max_steps)
        behavior = Behavior(self.exploration, 0, len(task.simulator.actions), rng)
        stream = Stream(SimulatedQuestion(), self.target, task.gamma, (1.0, 1.0), numbers, room=schedule.length + 1)
        return Trajectory(
            Sampler(environment, behavior, ObservingPolicies(task, dynamics)), (stream,), schedule
        ), features


def _store_all(features: Any, observations: Array) -> None:
    for slot in range(len(observations)):
        features.store(slot, observations[slot])
