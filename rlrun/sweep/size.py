"""How much work a plan is, the reruns and weights of its winners included."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rlrun.config import limits
from rlrun.config.limits import refuse_over
from rlrun.results.columns import CHOICES, circumstances
from rlrun.results.results import MAX_LISTED_SETTINGS
from rlrun.sweep.part import Part


class Size(NamedTuple):
    settings: int
    runs: int
    fresh_runs: int
    scores: int
    longest_curve: int
    stored_bytes: int
    csv_rows: int

    def refuse_if_too_large(self) -> None:
        fewer = "fewer settings, runs or fresh_runs."
        refuse_over(self.settings, limits.MAX_SETTINGS, "settings", "Use a coarser grid, or several folders.")
        refuse_over(self.longest_curve, limits.MAX_POINTS, "points in a curve", "Raise `every`.")
        refuse_over(self.scores, limits.MAX_SCORES, "scores (settings × runs × metrics)", f"Use {fewer}")
        coarser = f"Raise `every`, or use {fewer}"
        refuse_over(self.stored_bytes / 1e9, limits.MAX_STORED_GIGABYTES, "GB to store", coarser)
        refuse_over(self.csv_rows, limits.MAX_CSV_ROWS, "rows of CSV", coarser)


def size_of(parts: Sequence[Part], lists_all: bool, is_study: bool) -> Size:
    """A study's figures may want the best setting of every job, and not only the winners."""
    settings = sum(len(part.settings) for part in parts)
    winners = parts if is_study else contest_leaders(parts)
    listed = {part: len(part.settings) for part in parts}
    if settings > MAX_LISTED_SETTINGS and not lists_all:
        listed = dict.fromkeys(winners, 1)
    return Size(
        settings=settings,
        runs=sum(len(part.settings) * part.record.runs for part in parts),
        fresh_runs=sum(part.record.fresh_runs for part in winners),
        scores=sum(len(part.settings) * part.record.runs * len(part.record.metrics) for part in parts)
        + sum(part.record.fresh_runs * len(part.record.metrics) for part in winners),
        longest_curve=max(max(part.curve_points) for part in parts),
        stored_bytes=sum(len(part.settings) * _setting_bytes(part, part.record.runs) for part in parts)
        + sum(map(_winner_bytes, winners)),
        csv_rows=sum(len(part.settings) * len(part.record.metrics) for part in parts)
        + sum(count * (part.points + part.record.runs * len(part.record.metrics)) for part, count in listed.items()),
    )


def contest_leaders(parts: Sequence[Part]) -> list[Part]:
    """Jobs that differ only in a method's keys compete, and have one winner between them."""
    by_contest = {}
    for part in sorted(parts, key=_winner_bytes):
        record = part.record
        by_contest[repr([circumstances(record), record.purpose, [record.config[key] for key in CHOICES]])] = part
    return list(by_contest.values())


def _setting_bytes(part: Part, runs: int) -> int:
    """Two sums at each point for each block of runs, and for each run two scores of each metric and a flag."""
    blocks = math.ceil(runs / part.record.runs_per_chunk)
    return 16 * part.points * blocks + runs * (16 * len(part.record.metrics) + 1)


def _winner_bytes(part: Part) -> int:
    return _setting_bytes(part, part.record.fresh_runs) + 8 * part.kept_weights
