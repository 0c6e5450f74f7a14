"""What a study wants after its grid: fresh runs for its figures and checks, and a look at the settings they show."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rlrun.results.checks import Check
from rlrun.results.dataset import Dataset
from rlrun.results.views import View
from rlrun.results.winners import leaders, winners
from rlrun.sweep.part import Part
from rlrun.sweep.work import Chunk, missing_details, missing_runs
from rlrun.values import Array


def follow_ups(data: Dataset, parts: Mapping[str, Part]) -> list[Chunk]:
    """The best of many looks better than it is, so winners run again on seeds that had no say in choosing them.

    `parts` are the jobs that can still run, by their keys.
    """
    inspected = {leader.row for leader in leaders(data)}
    won = {winner.row for winner in winners(data)}
    reruns: dict[int | None, set[int]] = defaultdict(set, {None: won})  # by count; None is the job's own
    if study := data.manifest.study:
        for view in (View(**fields) for fields in study["figures"].values()):
            if view.fresh:
                reruns[None].update(view.picks(data))
            if view.levels or view.detail:
                inspected.update(view.picks(data))
        for check in (Check(**fields) for fields in study["checks"]):
            rows = [row for pick in check.picks(data) for row in (pick.row, pick.rival) if row is not None]
            if check.level:
                inspected.update(rows)
            elif check.fresh_runs and not study["changed"]:  # more runs cannot make a changed study comparable
                reruns[check.fresh_runs].update(rows)

    chunks = []
    for part, settings in _by_part(data, parts, inspected):
        chunks += missing_details(part, settings, data.store)
    for count, rerun in reruns.items():
        for part, settings in _by_part(data, parts, rerun):
            if count and part.problem.can_be_fresh:
                part = replace(part, record=replace(part.record, fresh_runs=count))
            chunks += missing_runs(part, settings, data.store, fresh=True)
    return list({(chunk.job, chunk.name): chunk for chunk in chunks}.values())


def _by_part(data: Dataset, parts: Mapping[str, Part], rows: set[int]) -> list[tuple[Part, Array]]:
    by_job = {data.job_of(of_job[0]).key: of_job for of_job in data.by_job(np.array(sorted(rows), int))}
    return [(parts[key], data.settings(of_job)) for key, of_job in by_job.items() if key in parts]
