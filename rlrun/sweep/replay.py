"""A close look at any setting, by playing its runs again: each run's curves, and every field of the learner's state."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlrun.errors import InputError
from rlrun.results.results import Results
from rlrun.sweep.revisit import StoredRun, call_with_problem, stored_run
from rlrun.training.problem import Problem
from rlrun.training.training import Training, Watch
from rlrun.values import Array

MAX_NUMBERS = 200_000_000  # in the states: 1.6 GB


class Replay(NamedTuple):
    """What `rlrun.replay` returns.

    Attributes:
        curves: A table with a row for each metric, run and point. Its column `value` has the measurement.
        points: The steps or episodes at which the states were taken.
        states: Each field of the learner's state, by its name. An array's axes are the runs, the points, the target
            policies or sets of weights, and then the field's own axes.
    """

    curves: pd.DataFrame
    points: Array
    states: dict[str, Array]


def replay(results: Results, setting_id: str, runs: Sequence[int] | None = None, states: bool = True) -> Replay:
    """Play one setting's runs again, to get each run's own curves and the learner's state along the way.

    For results that were loaded, this runs the code that their folder keeps, in a process of its own.

    Args:
        results: What `rlrun.run` or `rlrun.load` returned.
        setting_id: A value from any table's column `setting_id`.
        runs: The numbers of the runs to play, counted from 0. By default, all of them.
        states: If False, only the curves are kept, which takes far less memory.

    Returns:
        The `curves`, and the `states` at the `points`.

    Raises:
        InputError: If a run does not come to its stored scores, or if the states would hold over 200 million numbers.

    Examples:
        >>> results = rlrun.run(task="collision", learner="etd", runs=5, steps=1000, every=100)
        >>> played = rlrun.replay(results, results.best.setting_id[0], runs=[0, 1])
        >>> played.states["w"].shape  # runs, points, target policies, features
        (2, 11, 1, 6)
    """
    data = results.dataset
    row = data.row_of(setting_id)
    job = data.job_of(row)
    numbers = list(range(job.runs)) if runs is None else np.ravel(runs).tolist()
    if isinstance(runs, int) or not numbers or not set(numbers) <= set(range(job.runs)):
        raise InputError(f"runs must be a list of numbers from 0 to {job.runs - 1}, not {runs!r}.")
    stored_runs = [stored_run(data, row, int(number)) for number in numbers]
    return call_with_problem(results, job, partial(_play, stored_runs, states))


def _play(stored_runs: list[StoredRun], with_states: bool, problem: Problem) -> Replay:
    tables = []
    states: dict[str, Array] = {}
    for index, stored in enumerate(stored_runs):
        with stored.started(problem, Watch(takes_snapshots=with_states)) as training:
            if with_states:
                _keep_states(training, problem.points, states, index, len(stored_runs))
            stored.finish(training)
            tables += _curves(training, problem, stored.run.number)
    return Replay(pd.concat(tables, ignore_index=True), problem.points.copy(), states)


def _keep_states(training: Training, points: Array, states: dict[str, Array], index: int, runs: int) -> None:
    """Fill in one run's states, which stay NaN after an agent has diverged."""
    for number, point in enumerate(points):
        training.advance_to(point)
        snapshot = training.snapshot(part=0, setting=0)
        if snapshot is None:
            return
        if not states:
            states |= _room_for(snapshot.fields, runs, len(points))
        for name, field in snapshot.fields.items():
            states[name][index, number] = field


def _curves(training: Training, problem: Problem, run: int) -> list[pd.DataFrame]:
    tables = []
    for name, metric in problem.metrics.items():
        curve = training.scores(name).curve[0]
        tables.append(pd.DataFrame({"metric": name, "run": run, problem.unit: metric.points, "value": curve}))
    return tables


def _room_for(state: dict[str, Array], runs: int, points: int) -> dict[str, Array]:
    count = runs * points * sum(field.size for field in state.values())
    if count > MAX_NUMBERS:
        raise InputError(
            f"These states would hold {count:,} numbers, and the limit is {MAX_NUMBERS:,}. "
            "Name fewer runs, as in runs=[0], or use states=False."
        )
    return {name: np.full((runs, points, *field.shape), np.nan) for name, field in state.items()}
