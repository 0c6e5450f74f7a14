"""Predicting the discounted future of one signal in a table of readings. docs/series.md describes it."""

from pathlib import Path

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.inputs.series_csv import Columns, find_column, read_series
from rlrun.tasks.task import Discount, SeriesPrediction

GENERATED_ROWS = 50_000
FAST_PERIOD = 23  # in rows
SLOW_PERIOD = 211


def series(
    path: str | None = None, cumulant: str | None = None, inputs: list[str] | None = None, gamma: Discount = 0.9
) -> SeriesPrediction:
    """A time series, with one row of readings for each step.

    Args:
        path: A CSV file. Without one, the series is a generated wave whose height swells and fades.
        cumulant: The column whose discounted future is predicted.
        inputs: The columns to predict it from. By default, all that hold readings.
        gamma: The discount, below 1. A prediction looks about 1/(1 − γ) rows ahead.
    """
    if gamma == 1:
        raise InputError("task.gamma must be below 1 on a series, which never ends. Use, for example, task.gamma=0.99.")
    if inputs == []:
        raise InputError("task.inputs is empty. Name at least one column, or leave it out for all of them.")
    if path is None:
        source = "The generated series"
        columns = _generated(cumulant or "signal", inputs, source)
    else:
        source = path
        columns = read_series(Path(path), cumulant, inputs)
    return SeriesPrediction(columns.cumulant_name, columns.cumulant, columns.inputs, gamma, source)


def _generated(cumulant: str, inputs: list[str] | None, source: str) -> Columns:
    """The signal's return is linear in the fast wave, and in its products with the slow one, which are no inputs."""
    fast = 2 * np.pi * np.arange(GENERATED_ROWS) / FAST_PERIOD
    slow = 2 * np.pi * np.arange(GENERATED_ROWS) / SLOW_PERIOD
    columns = {
        "signal": np.sin(fast) * (1 + np.sin(slow) / 2),
        "fast_sin": np.sin(fast),
        "fast_cos": np.cos(fast),
        "slow_sin": np.sin(slow),
        "slow_cos": np.cos(slow),
    }
    headings = list(columns)
    predicted = headings[find_column(headings, cumulant, "task.cumulant", source)]
    chosen = [headings[find_column(headings, name, "task.inputs", source)] for name in inputs or headings]
    return Columns(predicted, columns[predicted], {heading: columns[heading] for heading in chosen})
