"""Prediction without a finite model: a simulator's trajectories, and true values from rollouts."""

from contextlib import AbstractContextManager, nullcontext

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
from rlrun.tasks.state_facts import StateFacts
from rlrun.tasks.task import SimulatedPrediction, TaskOptions
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.prediction.policies import ObservingPolicies, SimulatedTargetPolicy
from rlrun.training.prediction.rollouts import measured_sample
from rlrun.training.prediction.stream import Stream
from rlrun.training.prediction.trajectory import Sampler, Trajectory
from rlrun.values import Array


class SimulatedSetup:
    """A simulator with its exploration and its target, as `Setup` is for a finite task.

    Errors are measured on one `sample` of the states that the task's own behaviour visits, the same in all runs.
    """

    log = None
    d = None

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
        self.task = task
        self.exploration = exploration
        self.target = target
        self.n = target.n
        self.use_numpy = use_numpy
        self.max_steps = options.max_steps or task.max_steps
        self.separate_sets = options.separate_sets
        with self.seeded_globals(Run(0, 0).generator(Purpose.MODEL)):
            self.sample = measured_sample(task, self.max_steps, use_numpy)

    def seeded_globals(self, rng: np.random.Generator) -> AbstractContextManager[None]:
        """Return a context that seeds `np.random`, from which a simulator may draw when it runs as plain Python."""
        if self.use_numpy:
            return GlobalState().seeded(rng)
        return nullcontext()

    def length(self, options: RunOptions) -> int:
        """Return how many steps a run has."""
        if options.steps is None:
            raise InputError("Prediction on a simulator is counted in steps, not episodes. Give steps=N.")
        return options.steps

    def expected_steps(self, schedule: MeasurementSchedule) -> float:
        """Return how many steps a run takes."""
        return schedule.length

    def trajectory(
        self, run: Run, schedule: MeasurementSchedule, numbers: tuple[str, ...], is_tiled: bool = True
    ) -> tuple[Trajectory, TileFeatures | Observations]:
        """Return a run's trajectory, not yet followed, and the features that it will fill in.

        Each observation gets a *slot* there, whose number then stands for its state. The sample's come first.
        """
        task = self.task
        first_slot = len(self.sample.observations)
        slots = range(first_slot, first_slot + 2 * (schedule.length + self.n) + 1)  # an episode's last step fills two
        features: TileFeatures | Observations
        if is_tiled:
            features = TileFeatures(task.simulator.tiles(), slots.stop)
        else:
            features = Observations(task.simulator.observation_size, slots.stop)
        compiled(_store_all)(features, self.sample.observations)

        rng = run.generator(Purpose.TRAJECTORY)
        observed = self.exploration.observed_in_steps
        facts = StateFacts(steps_have_observations=observed > 0)
        with task.simulator.open(rng) as dynamics:
            environment = Environment(EncodedSimulator(dynamics, features, facts, slots), task.gamma, self.max_steps)
        states, actions = task.shape
        behavior = Behavior(self.exploration, states, actions, rng)
        sampler = Sampler(environment, behavior, ObservingPolicies(task, dynamics))
        room = schedule.length + 1
        stream = Stream(SimulatedTargetPolicy(), self.target, task.gamma, xi=(1.0, 1.0), numbers=numbers, room=room)
        return Trajectory(sampler, [stream], schedule, observed), features


def _store_all(features: TileFeatures | Observations, observations: Array) -> None:
    for slot in range(len(observations)):
        features.store(slot, observations[slot])
