"""The episode that is under way, and the metrics that read it when it ends."""

from collections.abc import Callable, Sequence

import numpy as np

from rlrun.experience.step import Step
from rlrun.training.control.agent import Agent
from rlrun.training.measures.readings import Readings
from rlrun.values import Array

# Statistics of the action values in the states that the episode visits. They are kept only if they are asked for.
VALUE_STATISTICS = ("q_mean", "q_min", "q_max")


class Episode:
    """What is known of one training episode. `keys` has the exploration's scheduled keys, such as ε, at its start."""

    def __init__(self, scheduled: int) -> None:
        self.reward = 0.0  # the sum of its rewards
        self.length = 0
        self.head = 0  # the one that acts
        self.marked = False  # whether it took one of the actions that the task has marked
        self.q_mean = 0.0
        self.q_min = 0.0
        self.q_max = 0.0
        self.keys = np.zeros(scheduled)


EpisodeValue = Callable[[Episode], float]


class EpisodeLog:
    """Counts a run's steps and episodes. With `by_step`, its time is in steps."""

    def __init__(
        self,
        by_step: bool,
        scheduled: Sequence[str],
        marked: Array | None,
        watches_values: bool,
        metrics: Sequence[tuple[EpisodeValue, Readings]],
        rewards: Readings | None = None,
    ) -> None:
        self.by_step = by_step
        self.scheduled = tuple(scheduled)
        self.marked = marked  # for each state and action: whether the task's own metrics look for it
        self.watches_values = watches_values
        self.metrics = tuple(metrics)
        self.rewards = rewards  # it reads every step's reward, if a metric asks for that
        self.episode = Episode(len(scheduled))
        self.episodes = 0  # that have ended
        self.steps = 0

    @property
    def time(self) -> int:
        """How far the run has come, in the unit of its length."""
        return self.steps if self.by_step else self.episodes

    def start_episode(self, agent: Agent) -> None:
        """Begin the next episode's record."""
        episode = self.episode
        episode.reward = 0.0
        episode.length = 0
        episode.head = agent.head
        if self.marked is not None:
            episode.marked = False
        if self.watches_values:
            episode.q_mean = 0.0
            episode.q_min = np.inf
            episode.q_max = -np.inf
        for index, key in enumerate(self.scheduled):
            episode.keys[index] = agent.behavior.value(key)

    def record(self, agent: Agent, step: Step, reward: float) -> None:
        """Add a step to its episode. `reward` is in the task's own units, while the step's is the one learned from."""
        episode = self.episode
        episode.reward += reward
        episode.length += 1
        if self.rewards is not None:
            self.rewards.add_value(0, self.time + 1, reward)  # the step or the episode is not counted yet
        self.steps += 1
        if self.marked is not None and self.marked[step.state, step.action]:
            episode.marked = True
        if self.watches_values:
            self._record_values(agent, step.state)

    def end_episode(self) -> None:
        """Let each metric read the episode."""
        self.episodes += 1
        for value_of, readings in self.metrics:
            readings.add_value(0, self.time, float(value_of(self.episode)))

    def _record_values(self, agent: Agent, state: int) -> None:
        episode = self.episode
        estimates = agent.estimates
        q = estimates.of_head(agent.head, state) / estimates.estimators * agent.value_unit
        allowed = estimates.allowed(state)
        mean_here = (q * allowed).sum() / allowed.sum()
        episode.q_mean += (mean_here - episode.q_mean) / episode.length
        episode.q_min = min(episode.q_min, np.where(allowed, q, np.inf).min())
        episode.q_max = max(episode.q_max, q.max())
