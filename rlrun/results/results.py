"""What `rlrun.run` and `rlrun.load` return."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlrun.errors import InputError
from rlrun.files import atomic
from rlrun.results.across import Overall, across_table, comparisons, normalized_table
from rlrun.results.checks import Check
from rlrun.results.dataset import Dataset
from rlrun.results.latex import best_latex
from rlrun.results.manifest import Manifest
from rlrun.results.notes import (
    Note,
    across_notes,
    correction_notes,
    missing_score_notes,
    run_notes,
    unfinished_notes,
    winner_notes,
)
from rlrun.results.scorecard import scorecard_table
from rlrun.results.store import Store
from rlrun.results.tables import curve_tables, run_tables, summary_table, write_csv
from rlrun.results.winners import Winner, best_table, comparisons_table
from rlrun.values import Array

MAX_LISTED_SETTINGS = 1_000


class Results:
    """The tables of a results folder, as DataFrames with the columns of its CSV files."""

    def __init__(self, manifest: Manifest, store: Store, folder: Path | None) -> None:
        self.folder, self.manifest, self.dataset = folder, manifest, Dataset(manifest, store)
        self.drawing_notices: list[str] = []

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summary_table(self.dataset)

    @cached_property
    def curves(self) -> pd.DataFrame:
        return pd.concat(curve_tables(self.dataset, self._listed), ignore_index=True)

    @cached_property
    def runs(self) -> pd.DataFrame:
        return pd.concat(run_tables(self.dataset, self._listed), ignore_index=True)

    @cached_property
    def best(self) -> pd.DataFrame:
        return best_table(self.dataset, self._winners)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return comparisons_table(self.dataset, self._winners)

    @cached_property
    def across(self) -> pd.DataFrame:
        """Each method's one best setting over all tasks. Empty for one task."""
        return across_table(self.dataset, self._overall)

    @cached_property
    def normalized(self) -> pd.DataFrame:
        """Each run's normalised score, for the settings in `across`."""
        return normalized_table(self.dataset, self._overall)

    @cached_property
    def scorecard(self) -> pd.DataFrame:
        """Empty unless a study was run."""
        study = self.manifest.study
        if study is None:
            return scorecard_table(self.dataset, [], True)
        return scorecard_table(self.dataset, [Check(**fields) for fields in study.checks], not study.changed)

    def curves_of(self, *setting_ids: str) -> pd.DataFrame:
        """Any settings' rows of `curves`, even where that table holds only the best."""
        return pd.concat(curve_tables(self.dataset, self._rows(setting_ids)), ignore_index=True)

    def runs_of(self, *setting_ids: str) -> pd.DataFrame:
        """Any settings' rows of `runs`."""
        return pd.concat(run_tables(self.dataset, self._rows(setting_ids)), ignore_index=True)

    def detail(self, setting_id: str) -> dict[str, Array]:
        """A winner's `weights` at its `weight_points` in its first runs, and the other arrays behind the plots."""
        if not (detail := self.dataset.detail(self.dataset.row_of(setting_id))):
            raise InputError(f"Weights are kept only for the settings in `best`, and {setting_id} is not one.")
        return detail

    def latex(self, labels: Mapping[str, str] | None = None, math: bool = False) -> str:
        """The text of best.tex. `labels` and `math` are those of a figure."""
        self.dataset.refuse_unknown_names("labels", labels or {})
        return best_latex(self.dataset.with_labels(labels or {}), self._winners, math)

    @property
    def notices(self) -> list[str]:
        """What a reader should know before trusting the numbers."""
        return list(map(str, self._notes()))

    def _notes(self) -> Iterator[Note]:
        yield from unfinished_notes(self.dataset)
        yield from correction_notes(self.dataset)
        yield from map(Note, self.manifest.notices)
        yield from run_notes(self.dataset)
        yield from missing_score_notes(self.dataset)
        yield from winner_notes(self.dataset, self._winners)
        yield from across_notes(self.dataset, self._comparisons_across)
        if len(self._listed) < len(self.dataset.rows):
            yield Note(
                f"With over {MAX_LISTED_SETTINGS:,} settings, curves.csv and runs.csv hold only the best ones. "
                "curves=all writes them all."
            )
        yield from map(Note, self.drawing_notices)

    def __repr__(self) -> str:
        return f"<rlrun.Results: {len(self.dataset.rows):,} settings{f' in {self.folder}' if self.folder else ''}>"

    def _rows(self, setting_ids: Iterable[str]) -> Array:
        return np.array([self.dataset.row_of(one) for one in setting_ids], int)

    @cached_property
    def _winners(self) -> list[Winner]:
        return self.dataset.winners

    @cached_property
    def _comparisons_across(self) -> list[tuple[Array, list[Overall]]]:
        return list(comparisons(self.dataset))

    @property
    def _overall(self) -> list[Overall]:
        return [one for _, found in self._comparisons_across for one in found]

    @cached_property
    def _listed(self) -> Array:
        if len(self.dataset.rows) <= MAX_LISTED_SETTINGS or self.manifest.config["curves"] == "all":
            return self.dataset.rows
        return np.array([leader.row for leader in self.dataset.leaders], int)

    def _files(self) -> Iterator[tuple[str, Any]]:
        yield from (("summary", [self.summary]), ("best", [self.best]), ("comparisons", [self.comparisons]))
        yield from (
            ("curves", curve_tables(self.dataset, self._listed)),
            ("runs", run_tables(self.dataset, self._listed)),
        )
        if self.manifest.study:
            yield "scorecard", [self.scorecard]
        if self._overall:
            yield from (("across", [self.across]), ("normalized", [self.normalized]))


def write_tables(results: Results, folder: Path) -> None:
    written = dict(results._files())
    for name, tables in written.items():
        write_csv(folder / f"{name}.csv", tables)
    for name in {"across", "normalized"} - set(written):  # an earlier command's would no longer be true
        (folder / f"{name}.csv").unlink(missing_ok=True)
    with atomic(folder / "best.tex") as file:
        file.write(results.latex().encode())


def load(folder: str | Path) -> Results:
    """Open a results folder. Nothing is run, and neither the task nor the learner is needed."""
    path = Path(folder).expanduser()
    results = Results(Manifest.read(path), Store(path), path)
    if not len(results.dataset.rows):
        raise InputError(f"{folder} holds no finished setting. Repeat its command with out={folder} to finish it.")
    return results
