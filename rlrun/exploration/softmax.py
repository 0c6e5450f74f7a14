"""Boltzmann exploration."""

from rlrun.exploration.probabilities import softmax_policy
from rlrun.values import Array, NonNegative


def softmax(q: Array, temperature: NonNegative = 1.0) -> Array:
    """Take each action with a probability in proportion to exp(Q / temperature)."""
    return softmax_policy(q, temperature)
