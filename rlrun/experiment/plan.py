"""The whole plan of a command, checked before any work starts."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any, Literal

import numpy as np

from rlrun.errors import InputError
from rlrun.experiment import limits
from rlrun.experiment.catalog import Catalog
from rlrun.experiment.job import Job, Workshop
from rlrun.experiment.limits import refuse_over
from rlrun.experiment.options import Options, keys_of
from rlrun.experiment.resolve import Grid, Resolver, bare
from rlrun.experiment.study import Study
from rlrun.files import digest
from rlrun.problem import Mode, Problem
from rlrun.results.dataset import refuse_unknown
from rlrun.results.manifest import Record
from rlrun.results.results import MOST_LISTED_SETTINGS
from rlrun.results.scorecard import Check
from rlrun.results.store import distinct
from rlrun.results.views import View
from rlrun.values import Array, Range, Sweep, bounds, checked


@dataclass(frozen=True)
class Handling:
    """The keys that leave every run's numbers as they are."""

    select: Literal["auc", "final"]
    fresh_runs: Annotated[int, Range(0, limits.MOST_RUNS)] | None
    curves: Literal["auto", "all"]
    out: str | None
    threads: Annotated[int, Range(1, 1024)] | None
    shards: Annotated[int, Range(1, 10_000)] | None


@dataclass
class Part:
    """A job, with the settings that this command wants of it."""

    job: Job
    problem: Problem
    record: Record
    settings: Array

    @property
    def points(self) -> int:
        return sum(len(metric.points) for metric in self.problem.metrics.values())

    @property
    def stored_bytes(self) -> int:
        record = self.record
        per_setting = 16 * self.points * len(record.blocks()) + record.runs * (16 * len(record.metrics) + 1)
        return len(self.settings) * per_setting


class Plan:
    def __init__(self, keys: Mapping[str, Any], catalog: Catalog) -> None:
        self.catalog, self.keys = catalog, bare(keys)
        self.workshop = Workshop(Options(catalog))
        name = _single("experiment", self.keys.get("experiment"), str | None)
        self.study = Study.load(catalog, name) if name else None
        given = catalog.defaults | (self.study.shared if self.study else {}) | self.keys
        self.handling = Handling(
            **{key: _single(key, given[key], kind) for key, (kind, _) in keys_of(Handling, "").items()}
        )
        own = _without_handling(self.keys)
        requests = [_without_handling(one) for one in self.study.requests(own)] if self.study else [own]
        resolver = Resolver(self.workshop)
        grids = [grid for request in requests for grid in resolver.grids(request)]
        resolver.refuse_unused({key: None for request in (own, *requests) for key in request})
        count = sum(math.prod(map(len, grid.parameters.values())) for grid in grids)
        refuse_over(count, limits.MOST_SETTINGS, "settings", "Use a coarser grid, or several commands.")
        self.notices = resolver.notices(own)
        self.changed = self.study.changed(own) if self.study else []
        self.parts = self._parts(grids)
        self.notices = list(
            dict.fromkeys([*self.notices, *(one for part in self.parts for one in part.problem.notices)])
        )
        self._refuse_oversize()
        self._refuse_unknown_in_study()

    @property
    def settings(self) -> int:
        return sum(len(part.settings) for part in self.parts)

    @property
    def csv_rows(self) -> int:
        lists_all = self.settings <= MOST_LISTED_SETTINGS or self.handling.curves == "all"
        rows = [(len(part.settings), part.points + part.record.runs * len(part.record.metrics)) for part in self.parts]
        return self.settings + sum((settings if lists_all else 1) * each for settings, each in rows)

    def study_record(self) -> dict[str, Any] | None:
        return asdict(self.study) | {"changed": self.changed} if self.study else None

    def _parts(self, grids: Sequence[Grid]) -> list[Part]:
        """Sweeps that share a job become one part, which has each setting once."""
        by_job: dict[str, list[Grid]] = {}
        for grid in grids:
            by_job.setdefault(digest(repr(sorted(grid.job.config.items()))), []).append(grid)
        parts = [self._part(same_job) for same_job in by_job.values()]
        return list({part.record.key: part for part in parts}.values())

    def _part(self, grids: Sequence[Grid]) -> Part:
        job, keys, runs = grids[0].job, grids[0].keys, max(grid.runs for grid in grids)
        problem = self.workshop.problem(job)
        settings = distinct(
            np.array([row for grid in grids for row in itertools.product(*grid.parameters.values())], float)
        )
        problem.check(settings)
        fresh_runs = runs if self.handling.fresh_runs is None else self.handling.fresh_runs
        if job.mode is Mode.PREDICTION and (sets := self.workshop.setup(job).features.stored_sets) > 1:
            again = f", and runs past {sets} do too" if runs > sets else ""
            self.notices.append(f"task.features has {sets} sets. Fresh runs use the same sets again{again}.")
        ranges = {name: bounds(key.annotation) for name, key in keys.items()}
        record = Record(
            config=job.config,
            contents=self.workshop.contents(job),
            fingerprint=problem.fingerprint,
            mode=job.mode.value,
            labels={option.group: option.label for option in job.choices} | {"color": job.learner.color},
            parameters=list(job.learner.keys),
            grids=[grid.parameters for grid in grids],
            limits={
                name: ends for name, one in ranges.items() if (ends := list(filter(math.isfinite, (one.low, one.high))))
            },
            unit=problem.unit,
            metrics={
                name: {"label": one.label, "higher_is_better": one.higher_is_better}
                for name, one in problem.metrics.items()
            },
            runs=runs,
            fresh_runs=fresh_runs if problem.can_be_fresh else 0,
            runs_per_chunk=problem.runs_per_chunk,
        )
        return Part(job, problem, record, settings)

    def _refuse_oversize(self) -> None:
        parts, coarser = self.parts, "Raise `every`, or use fewer settings or runs."
        longest = max(len(metric.points) for part in parts for metric in part.problem.metrics.values())
        refuse_over(longest, limits.MOST_POINTS, "points in a curve", "Raise `every`.")
        scores = sum(len(part.settings) * part.record.runs * len(part.record.metrics) for part in parts)
        refuse_over(scores, limits.MOST_SCORES, "scores (settings × runs × metrics)", "Use fewer settings or runs.")
        refuse_over(
            sum(part.stored_bytes for part in parts) / 1e9, limits.MOST_STORED_GIGABYTES, "GB to store", coarser
        )
        refuse_over(self.csv_rows, limits.MOST_CSV_ROWS, "rows of CSV", coarser)

    def _refuse_unknown_in_study(self) -> None:
        """A figure or check with a mistyped key would show nothing, and only after all the work."""
        if not self.study or _without_handling(self.keys).keys() - {"runs", "seed", "steps", "episodes"}:
            return  # the command may have taken away what they name
        entries: dict[str, View | Check] = {f"figure {name}": View(**one) for name, one in self.study.figures.items()}
        for place, entry in (entries | {f"check {one['name']}": Check(**one) for one in self.study.checks}).items():
            try:
                refuse_unknown([part.record for part in self.parts], entry.keys, [entry.metric] if entry.metric else [])
            except InputError as error:
                raise InputError(f"{self.study.name}, {place}: {error}") from error


def _single(key: str, value: Any, annotation: Any) -> Any:
    if isinstance(value, Sweep | list):
        raise InputError(f"{key} cannot be swept. Give it one value.")
    return checked(key, value, annotation)


def _without_handling(keys: Mapping[str, Any]) -> dict[str, Any]:
    others = ["experiment", *(part.name for part in fields(Handling))]
    return {key: value for key, value in keys.items() if key not in others}
