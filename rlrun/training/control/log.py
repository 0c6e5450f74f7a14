"""What is kept of each training episode."""

from functools import cache
from typing import Any

import numpy as np

from rlrun.errors import InputError
from rlrun.experience.step import Step
from rlrun.job import MAX_EPISODES
from rlrun.training.control.agent import Agent
from rlrun.values import Array

_TOO_MANY = f"This run has more than {MAX_EPISODES:,} episodes. Lower steps."


@cache
def _episode_type(scheduled: tuple[str, ...]) -> np.dtype[Any]:
    names = ("reward", "length", "head", "marked", "q_mean", "q_min", "q_max", *(f"key {name}" for name in scheduled))
    return np.dtype((np.record, [(name, float) for name in names]))


class EpisodeLog:
    """A run has a `length` in episodes or in steps. `marked` has the pairs that a task's own metrics look for."""

    def __init__(
        self, length: int, by_step: bool, scheduled: tuple[str, ...], marked: Array | None, watches_values: bool
    ) -> None:
        self.length, self.by_step, self.marked, self.watches_values = length, by_step, marked, watches_values
        self.fields = {name: f"key {name}" for name in scheduled}
        self.entries = np.zeros(min(length, MAX_EPISODES), _episode_type(scheduled))
        self.episodes = self.steps = 0

    @property
    def time(self) -> int:
        return self.steps if self.by_step else self.episodes

    @property
    def finished(self) -> Array:
        """The episodes that ended. A run that diverged and counts episodes keeps its length, with blanks."""
        return self.entries[: self.episodes] if self.by_step else self.entries

    def start_episode(self, agent: Agent) -> None:
        if self.by_step and self.episodes == len(self.entries):
            raise InputError(_TOO_MANY)
        episode = self.entries[self.episodes]
        episode.head, episode.q_min, episode.q_max = agent.head, np.inf, -np.inf
        for name, field in self.fields.items():
            episode[field] = agent.behavior.value(name)

    def record(self, agent: Agent, step: Step, reward: float) -> None:
        """`reward` is in the task's own units, while the step has the one that is learned from."""
        episode = self.entries[self.episodes]
        episode.reward += reward
        episode.length += 1
        self.steps += 1
        if self.marked is not None and self.marked[step.state, step.action]:
            episode.marked = 1
        if self.watches_values:
            estimates = agent.estimates
            q, allowed = estimates.of_head(agent.head, step.state) / estimates.estimators, estimates.allowed(step.state)
            episode.q_mean += ((q * allowed).sum() / allowed.sum() - episode.q_mean) / episode.length
            episode.q_min = min(episode.q_min, np.where(allowed, q, np.inf).min())
            episode.q_max = max(episode.q_max, q.max())

    def end_episode(self) -> None:
        self.episodes += 1
