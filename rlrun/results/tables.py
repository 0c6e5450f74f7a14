"""summary, curves and runs as tables, and tables as CSV files."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from rlrun.files import atomic
from rlrun.results.dataset import Dataset
from rlrun.values import Array

_BLOCK_SETTINGS = 500


def summary_table(data: Dataset, pairs: Sequence[tuple[int, str]] | None = None) -> pd.DataFrame:
    """For pairs of a row and a metric, or for all."""
    if pairs is None:
        pairs = [(row, metric) for row, job in enumerate(data.job_index.tolist()) for metric in data.jobs[job].metrics]
    rows, metrics = np.array([row for row, _ in pairs], int), np.array([metric for _, metric in pairs], object)
    table = data.frame(rows).assign(metric=metrics)
    for score in ("auc", "final"):
        values = np.full((2, len(rows)), np.nan)
        for metric in set(metrics):
            values[:, metrics == metric] = data.scores(metric, score)[:2, rows[metrics == metric]]
        table[score], table[f"{score}_se"] = values
    return table.assign(runs=data.runs[rows], diverged=data.diverged[rows])


def _blocks(data: Dataset, rows: Array) -> Iterator[tuple[Array, str]]:
    for of_job in data.by_job(np.unique(rows)):
        for first in range(0, len(of_job), _BLOCK_SETTINGS):
            for metric in data.job_of(of_job[0]).metrics:
                yield of_job[first : first + _BLOCK_SETTINGS], metric


def curve_tables(data: Dataset, rows: Array) -> Iterator[pd.DataFrame]:
    for block, metric in _blocks(data, rows):
        points, curves = data.curves(block, metric)
        table = data.frame(np.repeat(block, len(points))).assign(metric=metric)
        for unit in ("step", "episode"):
            times = np.tile(points.astype(np.int64), len(block))
            table[unit] = pd.arrays.IntegerArray(times, np.full(len(times), unit != data.job_of(block[0]).unit))
        lo, hi = curves.interval
        yield table.assign(mean=curves.mean.ravel(), se=curves.se.ravel(), lo=lo.ravel(), hi=hi.ravel())


def run_tables(data: Dataset, rows: Array) -> Iterator[pd.DataFrame]:
    for block, metric in _blocks(data, rows):
        runs = data.job_of(block[0]).runs
        scores = {score: data.by_run(block, f"{metric}.{score}").ravel() for score in ("auc", "final")}
        table = data.frame(np.repeat(block, runs)).assign(metric=metric, run=np.tile(np.arange(runs), len(block)))
        yield table.assign(**scores, diverged=data.by_run(block, "diverged").ravel().astype(int))


def write_csv(path: Path, tables: Iterable[pd.DataFrame]) -> None:
    """Numbers keep all their digits."""
    with atomic(path) as file:
        for index, table in enumerate(tables):
            texts = table.select_dtypes(exclude=["number", "bool"])
            risky = {name: {one: f"'{one}" for one in table[name].unique() if _is_formula(one)} for name in texts}
            table.replace({name: swaps for name, swaps in risky.items() if swaps}).to_csv(
                file, header=index == 0, index=False
            )


def _is_formula(cell: object) -> bool:
    """Whether a spreadsheet would run this text. A leading apostrophe keeps it text."""
    return isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
