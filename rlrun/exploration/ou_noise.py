"""Ornstein-Uhlenbeck noise for continuous actions, as in DDPG. Lillicrap et al., arXiv 1509.02971."""

import numpy as np

from rlrun.compiler import Constant
from rlrun.exploration.probabilities import Action
from rlrun.values import Array, NonNegative, Probability


class Drift:
    """The noise x that has built up in this episode, and its variance."""

    x: Constant[Array]

    def __init__(self, actions: int) -> None:
        self.x = np.zeros(actions)
        self.variance = 0.0


def ou_noise(
    mean: Array,
    scale: Array,
    first: bool,
    rng: np.random.Generator,
    memory: Drift,
    noise: NonNegative = 0.2,
    theta: Probability = 0.15,
) -> Action:
    """Add noise that drifts to the actor's mean: x ← (1 − θ)x + noise · N(0, 1), from 0 at each episode's start."""
    kept = 0.0 if first else 1 - theta
    memory.x[:] = kept * memory.x + noise * rng.standard_normal(len(mean))
    memory.variance = kept**2 * memory.variance + noise**2
    return Action(value=mean + scale * memory.x, sd=scale * np.sqrt(memory.variance))
