"""Makes the tables `summary`, `curves` and `runs`, and writes any table as a CSV file."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from rlrun.files import atomic
from rlrun.results.dataset import Dataset
from rlrun.results.settings import Rows

_PIECE_SETTINGS = 500  # long tables come in pieces, so that a file is written without all of it in memory


def summary_table(data: Dataset) -> pd.DataFrame:
    """Return the table of summary.csv, which has a row for each setting and metric."""
    rows = []
    metrics = []
    for row, index in enumerate(data.job_index.tolist()):
        for metric in data.jobs[index].metrics:
            rows.append(row)
            metrics.append(metric)
    return score_table(data, rows, metrics)


def score_table(data: Dataset, settings: Sequence[int], their_metrics: Sequence[str]) -> pd.DataFrame:
    """Return the columns of summary.csv, for some rows of the dataset with a metric for each."""
    rows = np.array(settings, int)
    metrics = np.array(their_metrics, object)
    table = data.frame(rows).assign(metric=metrics)
    for score in ("auc", "final"):
        means = np.full(len(rows), np.nan)
        errors = np.full(len(rows), np.nan)
        for metric in set(metrics):
            scores = data.scores(metric, score)
            of_metric = metrics == metric
            means[of_metric] = scores.mean[rows[of_metric]]
            errors[of_metric] = scores.se[rows[of_metric]]
        table[score] = means
        table[f"{score}_se"] = errors
    return table.assign(runs=data.runs[rows], diverged=data.diverged[rows])


def _pieces(data: Dataset, rows: Rows) -> Iterator[tuple[Rows, str]]:
    """Yield some rows of one job at a time, with each of that job's metrics."""
    for of_job in data.by_job(np.unique(rows)):
        for first in range(0, len(of_job), _PIECE_SETTINGS):
            for metric in data.job_of(of_job[0]).metrics:
                yield of_job[first : first + _PIECE_SETTINGS], metric


def curve_tables(data: Dataset, rows: Rows) -> Iterator[pd.DataFrame]:
    """Yield the table of curves.csv for these settings, in pieces."""
    for piece, metric in _pieces(data, rows):
        points, curves = data.curves(piece, metric)
        table = data.frame(np.repeat(piece, len(points))).assign(metric=metric)
        for unit in ("step", "episode"):
            times = np.tile(points.astype(np.int64), len(piece))
            is_empty = unit != data.job_of(piece[0]).unit
            table[unit] = pd.arrays.IntegerArray(times, mask=np.full(len(times), is_empty))
        low, high = curves.interval
        yield table.assign(mean=curves.mean.ravel(), se=curves.se.ravel(), lo=low.ravel(), hi=high.ravel())


def run_tables(data: Dataset, rows: Rows) -> Iterator[pd.DataFrame]:
    """Yield the table of runs.csv for these settings, in pieces."""
    for piece, metric in _pieces(data, rows):
        runs = data.job_of(piece[0]).runs
        yield data.frame(np.repeat(piece, runs)).assign(
            metric=metric,
            run=np.tile(np.arange(runs), len(piece)),
            auc=data.by_run(piece, f"{metric}.auc").ravel(),
            final=data.by_run(piece, f"{metric}.final").ravel(),
            diverged=data.by_run(piece, "diverged").ravel().astype(int),
        )


def write_csv(path: Path, pieces: Iterable[pd.DataFrame]) -> None:
    """Write the pieces of a table as one CSV file. Numbers keep all their digits."""
    with atomic(path) as file:
        for index, piece in enumerate(pieces):
            _without_formulas(piece).to_csv(file, header=index == 0, index=False)


def _without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before each text that a spreadsheet would run as a formula, which keeps it text."""
    replacements = {}
    for name in table.select_dtypes(exclude=["number", "bool"]):
        formulas = [cell for cell in table[name].unique() if _is_formula(cell)]
        if formulas:
            replacements[name] = {formula: f"'{formula}" for formula in formulas}
    return table.replace(replacements)


def _is_formula(cell: object) -> bool:
    return isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
