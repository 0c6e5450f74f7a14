"""Results across tasks: each method's one best setting over all of them, and its normalised scores."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlrun.results import aggregates
from rlrun.results.columns import CHOICES
from rlrun.results.dataset import NEUTRAL_KEYS, Dataset
from rlrun.results.winners import tuned_keys
from rlrun.values import Array

COLUMNS = ["mean", "mean_lo", "mean_hi", "iqm", "iqm_lo", "iqm_hi", "tasks", "runs", "diverged"]


class Scale(NamedTuple):
    """A task's score that counts as 0, and the one that counts as 1."""

    metric: str
    score: str
    zero: float
    one: float

    def normalized(self, data: Dataset, rows: Array) -> Array:
        """For rows of one job, with a column for each run. One that is below `zero`, or has no finite score, gets 0."""
        scores = data.by_run(rows, f"{self.metric}.{self.score}")
        with np.errstate(all="ignore"):
            scaled = (scores - self.zero) / (self.one - self.zero) if self.one != self.zero else np.ones_like(scores)
        lost = (data.by_run(rows, "diverged") > 0) | ~np.isfinite(scaled)
        return np.where(lost, 0, np.maximum(scaled, 0))


class Overall(NamedTuple):
    """A method at its best setting over the tasks. Each field but `keys` has an item for each task."""

    rows: Array
    scales: list[Scale]
    scores: list[Array]
    keys: list[str]  # what tells the method from the others


def task_keys(data: Dataset) -> list[str]:
    return [key for key in data.comparison_keys if key.startswith("task")]


def across_keys(data: Dataset) -> list[str]:
    """Circumstances, such as the step rule, that were swept on a task. Each value has a comparison of its own."""
    others = [key for key in data.comparison_keys if key not in (*task_keys(data), *NEUTRAL_KEYS, "mode")]
    return ["mode", *_swept_on_a_task(data, data.rows, others)]


def _swept_on_a_task(data: Dataset, rows: Array, keys: Sequence[str]) -> list[str]:
    tasks = data.groups(rows, task_keys(data))
    return [key for key in keys if any(data.differing(on_task, [key], missing_counts=True) for on_task in tasks)]


def scale_of(data: Dataset, row: int, metric: str, score: str) -> Scale:
    """1 is the task's best setting, and 0 the start of its curve. If it never improves, 0 is the worst setting.

    The two are at least the spread of the best setting's runs apart, or noise on one task would outweigh the others.
    """
    rows = data.having(metric, data.comparable(data.rows, row))
    best, sign = data.best(rows, metric, score), data.sign(metric, row)
    losses = sign * data.scores(metric, score)[0]
    if not np.isfinite(losses[best]):
        return Scale(metric, score, zero=np.nan, one=np.nan)
    curve = data.curves(np.array([best]), metric)[1].mean[0]
    start = curve[np.isnan(curve).argmin()]  # its first point that has a value
    gap = sign * start - losses[best]
    if not gap > 0:
        gap = losses[rows][np.isfinite(losses[rows])].max() - losses[best]
    gap = max(gap, data.runs_of(best, metric, score).std())
    return Scale(metric, score, zero=sign * (losses[best] + gap), one=sign * losses[best])


def methods_of(data: Dataset, rows: Array, keys: Sequence[str] | None = None) -> tuple[list[str], list[Array]]:
    """An exploration or a target that only follows each task's protocol makes no other method."""
    keys = ["learner", *_swept_on_a_task(data, rows, CHOICES[2:])] if keys is None else list(keys)
    return keys, data.groups(rows, keys)


def overall(
    data: Dataset, rows: Array, score: str, metric: str | None = None, keys: Sequence[str] | None = None
) -> list[Overall]:
    """For rows of one comparison. Empty for one task, and without the methods that have no setting on every task."""
    tasks = data.groups(rows, task_keys(data))
    tasks = [on_task for on_task in tasks if not data.lack_scores(on_task, data.first_metric(on_task)).all()]
    if len(tasks) < 2:
        return []
    scales, task_of, means = [], np.zeros(len(data.rows), int), np.full(len(data.rows), np.nan)
    for index, on_task in enumerate(tasks):
        scales.append(scale := scale_of(data, on_task[0], metric or data.first_metric(on_task), score))
        task_of[on_task] = index
        for of_job in data.by_job(np.sort(data.having(scale.metric, on_task))):
            means[of_job] = scale.normalized(data, of_job).mean(axis=1)

    found = []
    keys, methods = methods_of(data, rows[np.isfinite(means[rows])], keys)
    for of_method in methods:
        swept = _swept_on_a_task(data, of_method, [*CHOICES[1:], *tuned_keys(data, of_method)])
        settings = [same[np.unique(task_of[same], return_index=True)[1]] for same in data.groups(of_method, swept)]
        if everywhere := [setting for setting in settings if len(setting) == len(tasks)]:
            best = min(everywhere, key=lambda setting: (data.diverged[setting].sum(), -means[setting].mean()))
            scores = [scale.normalized(data, np.array([row]))[0] for scale, row in zip(scales, best, strict=True)]
            found.append(Overall(best, scales, scores, keys))
    return found


def comparisons(data: Dataset) -> Iterator[tuple[Array, list[Overall]]]:
    for rows in data.groups(data.rows, across_keys(data)):
        if len(data.groups(rows, task_keys(data))) > 1:
            yield rows, overall(data, rows, data.select)


def across_table(data: Dataset, found: Sequence[Overall]) -> pd.DataFrame:
    """A key that each task's protocol sets differently is left empty."""
    table = data.frame(np.array([one.rows[0] for one in found], int))
    table = table.drop(columns=["setting_id", *task_keys(data)])
    for key in table.columns:
        varies = [data.differing(one.rows, [key], missing_counts=True) != [] for one in found]
        table[key] = table[key].mask(np.array(varies, bool))
    statistics = []
    for one in found:
        mean = aggregates.aggregate(one.scores, aggregates.mean)
        iqm = aggregates.aggregate(one.scores, aggregates.interquartile_mean)
        counts = len(one.rows), mean.n, data.diverged[one.rows].sum()
        statistics.append([mean.mean, *mean.interval, iqm.mean, *iqm.interval, *counts])
    return pd.concat([table, pd.DataFrame(statistics, columns=COLUMNS)], axis=1)


def normalized_table(data: Dataset, found: Sequence[Overall]) -> pd.DataFrame:
    """Every run behind `across_table`."""
    rows, extras = [], []
    for one in found:
        for row, scale, scores in zip(one.rows, one.scales, one.scores, strict=True):
            rows += [row] * len(scores)
            extras += [(scale.metric, run, score, scale.zero, scale.one) for run, score in enumerate(scores)]
    columns = ["metric", "run", "normalized", "score_at_0", "score_at_1"]
    return pd.concat([data.frame(np.array(rows, int)), pd.DataFrame(extras, columns=columns)], axis=1)
