"""One job of a plan. It holds no task or problem, so that a plan of many jobs stays small."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rlrun.config.grid import Grid
from rlrun.files import digest
from rlrun.problems.factory import Job, ProblemFactory
from rlrun.results.manifest import Record
from rlrun.results.store import distinct
from rlrun.training.problem import Problem
from rlrun.values import Array, bounds


@dataclass(eq=False)
class Part:
    """A job, with the settings that this command wants of it."""

    factory: ProblemFactory
    grids: Sequence[Grid]
    record: Record
    settings: Array
    notices: list[str]
    unknown_metrics: dict[str, str]
    length: int  # of a run, in the record's unit
    curve_points: list[int]  # for each metric
    settings_per_chunk: int
    kept_weights: int  # of a setting that is inspected
    holds_gil: bool

    @property
    def job(self) -> Job:
        return self.grids[0].job

    @property
    def problem(self) -> Problem:
        return self.factory.problem(self.job, self.record)

    @property
    def points(self) -> int:
        return sum(self.curve_points)

    @property
    def stored_bytes(self) -> int:
        record = self.record
        per_setting = 16 * self.points * len(record.blocks()) + record.runs * (16 * len(record.metrics) + 1)
        return len(self.settings) * per_setting

    def with_metrics(self, metrics: list[str] | None) -> "Part":
        job = replace(self.job, values=self.job.values | {"metrics": metrics})
        return planned_part(self.factory, [replace(grid, job=job) for grid in self.grids], self.record.fresh_runs)


def _labels(grids: Sequence[Grid]) -> dict[str, str]:
    """A label that follows a parameter may differ from grid to grid, and then the option's name stands for it."""
    labels = {}
    for options in zip(*(grid.job.choices for grid in grids), strict=True):
        first = options[0]
        labels[first.group] = first.label if all(option.label == first.label for option in options) else first.name
    return labels


def planned_part(factory: ProblemFactory, grids: Sequence[Grid], fresh_runs: int | None) -> Part:
    """The part for some grids of one job. It has each setting once."""
    job, keys, runs = grids[0].job, grids[0].space.keys, max(grid.runs for grid in grids)
    problem = factory.problem(job)
    settings = distinct(np.concatenate([grid.settings for grid in grids]))
    problem.check(settings)
    if fresh_runs is None:
        fresh_runs = runs
    ranges = {name: bounds(key.annotation) for name, key in keys.items()}
    record = Record(
        config=job.config,
        contents=factory.contents(job),
        fingerprint=problem.fingerprint,
        mode=job.mode.value,
        labels=_labels(grids) | {"color": job.learner.color},
        parameters=list(job.learner.keys),
        grids=[grid.parameters for grid in grids],
        grid_sizes={digest(grid.parameters): len(distinct(grid.settings)) for grid in grids},
        limits={
            name: ends for name, one in ranges.items() if (ends := list(filter(math.isfinite, (one.low, one.high))))
        },
        unit=problem.unit,
        metrics={
            name: {"label": one.label, "higher_is_better": one.higher_is_better}
            for name, one in problem.metrics.items()
        },
        tied=[key for key in grids[0].tied if all(key in grid.tied for grid in grids)],
        sampled={key: scale for grid in grids for key, scale in grid.sampled.items()},
        runs=runs,
        fresh_runs=fresh_runs if problem.can_be_fresh else 0,
        runs_per_chunk=problem.runs_per_chunk,
        evidence=factory.evidence(job, problem),
    )
    return Part(
        factory=factory,
        grids=grids,
        record=record,
        settings=settings,
        notices=list(problem.notices),
        unknown_metrics=problem.unknown_metrics,
        length=max(int(metric.points[-1]) for metric in problem.metrics.values()),
        curve_points=[len(metric.points) for metric in problem.metrics.values()],
        settings_per_chunk=problem.settings_per_chunk,
        kept_weights=problem.kept_weights(runs),
        holds_gil=problem.holds_gil,
    )
