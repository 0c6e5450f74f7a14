"""The settings of some jobs as one table, with a row for each setting and a column for each key."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rlrun.errors import InputError, nearest
from rlrun.job import CHOICES, Job, MetricFacts
from rlrun.results.columns import (
    NAMING_KEYS,
    NEUTRAL_KEYS,
    is_comparison_key,
    method_differences,
    setting_ids,
    varying_keys,
)
from rlrun.results.fields import Where
from rlrun.values import Array, Value, as_typed, swept_values

Rows = Array  # the numbers of some rows


class SettingTable:
    """Selects, groups and names settings. A setting goes by the number of its row, and a job's rows lie together."""

    def __init__(self, jobs: list[Job], settings: list[Array]) -> None:
        """`settings` has an array for each job, with a row for each setting and a column for each parameter."""
        self.jobs = jobs
        self._settings = settings
        sizes = [len(of_job) for of_job in settings]
        self._first_row = np.cumsum([0, *sizes])[:-1]  # of each job
        self.job_index = np.repeat(np.arange(len(jobs)), sizes)  # of each row
        self.rows = np.arange(sum(sizes))

        parameters = []
        self.metrics: dict[str, MetricFacts] = {}
        for job in jobs:
            parameters += job.parameters
            self.metrics |= job.metrics
        self.parameters = list(dict.fromkeys(parameters))  # of all the learners
        self.varying = varying_keys(jobs)  # the other keys that were swept
        # Settings compete only where these are equal.
        self.comparison_keys = ["task", "mode", *filter(is_comparison_key, self.varying)]
        # The keys that tell settings apart, beside the four choices and the learners' parameters.
        self.other_keys = list(dict.fromkeys([*self.varying, *method_differences(jobs, self.varying)]))

        self._default_labels = {choice: _labels(jobs, choice) for choice in CHOICES}
        self._own_labels: Mapping[str, str] = {}
        self._columns: dict[str, pd.Series] = {}
        self._codes: dict[str, Array] = {}

    # One setting.

    def job_of(self, row: int) -> Job:
        """Return the job that a setting belongs to."""
        return self.jobs[self.job_index[row]]

    def settings(self, rows: Rows | int) -> Array:
        """Return the values of the learner's parameters, for one row or for rows of one job."""
        index = self.job_index[np.ravel(rows)[0]]
        return self._settings[index][rows - self._first_row[index]]

    @cached_property
    def ids(self) -> Array:
        """Each row's `setting_id`."""
        ids = []
        for job, settings in zip(self.jobs, self._settings, strict=True):
            ids += setting_ids(job, settings, self.varying)
        return np.array(ids, object)

    def row_of(self, setting_id: str) -> int:
        """Return the row that has this id."""
        found = np.flatnonzero(self.ids == setting_id)
        if not len(found):
            raise InputError(f"No setting has the id {setting_id}. The ids are in summary.setting_id.")
        return int(found[0])

    # Columns.

    def column(self, key: str) -> pd.Series:
        """Return each row's value of a parameter or of any other key. It is missing where a setting has no such key.

        `lmbda|zeta` is whichever of the two a setting has.
        """
        key = key.removeprefix("learner.")
        if key not in self._columns:
            self._columns[key] = self._new_column(key)
        return self._columns[key]

    def _new_column(self, key: str) -> pd.Series:
        if key == "setting_id":
            return pd.Series(self.ids)
        if "|" in key:
            others, _, last = key.rpartition("|")
            return self.column(others).combine_first(self.column(last))
        if key in self.parameters:
            values = np.full(len(self.rows), np.nan)
            for job, settings, first in zip(self.jobs, self._settings, self._first_row, strict=True):
                if key in job.parameters:
                    values[first : first + len(settings)] = settings[:, job.parameters.index(key)]
            return pd.Series(values)
        by_job = pd.Series([_cell(job, key) for job in self.jobs])
        return by_job.iloc[self.job_index].reset_index(drop=True)

    def codes(self, key: str) -> Array:
        """Return a column as 0, 1, 2 and so on for its distinct values, with −1 where it is missing.

        Numbers ascend, and names keep the order of the command.
        """
        if key not in self._codes:
            column = self.column(key)
            self._codes[key], _ = pd.factorize(column, sort=pd.api.types.is_numeric_dtype(column))
        return self._codes[key]

    def frame(self, rows: Rows) -> pd.DataFrame:
        """Return the columns that every table begins with, for these rows."""
        keys = ["setting_id", *CHOICES, *self.parameters, *self.other_keys]
        return pd.DataFrame({key: self.column(key).iloc[rows].reset_index(drop=True) for key in keys})

    def differing(self, rows: Rows, keys: Iterable[str], missing_counts: bool = False) -> list[str]:
        """Return the keys that have several values among the rows. With `missing_counts`, to lack a key is a value."""
        found = []
        for key in dict.fromkeys(keys):
            codes = np.unique(self.codes(key)[rows])
            if not missing_counts:
                codes = codes[codes >= 0]
            if len(codes) > 1:
                found.append(key)
        return found

    # Selecting rows.

    def matching(self, where: Where, keep_lacking: bool = False) -> Rows:
        """Return the rows that have one of the given values for every key. Of a list of such filters, any may hold.

        With `keep_lacking`, a method passes a key that it does not have, as GEM-ETD has no lmbda.
        """
        alternatives = [where] if isinstance(where, Mapping) else where
        kept = np.zeros(len(self.rows), bool)
        for alternative in alternatives:
            holds = np.ones(len(self.rows), bool)
            for key, wanted in alternative.items():
                holds &= self._passes(key, wanted, keep_lacking)
            kept |= holds
        return self.rows[kept]

    def _passes(self, key: str, wanted: Value, keep_lacking: bool) -> Array:
        values = [as_typed(value) for value in swept_values(key, wanted, object)]
        column = self.column(key)
        passes = column.isin(values)
        if None in values or (keep_lacking and not is_comparison_key(key)):
            passes |= column.isna()
        return passes.to_numpy()

    def comparable(self, rows: Rows, row: int, ignoring: Sequence[str] = ()) -> Rows:
        """Return those of the rows that share a row's task, and its other comparison keys but for the ignored ones."""
        for key in self.comparison_keys:
            if key in ("task", "mode") or key not in (*ignoring, *NEUTRAL_KEYS):
                codes = self.codes(key)
                rows = rows[codes[rows] == codes[row]]
        return rows

    def agreeing(self, rows: Rows, row: int, key: str) -> Rows:
        """Return those of the rows that have a row's value of a key, or that lack the key."""
        codes = self.codes(key)
        return rows[(codes[rows] < 0) | (codes[rows] == codes[row])]

    def having(self, metric: str, rows: Rows) -> Rows:
        """Return those of the rows that a metric was measured for."""
        job_has_it = np.array([metric in job.metrics for job in self.jobs], bool)
        return rows[job_has_it[self.job_index[rows]]]

    # Grouping rows.

    def groups(self, rows: Rows, keys: Sequence[str]) -> list[Rows]:
        """Split rows into groups that agree on the keys, in the order of the keys' `codes`."""
        if not len(rows):
            return []
        if not keys:
            return [rows]
        codes = np.array([self.codes(key)[rows] for key in keys])
        order = np.lexsort(codes[::-1])  # which sorts by its last key first
        some_key_changes = np.diff(codes[:, order]).any(axis=0)
        return np.split(rows[order], np.flatnonzero(some_key_changes) + 1)

    def first_rows(self, rows: Rows, keys: Sequence[str]) -> list[int]:
        """Return the first row of each of the `groups`."""
        return [group[0] for group in self.groups(rows, keys)]

    def by_job(self, rows: Rows) -> list[Rows]:
        """Split rows that are in ascending order where the job changes."""
        if not len(rows):
            return []
        job_changes = np.diff(self.job_index[rows])
        return np.split(rows, np.flatnonzero(job_changes) + 1)

    # Metrics.

    def first_metric(self, rows: Rows) -> str:
        """Return the metric that ranks these rows."""
        return next(iter(self.job_of(rows[0]).metrics))

    def metric_label(self, metric: str, rows: Rows | int) -> str:
        """Return what a reader calls a metric on these rows. RMSVE in control is not that of prediction."""
        jobs = [self.jobs[index] for index in np.unique(self.job_index[rows])]
        labels = [job.metrics[metric].label for job in jobs if metric in job.metrics]
        return min(labels, key=len, default=self.metrics[metric].label)

    def higher_is_better(self, metric: str, row: int) -> bool | None:
        """Whether a higher value of a metric is better on a row's task. None where neither way is."""
        return self.job_of(row).metrics.get(metric, self.metrics[metric]).higher_is_better

    def sign(self, metric: str, row: int) -> int:
        """Return the factor that turns a score on a row's task into a loss, of which less is better."""
        return -1 if self.higher_is_better(metric, row) else 1

    # Labels.

    def label(self, row: int, choice: str) -> str:
        """Return what to call a setting's task, learner, exploration or target. Two never have the same label."""
        default = self._default_labels[choice][self.job_index[row]]
        for name in (self.job_of(row).config[choice], default):
            if name in self._own_labels:
                return str(self._own_labels[name])
        return default

    def with_labels(self, labels: Mapping[str, str]) -> Self:
        """Return the same table with new labels for some choices, each given by its name or its default label."""
        other = copy(self)
        other._own_labels = labels
        return other

    def names_of(self, row: int, choice: str) -> list[str]:
        """Return a setting's choice as it is typed, as it is labelled here, and as it is labelled by default."""
        default = self._default_labels[choice][self.job_index[row]]
        return [self.job_of(row).config[choice], self.label(row, choice), default]

    def refuse_unknown_names(self, key: str, names: Iterable[str], others: Sequence[str] = ()) -> None:
        """Raise an InputError if a name that was given under `key` is neither a choice's nor one of `others`."""
        known = list(others)
        for row in self._first_row:
            for choice in CHOICES:
                known += self.names_of(row, choice)
        for name in names:
            if name not in known:
                raise InputError(f"{key}: nothing here is called {name}. {nearest(name, known)}")


def _cell(job: Job, key: str) -> Value:
    """Return a job's value of a key, as a table holds it."""
    if key == "mode":
        return job.purpose
    if key == "network":
        return job.config.get("network", "none")
    value = job.config.get(key)
    return str(value) if isinstance(value, list | dict) else value


class _Label(NamedTuple):
    short: str
    long: str


def _labels(jobs: Sequence[Job], choice: str) -> list[str]:
    """Return each job's label for one choice, made longer where two choices would share it."""
    labels = [_label(job, choice) for job in jobs]
    uses = Counter(label.short for label in set(labels))
    return [label.short if uses[label.short] == 1 else label.long for label in labels]


def _label(job: Job, choice: str) -> _Label:
    name = job.config[choice]
    if choice == "task" and name in NAMING_KEYS and job.config.get(NAMING_KEYS[name]):
        source = job.config[NAMING_KEYS[name]]
        if NAMING_KEYS[name] == "task.path":
            return _Label(PurePath(source).name, source)
        return _Label(source.rpartition(":")[2], source)  # an environment's id, without its module
    label = job.choices[choice].label
    return _Label(label, f"{label} ({name})")
