"""Prediction without a finite model: a simulator's trajectories, and true values from rollouts."""

from functools import cached_property
from typing import Any

import numpy as np

from rlrun.compiler import compiled
from rlrun.errors import InputError
from rlrun.experience.step import draw
from rlrun.exploration.behavior import Behavior
from rlrun.exploration.contract import Exploration
from rlrun.features.observations import Observations
from rlrun.features.tiles import TileFeatures
from rlrun.measures.errors import ErrorOfValues
from rlrun.measures.schedule import MeasurementSchedule
from rlrun.prediction.policies import ObservingPolicies, SimulatedQuestion
from rlrun.prediction.stream import Stream
from rlrun.prediction.trajectory import Sampler, Trajectory
from rlrun.problem import RunOptions
from rlrun.seeds import Purpose, Run
from rlrun.targets.contract import Target
from rlrun.tasks.environment import EncodedSimulator, Environment
from rlrun.tasks.task import SimulatedPrediction, TaskOptions
from rlrun.values import Array

SAMPLE_GAP = 500  # the most steps of the behaviour from one measured state to the next
NEGLIGIBLE_DISCOUNT = 1e-9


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
        plain: bool = False,
    ) -> None:
        options.refuse_tables()
        if options.log is not None or options.weighting != "visits":
            raise InputError("task.log and task.weighting need a task with a finite model.")
        if exploration.needs_states:
            raise InputError(f"exploration={exploration.name} reads the state's number, so it needs a finite task.")
        self.task, self.exploration, self.target, self.n, self.plain = task, exploration, target, target.n, plain
        self.max_steps, self.separate_sets = options.max_steps or task.max_steps, options.separate_sets

    def length(self, options: RunOptions) -> int:
        if options.steps is None:
            raise InputError("Prediction on a simulator is counted in steps, not episodes. Give steps=N.")
        return options.steps

    def expected_steps(self, schedule: MeasurementSchedule) -> float:
        return schedule.length

    @cached_property
    def sample(self) -> tuple[Array, ErrorOfValues]:
        """The measured states' observations, and their error. They fill the first slots of a run's features."""
        task, count = self.task, self.task.measured_states
        with task.simulator.open(rng := Run(0, 0).generator(Purpose.MODEL)) as dynamics:
            observations, values = np.zeros((count, task.simulator.observation_size)), np.zeros(count)
            rollouts = Rollouts(task, dynamics, rng, self.max_steps)
            compiled(Rollouts.measure)(rollouts, observations, values)
        return observations, ErrorOfValues(np.arange(count), values, np.full(count, 1 / count))

    def trajectory(
        self, run: Run, schedule: MeasurementSchedule, numbers: tuple[str, ...], is_tiled: bool = True
    ) -> tuple[Trajectory, TileFeatures | Observations]:
        task, rng, observations = self.task, run.generator(Purpose.TRAJECTORY), self.sample[0]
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


class Rollouts:
    def __init__(self, task: SimulatedPrediction, dynamics: Any, rng: np.random.Generator, max_steps: int) -> None:
        self.dynamics, self.policies, self.rng = dynamics, ObservingPolicies(task, dynamics), rng
        self.gamma, self.max_steps, self.rollouts = float(task.gamma), max_steps, task.rollouts
        self.length = 0  # of the behaviour's episode so far

    def measure(self, observations: Array, values: Array) -> None:
        self.dynamics.reset()
        for index in range(len(values)):
            for _ in range(1 + int(self.rng.random() * SAMPLE_GAP)):
                self._behave()
            observations[index], state = self.dynamics.observation, self.dynamics.state.copy()
            for _ in range(self.rollouts):
                values[index] += self._return() / self.rollouts
                self.dynamics.state[:] = state

    def _behave(self) -> None:
        self.length += 1
        if self.dynamics.step(draw(self.policies.behavior(0), self.rng))[1] or self.length == self.max_steps:
            self.dynamics.reset()
            self.length = 0

    def _return(self) -> float:
        total, discount = 0.0, 1.0
        for _ in range(100 * self.max_steps):
            reward, terminated, _truncated = self.dynamics.step(draw(self.policies.target(0), self.rng))
            total, discount = total + discount * reward, discount * self.gamma
            if terminated or discount < NEGLIGIBLE_DISCOUNT:
                return total
        raise InputError("The target policy's episodes do not end, so it has no value. Use a gamma below 1.")
