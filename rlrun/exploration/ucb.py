"""Upper confidence bounds in each state. Auer, Cesa-Bianchi and Fischer, Machine Learning 47, 2002."""

import numpy as np

from rlrun.experience.step import Step
from rlrun.exploration.probabilities import greedy_policy
from rlrun.values import Array, NonNegative


class Visits:
    """How often each action has been taken in each state."""

    def __init__(self, states: int, actions: int) -> None:
        self.counts = np.zeros((states, actions))

    def observe(self, step: Step) -> None:
        """Count a step."""
        self.counts[step.state, step.action] += 1


def ucb(q: Array, state: int, allowed: Array, memory: Visits, c: NonNegative = 2.0) -> Array:
    """Take the action with the greatest Q + c √(ln N(s) / N(s, a)). Untried actions come first."""
    n = memory.counts[state]
    bound = np.where(n > 0, q + c * np.sqrt(np.log(n.sum()) / n), np.inf)
    return greedy_policy(np.where(allowed, bound, -np.inf))
