"""Doing one chunk: its trainings advance a slice at a time, and their scores become the arrays to store."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

import numpy as np

from rlrun.compiler import compiled
from rlrun.notices import collected_notices
from rlrun.results.store import NOTICES, detail_name
from rlrun.seeds import Run
from rlrun.sweep.checkpoints import Checkpoints
from rlrun.sweep.chunks import Chunk
from rlrun.training.problem import Problem
from rlrun.training.training import Detail, Training, Watch
from rlrun.values import Array

Stored = dict[str, Mapping[str, Array]]  # sets of arrays, by their names in the store


def compute(
    chunk: Chunk,
    problem: Problem,
    halt: Array,
    checkpoints: Checkpoints | None = None,
    report: Callable[[float], object] = lambda share: None,
) -> Stored:
    """Do a chunk's work, and return what there is to store. Setting `halt[0]` ends it early, with nothing to store.

    `report` is told what share of the work is done, several times a second.
    """
    recorded = problem.recorded_runs if chunk.keeps_detail or chunk.inspects else 0
    numbers = chunk.runs[:recorded] if chunk.inspects else chunk.runs
    runs = [Run(chunk.job.config["seed"], number, chunk.fresh) for number in numbers]
    work = _Work(chunk, problem, numbers, halt, checkpoints, report)
    with collected_notices() as notices:
        work.do(runs[:recorded], Watch(keeps_detail=True))
        work.do(runs[recorded:], Watch())
    if halt[0]:
        return {}

    stored: Stored = {}
    for row, details in work.details.items():
        stored[detail_name(chunk.job.runs, chunk.settings[row])] = _joined(details)
    if not chunk.inspects:
        arrays = {"settings": chunk.settings} | work.sums.arrays()
        if notices:
            arrays[NOTICES] = np.array(notices)
        stored[chunk.name] = arrays  # last, since a chunk that is stored is not done again
    return stored


class _Work:
    """A chunk's work so far."""

    def __init__(
        self,
        chunk: Chunk,
        problem: Problem,
        runs: range,
        halt: Array,
        checkpoints: Checkpoints | None,
        report: Callable[[float], object],
    ) -> None:
        self.sums = _Sums(problem, len(chunk.settings), runs)
        self.details: dict[int, list[Detail]] = defaultdict(list)  # for each setting's row, one for each run
        self._chunk = chunk
        self._problem = problem
        self._halt = halt
        self._checkpoints = checkpoints
        self._report = report
        self._trials = len(chunk.settings) * len(runs)
        self._finished_trials = 0

    def do(self, runs: Sequence[Run], watch: Watch) -> None:
        if not runs or self._halt[0]:
            return
        with closing(self._problem.start(self._chunk.settings, runs, watch, self._halt)) as trainings:
            for training in trainings:
                self._finish(training)
                if self._halt[0]:
                    return
                self.sums.add(training)
                if watch.keeps_detail:
                    self._keep_details(training)

    def _finish(self, training: Training) -> None:
        checkpoints = self._checkpoints if training.can_be_saved else None
        trials = np.array([len(part.rows) for part in training.parts])
        if checkpoints:
            checkpoints.begin(training)
        while not training.is_finished and not self._halt[0]:
            training.advance()
            shares = training.reached.clip(0) / training.course.length
            self._report((self._finished_trials + trials @ shares) / self._trials)
            if checkpoints and not training.is_finished:
                checkpoints.save_if_due(training)
        if checkpoints:
            checkpoints.end(training)
        self._finished_trials += trials.sum()

    def _keep_details(self, training: Training) -> None:
        for number, part in enumerate(training.parts):
            for setting, row in enumerate(part.rows):
                self.details[row].append(training.detail(number, setting, self._chunk.job.runs))


def _joined(details: Sequence[Detail]) -> dict[str, Array]:
    first = details[0]
    return first.common | {name: np.array([detail.by_run[name] for detail in details]) for name in first.by_run}


class _Sums:
    """Each run keeps its scores, but of the curves only the sums are kept, as in `Moments`."""

    def __init__(self, problem: Problem, settings: int, runs: range) -> None:
        self._metrics = problem.metrics
        self._runs = runs
        self._arrays = {"diverged": np.zeros((settings, len(runs)), bool)}
        for name, metric in problem.metrics.items():
            self._arrays[f"{name}.auc"] = np.zeros((settings, len(runs)))
            self._arrays[f"{name}.final"] = np.zeros((settings, len(runs)))
            self._arrays[f"{name}.total"] = np.zeros((settings, len(metric.points)))
            self._arrays[f"{name}.squares"] = np.zeros((settings, len(metric.points)))
            self._arrays[f"{name}.points"] = metric.points

    def add(self, training: Training) -> None:
        rows = np.concatenate([part.rows for part in training.parts])
        numbers = np.repeat([part.run.number for part in training.parts], [len(part.rows) for part in training.parts])
        columns = numbers - self._runs.start
        self._arrays["diverged"][rows, columns] = training.diverged
        for name, metric in self._metrics.items():
            scores = training.scores(name)
            self._arrays[f"{name}.auc"][rows, columns] = scores.auc
            self._arrays[f"{name}.final"][rows, columns] = scores.final
            totals = self._arrays[f"{name}.total"].ravel()
            squares = self._arrays[f"{name}.squares"].ravel()
            compiled(_add_curves)(scores.curve.ravel(), len(metric.points), rows, columns, totals, squares)

    def arrays(self) -> dict[str, Array]:
        return dict(self._arrays)


def _add_curves(curves: Array, points: int, rows: Array, runs_before: Array, totals: Array, squares: Array) -> None:
    """Add each trial's curve to its setting's row of the sums. One by one, so no digit depends on the trainings."""
    for trial in range(len(rows)):
        count = runs_before[trial]
        for point in range(points):
            value = curves[trial * points + point]
            place = rows[trial] * points + point
            if count > 0:
                gap = value - totals[place] / count
                squares[place] += gap * gap * (count / (count + 1))
            totals[place] += value
