"""The loop of a shared trajectory: the behaviour's steps, sampled or logged, go to each target policy's stream."""

from typing import Any

import numpy as np

from rlrun.compiler import compiled
from rlrun.errors import InputError
from rlrun.experience.step import Step, draw, step_type
from rlrun.exploration.behavior import Behavior
from rlrun.job import MAX_STEPS
from rlrun.tasks.environment import Environment
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.prediction.policies import Situation
from rlrun.training.prediction.stream import Stream
from rlrun.values import Array

# How far past its end a run looks for the place where a stream goes on.
MAX_LOOKAHEAD = 1_000_000
_TOO_LONG = f"These episodes take more than the limit of {MAX_STEPS:,} steps."


class Sampler:
    has_more = True

    def __init__(self, environment: Environment, behavior: Behavior, policies: Any) -> None:
        self.environment, self.behavior, self.policies = environment, behavior, policies

    def fill(self, step: Step) -> None:
        step.state = self.environment.state
        situation = Situation(self.policies, step.state)
        mu = self.behavior.probabilities(situation)
        if self.behavior.is_users and ((situation.greedy > 0) & (mu == 0)).any():
            raise InputError(
                f"exploration={self.behavior.name} gave no probability to an action that the target policy takes, "
                "so that policy's value cannot be learned."
            )
        step.action = draw(mu, self.behavior.rng)
        step.pi, step.mu = situation.greedy[step.action], mu[step.action]
        self.environment.step(step)
        _advance(self.behavior, step)


class LogReader:
    def __init__(self, steps: Array) -> None:
        self.steps, self.position = steps, 0

    @property
    def has_more(self) -> bool:
        return self.position < len(self.steps)

    def fill(self, step: Step) -> None:
        for name in ("state", "action", "mu", "reward", "next_state", "ended"):
            step[name] = self.steps[self.position][name]
        self.position += 1


def fill_logged_probabilities(steps: Array, behavior: Behavior, policies: Any) -> None:
    for step in steps:
        step.mu = behavior.probabilities(Situation(policies, step.state))[step.action]
        _advance(behavior, step)


def _advance(behavior: Behavior, step: Step) -> None:
    behavior.observe(step)
    behavior.steps += 1
    if step.ended:
        behavior.end_episode()


class Trajectory:
    def __init__(self, source: Sampler | LogReader, streams: tuple[Stream, ...], schedule: MeasurementSchedule) -> None:
        self.source, self.streams, self.step = source, streams, np.zeros(1, step_type())
        self.length, self.by_episode = schedule.length, schedule.by_episode
        self.stride = schedule.stride if schedule.stride > 1 else None
        self.time = self.steps = 0  # the time counts steps or episodes, as the run does

    def transitions(self, use_numpy: bool = False) -> list[Array]:
        """Follow the trajectory to its end, and return each target policy's transitions."""
        while not compiled(Trajectory.follow, use_numpy)(self):
            for stream in self.streams:
                stream.grow()
        return [stream.transitions for stream in self.streams]

    def follow(self) -> bool:
        """Returns False if a stream needs more room first."""
        step = self.step[0]
        while self.time < self.length:
            if any(stream.is_full for stream in self.streams):
                return False
            self.source.fill(step)
            measurement = 1 + (self.time if self.stride is None else self.time // self.stride)
            for stream in self.streams:
                stream.add(step, self.steps, measurement)
            self.time += step.ended if self.by_episode else 1
            self.steps += 1
            if self.by_episode and self.steps > MAX_STEPS:
                raise InputError(_TOO_LONG)
        for _ in range(MAX_LOOKAHEAD):
            if not self.source.has_more or not any(stream.awaits_restart for stream in self.streams):
                break
            self.source.fill(step)
            for stream in self.streams:
                stream.look_ahead(step)
        for stream in self.streams:
            stream.finish()
        return True
