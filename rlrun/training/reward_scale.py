"""`agent.scale_rewards`: learning from rewards whose discounted sum has a standard deviation of about 1."""

import numpy as np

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

    def scaled(self, reward: float, gamma: float) -> float:
        """Count a step's reward, and return it divided. `gamma` is the step's, which is 0 at an episode's start."""
        self.u = gamma * self.u + reward
        self.statistics.add(np.array([self.u]))
        return reward / self.sd
