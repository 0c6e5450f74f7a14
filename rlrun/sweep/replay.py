"""A close look at any setting, by playing its runs again: each run's curves, and every field of the learner's state."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from rlrun.errors import InputError
from rlrun.job import Job
from rlrun.provenance.variables import variables_set
from rlrun.results.compare import same_scores
from rlrun.results.results import Results
from rlrun.seeds import Run
from rlrun.sweep.kept_code import KeptCode
from rlrun.sweep.mirror import Mirror
from rlrun.sweep.plan import Plan
from rlrun.sweep.repetition import Repetition
from rlrun.training.problem import Problem
from rlrun.training.training import Training, Watch
from rlrun.values import Array

MAX_NUMBERS = 200_000_000  # in the states: 1.6 GB

_plans: WeakKeyDictionary[Results, Plan] = WeakKeyDictionary()


class Replay(NamedTuple):
    """What `rlrun.replay` returns."""

    curves: pd.DataFrame  # a row for each metric, run and point
    points: Array  # the steps or episodes of the states
    states: dict[str, Array]  # each field, as runs × points × target policies or weight sets × its own shape


class _Wanted(NamedTuple):
    """The runs to play, and the scores that they must come to."""

    job: Job
    setting: Array
    runs: list[Run]
    areas: dict[str, Array]  # for each metric, the stored `auc` of all the setting's runs
    with_states: bool


def remember(results: Results, plan: Plan) -> None:
    """Results that were made in this process need no folder to be replayed."""
    _plans[results] = plan


def replay(results: Results, setting_id: str, runs: Sequence[int] | None = None, states: bool = True) -> Replay:
    """Play one setting's runs again, or those with the numbers in `runs`. `states=False` keeps only the curves.

    For results that were loaded, this runs the code that their folder keeps, in a process of its own.
    It raises InputError unless each run comes to its stored scores.
    """
    data = results.dataset
    row = data.row_of(setting_id)
    job = data.job_of(row)
    numbers = list(range(job.runs)) if runs is None else np.ravel(runs).tolist()
    if isinstance(runs, int) or not numbers or not set(numbers) <= set(range(job.runs)):
        raise InputError(f"runs must be a list of numbers from 0 to {job.runs - 1}, not {runs!r}.")
    played = [Run(job.config["seed"], int(number)) for number in numbers]
    areas = {metric: data.runs_of(row, metric, "auc") for metric in job.metrics}
    wanted = _Wanted(job, data.settings(row), played, areas, states)

    plan = _plans.get(results)
    if plan and job.command == results.manifest.commands[-1].id:
        with threadpool_limits(1), variables_set(plan.request.variables):
            return _play(plan.factory.problem(job), wanted)
    if results.folder is None:
        raise InputError("These results have no folder, so only the object that rlrun.run returned can be replayed.")
    with tempfile.TemporaryDirectory(prefix="rlrun-") as temporary:
        mirror = Mirror(results.manifest.command_of(job), results.folder.absolute(), Path(temporary).resolve())
        mirror.lay_out()
        with KeptCode(mirror, [job]) as kept_code:
            return kept_code.call(_play_kept_code, wanted)


def _play_kept_code(repetition: Repetition, wanted: _Wanted) -> Replay:
    return _play(repetition.factory.problem(repetition.jobs[wanted.job.key]), wanted)


def _play(problem: Problem, wanted: _Wanted) -> Replay:
    tables = []
    states: dict[str, Array] = {}
    watch = Watch(takes_snapshots=wanted.with_states)
    for index, run in enumerate(wanted.runs):
        with closing(problem.start(wanted.setting[None], [run], watch, halt=np.zeros(1, bool))) as trainings:
            training = next(trainings)
            if wanted.with_states:
                _keep_states(training, problem.points, states, index, len(wanted.runs))
            training.advance_to(training.course.length)
            tables += _checked_curves(training, problem, wanted, run)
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


def _checked_curves(training: Training, problem: Problem, wanted: _Wanted, run: Run) -> list[pd.DataFrame]:
    tables = []
    for name, metric in problem.metrics.items():
        scores = training.scores(name)
        stored = wanted.areas[name][run.number]
        if not same_scores(scores.auc[0], stored):
            raise InputError(
                f"Run {run.number} has an area of {stored} under {name}, and now comes to {scores.auc[0]}. "
                "So the code, the versions or the kind of CPU are not those that made it."
            )
        columns = {"metric": name, "run": run.number, wanted.job.unit: metric.points, "value": scores.curve[0]}
        tables.append(pd.DataFrame(columns))
    return tables


def _room_for(state: dict[str, Array], runs: int, points: int) -> dict[str, Array]:
    count = runs * points * sum(field.size for field in state.values())
    if count > MAX_NUMBERS:
        raise InputError(
            f"These states would hold {count:,} numbers, and the limit is {MAX_NUMBERS:,}. "
            "Name fewer runs, as in runs=[0], or use states=False."
        )
    return {name: np.full((runs, points, *field.shape), np.nan) for name, field in state.items()}
