"""`agent.scale_rewards`: learning from rewards whose discounted sum has a standard deviation of about 1."""

import numpy as np

from rlrun.experience.step import Step
from rlrun.tasks.features.running import RunningStatistics


class RewardScale:
    """The running standard deviation of u, where u ← γu + r within an episode."""

    def __init__(self) -> None:
        self.u = 0.0
        self.statistics = RunningStatistics(1)

    @property
    def sd(self) -> float:
        """What rewards are now divided by."""
        return self.statistics.sd()[0]

    def scale(self, step: Step) -> None:
        """Count a step's reward, and then divide it."""
        self.u = step.gamma * self.u + step.reward  # the step's gamma is 0 at the start of an episode
        self.statistics.add(np.array([self.u]))
        step.reward = step.reward / self.sd
