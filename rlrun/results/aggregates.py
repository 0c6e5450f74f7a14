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
    return weights @ scores


def interquartile_mean(scores: Array, weights: Array) -> Array:
    """The mean without the lowest and the highest quarter of the runs, rounded down to whole runs."""
    cut = (len(scores) // 4) / len(scores)
    kept = np.diff(np.clip(weights.cumsum(axis=1), cut, 1 - cut), prepend=cut)
    return kept @ scores / (1 - 2 * cut)


def profile(thresholds: Array) -> Statistic:
    """A performance profile: for each threshold, the share of runs that score more."""

    def shares_above(scores: Array, weights: Array) -> Array:
        tails = np.column_stack([weights[:, ::-1].cumsum(axis=1)[:, ::-1], np.zeros(len(weights))])
        return tails[:, np.searchsorted(scores, thresholds, side="right")]

    return shares_above


def aggregate(by_task: Sequence[Array], statistic: Statistic) -> Estimate:
    """With the percentile interval of a stratified bootstrap, which draws each task's runs again on their own."""
    pooled, counts = np.concatenate(by_task), [len(scores) for scores in by_task]
    order = np.argsort(pooled)
    weights = np.repeat([1 / (len(counts) * count) for count in counts], counts)
    value = statistic(pooled[order], weights[None, order])[0]
    if min(counts) < 2:
        return Estimate(value, np.nan, len(pooled), (value * np.nan, value * np.nan))
    resampled = np.concatenate([statistic(pooled[order], (draws * weights)[:, order]) for draws in _draws(counts)])
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    return Estimate(value, resampled.std(axis=0, ddof=1), len(pooled), (low, high))


def _draws(counts: Sequence[int]) -> Iterator[Array]:
    """Batches with a row for each resampling, which says how often each run was drawn."""
    rng, batch = np.random.default_rng(0), max(1, _BATCH // sum(counts))
    for done in range(0, RESAMPLES, batch):
        size, tables = min(batch, RESAMPLES - done), []
        for count in counts:
            cells = rng.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
            tables.append(np.bincount(cells.ravel(), minlength=size * count).reshape(size, count))
        yield np.hstack(tables)
