"""A run's curve and scores, and what divergence makes of them."""

from typing import NamedTuple

import numpy as np

from rlrun.values import Array

CURVE_POINTS = 200
# A run has diverged once it passes a limit, or is not finite.
ERROR_LIMIT = 1e6  # in prediction, on the RMSVE: times the larger of 1 and its start
VALUE_LIMIT = 1e9  # in control, on any value: times the largest of 1, a reward and an initial value


class Scores(NamedTuple):
    """One metric's curves and scores, with a row for each trial: one setting in one run."""

    curve: Array
    auc: Array  # the area under the curve, as the metric's mean over the whole run
    final: Array  # its mean over the last `final_share` of the run

    @classmethod
    def blank(cls, trials: int, points: int) -> "Scores":
        """Return zeros, to be filled in."""
        return cls(np.zeros((trials, points)), np.zeros(trials), np.zeros(trials))

    def mark_diverged(self, points: Array, last_sound: Array, higher_is_better: bool = False) -> None:
        """Give the worst scores to each trial that diverged, and to its curve's points from then on.

        `last_sound` has, for each trial, the last time before it diverged, or inf if it never did.
        """
        diverged = last_sound < np.inf
        if not diverged.any():
            return
        worst = -np.inf if higher_is_better else np.inf
        self.curve[points > last_sound[:, None]] = worst
        self.auc[diverged] = worst
        self.final[diverged] = worst


def points_every(every: int, length: int) -> Array:
    """Return the multiples of `every` that are below `length`, and then `length` itself."""
    return np.append(np.arange(every, length, every), length)


def final_count(count: int, share: float) -> int:
    """Return how many of a run's last measurements `final` averages."""
    return max(1, int(count * share + 1e-9))
