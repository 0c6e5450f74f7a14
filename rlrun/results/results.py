"""What `rlrun.run` and `rlrun.load` return."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlrun.errors import InputError
from rlrun.results.columns import CHOICES
from rlrun.results.dataset import Dataset
from rlrun.results.manifest import Manifest
from rlrun.results.scorecard import Check, scorecard_table
from rlrun.results.store import Store
from rlrun.results.tables import curve_tables, run_tables, summary_table, write_csv
from rlrun.results.winners import Winner, best_table, comparisons_table, edges, winners
from rlrun.values import Array

MOST_LISTED_SETTINGS = 1_000


class Results:
    """The tables of a results folder, as DataFrames with the columns of its CSV files."""

    def __init__(self, manifest: Manifest, store: Store, folder: Path | None) -> None:
        self.folder, self._manifest, self._data = folder, manifest, Dataset(manifest, store)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summary_table(self._data)

    @cached_property
    def curves(self) -> pd.DataFrame:
        return pd.concat(curve_tables(self._data, self._listed), ignore_index=True)

    @cached_property
    def runs(self) -> pd.DataFrame:
        return pd.concat(run_tables(self._data, self._listed), ignore_index=True)

    @cached_property
    def best(self) -> pd.DataFrame:
        return best_table(self._data, self._winners)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return comparisons_table(self._data, self._winners)

    @cached_property
    def scorecard(self) -> pd.DataFrame:
        """Empty unless a study was run."""
        study = self._manifest.study or {"checks": [], "changed": []}
        return scorecard_table(self._data, [Check(**check) for check in study["checks"]], not study["changed"])

    def curves_of(self, *setting_ids: str) -> pd.DataFrame:
        """Any settings' rows of `curves`, even where that table holds only the best."""
        return pd.concat(curve_tables(self._data, self._rows(setting_ids)), ignore_index=True)

    def runs_of(self, *setting_ids: str) -> pd.DataFrame:
        """Any settings' rows of `runs`."""
        return pd.concat(run_tables(self._data, self._rows(setting_ids)), ignore_index=True)

    def detail(self, setting_id: str) -> dict[str, Array]:
        """A winner's `weights` at its `weight_points` in its first runs, and the other arrays behind the plots."""
        if not (detail := self._data.detail(self._data.row_of(setting_id))):
            raise InputError(f"Weights are kept only for the settings in `best`, and {setting_id} is not one.")
        return detail

    @cached_property
    def notices(self) -> list[str]:
        """What a reader should know before trusting the numbers."""
        data, notices = self._data, list(self._manifest.notices)
        if diverged := int((data.diverged > 0).sum()):
            notices.append(
                f"{diverged:,} of {len(data.rows):,} settings diverged in some run. Their means are infinite."
            )
        if len(self._listed) < len(data.rows):
            notices.append(
                f"With over {MOST_LISTED_SETTINGS:,} settings, curves.csv and runs.csv hold only the best ones. "
                "curves=all writes them all."
            )
        for winner in self._winners:
            name = self._name(winner.row)
            if data.diverged[winner.row]:
                notices.append(f"{name} has no setting that did not diverge.")
                continue
            if sides := edges(data, winner):
                ends = " and the ".join(f"{side} {key}" for key, side in sides.items())
                notices.append(f"The best setting of {name} is on the grid's edge, at the {ends}. Widen the grid.")
            if data.was_rerun(winner.row) and (count := data.by_run(np.array([winner.row]), "diverged", True).sum()):
                notices.append(f"The best setting of {name} diverged in {count} of its fresh runs.")
        return notices

    def __repr__(self) -> str:
        return f"<rlrun.Results: {len(self._data.rows):,} settings{f' in {self.folder}' if self.folder else ''}>"

    def _name(self, row: int) -> str:
        data = self._data
        keys = ["learner", *data.differing(data.rows, [*CHOICES[2:], *data.circumstances])]
        return " ".join(f"{key}={value}" for key in keys if pd.notna(value := data.column(key)[row]))

    def _rows(self, setting_ids: Iterable[str]) -> Array:
        return np.array([self._data.row_of(one) for one in setting_ids], int)

    @cached_property
    def _winners(self) -> list[Winner]:
        return winners(self._data)

    @cached_property
    def _listed(self) -> Array:
        if len(self._data.rows) <= MOST_LISTED_SETTINGS or self._manifest.config["curves"] == "all":
            return self._data.rows
        return np.array([winner.row for winner in self._winners], int)

    def _files(self) -> Iterator[tuple[str, Any]]:
        yield from (("summary", [self.summary]), ("best", [self.best]), ("comparisons", [self.comparisons]))
        yield from (("curves", curve_tables(self._data, self._listed)), ("runs", run_tables(self._data, self._listed)))
        if self._manifest.study:
            yield "scorecard", [self.scorecard]


def write_tables(results: Results, folder: Path) -> None:
    for name, tables in results._files():
        write_csv(folder / f"{name}.csv", tables)


def load(folder: str | Path) -> Results:
    """Open a results folder. Nothing is run, and neither the task nor the learner is needed."""
    path = Path(folder).expanduser()
    results = Results(Manifest.read(path), Store(path), path)
    if not len(results._data.rows):
        raise InputError(f"{folder} holds no finished setting. Repeat its command with out={folder} to finish it.")
    return results
