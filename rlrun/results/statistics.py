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


Numbers = Any  # a number for one setting, or an array for many settings or for the points of a curve


class Estimate(NamedTuple):
    """A mean or another statistic of `n` runs, with its standard error."""

    mean: Numbers
    se: Numbers
    n: int
    percentiles: tuple[Numbers, Numbers] | None = None  # of a bootstrap, at 2.5% and 97.5%
    freedom: float | None = None  # the degrees of freedom of the t interval, if they are not n − 1

    @property
    def interval(self) -> tuple[Numbers, Numbers]:
        """The ends of the 95% interval: a bootstrap's percentiles, or else Student's t interval of the mean."""
        if self.percentiles is not None:
            return self.percentiles
        freedom = self.n - 1 if self.freedom is None else self.freedom
        half = _t_quantile(freedom) * self.se
        return self.mean - half, self.mean + half

    def at(self, index: int) -> "Estimate":
        """Return one of an array of means, such as one point of a curve."""
        return Estimate(self.mean[index], self.se[index], self.n)


@cache
def _t_quantile(freedom: float) -> float:
    """Return Student's 97.5% quantile. Importing SciPy for it would take as long as a small experiment.

    The angle atan(t/√ν) has a density proportional to its cosine to the power ν − 1, which is smooth.
    """
    if freedom < 1:
        return math.nan
    nodes, weights = np.polynomial.legendre.leggauss(48)

    def density(angle: Numbers) -> Numbers:
        return np.exp((freedom - 1) / 2 * np.log1p(-(np.sin(angle) ** 2)))

    def area(angle: float) -> float:
        """The density's integral from 0 to this angle, by Gauss and Legendre's rule."""
        return float(angle / 2 * weights @ density(angle / 2 * (nodes + 1)))

    last_angle = 10 / math.sqrt(freedom)  # beyond it the density is negligible
    if last_angle < math.pi / 2:
        whole = area(last_angle)
    else:  # the rule loses digits at a right angle if ν is not whole, so this is the closed form
        whole = math.sqrt(math.pi) / 2 * math.gamma(freedom / 2) / math.gamma((freedom + 1) / 2)
    wanted = 0.95 * whole
    angle = 0.0
    for _ in range(12):  # Newton's method, which cannot overshoot as the area is concave
        angle += (wanted - area(angle)) / density(angle)
    return math.sqrt(freedom) * math.tan(angle)


@dataclass
class Moments:
    """A sum over `n` runs, and the sum of their squared deviations from their mean."""

    total: Numbers
    squares: Numbers
    n: int

    def __add__(self, other: Self) -> "Moments":
        """Pool two sets of runs, by Chan, Golub and LeVeque's update, which loses no digits when they nearly agree."""
        with np.errstate(all="ignore"):
            gap = other.total / other.n - self.total / self.n
            between = gap * gap * (self.n * other.n / (self.n + other.n))
            return Moments(self.total + other.total, self.squares + other.squares + between, self.n + other.n)

    @property
    def estimate(self) -> Estimate:
        """The mean of the runs, with its standard error."""
        with np.errstate(all="ignore"):
            se = np.sqrt(np.divide(self.squares, (self.n - 1) * self.n))
        has_error = np.isfinite(self.total) & (self.n > 1)
        se = np.where(has_error, se, np.nan)[()]  # the empty index turns an array of no dimensions into a number
        return Estimate(self.total / self.n, se, self.n)


def mean_of(scores: Array) -> Estimate:
    """Return the mean over the last axis, which is that of the runs."""
    n = scores.shape[-1]
    with np.errstate(all="ignore"):
        # A diverged run makes the mean infinite, even beside a run that has no value.
        total_of_known = np.nansum(scores, axis=-1)
        total = np.where(np.isinf(total_of_known), total_of_known, scores.sum(axis=-1))
        squares = np.square(scores - total[..., None] / n).sum(axis=-1)
        return Moments(total, squares, n).estimate


def median_of(scores: Array) -> Estimate:
    """Return the median, with its bootstrap standard error and an interval that never leaves the scores' range."""
    n = len(scores)
    with np.errstate(all="ignore"):
        median = np.median(scores)
        if n < 2:
            return Estimate(median, np.nan, n, (np.nan, np.nan))
        drawn = np.random.default_rng(0).integers(n, size=(RESAMPLES, n))
        medians = np.median(scores[drawn], axis=1)
        low, high = np.quantile(medians, [0.025, 0.975], method="nearest")
        return Estimate(median, medians.std(ddof=1), n, (low, high))


def share_of(count: int, runs: int) -> Estimate:
    """Return a share of runs. Agresti and Caffo's standard error adds a run to each side, so 0 of 2 is no certainty."""
    padded = (count + 1) / (runs + 2)
    return Estimate(count / runs, math.sqrt(padded * (1 - padded) / (runs + 2)), runs)


def paired_difference(first: Array, second: Array) -> Estimate:
    """Return the mean of first minus second, over the runs that both have.

    Two learners' run k shares its trajectory and features, or in control its seed.
    """
    n = min(len(first), len(second))
    with np.errstate(all="ignore"):
        return mean_of(first[:n] - second[:n])


def unpaired_difference(first: Array, second: Array) -> Estimate:
    """Return the mean of first minus that of second, for runs on different seeds, with Welch's t interval.

    Its `n` is the smaller of the two numbers of runs.
    """
    one = mean_of(first)
    other = mean_of(second)
    n = min(one.n, other.n)
    with np.errstate(all="ignore"):
        difference = one.mean - other.mean
        se = np.hypot(one.se, other.se)
    if not 0 < se < np.inf:
        return Estimate(difference, se, n)
    share = (one.se / se) ** 2  # of the variance
    freedom = 1 / (share**2 / (one.n - 1) + (1 - share) ** 2 / (other.n - 1))
    return Estimate(difference, se, n, freedom=float(freedom))


def win_share(losses: Array, winner: int) -> float:
    """Return how often a row is the lowest when the runs, which are the columns, are drawn again with replacement.

    A setting with a diverged run never wins. A tie counts as a win.
    """
    runs = losses.shape[1]
    is_finite = np.asarray(np.isfinite(losses).all(axis=1))
    if not is_finite[winner] or runs < 2:
        return np.nan
    gaps = losses[is_finite] - losses[winner]
    gaps = gaps[(gaps < 0).any(axis=1)]  # only a row that is lower in some run can ever win
    rng = np.random.default_rng(0)
    batch_size = max(1, _BATCH // max(len(gaps), runs))
    wins = 0
    for done in range(0, RESAMPLES, batch_size):
        times_drawn = rng.multinomial(runs, np.full(runs, 1 / runs), size=min(batch_size, RESAMPLES - done))
        total_gaps = gaps @ times_drawn.T
        wins += int((total_gaps >= 0).all(axis=0).sum())
    return wins / RESAMPLES
