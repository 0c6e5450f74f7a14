"""What `rlrun.run` and `rlrun.load` return."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from rlrun.errors import InputError
from rlrun.files import atomic, remove_file
from rlrun.results.across import Contest, across_table, all_methods, contests, normalized_table
from rlrun.results.checks import Check
from rlrun.results.dataset import Dataset
from rlrun.results.latex import best_latex
from rlrun.results.manifest import Manifest
from rlrun.results.notes import Note, notes_on
from rlrun.results.scorecard import scorecard_table
from rlrun.results.settings import Rows
from rlrun.results.store import Store
from rlrun.results.tables import curve_tables, run_tables, summary_table, write_csv
from rlrun.results.winners import best_table, comparisons_table
from rlrun.values import Array

MAX_LISTED_SETTINGS = 1_000
_TABLE_FILES = (
    *("summary.csv", "best.csv", "comparisons.csv", "curves.csv", "runs.csv"),
    *("scorecard.csv", "across.csv", "normalized.csv", "best.tex"),
)


class Results:
    """The results of a sweep, as pandas DataFrames with the columns of its CSV files. `rlrun.plots` draws them.

    `rlrun.run` and `rlrun.load` return one of these. Each table has a help of its own:

    - `best`: The best setting of each method on each task, which is called its winner. Start here.
    - `summary`: Each setting's mean scores.
    - `curves`: Each setting's mean curve.
    - `runs`: Each run's scores.
    - `comparisons`: The differences between the winners.
    - `across`: Each method's one best setting over all tasks.
    - `normalized`: The runs behind `across`.
    - `scorecard`: A study's expected numbers beside ours.

    A setting is one value for every key that was swept, and each setting has several runs. A method is a learner
    with its exploration and its target. A metric, such as RMSVE, gives each run a curve. Two scores sum that up:
    `auc` is its mean over the run, and `final` its mean over the end of the run. For `return_error`, both are
    root mean squares.

    A table begins with the setting's columns: `setting_id`, which is the same in any grid, `task`, `learner`,
    `exploration`, `target`, the learners' parameters, and any other key that differs. A name that ends in `se` is a
    standard error, and `lo` and `hi` are the ends of a 95% interval. A mean is infinite if one of its runs diverged,
    and NaN if one has no value. Read `notices` before you trust the numbers.

    Attributes:
        folder: The results folder, or None if nothing was written.
        manifest: The commands and jobs that made the results. It is rlrun's own, and may change.
        dataset: What the tables and figures are made from. It is rlrun's own too.
    """

    def __init__(self, manifest: Manifest, store: Store, folder: Path | None) -> None:
        self.folder = folder
        self.manifest = manifest
        self.dataset = Dataset(manifest, store)
        self.drawing_notices: list[str] = []  # filled in when the folder's figures are drawn

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A table with a row for each setting and metric.

        `auc` and `final` are means over the setting's `runs`, with the standard errors `auc_se` and `final_se`.
        `diverged` counts the runs that diverged.
        """
        return summary_table(self.dataset)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A table with a row for each setting, metric and point of the curve.

        The point is at `step` or at `episode`, and the other of the two is empty. `mean`, `se`, `lo` and `hi` are over
        the runs. Past 1,000 settings it holds only the best ones, unless `curves=all`. `curves_of` gives any other.
        """
        return pd.concat(curve_tables(self.dataset, self._listed_rows), ignore_index=True)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A table with a row for each setting, metric and run.

        It has the number of the `run`, its scores `auc` and `final`, and `diverged` as 1 or 0. Past 1,000 settings it
        holds only the best ones, unless `curves=all`. `runs_of` gives any other.
        """
        return pd.concat(run_tables(self.dataset, self._listed_rows), ignore_index=True)

    @cached_property
    def best(self) -> pd.DataFrame:
        """A table with the best setting of each method on each task. It has the columns of `summary`, and these:

        - `fresh`, `fresh_se`, `fresh_runs`: Its score on new seeds. Report this one, as the best of many looks too
          good. A method's only setting was not chosen, so these are from its own runs, unless `fresh_runs` was given.
        - `win_share`: How often it stays best when the runs are resampled.
        - `on_edge`: Whether it has the grid's lowest or highest value of a key that could go further.
        - `auc_lo`, `auc_hi`, `final_lo`, `final_hi`, `fresh_lo`, `fresh_hi`: The ends of Student's 95% t intervals.
        - `better`: Which scores are better: "higher", "lower" or "neither".
        """
        return best_table(self.dataset)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A table with a row for each pair of best settings on one task.

        `difference` is this setting's score minus that of `other_id`, whose method is `other`. It is over `runs`
        runs, and its interval is from `lo` to `hi`. `on_fresh_runs` says whether those are the runs behind `fresh`.
        They are `paired` run by run, unless only one of the two settings was rerun on new seeds.
        """
        return comparisons_table(self.dataset)

    @cached_property
    def across(self) -> pd.DataFrame:
        """A table with each method's one best setting over all tasks. It is empty for one task.

        Scores are normalised, so that 0 is before learning and 1 is a task's best setting. `mean` and `iqm`, the
        interquartile mean, are over all `runs` on all `tasks`, and each has a bootstrap interval in `_lo` and `_hi`.
        """
        return across_table(self.dataset, all_methods(self.contests))

    @cached_property
    def normalized(self) -> pd.DataFrame:
        """A table with a row for each run behind `across`.

        `normalized` is the run's score on a scale where `score_at_0` counts as 0, and `score_at_1` as 1.
        """
        return normalized_table(self.dataset, all_methods(self.contests))

    @cached_property
    def scorecard(self) -> pd.DataFrame:
        """A table with a row for each check of a study. It is empty unless a study was run.

        It has the `expected` number from its `source`, `ours` with its interval, the `tolerance` of the test, and the
        `verdict`: "agrees", "differs", "inconclusive", "not comparable" or "not run".
        """
        study = self.manifest.study
        if study is None:
            return scorecard_table(self.dataset, [], comparable=True)
        checks = [Check(**fields) for fields in study.checks]
        return scorecard_table(self.dataset, checks, comparable=not study.changed)

    def curves_of(self, *setting_ids: str) -> pd.DataFrame:
        """Return some settings' rows of `curves`, even where that table holds only the best.

        Args:
            *setting_ids: Values from any table's column `setting_id`.
        """
        return pd.concat(curve_tables(self.dataset, self._rows_of(setting_ids)), ignore_index=True)

    def runs_of(self, *setting_ids: str) -> pd.DataFrame:
        """Return some settings' rows of `runs`, even where that table holds only the best.

        Args:
            *setting_ids: Values from any table's column `setting_id`.
        """
        return pd.concat(run_tables(self.dataset, self._rows_of(setting_ids)), ignore_index=True)

    def detail(self, setting_id: str) -> dict[str, Array]:
        """Return what one of the settings in `best` learned.

        Args:
            setting_id: A value from `results.best.setting_id`.

        Returns:
            Arrays by their names. `weights` has the weights of the setting's first runs, at the steps or episodes in
            `weight_points`. The other arrays are what the figures are drawn from.
        """
        detail = self.dataset.detail(self.dataset.row_of(setting_id))
        if not detail:
            raise InputError(f"Weights are kept only for the settings in `best`, and {setting_id} is not one.")
        return detail

    def latex(self, labels: Mapping[str, str] | None = None, math: bool = False) -> str:
        """Return the best settings as a LaTeX table, which is the text of best.tex.

        Args:
            labels: New texts for learners, tasks, explorations or targets, as in {"td": "Baseline"}.
            math: If True, $...$ in a label is left to LaTeX as mathematics.
        """
        labels = labels or {}
        self.dataset.refuse_unknown_names("labels", labels)
        return best_latex(self.dataset.with_labels(labels), math)

    @property
    def notices(self) -> list[str]:
        """What a reader should know before trusting the numbers, such as that a best setting is on its grid's edge."""
        return [str(note) for note in self.notes]

    @property
    def notes(self) -> list[Note]:
        """The `notices` for the report, each with its text apart from its whole list of items."""
        notes = list(notes_on(self.dataset, self.contests))
        if len(self._listed_rows) < len(self.dataset.rows):
            text = f"With over {MAX_LISTED_SETTINGS:,} settings, curves.csv and runs.csv hold only the best ones."
            notes.append(Note(f"{text} curves=all writes them all."))
        return notes + [Note(notice) for notice in self.drawing_notices]

    @cached_property
    def contests(self) -> list[Contest]:
        """The comparisons of methods over several tasks, which `across` and `normalized` are made from."""
        return contests(self.dataset)

    def __repr__(self) -> str:
        place = f" in {self.folder}" if self.folder else ""
        return f"<rlrun.Results: {len(self.dataset.rows):,} settings{place}>"

    def _rows_of(self, setting_ids: Iterable[str]) -> Rows:
        return np.array([self.dataset.row_of(setting_id) for setting_id in setting_ids], int)

    @cached_property
    def _listed_rows(self) -> Rows:
        """The settings that `curves` and `runs` hold."""
        if len(self.dataset.rows) <= MAX_LISTED_SETTINGS or self.manifest.config["curves"] == "all":
            return self.dataset.rows
        return np.array([leader.row for leader in self.dataset.leaders], int)


