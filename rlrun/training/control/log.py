"""What is kept of each training episode."""

from functools import cache

import numpy as np

from rlrun.errors import InputError
from rlrun.experience.step import Step
from rlrun.job import MAX_EPISODES
from rlrun.training.control.agent import Agent
from rlrun.values import Array

# Statistics of the action values in the states that the episode visits. They are kept only if they are asked for.
VALUE_STATISTICS = ("q_mean", "q_min", "q_max")
# The fields of an episode. It also has the `key_field` of each of the exploration's scheduled keys.
_FIELDS = (
    "reward",  # the sum of its rewards
    "length",
    "head",  # the one that acted
    "marked",  # 1 if it took one of the actions that the task has marked
    *VALUE_STATISTICS,
)
_TOO_MANY = f"This run has more than {MAX_EPISODES:,} episodes. Lower steps."


def key_field(key: str) -> str:
    """Return the name of the field that has the value of an exploration's key, such as ε, at the episode's start."""
    return f"key {key}"


@cache
def _episode_type(scheduled: tuple[str, ...]) -> np.dtype[np.void]:
    names = [*_FIELDS, *map(key_field, scheduled)]
    return np.dtype((np.record, [(name, float) for name in names]))


class EpisodeLog:
    """A record for each episode of a run, whose `length` counts episodes, or with `by_step` steps."""

    def __init__(
        self, length: int, by_step: bool, scheduled: tuple[str, ...], marked: Array | None, watches_values: bool
    ) -> None:
        self.length = length
        self.by_step = by_step
        self.marked = marked  # for each state and action: whether the task's own metrics look for it
        self.watches_values = watches_values
        self.key_fields = {key: key_field(key) for key in scheduled}
        self.entries = np.zeros(min(length, MAX_EPISODES), _episode_type(scheduled))
        self.episodes = 0  # that have ended
        self.steps = 0

    @property
    def time(self) -> int:
        """How far the run has come, in the unit of its length."""
        return self.steps if self.by_step else self.episodes

    @property
    def finished(self) -> Array:
        """The episodes that ended. A run that diverged and counts episodes keeps its length, with blanks."""
        return self.entries[: self.episodes] if self.by_step else self.entries

    def start_episode(self, agent: Agent) -> None:
        """Begin the next episode's record."""
        if self.by_step and self.episodes == len(self.entries):
            raise InputError(_TOO_MANY)
        episode = self.entries[self.episodes]
        episode.head = agent.head
        episode.q_min = np.inf
        episode.q_max = -np.inf
        for key, field in self.key_fields.items():
            episode[field] = agent.behavior.value(key)

    def record(self, agent: Agent, step: Step, reward: float) -> None:
        """Add a step to its episode. `reward` is in the task's own units, while the step's is the one learned from."""
        episode = self.entries[self.episodes]
        episode.reward += reward
        episode.length += 1
        self.steps += 1
        if self.marked is not None and self.marked[step.state, step.action]:
            episode.marked = 1
        if self.watches_values:
            self._record_values(agent, step.state)

    def end_episode(self) -> None:
        """Close the episode's record."""
        self.episodes += 1

    def _record_values(self, agent: Agent, state: int) -> None:
        episode = self.entries[self.episodes]
        estimates = agent.estimates
        q = estimates.of_head(agent.head, state) / estimates.estimators
        allowed = estimates.allowed(state)
        mean_here = (q * allowed).sum() / allowed.sum()
        episode.q_mean += (mean_here - episode.q_mean) / episode.length
        episode.q_min = min(episode.q_min, np.where(allowed, q, np.inf).min())
        episode.q_max = max(episode.q_max, q.max())
