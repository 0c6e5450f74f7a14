"""All finished settings of a folder, numbered in rows, for the tables and plots to query."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, reduce
from pathlib import PurePath
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rlrun.errors import InputError, nearest
from rlrun.job import Job
from rlrun.results.columns import CHOICES, is_comparison_key, method_differences, setting_ids, varying_keys
from rlrun.results.fields import Where
from rlrun.results.manifest import Manifest
from rlrun.results.progress import what_is_missing
from rlrun.results.statistics import Estimate, mean_of
from rlrun.results.store import ChunkIndex, Store, detail_name
from rlrun.values import Array, as_typed, swept_values

Rows = Array  # the numbers of some settings' rows

# These tasks stand for any file or environment, and a key says which.
NAMING_KEYS = {"file": "task.path", "gym": "task.id"}
NEUTRAL_KEYS = ("metrics", "engine")  # circumstances that leave a score as it is


def _labels(records: Sequence[Job], group: str) -> list[str]:
    """Each job's label for one choice, made longer where two choices would share it."""
    pairs = []
    for record in records:
        name, label = record.config[group], record.choices[group].label
        if group == "task" and (source := record.config.get(NAMING_KEYS.get(name, ""))):
            pairs.append((PurePath(source).name if name == "file" else source.rpartition(":")[2], source))
        else:
            pairs.append((label, f"{label} ({name})"))
    uses = Counter(short for short, _ in set(pairs))
    return [short if uses[short] == 1 else long for short, long in pairs]


class Winner(NamedTuple):
    row: int
    rivals: Array
    metric: str


