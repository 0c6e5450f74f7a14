"""How large some weights have become, which tells whether they diverge."""

import numpy as np

from rlrun.values import Array


def largest_magnitude(weights: Array, so_far: float) -> float:
    """The largest of `so_far` and the weights' absolute values. NaN counts as inf."""
    largest = so_far
    for weight in weights:
        magnitude = np.inf if np.isnan(weight) else abs(weight)
        largest = max(largest, magnitude)
    return largest
