"""The loop of a shared trajectory: the behaviour's steps, sampled or logged, go to each target policy's stream."""

from typing import Protocol

import numpy as np

from rlrun.compiler import compiled
from rlrun.errors import InputError
from rlrun.experience.step import Step, draw, step_type
from rlrun.exploration.behavior import Behavior
from rlrun.job import MAX_STEPS
from rlrun.tasks.environment import Environment
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.prediction.policies import Policies, Situation
from rlrun.training.prediction.stream import Stream
from rlrun.values import Array

# How far past its end a run looks for the place where a stream goes on.
MAX_LOOKAHEAD = 1_000_000
_TOO_LONG = f"These episodes take more than the limit of {MAX_STEPS:,} steps."


class Source(Protocol):
    """Where a trajectory's steps come from."""

    @property
    def has_more(self) -> bool:
        """Whether any steps are left."""

    def fill(self, step: Step) -> None:
        """Write the next step into `step`."""


class Sampler:
    """A source of new steps, which the behaviour takes in an environment."""

    has_more = True

    def __init__(self, environment: Environment, behavior: Behavior, policies: Policies) -> None:
        self.environment = environment
        self.behavior = behavior
        self.policies = policies

    def fill(self, step: Step) -> None:
        """Take the next step, and write it into `step`."""
        step.state = self.environment.state
        situation = Situation(self.policies, step.state)
        mu = self.behavior.probabilities(situation)
        if self.behavior.is_users and ((situation.greedy > 0) & (mu == 0)).any():
            raise InputError(
                f"exploration={self.behavior.name} gave no probability to an action that the target policy takes, "
                "so that policy's value cannot be learned."
            )
        action = draw(mu, self.behavior.rng)
        step.action = action
        step.pi = situation.greedy[action]
        step.mu = mu[action]
        self.environment.step(step)
        self.behavior.advance(step)


class LogReader:
    """A source of logged steps."""

    def __init__(self, steps: Array) -> None:
        self.steps = steps
        self.position = 0

    @property
    def has_more(self) -> bool:
        """Whether any steps are left."""
        return self.position < len(self.steps)

    def fill(self, step: Step) -> None:
        """Copy the next step into `step`."""
        for name in ("state", "action", "mu", "reward", "next_state", "ended"):
            step[name] = self.steps[self.position][name]
        self.position += 1


def fill_logged_probabilities(steps: Array, behavior: Behavior, policies: Policies) -> None:
    """Give each logged step its μ, by asking the behaviour as if it had taken those steps itself."""
    for step in steps:
        mu = behavior.probabilities(Situation(policies, step.state))
        step.mu = mu[step.action]
        behavior.advance(step)


class Trajectory:
    """One run's steps, on their way from a source to the streams."""

    def __init__(
        self, source: Source, streams: list[Stream], schedule: MeasurementSchedule, observation_size: int = 0
    ) -> None:
        """`observation_size` is that of the observations in its steps, if they have any."""
        self.source = source
        self.streams = tuple(streams)
        self.length = schedule.length
        self.by_episode = schedule.by_episode
        self.stride = schedule.stride
        self.has_stride = schedule.stride > 1  # a flag is fixed in the compiled code, which then need not divide by 1
        self.step = np.zeros(1, step_type(observation_size=observation_size))
        self.steps = 0
        self.time = 0  # in steps or episodes, as the run counts

    def transitions(self, use_numpy: bool = False) -> list[Array]:
        """Follow the trajectory to its end, and return each target policy's transitions."""
        follow = compiled(Trajectory._follow, use_numpy)
        while not follow(self):
            for stream in self.streams:
                stream.grow()
        return [stream.transitions for stream in self.streams]

    def _follow(self) -> bool:
        """Go on to the run's end and return True, or return False as soon as a stream needs more room."""
        step = self.step[0]
        while self.time < self.length:
            if any(stream.is_full for stream in self.streams):
                return False
            self._take_step(step)
        self._find_last_restarts(step)
        return True

    def _take_step(self, step: Step) -> None:
        self.source.fill(step)
        last_measurement = self.time // self.stride if self.has_stride else self.time
        for stream in self.streams:
            stream.add(step, self.steps, last_measurement + 1)
        self.steps += 1
        if not self.by_episode or step.ended:
            self.time += 1
        if self.by_episode and self.steps > MAX_STEPS:
            raise InputError(_TOO_LONG)

    def _find_last_restarts(self, step: Step) -> None:
        for _ in range(MAX_LOOKAHEAD):
            if not self.source.has_more or not any(stream.awaits_restart for stream in self.streams):
                break
            self.source.fill(step)
            for stream in self.streams:
                stream.look_ahead(step)
        for stream in self.streams:
            stream.finish()
