"""ε-greedy exploration, for discrete and for continuous actions."""

import numpy as np

from rlrun.exploration.probabilities import Action, split_among
from rlrun.values import Array, NonNegative, Probability


def epsilon_greedy(greedy: Array, allowed: Array, epsilon: Probability = 0.1) -> Array:
    """Take a uniform action with probability ε, and otherwise a greedy one."""
    return split_among(epsilon, allowed) + split_among(1 - epsilon, greedy)


def on_action_values(q: Array, allowed: Array, epsilon: Probability = 0.0) -> Array:
    """Act ε-greedily on `q`. Reading `q` keeps an exploration out of prediction, where it would have no meaning."""
    return epsilon_greedy(q == q.max(), allowed, epsilon)


def noisy_mean(
    mean: Array, scale: Array, rng: np.random.Generator, epsilon: Probability = 0.1, noise: NonNegative = 0.5
) -> Action:
    """Add Gaussian noise to every dimension with probability ε, and otherwise take the actor's mean."""
    if rng.random() < epsilon:
        return gaussian(mean, scale, rng, noise)
    return Action(value=mean, sd=0 * scale)


def gaussian(mean: Array, scale: Array, rng: np.random.Generator, noise: NonNegative = 0.5) -> Action:
    """Add Gaussian noise to the actor's mean. Its sd is `noise` times half the width of the allowed range."""
    return Action(value=rng.normal(mean, noise * scale), sd=noise * scale)
