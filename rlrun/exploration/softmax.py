"""Boltzmann exploration."""

from rlrun.exploration.probabilities import softmax_policy
from rlrun.values import Array, NonNegative


def softmax(q: Array, temperature: NonNegative = 1.0) -> Array:
    return softmax_policy(q, temperature)
