"""Gymnasium's environments as tasks. Gymnasium itself is imported only once an environment is needed."""

from rlrun.tasks.gym.task import gym

__all__ = ["gym"]
