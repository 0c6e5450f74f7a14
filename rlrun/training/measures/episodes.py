"""From a value for each training episode to a run's curve and scores.

A *cumulative* value sums up the run so far, so such values are picked out and never averaged over a stretch.
"""

import numpy as np

from rlrun.training.measures.scores import SettingScores, final_count
from rlrun.values import Array


def scores_by_episode(values: Array, points: Array, final_share: float, cumulative: bool) -> SettingScores:
    """Score a run that is counted in episodes. A point is the mean since the point before."""
    if cumulative:
        return SettingScores(values[points - 1], values.mean(), values[-1])
    starts = np.concatenate(([0], points[:-1]))
    curve = np.add.reduceat(values, starts) / (points - starts)
    return with_means(curve, values, final_share)


def with_means(curve: Array, values: Array, final_share: float) -> SettingScores:
    """Return the curve, with the mean of all the values as its auc, and of the last few as its final score."""
    tail = values[-final_count(len(values), final_share) :]
    return SettingScores(curve, values.sum() / len(values), tail.sum() / len(tail))


def scores_by_step(values: Array, lengths: Array, points: Array, final_share: float, cumulative: bool) -> SettingScores:
    """Score a run that is counted in steps, given the values and lengths of its finished episodes, at least one.

    A *stretch* is the steps from one point to the next. A point is the mean of the episodes that ended in its stretch,
    or else the latest episode's value. NaN stands for no value.
    """
    run_length = points[-1]
    ends = np.cumsum(lengths)
    starts = np.append(0, points[:-1])
    first = np.searchsorted(ends, starts, side="right")  # the episode that is under way as each stretch begins
    stop = np.searchsorted(ends, points, side="right")  # and as it ends
    means = _means(values, first, np.maximum(stop, 1), cumulative)
    curve = np.where(stop > 0, means, np.nan)
    if 2 * ends[-1] <= run_length:
        # Half of the run is one unfinished episode. The others would flatter an agent that is stuck in it.
        return SettingScores(curve, np.nan, np.nan)

    # In the area, a stretch in which no episode ends counts as the one that it is part of, so that a long
    # episode weighs as much as it lasts. That leaves out the stretches of the unfinished one.
    is_known = first < len(values)
    at_least_one = np.maximum(stop, first + 1)
    heights = _means(values, first[is_known], at_least_one[is_known], cumulative)
    widths = (points - starts)[is_known]
    auc = np.average(heights, weights=widths)

    tail_start = run_length - final_count(run_length, final_share)
    first_of_tail = np.searchsorted(ends, [tail_start], side="right")
    final = _means(values, first_of_tail, stop[-1:], cumulative)[0]
    return SettingScores(curve, float(auc), float(final))


def _means(values: Array, first: Array, stop: Array, cumulative: bool) -> Array:
    """The mean of each values[first:stop], or where that is empty, the value before `stop`."""
    if cumulative:
        return values[stop - 1]
    first = np.minimum(first, stop - 1)
    sums = np.append(0, np.cumsum(values))
    return (sums[stop] - sums[first]) / (stop - first)
