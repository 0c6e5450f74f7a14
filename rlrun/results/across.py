"""Results across tasks: each method's one best setting over all of them, and its normalised scores.

Each value of a swept `task.*` key counts as a task.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlrun.results import aggregates
from rlrun.results.columns import EXPLORATION_AND_TARGET, METHOD_CHOICES, NEUTRAL_KEYS
from rlrun.results.dataset import Dataset
from rlrun.results.labels import describe
from rlrun.results.settings import Rows
from rlrun.results.swept import tuned_keys
from rlrun.values import Array

_ACROSS_COLUMNS = ["mean", "mean_lo", "mean_hi", "iqm", "iqm_lo", "iqm_hi", "tasks", "runs", "diverged"]
_NORMALIZED_COLUMNS = ["metric", "run", "normalized", "score_at_0", "score_at_1"]


class Scale(NamedTuple):
    """A task's score that counts as 0, and the one that counts as 1."""

    metric: str
    score: str
    zero: float
    one: float

    def normalized(self, data: Dataset, rows: Rows) -> Array:
        """Return each run's score on this scale, for rows of one job. It is 0 if it would be less, or is not finite."""
        scores = data.by_run(rows, f"{self.metric}.{self.score}")
        if self.one == self.zero:
            scaled = np.ones_like(scores)
        else:
            with np.errstate(all="ignore"):
                scaled = (scores - self.zero) / (self.one - self.zero)
        failed = (data.by_run(rows, "diverged") > 0) | ~np.isfinite(scaled)
        return np.where(failed, 0, np.maximum(scaled, 0))


class Overall(NamedTuple):
    """A method at its one best setting over the tasks."""

    rows: Rows  # that setting's row on each task
    scales: list[Scale]  # of each task
    scores: list[Array]  # on each task, the normalised score of each run
    keys: list[str]  # what tells the method from the others


class Contest(NamedTuple):
    """Settings on several tasks that may be compared, and each method's best among them."""

    rows: Rows
    methods: list[Overall]


def task_keys(data: Dataset) -> list[str]:
    """Return the keys that tell one task from another."""
    return [key for key in data.comparison_keys if key.startswith("task")]


def contest_keys(data: Dataset) -> list[str]:
    """Return the keys that have a contest for each of their values, as a step rule does if it was swept on a task."""
    others = [key for key in data.comparison_keys if key not in (*task_keys(data), *NEUTRAL_KEYS, "mode")]
    return ["mode", *_swept_on_a_task(data, data.rows, others)]


def keys_of_methods(data: Dataset, rows: Rows, given: Sequence[str] | None = None) -> list[str]:
    """Return the keys that tell methods apart across tasks, unless some are given.

    An exploration or a target that only follows each task's defaults makes no other method.
    """
    if given is not None:
        return list(given)
    return ["learner", *_swept_on_a_task(data, rows, EXPLORATION_AND_TARGET)]


def _swept_on_a_task(data: Dataset, rows: Rows, keys: Sequence[str]) -> list[str]:
    tasks = data.groups(rows, task_keys(data))
    swept = []
    for key in keys:
        if any(data.differing(on_task, [key], missing_counts=True) for on_task in tasks):
            swept.append(key)
    return swept


def contests(data: Dataset) -> list[Contest]:
    """Return all contests that have more than one task."""
    found = []
    for rows in data.groups(data.rows, contest_keys(data)):
        if len(data.groups(rows, task_keys(data))) > 1:
            found.append(Contest(rows, overall(data, rows, data.select)))
    return found


def all_methods(found: Sequence[Contest]) -> list[Overall]:
    """Return the methods of all these contests, in the order of the rows of across.csv."""
    methods = []
    for contest in found:
        methods += contest.methods
    return methods


def scale_of(data: Dataset, row: int, metric: str, score: str) -> Scale:
    """Return the scale of a row's task: 1 is its best setting, and 0 is the start of that setting's curve.

    If the best setting never improves, 0 is the worst setting. The two are at least the spread of the best setting's
    runs apart, or noise on one task would outweigh the others.
    """
    rows = data.having(metric, data.comparable(data.rows, row))
    best = data.best(rows, metric, score)
    sign = data.sign(metric, row)
    losses = sign * data.scores(metric, score).mean
    if not np.isfinite(losses[best]):
        return Scale(metric, score, zero=np.nan, one=np.nan)
    _, curve = data.curve_of(best, metric)
    start = curve.mean[np.isnan(curve.mean).argmin()]  # its first point that has a value
    gap = sign * start - losses[best]
    if not gap > 0:
        worst = losses[rows][np.isfinite(losses[rows])].max()
        gap = worst - losses[best]
    gap = max(gap, data.runs_of(best, metric, score).std())
    return Scale(metric, score, zero=sign * (losses[best] + gap), one=sign * losses[best])


