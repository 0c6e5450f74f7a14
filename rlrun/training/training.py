"""Runs that are under way. They advance a slice at a time, and between slices they can be looked at, saved and scored.

A *trial* is one setting in one run. A *part* is what one row of a `Block` holds: one trial in control, and in
prediction perhaps several settings that learn side by side.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from rlrun.compiler.python.block import Block, PythonBlock
from rlrun.seeds import Run
from rlrun.training.course import Course, Pace
from rlrun.training.measures.readings import Readings
from rlrun.training.measures.records import Record
from rlrun.training.measures.scores import Scores
from rlrun.training.measures.scoring import Average, Scoring
from rlrun.training.snapshot import Snapshot
from rlrun.values import Array

OwnMetric = Callable[[Snapshot], float]
AnyRecord = TypeVar("AnyRecord", bound=Record)


@dataclass(frozen=True)
class Watch:
    """What is wanted of some runs beside their built-in metrics."""

    keeps_detail: bool = False  # the weights at the points, and what else the plots show
    own_metrics: Mapping[str, OwnMetric] = field(default_factory=dict)  # the user's, by their names
    takes_snapshots: bool = False  # as `rlrun.replay` does

    @property
    def looks_inside(self) -> bool:
        """Whether more than scores is wanted, so that a setting must go on learning once it has diverged."""
        return self.keeps_detail or self.takes_snapshots or bool(self.own_metrics)


class Shared(NamedTuple):
    """What all the trainings of one problem have in common."""

    points: Array  # of its curves. The last is a run's length
    final_share: float
    spacing: str  # the keys that would give a run of any length the same measurements, as they are typed
    pace: Pace


class Part(NamedTuple):
    """Some settings in one run."""

    rows: Array  # of the settings that the problem was given
    run: Run


class Measured(NamedTuple):
    """One metric in a training."""

    scoring: Scoring
    readings: Readings
    higher_is_better: bool = False


class Detail(NamedTuple):
    """What the plots show of one trial, by the names that the arrays are stored under."""

    by_run: dict[str, Array]  # these are stacked with those of the setting's other runs
    common: dict[str, Array]  # only run 0 has these


class Training(ABC):
    """Some parts, each with a row in the `blocks`. A subclass makes those, and names all its `records` before that."""

    parts: list[Part]
    blocks: Sequence[Block | PythonBlock]  # several if several functions share the work. Then each has one row
    can_be_saved: bool  # false where some of the state is in Python

    def __init__(
        self, shared: Shared, metrics: Mapping[str, Measured], watch: Watch, halt: Array, settings: int
    ) -> None:
        """A part has at most so many `settings`."""
        self.course = Course(int(shared.points[-1]), settings, halt)
        self.watch = watch
        self.metrics = dict(metrics)
        self.spacing = shared.spacing
        self._pace = shared.pace
        self._points = shared.points
        for name in watch.own_metrics:
            scoring = Scoring(shared.points, Average.POINTS, shows_latest=True, final_share=shared.final_share)
            self.metrics[name] = Measured(scoring, scoring.new_readings(settings))
        self.records: dict[str, Record] = {name: measured.readings for name, measured in self.metrics.items()}

    def new_block(
        self, function: Callable[..., None], arguments: tuple[object, ...], use_numpy: bool, most_rows: int = 1
    ) -> Block | PythonBlock:
        """Return a block for one of the training's functions."""
        if use_numpy:
            return PythonBlock(function, arguments)
        recorded = []
        for record in self.records.values():
            recorded += record.arrays
        return Block(function, arguments, most_rows, unsaved=recorded)

    @abstractmethod
    def snapshot(self, part: int, setting: int) -> Snapshot | None:
        """Return a look at one trial as it is now, or None if a divergence has ended it."""

    @abstractmethod
    def detail(self, part: int, setting: int, runs: int) -> Detail:
        """Return what the plots show of a finished trial, whose job has so many runs. Call this last."""

    def learn(self) -> None:
        """Let each row go on within the course's limits."""
        for block in self.blocks:
            block.run()

    def trials_without_scores(self) -> Array:
        """Return the numbers of the trials whose scores would say nothing about their settings."""
        return np.zeros(0, int)

    # Advancing

    @property
    def reached(self) -> Array:
        """The time that each part has reached. It is −1 before the first slice."""
        return self.blocks[0].of(self.course.reached)[:, 0]

    @property
    def is_finished(self) -> bool:
        """Whether all the runs are over."""
        return bool(self.reached.min() >= self.course.length)

    def advance(self, until: int | None = None) -> None:
        """Go on for one slice, toward a time or the runs' end."""
        if until is None:
            until = self.course.length
        earliest = self.reached.min()
        if self.watch.own_metrics:
            until = min(until, self._points[np.searchsorted(self._points, earliest, side="right")])
        were_behind = self.reached < until
        self.course.set_limits(until, max(1, int(self._pace.steps / len(self.parts))))

        began = time.perf_counter()
        self.learn()
        self._pace.note(time.perf_counter() - began, used_all_steps=self.reached.min() < until)

        if self.watch.own_metrics and until in self._points:
            for part in np.flatnonzero(were_behind & (self.reached >= until)).tolist():
                self._read_own_metrics(part, until)

    def advance_to(self, until: int) -> None:
        """Go on up to a time, unless the work is halted."""
        while self.reached.min() < until and not self.course.halt[0]:
            self.advance(until)

    def _read_own_metrics(self, part: int, now: int) -> None:
        for setting in range(len(self.parts[part].rows)):
            snapshot = self.snapshot(part, setting)
            if snapshot and not np.isfinite(snapshot.fields["w"]).all():
                snapshot = None
            for name, metric in self.watch.own_metrics.items():
                readings = self.in_row(self.metrics[name].readings, part)
                value = metric(snapshot) if snapshot else np.inf
                with np.errstate(all="ignore"):
                    readings.add_value(setting, now, value)

    def in_row(self, record: AnyRecord, part: int) -> AnyRecord:
        """Return one part's copy of a record."""
        return record.with_arrays(lambda array: self.blocks[0].of(array)[part])

    # Scoring

    @property
    def diverged(self) -> Array:
        """Whether each trial has diverged. Trials come part by part, here and in the scores."""
        return self._last_sound < np.inf

    def scores(self, name: str) -> Scores:
        """Return one metric's scores. They count only once the runs are over."""
        scoring, readings, higher_is_better = self.metrics[name]
        block = self.blocks[0]
        of_all_series = scoring.scores(block.of(readings.marks), block.of(readings.passed))
        last_sound = self._last_sound
        scores = Scores(*(array[: len(last_sound)] for array in of_all_series))

        without_scores = self.trials_without_scores()
        scores.auc[without_scores] = np.nan
        scores.final[without_scores] = np.nan
        if name in self.watch.own_metrics:  # their curves go on for as long as there are weights to read
            last_sound = np.where(last_sound < np.inf, self.course.length, np.inf)
        scores.mark_diverged(scoring.points, last_sound, higher_is_better)
        return scores

    def curves_so_far(self, name: str) -> list[Array]:
        """Return each part's curves of one metric, with NaN at the points that it has not yet read."""
        scoring, readings, _ = self.metrics[name]
        curves = self.scores(name).curve
        by_part = []
        for number, part in enumerate(self.parts):
            own = curves[number * readings.series :][: len(part.rows)]
            if not self.is_finished:
                read_until = self.in_row(readings, number).read_until[: len(own), None]
                own = np.where(scoring.points <= read_until, own, np.nan)
            by_part.append(own)
        return by_part

    @property
    def _last_sound(self) -> Array:
        trials = sum(len(part.rows) for part in self.parts)  # only the last part may have spare series
        return self.blocks[0].of(self.course.last_sound).ravel()[:trials]
