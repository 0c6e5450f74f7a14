"""A close look at any setting, by playing its runs again: each run's curves, and every field of the learner's state."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from rlrun.config.files import Catalog
from rlrun.errors import InputError
from rlrun.provenance.variables import read_variables, variables_set
from rlrun.results.manifest import Record
from rlrun.results.results import Results
from rlrun.seeds import Run
from rlrun.sweep.mirror import Mirror
from rlrun.sweep.part import Part
from rlrun.sweep.rerun import TOLERANCE, Repetition
from rlrun.training.problem import Problem
from rlrun.values import Array

MAX_NUMBERS = 200_000_000  # in the states: 1.6 GB

_parts_of: WeakKeyDictionary[Results, Sequence[Part]] = WeakKeyDictionary()


class Replay(NamedTuple):
    curves: pd.DataFrame  # a row for each metric, run and point
    points: Array  # the steps or episodes of the states
    states: dict[str, Array]  # each field, as runs × points × target policies or members × its own shape


def remember(results: Results, parts: Sequence[Part]) -> None:
    """Results that were made in this process need no folder to be replayed."""
    _parts_of[results] = parts


def replay(results: Results, setting_id: str, runs: Sequence[int] | None = None, states: bool = True) -> Replay:
    """Play one setting's runs again, or those with the numbers in `runs`.

    For results that were loaded, this runs the code that their folder keeps. It raises InputError unless each run
    comes to its stored scores.
    """
    data = results.dataset
    row = data.row_of(setting_id)
    record, setting, halt = data.job_of(row), data.settings(row), np.zeros(1, bool)
    numbers = list(range(record.runs)) if runs is None else np.ravel(runs).tolist()
    if isinstance(runs, int) or not numbers or not set(numbers) <= set(range(record.runs)):
        raise InputError(f"runs must be a list of numbers from 0 to {record.runs - 1}, not {runs!r}.")
    played, tables = [Run(record.config["seed"], int(number)) for number in numbers], []
    with threadpool_limits(1), _problem(results, record) as problem:
        for run, outcome in zip(played, problem.run(setting[None], played, halt), strict=True):
            for name, metric in problem.metrics.items():
                curve, auc, _ = outcome.scores[name]
                stored = data.runs_of(row, name, "auc")[run.number]
                if not np.isclose(auc[0], stored, rtol=TOLERANCE, atol=1e-12, equal_nan=True):
                    raise InputError(
                        f"Run {run.number} has an area of {stored} under {name}, and now comes to {auc[0]}. "
                        "So the code, the versions or the kind of CPU are not those that made it."
                    )
                columns = {"metric": name, "run": run.number, record.unit: metric.points, "value": curve[0]}
                tables.append(pd.DataFrame(columns))
        found = _states(problem, setting, played, halt) if states else {}
        return Replay(pd.concat(tables, ignore_index=True), problem.points.copy(), found)


@contextmanager
def _problem(results: Results, record: Record) -> Iterator[Problem]:
    parts = {part.record.key: part for part in _parts_of.get(results, ())}
    if record.key in parts:
        with variables_set(read_variables(results.manifest.command_of(record).env_set, Catalog())):
            yield parts[record.key].problem
        return
    if results.folder is None:
        raise InputError("These results have no folder, so only the object that rlrun.run returned can be replayed.")
    with tempfile.TemporaryDirectory(prefix="rlrun-") as temporary:
        mirror = Mirror(results.manifest.command_of(record), results.folder, Path(temporary).resolve() / "0")
        part = Repetition(mirror, [record]).parts[record.key]
        with mirror.entered():
            yield part.problem


def _states(problem: Problem, setting: Array, runs: Sequence[Run], halt: Array) -> dict[str, Array]:
    """After an agent has diverged they are NaN."""
    found: dict[str, Array] = {}
    shape = len(runs), len(problem.points)
    for index, run in enumerate(runs):
        for point, state in enumerate(problem.states(setting, run, halt)):
            if not found:
                if (count := shape[0] * shape[1] * sum(one.size for one in state.values())) > MAX_NUMBERS:
                    raise InputError(
                        f"These states would hold {count:,} numbers, and the limit is {MAX_NUMBERS:,}. "
                        "Name fewer runs, as in runs=[0], or use states=False."
                    )
                found = {name: np.full((*shape, *one.shape), np.nan) for name, one in state.items()}
            for name, one in state.items():
                found[name][index, point] = one
    return found
