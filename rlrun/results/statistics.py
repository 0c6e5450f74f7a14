"""Means, intervals and resampling. A mean that includes a diverged run is infinite, and has no interval.

NaN stands for a run that has no value. A mean that includes one has none either, as the other runs are no fair sample.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from rlrun.values import Array

RESAMPLES = 1_000
_BATCH = 2_000_000  # numbers in memory while resampling


class Estimate(NamedTuple):
    mean: Any
    se: Any
    n: int
    percentiles: tuple[Any, Any] | None = None

    @property
    def interval(self) -> tuple[Any, Any]:
        """At 95%: a bootstrap's percentiles, or else Student's t interval of the mean."""
        if self.percentiles is not None:
            return self.percentiles
        half = _t_quantile(self.n - 1) * self.se
        return self.mean - half, self.mean + half


@cache
def _t_quantile(freedom: int) -> float:
    """Student's 97.5% quantile. Importing SciPy for it would take as long as a small experiment.

    The angle atan(t/√ν) has a density proportional to its cosine to the power ν − 1, which is smooth.
    """
    if freedom < 1:
        return math.nan
    nodes, weights = np.polynomial.legendre.leggauss(48)

    def density(angle: Any) -> Any:
        return np.exp((freedom - 1) / 2 * np.log1p(-(np.sin(angle) ** 2)))

    def area(angle: float) -> float:
        return float(angle / 2 * weights @ density(angle / 2 * (nodes + 1)))

    wanted, angle = 0.95 * area(min(math.pi / 2, 10 / math.sqrt(freedom))), 0.0
    for _ in range(12):  # Newton's method, which cannot overshoot as the area is concave
        angle += (wanted - area(angle)) / density(angle)
    return math.sqrt(freedom) * math.tan(angle)


@dataclass
class Moments:
    """A sum over runs, and the sum of squared deviations from its mean."""

    total: Any
    squares: Any
    n: int

    def __add__(self, other: Self) -> "Moments":
        """Chan, Golub and LeVeque's update, which loses no digits when the runs nearly agree."""
        with np.errstate(all="ignore"):
            gap = other.total / other.n - self.total / self.n
            between = gap * gap * (self.n * other.n / (self.n + other.n))
            return Moments(self.total + other.total, self.squares + other.squares + between, self.n + other.n)

    @property
    def estimate(self) -> Estimate:
        with np.errstate(all="ignore"):
            se = np.sqrt(np.divide(self.squares, (self.n - 1) * self.n))
        return Estimate(self.total / self.n, np.where(np.isfinite(self.total) & (self.n > 1), se, np.nan)[()], self.n)


def mean_of(scores: Array) -> Estimate:
    """Over the last axis, which is that of the runs."""
    n = scores.shape[-1]
    with np.errstate(all="ignore"):
        of_known = np.nansum(scores, axis=-1)
        total = np.where(np.isinf(of_known), of_known, scores.sum(axis=-1))
        return Moments(total, np.square(scores - total[..., None] / n).sum(axis=-1), n).estimate


def median_of(scores: Array) -> Estimate:
    """With its bootstrap standard error and interval, which never leaves the range of the scores."""
    picks = np.random.default_rng(0).integers(len(scores), size=(RESAMPLES, len(scores)))
    with np.errstate(all="ignore"):
        medians = np.median(scores[picks], axis=1) if len(scores) > 1 else np.full(2, np.nan)
        ends = tuple(np.quantile(medians, [0.025, 0.975], method="nearest"))
        return Estimate(np.median(scores), medians.std(ddof=1), len(scores), ends)


def share_of(count: int, runs: int) -> Estimate:
    """With Agresti and Caffo's standard error, which adds a run to each side so that 0 of 2 is no certainty."""
    padded = (count + 1) / (runs + 2)
    return Estimate(count / runs, math.sqrt(padded * (1 - padded) / (runs + 2)), runs)


def paired_difference(first: Array, second: Array) -> Estimate:
    """Over the runs that both have. Two learners' run k shares its trajectory and features, or in control its seed."""
    n = min(len(first), len(second))
    with np.errstate(all="ignore"):
        return mean_of(first[:n] - second[:n])


def win_share(losses: Array, winner: int) -> float:
    """How often a row is the lowest when the runs, which are the columns, are drawn again with replacement.

    A setting with a diverged run never wins. A tie counts as a win.
    """
    finite, runs = np.asarray(np.isfinite(losses).all(axis=1)), losses.shape[1]
    if not finite[winner] or runs < 2:
        return np.nan
    gaps = losses[finite] - losses[winner]
    rivals = gaps[(gaps < 0).any(axis=1)]
    rng, batch, wins = np.random.default_rng(0), max(1, _BATCH // max(len(rivals), runs)), 0
    for done in range(0, RESAMPLES, batch):
        counts = rng.multinomial(runs, np.full(runs, 1 / runs), min(batch, RESAMPLES - done))
        wins += int(((rivals @ counts.T).min(axis=0, initial=0) >= 0).sum())
    return wins / RESAMPLES
