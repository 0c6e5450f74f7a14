"""A run's curve and scores, and what divergence makes of them."""

import math
from typing import NamedTuple

import numpy as np

from rlrun.values import Array

CURVE_POINTS = 200
# A run has diverged once it passes a limit, or is not finite.
ERROR_LIMIT = 1e6  # in prediction, on the RMSVE: times the larger of 1 and its start
VALUE_LIMIT = 1e9  # in control, on any value: times the largest of 1, a reward and an initial value


class Scores(NamedTuple):
    """One metric, with a row for each setting in one run."""

    curve: Array
    auc: Array
    final: Array

    def with_divergence(self, points: Array, last_sound: Array, higher_is_better: bool = False) -> "Scores":
        """A run that was sound only up to some time gets the worst score, and so do its curve's later points."""
        if (diverged := last_sound < np.inf).any():
            worst = -np.inf if higher_is_better else np.inf
            self.curve[points > last_sound[:, None]] = self.auc[diverged] = self.final[diverged] = worst
        return self


def points_every(every: int, length: int) -> Array:
    return np.append(np.arange(every, length, every), length)


def thinned(points: int, size: int, limit: int) -> Array:
    """The indices of evenly spaced points, with the last, at which `size` numbers each come to about the limit."""
    stride = math.ceil(points * size / limit)
    return np.arange((points - 1) % stride, points, stride)


def final_count(count: int, share: float) -> int:
    """How many of a run's last measurements `final` averages."""
    return max(1, int(count * share + 1e-9))