def write_tables(results: Results, folder: Path) -> None:
    """Write the CSV files and best.tex into a folder. With no finished setting there are none."""
    if not len(results.dataset.rows):
        for name in _TABLE_FILES:  # an earlier command's would no longer be true
            remove_file(folder / name)
        return
    write_csv(folder / "summary.csv", [results.summary])
    write_csv(folder / "best.csv", [results.best])
    write_csv(folder / "comparisons.csv", [results.comparisons])
    write_csv(folder / "curves.csv", curve_tables(results.dataset, results._listed_rows))
    write_csv(folder / "runs.csv", run_tables(results.dataset, results._listed_rows))
    if results.manifest.study:
        write_csv(folder / "scorecard.csv", [results.scorecard])
    if all_methods(results.contests):
        write_csv(folder / "across.csv", [results.across])
        write_csv(folder / "normalized.csv", [results.normalized])
    else:  # an earlier command's would no longer be true
        remove_file(folder / "across.csv")
        remove_file(folder / "normalized.csv")
    with atomic(folder / "best.tex") as file:
        file.write(results.latex().encode())


def load(folder: str | Path) -> Results:
    """Open a results folder. No code is run, so neither the task nor the learner is needed.

    Args:
        folder: What was given as `out`, to `rlrun.run` or to the `rlrun` command.

    Returns:
        The same results that `rlrun.run` returns.

    Raises:
        InputError: If that is no results folder, or if none of its settings has finished.

    Examples:
        >>> _ = rlrun.run(task="collision", learner="td", runs=5, steps=1000, out="outputs/td", plots=False)
        >>> list(rlrun.load("outputs/td").summary.runs)
        [5]
    """
    path = Path(folder).expanduser()
    results = Results(Manifest.read(path), Store(path), path)
    if not len(results.dataset.rows):
        raise InputError(f"{folder} holds no finished setting. Repeat its command with out={folder} to finish it.")
    return results