class Dataset:
    def __init__(self, manifest: Manifest, store: Store) -> None:
        self.manifest, self.store, self.select = manifest, store, str(manifest.config["select"])
        chunk_indexes = [ChunkIndex(store, record) for record in manifest.jobs]
        found = [
            (record, chunk_index, chunk_index.complete())
            for record, chunk_index in zip(manifest.jobs, chunk_indexes, strict=True)
        ]
        found = [job for job in found if len(job[2])]
        self.jobs = [record for record, _, _ in found]
        self._chunk_indexes = {(job, False): chunk_index for job, (_, chunk_index, _) in enumerate(found)}
        self._settings = [settings for _, _, settings in found]
        sizes = [len(settings) for settings in self._settings]
        self.job_index, self._first = np.repeat(np.arange(len(sizes)), sizes), np.cumsum([0, *sizes])
        self.rows = np.arange(len(self.job_index))
        self.parameters = list(dict.fromkeys(name for record in self.jobs for name in record.parameters))
        self.varying = varying_keys(self.jobs)
        self.metrics = {name: facts for record in self.jobs for name, facts in record.metrics.items()}
        self.comparison_keys = ["task", "mode", *filter(is_comparison_key, self.varying)]
        # The keys that tell settings apart, beside the four choices and the learners' parameters.
        self.other_keys = list(dict.fromkeys([*self.varying, *method_differences(self.jobs, self.varying)]))
        self._cache: dict[tuple[Any, ...], Any] = {}
        self._fresh_runs: int | None = None
        self._own_labels: Mapping[str, str] = {}

    def with_fresh_runs(self, count: int) -> Self:
        """The same results, where fresh runs are the first `count` in place of each job's own number."""
        other = copy(self)
        other._fresh_runs = count
        other._chunk_indexes = {
            (job, fresh): chunk_index for (job, fresh), chunk_index in self._chunk_indexes.items() if not fresh
        }
        return other

    def with_labels(self, labels: Mapping[str, str]) -> Self:
        """The same results, with new labels for some choices, each given by its name or its present label."""
        other = copy(self)
        other._own_labels = labels
        return other

    def label(self, row: int, group: str) -> str:
        """What to call a setting's task, learner, exploration or target. Two never have the same label."""
        if ("labels", group) not in self._cache:
            self._cache["labels", group] = _labels(self.jobs, group)
        label: str = self._cache["labels", group][self.job_index[row]]
        return str(self._own_labels.get(self.job_of(row).config[group], self._own_labels.get(label, label)))

    def metric_label(self, metric: str, rows: Any) -> str:
        """As these rows have it: RMSVE in control is not that of prediction."""
        records = [self.jobs[job] for job in np.unique(self.job_index[rows])]
        own = [record.metrics[metric].label for record in records if metric in record.metrics]
        return str(min(own, key=len) if own else self.metrics[metric].label)

    def names_of(self, row: int, group: str) -> tuple[str, ...]:
        """A choice as it is typed, as it is labelled here, and as it is labelled by default."""
        return self.job_of(row).config[group], self.label(row, group), self.with_labels({}).label(row, group)

    def refuse_unknown_names(self, key: str, names: Iterable[str], others: Sequence[str] = ()) -> None:
        known = [
            *others,
            *(name for row in self._first[:-1] for group in CHOICES for name in self.names_of(row, group)),
        ]
        for name in names:
            if name not in known:
                raise InputError(f"{key}: nothing here is called {name}. {nearest(name, known)}")

    def job_of(self, row: int) -> Job:
        return self.jobs[int(self.job_index[row])]

    def settings(self, rows: Any) -> Array:
        """The parameters of a row, or of rows of one job."""
        job = self.job_index[np.ravel(rows)[0]]
        return self._settings[job][rows - self._first[job]]

    def by_job(self, rows: Array) -> Iterator[Array]:
        """Ascending rows, split where the job changes."""
        return iter(np.split(rows, np.flatnonzero(np.diff(self.job_index[rows])) + 1) if len(rows) else [])

    @cached_property
    def unfinished(self) -> str | None:
        """A sentence on how much of the sweep is missing, if anything is."""
        return what_is_missing(self.manifest, self.store)

    @cached_property
    def ids(self) -> Array:
        pairs = zip(self.jobs, self._settings, strict=True)
        return np.array([name for pair in pairs for name in setting_ids(*pair, self.varying)], object)

    def row_of(self, setting_id: str) -> int:
        if not len(found := np.flatnonzero(self.ids == setting_id)):
            raise InputError(f"No setting has the id {setting_id}. The ids are in summary.setting_id.")
        return int(found[0])

    def column(self, key: str) -> pd.Series:
        """A parameter or any config key, for each row. It is missing where a setting has no such key.

        `lmbda|zeta` is whichever of the two a setting has.
        """
        key = key.removeprefix("learner.")
        if ("column", key) not in self._cache:
            self._cache["column", key] = self._column(key)
        return self._cache["column", key]

    def _column(self, key: str) -> pd.Series:
        if key == "setting_id":
            return pd.Series(self.ids)
        if "|" in key:
            return reduce(pd.Series.combine_first, map(self.column, key.split("|")))
        if key in self.parameters:
            values = np.full(len(self.rows), np.nan)
            for record, settings, first in zip(self.jobs, self._settings, self._first, strict=False):
                if key in record.parameters:
                    values[first : first + len(settings)] = settings[:, record.parameters.index(key)]
            return pd.Series(values)
        by_job = [({"network": "none"} | record.config | {"mode": record.purpose}).get(key) for record in self.jobs]
        texts = [str(value) if isinstance(value, list | dict) else value for value in by_job]
        return pd.Series(texts).iloc[self.job_index].reset_index(drop=True)

    def codes(self, key: str) -> Array:
        """A column's values numbered in their order, with −1 where it is missing."""
        if ("codes", key) not in self._cache:
            column = self.column(key)
            self._cache["codes", key] = pd.factorize(column, sort=pd.api.types.is_numeric_dtype(column))[0]
        return self._cache["codes", key]

    def frame(self, rows: Array) -> pd.DataFrame:
        """The setting columns."""
        keys = ["setting_id", *CHOICES, *self.parameters, *self.other_keys]
        return pd.DataFrame({key: self.column(key).iloc[rows].reset_index(drop=True) for key in keys})

    def matching(self, where: Where, keep_lacking: bool = False) -> Array:
        """The rows that have one of the given values for every key. Of a list of such filters, any may hold.

        With `keep_lacking`, a method passes a key that it does not have, as GEM-ETD has no lmbda.
        """
        if not isinstance(where, Mapping):
            return np.unique(np.concatenate([self.rows[:0], *(self.matching(one, keep_lacking) for one in where)]))
        kept = np.ones(len(self.rows), bool)
        for key, wanted in where.items():
            values = [as_typed(value) for value in swept_values(key, wanted, Any)]
            column = self.column(key)
            passes = column.isin(values)
            if None in values or (keep_lacking and not is_comparison_key(key)):
                passes |= column.isna()
            kept &= passes.to_numpy()
        return self.rows[kept]

    def comparable(self, rows: Array, row: int, ignoring: Sequence[str] = ()) -> Array:
        """Those of the rows that share a row's task, and its other circumstances but for the ignored ones."""
        for key in self.comparison_keys:
            if key in ("task", "mode") or key not in (*ignoring, *NEUTRAL_KEYS):
                rows = rows[self.codes(key)[rows] == self.codes(key)[row]]
        return rows

    def groups(self, rows: Array, keys: Sequence[str]) -> list[Array]:
        """Rows that agree on the keys. Numbers ascend, and names keep the order of the command."""
        if not len(rows):
            return []
        codes = [np.zeros(len(rows), int), *(self.codes(key)[rows] for key in keys)]
        order = np.lexsort(codes[::-1])
        return np.split(rows[order], np.flatnonzero(np.diff(np.array(codes)[:, order]).any(axis=0)) + 1)

    def first_rows(self, rows: Rows, keys: Sequence[str]) -> list[int]:
        """Return one row for each combination of the keys' values, in the order of `groups`."""
        return [group[0] for group in self.groups(rows, keys)]

    def agreeing(self, rows: Rows, row: int, key: str) -> Rows:
        """Return those of the rows that have a row's value of a key, or that lack the key."""
        codes = self.codes(key)
        return rows[(codes[rows] < 0) | (codes[rows] == codes[row])]

    def levels(self, row: int) -> dict[str, float]:
        """Return the exact errors of an inspected setting by their names, such as that of TD's fixed point."""
        detail = self.detail(row)
        return dict(zip(detail.get("level_names", ()), detail.get("levels", ()), strict=True))

    def differing(self, rows: Array, keys: Sequence[str], missing_counts: bool = False) -> list[str]:
        found = {key: np.unique(self.codes(key)[rows]) for key in keys}
        return [key for key, codes in found.items() if len(codes if missing_counts else codes[codes >= 0]) > 1]

    def having(self, metric: str, rows: Array) -> Array:
        return rows[np.array([metric in record.metrics for record in self.jobs], bool)[self.job_index[rows]]]

    def first_metric(self, rows: Array) -> str:
        return next(iter(self.job_of(rows[0]).metrics))

    def _chunk_index(self, row: int, fresh: bool) -> ChunkIndex:
        if (key := (int(self.job_index[row]), fresh)) not in self._chunk_indexes:
            record = self.job_of(row)
            if self._fresh_runs is not None:
                record = replace(record, fresh_runs=self._fresh_runs)
            self._chunk_indexes[key] = ChunkIndex(self.store, record, fresh)
        return self._chunk_indexes[key]

    def was_rerun(self, row: int) -> bool:
        return bool(self._chunk_index(row, True).has(self.settings(np.array([row])))[0])

    def by_run(self, rows: Array, member: str, fresh: bool = False) -> Array:
        """`diverged`, `METRIC.auc` or `METRIC.final`, for rows of one job, with a column for each run."""
        job = int(self.job_index[rows[0]])
        if fresh:
            return self._chunk_index(rows[0], True).by_run(self.settings(rows), member)
        if (job, member) not in self._cache:
            self._cache[job, member] = self._chunk_index(rows[0], False).by_run(self._settings[job], member)
        return self._cache[job, member][rows - self._first[job]]

    def runs_of(self, row: int, metric: str, score: str, fresh: bool = False) -> Array:
        return self.by_run(np.array([row]), f"{metric}.{score}", fresh)[0]

    @cached_property
    def diverged(self) -> Array:
        return np.concatenate(
            [self.rows[:0], *(self.by_run(rows, "diverged").sum(axis=1) for rows in self.by_job(self.rows))]
        )

    @cached_property
    def runs(self) -> Array:
        return np.array([record.runs for record in self.jobs], int)[self.job_index]

    def scores(self, metric: str, score: str) -> Array:
        """Four arrays over the rows: the mean, its standard error, and the ends of its interval."""
        if (metric, score) not in self._cache:
            table = np.full((4, len(self.rows)), np.nan)
            for rows in self.by_job(self.having(metric, self.rows)):
                estimate = mean_of(self.by_run(rows, f"{metric}.{score}"))
                table[:, rows] = estimate.mean, estimate.se, *estimate.interval
            self._cache[metric, score] = table
        return self._cache[metric, score]

    def lack_scores(self, rows: Any, metric: str) -> Any:
        """For each row, whether some run has no score. That is no divergence: it did too little to be judged."""
        return np.isnan(self.scores(metric, self.select)[0, rows])

    def higher_is_better(self, metric: str, row: int) -> bool | None:
        """It can depend on the task. None where neither way is better."""
        higher: bool | None = self.job_of(row).metrics.get(metric, self.metrics[metric]).higher_is_better
        return higher

    def sign(self, metric: str, row: int) -> int:
        """What turns a score on a row's task into a loss."""
        return -1 if self.higher_is_better(metric, row) else 1

    def best(self, rows: Array, metric: str, score: str) -> int:
        """Fewer diverged runs always rank first, and then a setting with a score ranks before one without."""
        if self.higher_is_better(metric, rows[0]) is None:
            metric = self.first_metric(rows)
        losses = np.nan_to_num(self.sign(metric, rows[0]) * self.scores(metric, score)[0][rows], nan=np.inf)
        return int(rows[np.lexsort([losses, self.diverged[rows]])[0]])

    @cached_property
    def leaders(self) -> list[Winner]:
        """The first in each ranking, even where no setting has a score."""
        found = []
        for rows in self.groups(self.rows, [*self.comparison_keys, *CHOICES[1:]]):
            metric = self.first_metric(rows)
            rows = self.having(metric, rows)
            found.append(Winner(self.best(rows, metric, self.select), rows, metric))
        return found

    @cached_property
    def winners(self) -> list[Winner]:
        """The leaders that have a score."""
        return [leader for leader in self.leaders if not self.lack_scores(leader.row, leader.metric)]

    def curves(self, rows: Array, metric: str, fresh: bool = False) -> tuple[Array, Estimate]:
        """For rows of one job."""
        return self._chunk_index(rows[0], fresh).curves(self.settings(rows), metric)

    def detail(self, row: int) -> dict[str, Array]:
        """Empty unless the setting was inspected."""
        record = self.job_of(row)
        name = detail_name(record.runs, self.settings(row))
        return self.store.get(record.key, name) if name in self.store.names(record.key) else {}