def overall(
    data: Dataset, rows: Rows, score: str, metric: str | None = None, keys: Sequence[str] | None = None
) -> list[Overall]:
    """Return each method at the setting with the best mean normalised score, for the rows of one contest.

    It is empty for one task, and leaves out a method that has no setting on every task.
    """
    tasks = []
    for on_task in data.groups(rows, task_keys(data)):
        if not data.lack_scores(on_task, data.first_metric(on_task)).all():
            tasks.append(on_task)
    if len(tasks) < 2:
        return []
    scales = [scale_of(data, on_task[0], metric or data.first_metric(on_task), score) for on_task in tasks]

    task_of = np.zeros(len(data.rows), int)
    means = np.full(len(data.rows), np.nan)  # of each row's normalised scores
    for index, (on_task, scale) in enumerate(zip(tasks, scales, strict=True)):
        task_of[on_task] = index
        for of_job in data.by_job(np.sort(data.having(scale.metric, on_task))):
            means[of_job] = scale.normalized(data, of_job).mean(axis=1)

    def rank(setting: Rows) -> tuple[int, float]:
        return data.diverged[setting].sum(), -means[setting].mean()

    scored = rows[np.isfinite(means[rows])]
    keys = keys_of_methods(data, scored, keys)
    found = []
    for of_method in data.groups(scored, keys):
        settings = _settings_on_every_task(data, of_method, task_of, len(tasks))
        if settings:
            best = min(settings, key=rank)
            scores = [scale.normalized(data, np.array([row]))[0] for scale, row in zip(scales, best, strict=True)]
            found.append(Overall(best, scales, scores, keys))
    return found


def _settings_on_every_task(data: Dataset, of_method: Rows, task_of: Array, task_count: int) -> list[Rows]:
    """Return each of a method's settings that was run on all tasks, as a row for each task."""
    swept = _swept_on_a_task(data, of_method, [*METHOD_CHOICES, *tuned_keys(data, of_method)])
    settings = []
    for alike in data.groups(of_method, swept):
        tasks, first_on_task = np.unique(task_of[alike], return_index=True)
        if len(tasks) == task_count:
            settings.append(alike[first_on_task])
    return settings


def left_out(data: Dataset, contest: Contest, keys: Sequence[str]) -> list[str]:
    """Return the names of a contest's methods that have no setting on every task. `keys` tell methods apart."""
    shown = [method.rows[0] for method in contest.methods]
    return [describe(data, rows[0], keys) for rows in data.groups(contest.rows, keys) if not np.isin(rows, shown).any()]


def across_table(data: Dataset, methods: Sequence[Overall]) -> pd.DataFrame:
    """Return the table of across.csv. A key that each task's defaults set differently is left empty."""
    table = data.frame(np.array([method.rows[0] for method in methods], int))
    table = table.drop(columns=["setting_id", *task_keys(data)])
    for key in table.columns:
        varies = [bool(data.differing(method.rows, [key], missing_counts=True)) for method in methods]
        table[key] = table[key].mask(np.array(varies, bool))
    statistics = []
    for method in methods:
        mean = aggregates.aggregate(method.scores, aggregates.mean)
        iqm = aggregates.aggregate(method.scores, aggregates.interquartile_mean)
        diverged = data.diverged[method.rows].sum()
        statistics.append([mean.mean, *mean.interval, iqm.mean, *iqm.interval, len(method.rows), mean.n, diverged])
    return pd.concat([table, pd.DataFrame(statistics, columns=_ACROSS_COLUMNS)], axis=1)


def normalized_table(data: Dataset, methods: Sequence[Overall]) -> pd.DataFrame:
    """Return the table of normalized.csv, which has every run behind across.csv."""
    rows = []
    runs = []
    for method in methods:
        for row, scale, scores in zip(method.rows, method.scales, method.scores, strict=True):
            for run, score in enumerate(scores):
                rows.append(row)
                runs.append([scale.metric, run, score, scale.zero, scale.one])
    return pd.concat([data.frame(np.array(rows, int)), pd.DataFrame(runs, columns=_NORMALIZED_COLUMNS)], axis=1)
