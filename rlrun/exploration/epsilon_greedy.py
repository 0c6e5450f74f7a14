"""ε-greedy exploration, for discrete and for continuous actions."""

import numpy as np

from rlrun.exploration.probabilities import Action
from rlrun.values import Array, NonNegative, Probability


def epsilon_greedy(greedy: Array, allowed: Array, epsilon: Probability = 0.1) -> Array:
    """With probability ε, a uniform action."""
    return epsilon / allowed.sum() * allowed + (1 - epsilon) / greedy.sum() * greedy


def on_action_values(q: Array, allowed: Array, epsilon: Probability = 0.0) -> Array:
    """The same, for explorations that have no meaning in prediction."""
    return epsilon_greedy(q == q.max(), allowed, epsilon)


def noisy_mean(
    mean: Array, scale: Array, rng: np.random.Generator, epsilon: Probability = 0.1, noise: NonNegative = 0.5
) -> Action:
    """With probability ε, Gaussian noise on every dimension."""
    if rng.random() < epsilon:
        return gaussian(mean, scale, rng, noise)
    return Action(value=mean, sd=0 * scale)


def gaussian(mean: Array, scale: Array, rng: np.random.Generator, noise: NonNegative = 0.5) -> Action:
    return Action(value=rng.normal(mean, noise * scale), sd=noise * scale)
