"""A check of a study: the number that it expects, the settings that it is about, and the test between the two."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.results.dataset import Dataset
from rlrun.results.fields import filter_keys
from rlrun.results.statistics import Estimate, share_of
from rlrun.results.views import Score
from rlrun.values import Array, Count, NonNegative, Range, Whole

STANDARD_ERRORS = 3  # with a hundred checks, two would raise five false alarms
MAX_TOLERANCE_SHARE = 0.2  # of the expected number: a test that would pass a larger error cannot tell

Source = Literal["paper", "figure", "authors", "authors_code", "simulated", "exact"]
# How the sources are counted.
ORIGINS = {
    "paper": "published",
    "figure": "published",
    "authors": "published",
    "authors_code": "simulated",
    "simulated": "simulated",
    "exact": "exact",
}


class Verdict(StrEnum):
    AGREES = "agrees"
    INCONCLUSIVE = "inconclusive"
    DIFFERS = "differs"
    NOT_COMPARABLE = "not comparable"
    NOT_RUN = "not run"


class Judgement(NamedTuple):
    verdict: Verdict
    tolerance: float


class Pick(NamedTuple):
    """The best setting of a check in one set of circumstances, and the one that it must beat."""

    row: int
    candidates: Array
    metric: str
    rival: int | None


@dataclass(frozen=True)
class Check:
    """A number of the best setting that `where` leaves: its score, its curve `at` a point, or an exact level."""

    name: str
    source: Source
    where: Any = field(default_factory=dict)
    # What is expected. A check has exactly one of these.
    expected: list[float] | None = None  # a number, or the two ends of a range
    at_most: float | None = None
    at_least: float | None = None
    beats: Any = None  # a filter whose best setting must do worse
    diverged: Whole | None = None  # so many of the source's `runs`
    # What is measured.
    metric: str | None = None
    score: Score = "auc"
    statistic: Literal["mean", "median"] = "mean"
    at: Any = None  # a step or an episode, or `peak`
    level: str | None = None
    fresh_runs: Annotated[int, Range(2, 1_000_000)] | None = None  # measure on so many new runs, not on the grid's
    # The source's own sampling error: `se`, or else its `runs`, with its `sd` between them or else ours.
    se: NonNegative | None = None
    runs: Count | None = None
    sd: NonNegative | None = None
    precision: NonNegative = 0.0  # of reading or rounding the expected number
    note: str | None = None

    def __post_init__(self) -> None:
        expectations = (self.expected, self.at_most, self.at_least, self.beats, self.diverged)
        if sum(one is not None for one in expectations) != 1:
            raise InputError("it needs exactly one of `expected`, `at_most`, `at_least`, `beats` and `diverged`.")
        if self.expected is not None and len(self.expected) not in (1, 2):
            raise InputError("`expected` is a number, or the two ends of a range.")
        if (self.at is not None or self.level) and (self.beats is not None or self.diverged is not None):
            raise InputError("`beats` and `diverged` are about whole runs, so they take no `at` or `level`.")
        if self.diverged is not None and (self.runs is None or self.diverged > self.runs):
            raise InputError("`diverged` counts among the source's `runs`, so give at least that many `runs` too.")

    @property
    def keys(self) -> list[str]:
        return filter_keys(self.where, self.beats)

    def picks(self, data: Dataset) -> list[Pick]:
        """One for each task and other circumstance that `where` leaves, since scores across those do not compete."""
        picks = []
        for rows in data.groups(self._rows(data, self.where), data.comparison_keys):
            metric = self.metric or data.first_metric(rows)
            row = data.best(data.having(metric, rows), metric, self.score)
            picks.append(Pick(row, rows, metric, self._rival(data, row, metric)))
        return picks

    def _rows(self, data: Dataset, where: Any) -> Array:
        rows = data.matching(where)
        return data.having(self.metric, rows) if self.metric else rows

    def _rival(self, data: Dataset, row: int, metric: str) -> int | None:
        if self.beats is None:
            return None
        rows = data.having(metric, data.matching(self.beats))
        rows = data.comparable(rows, row, ignoring=filter_keys(self.beats))
        return data.best(rows, metric, self.score) if len(rows) else None

    @property
    def expectation(self) -> float | str:
        if self.expected is not None:
            return self.expected[0] if len(self.expected) == 1 else "{:g} to {:g}".format(*self.expected)
        if self.at_most is not None:
            return f"at most {self.at_most:g}"
        if self.at_least is not None:
            return f"at least {self.at_least:g}"
        return "a win" if self.diverged is None else f"{self.diverged} of {self.runs} diverge"

    def judge(self, ours: Estimate, sign: int) -> Judgement:
        """`sign` turns a score into a loss."""
        if self.expected is not None:
            return self._judge_number(ours, min(self.expected), max(self.expected))
        if self.at_most is not None:
            return _judge_bound(ours, self.at_most + self.precision, side=-1)
        if self.at_least is not None:
            return _judge_bound(ours, self.at_least - self.precision, side=1)
        if self.diverged is not None and self.runs is not None:
            return _judge_count(int(ours.mean), ours.n, self.diverged, self.runs)
        if ours.mean == 0 and ours.se == 0:  # a tie in every run is no win
            return Judgement(Verdict.DIFFERS, 0.0)
        return _judge_bound(ours, 0.0, side=-sign)

    def _judge_number(self, ours: Estimate, low: float, high: float) -> Judgement:
        tolerance = STANDARD_ERRORS * math.hypot(ours.se, self._source_error(ours)) + self.precision
        gap = max(low - ours.mean, ours.mean - high)
        if gap > tolerance or math.isinf(ours.mean):
            return Judgement(Verdict.DIFFERS, tolerance)
        # No share of 0 is a scale, so there the sampling error may add as much again as the precision.
        widest = MAX_TOLERANCE_SHARE * max(abs(low), abs(high)) or 2 * self.precision
        lo, hi = ours.interval
        misses_range = low < high and (lo > high + self.precision or hi < low - self.precision)
        can_tell = tolerance <= widest and not misses_range
        return Judgement(Verdict.AGREES if can_tell else Verdict.INCONCLUSIVE, tolerance)

    def _source_error(self, ours: Estimate) -> float:
        if self.se is not None:
            return self.se
        if self.runs is None:
            return 0.0
        sd = ours.se * math.sqrt(ours.n) if self.sd is None else self.sd
        return float(sd / math.sqrt(self.runs))


def _judge_bound(ours: Estimate, bound: float, side: int) -> Judgement:
    """Our whole 95% interval must lie on one side: above the bound for `side` 1, and below it for −1."""
    ends = np.array([ours.mean] * 2 if np.isinf(ours.mean) else ours.interval)
    margins = side * (ends - bound)
    tolerance = float(np.diff(ends)[0] / 2) if np.isfinite(ends).all() else math.nan
    if (margins >= 0).all():
        return Judgement(Verdict.AGREES, tolerance)
    return Judgement(Verdict.DIFFERS if (margins < 0).all() else Verdict.INCONCLUSIVE, tolerance)


def _judge_count(count: int, runs: int, expected_count: int, expected_runs: int) -> Judgement:
    """Compares the two shares of diverged runs. The tolerance is in our runs."""
    errors = share_of(count, runs).se, share_of(expected_count, expected_runs).se
    tolerance = STANDARD_ERRORS * math.hypot(*errors)
    if abs(count / runs - expected_count / expected_runs) > tolerance:
        return Judgement(Verdict.DIFFERS, tolerance * runs)
    return Judgement(Verdict.AGREES if tolerance <= MAX_TOLERANCE_SHARE else Verdict.INCONCLUSIVE, tolerance * runs)
