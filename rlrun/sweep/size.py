"""How much work some jobs are, the reruns and weights of their winners included."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rlrun.config import limits
from rlrun.config.limits import refuse_over
from rlrun.job import CHOICES, Job
from rlrun.results.columns import comparison_keys
from rlrun.results.results import MAX_LISTED_SETTINGS

_NUMBER_BYTES = 8


@dataclass
class Size:
    """Totals over the jobs of a plan."""

    settings: int = 0
    runs: int = 0
    fresh_runs: int = 0
    scores: int = 0  # one for each run and metric
    longest_curve: int = 0
    stored_bytes: int = 0
    csv_rows: int = 0

    def refuse_if_too_large(self) -> None:
        """Raise an InputError for the first limit that is exceeded."""
        fewer = "fewer settings, runs or fresh_runs."
        coarser = f"Raise `every`, or use {fewer}"
        refuse_over(self.settings, limits.MAX_SETTINGS, "settings", "Use a coarser grid, or several folders.")
        refuse_over(self.longest_curve, limits.MAX_POINTS, "points in a curve", "Raise `every`.")
        refuse_over(self.scores, limits.MAX_SCORES, "scores (settings × runs × metrics)", f"Use {fewer}")
        refuse_over(self.stored_bytes / 1e9, limits.MAX_STORED_GIGABYTES, "GB to store", coarser)
        refuse_over(self.csv_rows, limits.MAX_CSV_ROWS, "rows of CSV", coarser)


def size_of(jobs: Sequence[Job], lists_all: bool, is_study: bool) -> Size:
    """`lists_all` says that curves.csv and runs.csv are to have every setting, however many there are."""
    size = Size(settings=sum(len(job.settings) for job in jobs))
    lists_all = lists_all or size.settings <= MAX_LISTED_SETTINGS
    for job in jobs:
        settings = len(job.settings)
        size.runs += settings * job.runs
        size.scores += settings * job.runs * len(job.metrics)
        size.longest_curve = max(size.longest_curve, *job.cost.curve_points)
        size.stored_bytes += settings * _setting_bytes(job, job.runs)
        size.csv_rows += settings * len(job.metrics)
        if lists_all:
            size.csv_rows += settings * _listed_rows(job)
    # A study's figures may want the best setting of every job, and not only the winners.
    for job in _with_needed_reruns(jobs) if is_study else one_for_each_winner(jobs):
        size.fresh_runs += job.fresh_runs
        size.scores += job.fresh_runs * len(job.metrics)
        size.stored_bytes += _winner_bytes(job)
        if not lists_all:
            size.csv_rows += _listed_rows(job)
    return size


def one_for_each_winner(jobs: Sequence[Job]) -> list[Job]:
    """Jobs that differ only in a method's keys compete, and have one winner. The largest stands for them all."""
    by_contest = {}
    for job in sorted(_with_needed_reruns(jobs), key=_winner_bytes):
        by_contest[_contest(job)] = job
    return list(by_contest.values())


def _with_needed_reruns(jobs: Sequence[Job]) -> list[Job]:
    """The jobs, with no fresh runs for one whose only setting has no rival among them."""
    found = []
    for job, settings in zip(jobs, competing_settings(jobs), strict=True):
        own_runs_serve = job.reruns_only_if_chosen and settings == 1
        found.append(replace(job, fresh_runs=0) if own_runs_serve else job)
    return found


def competing_settings(jobs: Sequence[Job]) -> list[int]:
    """For each job, among how many settings its method's winner is chosen."""
    contests = [_contest(job) for job in jobs]
    settings: Counter[str] = Counter()
    for job, contest in zip(jobs, contests, strict=True):
        settings[contest] += len(job.settings)
    return [settings[contest] for contest in contests]


def _contest(job: Job) -> str:
    """Equal for the jobs whose settings compete."""
    return repr([comparison_keys(job), job.purpose, [job.config[group] for group in CHOICES]])


def _listed_rows(job: Job) -> int:
    """The rows of one setting in curves.csv and runs.csv."""
    return sum(job.cost.curve_points) + job.runs * len(job.metrics)


def _setting_bytes(job: Job, runs: int) -> int:
    """Two sums at each point for each block of runs, and for each run two scores of each metric and a flag."""
    blocks = math.ceil(runs / job.runs_per_chunk)
    numbers = 2 * sum(job.cost.curve_points) * blocks + 2 * len(job.metrics) * runs
    return _NUMBER_BYTES * numbers + runs


def _winner_bytes(job: Job) -> int:
    return _setting_bytes(job, job.fresh_runs) + _NUMBER_BYTES * job.cost.kept_weights
