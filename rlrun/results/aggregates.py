"""Statistics of scores over several tasks, as defined by Agarwal et al. (NeurIPS 2021) and their library rliable.

Each is a function of the pooled scores in ascending order and of their weights, so resampling only changes weights.
Every task weighs the same, whatever its number of runs.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rlrun.results.statistics import Estimate
from rlrun.values import Array

RESAMPLES = 2_000
_BATCH = 500_000  # weights in memory while resampling

Statistic = Callable[[Array, Array], Array]  # of the scores, and of rows of weights that each sum to 1


def mean(scores: Array, weights: Array) -> Array:
    """Return the weighted mean of the scores, for each row of weights."""
    return weights @ scores


def interquartile_mean(scores: Array, weights: Array) -> Array:
    """Return the mean without the lowest and the highest quarter of the runs, rounded down to whole runs."""
    cut = (len(scores) // 4) / len(scores)
    cumulative = np.clip(weights.cumsum(axis=1), cut, 1 - cut)
    kept_weights = np.diff(cumulative, prepend=cut)
    return kept_weights @ scores / (1 - 2 * cut)


def profile(thresholds: Array) -> Statistic:
    """Return the statistic of a performance profile: for each threshold, the share of runs that score more."""

    def shares_above(scores: Array, weights: Array) -> Array:
        from_each_score_up = weights[:, ::-1].cumsum(axis=1)[:, ::-1]
        above_the_highest = np.zeros(len(weights))
        shares = np.column_stack([from_each_score_up, above_the_highest])
        return shares[:, np.searchsorted(scores, thresholds, side="right")]

    return shares_above


def aggregate(by_task: Sequence[Array], statistic: Statistic) -> Estimate:
    """Return a statistic of all tasks' scores, with its 95% interval.

    The interval is from a stratified bootstrap, which draws each task's runs again on their own.
    """
    counts = [len(scores) for scores in by_task]
    weights = np.repeat([1 / (len(counts) * count) for count in counts], counts)
    pooled = np.concatenate(by_task)
    order = np.argsort(pooled)
    ascending = pooled[order]
    value = statistic(ascending, weights[None, order])[0]
    if min(counts) < 2:
        unknown = value * np.nan  # of the same shape
        return Estimate(value, np.nan, len(pooled), (unknown, unknown))
    batches = [statistic(ascending, (draws * weights)[:, order]) for draws in _draws(counts)]
    resampled = np.concatenate(batches)
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    return Estimate(value, resampled.std(axis=0, ddof=1), len(pooled), (low, high))


def _draws(counts: Sequence[int]) -> Iterator[Array]:
    """Yield batches with a row for each resampling, which says how often each run was drawn."""
    rng = np.random.default_rng(0)
    batch_size = max(1, _BATCH // sum(counts))
    for done in range(0, RESAMPLES, batch_size):
        size = min(batch_size, RESAMPLES - done)
        by_task = []
        for count in counts:
            drawn = rng.integers(count, size=(size, count))
            cells = drawn + count * np.arange(size)[:, None]  # so that one call counts all rows apart
            by_task.append(np.bincount(cells.ravel(), minlength=size * count).reshape(size, count))
        yield np.hstack(by_task)
