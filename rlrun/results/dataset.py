"""All finished settings of a folder with their results, for the tables and the figures to query.

A *score* sums up one run's curve of a metric: "auc" is its mean over the run, and "final" its mean over the end.
A setting's *fresh* runs are on new seeds, so they had no say in choosing it. A method's only setting was not chosen, so
its own runs serve as well, and it is not rerun.
"""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rlrun.job import Job
from rlrun.results.columns import METHOD_CHOICES
from rlrun.results.manifest import Manifest
from rlrun.results.progress import what_is_missing
from rlrun.results.settings import Rows, SettingTable
from rlrun.results.statistics import Estimate, mean_of
from rlrun.results.store import ChunkIndex, Store, detail_name
from rlrun.values import Array


class MeanScores(NamedTuple):
    """For every row: its mean score over its runs, the standard error, and the ends of the 95% interval."""

    mean: Array
    se: Array
    low: Array
    high: Array


class Winner(NamedTuple):
    """The best setting of one method on one task."""

    row: int
    rivals: Rows  # all the settings that competed, with itself
    metric: str  # what ranked them


class Dataset(SettingTable):
    """The table of the settings that have all their runs, with their scores and curves from the store."""

    def __init__(self, manifest: Manifest, store: Store) -> None:
        self.manifest = manifest
        self.store = store
        self.select = str(manifest.config["select"])  # the score that ranks settings
        jobs = []
        settings = []
        self._chunks: list[ChunkIndex] = []
        for job in manifest.jobs:
            chunks = ChunkIndex(store, job)
            listed = self._listed_settings(job, chunks)
            if len(listed):
                jobs.append(job)
                settings.append(listed)
                self._chunks.append(chunks)
        super().__init__(jobs, settings)

        self._fresh_runs: int | None = None
        # What has been read so far. Copies of this dataset share these.
        self._fresh_chunks: dict[int, ChunkIndex] = {}  # by the job's index
        self._members: dict[tuple[int, str], Array] = {}  # by the job's index and the member
        self._scores: dict[tuple[str, str], MeanScores] = {}  # by the metric and the score

    def _listed_settings(self, job: Job, chunks: ChunkIndex) -> Array:
        """The settings of a job that get a row."""
        return chunks.complete()

    def with_fresh_runs(self, count: int) -> Self:
        """Return the same results, where the fresh runs are the first `count` in place of each job's own number."""
        other = copy(self)
        other._fresh_runs = count
        other._fresh_chunks = {}
        return other

    @cached_property
    def unfinished(self) -> str | None:
        """A sentence on how much of the sweep is missing, or None if nothing is."""
        return what_is_missing(self.manifest, self.store)

    # Runs.

    @cached_property
    def runs(self) -> Array:
        """Each row's number of runs."""
        return np.array([job.runs for job in self.jobs], int)[self.job_index]

    @cached_property
    def diverged(self) -> Array:
        """Each row's number of runs that diverged."""
        counts = np.zeros(len(self.rows), int)
        for rows in self.by_job(self.rows):
            counts[rows] = self.by_run(rows, "diverged").sum(axis=1)
        return counts

    def own_runs_serve(self, row: int) -> bool:
        """Whether a setting's own runs serve as its fresh ones, because it is its method's only setting on its task."""
        return self.job_of(row).reruns_only_if_chosen and not self.has_rivals(row)

    def has_rivals(self, row: int) -> bool:
        """Whether a setting competed with other settings of its method."""
        return row not in self._without_rivals

    @cached_property
    def _without_rivals(self) -> set[int]:
        return {leader.row for leader in self.leaders if len(leader.rivals) == 1}

    def was_rerun(self, row: int) -> bool:
        """Whether a setting has all its fresh runs, on new seeds."""
        if self._fresh_runs is None and self.own_runs_serve(row):
            return False  # even if it has some from an earlier command, so that the folder's past changes no table
        settings = self.settings(np.array([row]))
        return bool(self._chunks_of(row, fresh=True).has(settings)[0])

    def by_run(self, rows: Rows, member: str, fresh: bool = False) -> Array:
        """Return `diverged`, `METRIC.auc` or `METRIC.final` for rows of one job, with a column for each run."""
        chunks = self._chunks_of(rows[0], fresh)
        if fresh:
            return chunks.by_run(self.settings(rows), member)
        index = int(self.job_index[rows[0]])
        if (index, member) not in self._members:
            self._members[index, member] = chunks.by_run(self._settings[index], member)
        return self._members[index, member][rows - self._first_row[index]]

    def runs_of(self, row: int, metric: str, score: str, fresh: bool = False) -> Array:
        """Return the score of each of a setting's runs."""
        return self.by_run(np.array([row]), f"{metric}.{score}", fresh)[0]

    def diverged_runs(self, row: int, fresh: bool = False) -> Array:
        """Return whether each of a setting's runs diverged."""
        return self.by_run(np.array([row]), "diverged", fresh)[0]

    def _chunks_of(self, row: int, fresh: bool) -> ChunkIndex:
        index = int(self.job_index[row])
        if not fresh:
            return self._chunks[index]
        if index not in self._fresh_chunks:
            job = self.jobs[index]
            if self._fresh_runs is not None:
                job = replace(job, fresh_runs=self._fresh_runs)
            self._fresh_chunks[index] = ChunkIndex(self.store, job, fresh=True)
        return self._fresh_chunks[index]

    # Means over the runs.

    def scores(self, metric: str, score: str) -> MeanScores:
        """Return every row's mean score, which is NaN where the row lacks the metric."""
        if (metric, score) not in self._scores:
            table = MeanScores(*np.full((4, len(self.rows)), np.nan))
            for rows in self.by_job(self.having(metric, self.rows)):
                estimate = mean_of(self.by_run(rows, f"{metric}.{score}"))
                table.mean[rows] = estimate.mean
                table.se[rows] = estimate.se
                table.low[rows], table.high[rows] = estimate.interval
            self._scores[metric, score] = table
        return self._scores[metric, score]

    def lack_scores(self, rows: Rows | int, metric: str) -> Array:
        """For each row, whether some run has no score. That is no divergence: it did too little to be judged."""
        return np.isnan(self.scores(metric, self.select).mean[rows])

    def curves(self, rows: Rows, metric: str, fresh: bool = False) -> tuple[Array, Estimate]:
        """Return the steps or episodes of the curves' points, and the mean curve of each of these rows of one job."""
        return self._chunks_of(rows[0], fresh).curves(self.settings(rows), metric)

    def curve_of(self, row: int, metric: str, fresh: bool = False) -> tuple[Array, Estimate]:
        """Return the steps or episodes of a curve's points, and one setting's mean curve."""
        points, curves = self.curves(np.array([row]), metric, fresh)
        return points, curves.at(0)

    # Rankings.

    def best(self, rows: Rows, metric: str, score: str) -> int:
        """Return the best of the rows. Fewer diverged runs always rank first, and a setting with no score last."""
        if self.higher_is_better(metric, rows[0]) is None:
            metric = self.first_metric(rows)
        losses = self.sign(metric, rows[0]) * self.scores(metric, score).mean[rows]
        ranking = np.lexsort([np.nan_to_num(losses, nan=np.inf), self.diverged[rows]])
        return int(rows[ranking[0]])

    @cached_property
    def leaders(self) -> list[Winner]:
        """The first setting of each method on each task, even where no setting has a score."""
        leaders = []
        for rows in self.groups(self.rows, [*self.comparison_keys, *METHOD_CHOICES]):
            metric = self.first_metric(rows)
            rivals = self.having(metric, rows)
            leaders.append(Winner(self.best(rivals, metric, self.select), rivals, metric))
        return leaders

    @cached_property
    def winners(self) -> list[Winner]:
        """The leaders that have a score."""
        return [leader for leader in self.leaders if not self.lack_scores(leader.row, leader.metric)]

    # What a setting learned.

    def detail(self, row: int) -> dict[str, Array]:
        """Return a setting's weights, values and so on by their names. It is empty unless the setting was inspected."""
        job = self.job_of(row)
        name = detail_name(job.runs, self.settings(row))
        if name not in self.store.names(job.key):
            return {}
        return self.store.get(job.key, name)

    def levels(self, row: int) -> dict[str, float]:
        """Return the exact errors of an inspected setting by their names, such as that of TD's fixed point."""
        detail = self.detail(row)
        return dict(zip(detail.get("level_names", ()), detail.get("levels", ()), strict=True))
