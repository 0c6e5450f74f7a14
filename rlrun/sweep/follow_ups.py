"""The work that comes after the grid: fresh runs of the winners, and a close look at the settings that figures show.

The best of many looks better than it is, so winners run again on seeds that had no say in choosing them. A
method's only setting was not chosen, and needs no such runs.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rlrun.job import Job
from rlrun.results.checks import Check
from rlrun.results.dataset import Dataset
from rlrun.results.study import Study
from rlrun.results.views import View
from rlrun.sweep.chunks import Chunk, missing_details, missing_runs
from rlrun.values import Array


@dataclass
class _Wanted:
    """Rows of the dataset, by what is to be done with them."""

    inspected: set[int]
    rerun: set[int]  # as often as their job's fresh_runs says
    rerun_for_checks: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))  # by how often


def follow_ups(data: Dataset, jobs: Mapping[str, Job]) -> list[Chunk]:
    """The chunks that the store still lacks. `jobs` are those that can run, by their keys."""
    wanted = _Wanted({leader.row for leader in data.leaders}, {winner.row for winner in data.winners})
    if data.manifest.study:
        _add_study(wanted, data.manifest.study, data)
    wanted.rerun = {row for row in wanted.rerun if not data.own_runs_serve(row)}

    chunks = []
    for job, settings in _by_job(data, jobs, wanted.inspected):
        chunks += missing_details(job, settings, data.store)
    for job, settings in _by_job(data, jobs, wanted.rerun):
        chunks += missing_runs(job, settings, data.store, fresh=True)
    for count, rows in wanted.rerun_for_checks.items():
        for job, settings in _by_job(data, jobs, rows):
            if job.cost.can_be_fresh:
                chunks += missing_runs(replace(job, fresh_runs=count), settings, data.store, fresh=True)
    each_once = {(chunk.job.key, chunk.name): chunk for chunk in chunks}
    return list(each_once.values())


def _add_study(wanted: _Wanted, study: Study, data: Dataset) -> None:
    for fields in study.figures.values():
        view = View(**fields)
        if view.wants_fresh(data):
            wanted.rerun.update(view.picks(data))
        if view.levels or view.detail:
            wanted.inspected.update(view.picks(data))
    for fields in study.checks:
        check = Check(**fields)
        rows = set()
        for pick in check.picks(data):
            rows.add(pick.row)
            if pick.rival is not None:
                rows.add(pick.rival)
        if check.level:
            wanted.inspected |= rows
        elif check.fresh_runs and not study.changed:  # more runs cannot make a changed study comparable
            wanted.rerun_for_checks[check.fresh_runs] |= rows


def _by_job(data: Dataset, jobs: Mapping[str, Job], rows: set[int]) -> list[tuple[Job, Array]]:
    """Each job that can run, with its settings among the rows."""
    found = []
    for of_one_job in data.by_job(np.array(sorted(rows), int)):
        key = data.job_of(of_one_job[0]).key
        if key in jobs:
            found.append((jobs[key], data.settings(of_one_job)))
    return found
