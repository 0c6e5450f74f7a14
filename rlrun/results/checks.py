"""A check of a study: the number that it expects, the settings that it is about, and the test between the two."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.results.dataset import Dataset
from rlrun.results.fields import Where, filter_keys
from rlrun.results.settings import Rows
from rlrun.results.statistics import Estimate, share_of
from rlrun.results.views import Score
from rlrun.values import Count, NonNegative, Range, Whole

STANDARD_ERRORS = 3  # with a hundred checks, two would raise five false alarms
MAX_TOLERANCE_SHARE = 0.2  # of the expected number: a test that would pass a larger error cannot tell

Source = Literal["paper", "figure", "authors", "authors_code", "simulated", "exact"]
# The heading of a scorecard counts its verdicts by these origins of the sources.
ORIGINS = {
    "paper": "published",
    "figure": "published",
    "authors": "published",
    "authors_code": "simulated",
    "simulated": "simulated",
    "exact": "exact",
}


class Verdict(StrEnum):
    """How our number compares with the expected one."""

    AGREES = "agrees"
    INCONCLUSIVE = "inconclusive"  # the runs are too few to tell
    DIFFERS = "differs"
    NOT_COMPARABLE = "not comparable"  # the command changed the study's keys
    NOT_RUN = "not run"  # the results lack what the check is about


class Judgement(NamedTuple):
    """A verdict, and the largest difference that the test would have passed."""

    verdict: Verdict
    tolerance: float


class Pick(NamedTuple):
    """The setting that a check is about on one task."""

    row: int
    candidates: Rows  # the settings that it is the best of
    metric: str
    rival: int | None  # the setting that it must beat, if any


@dataclass(frozen=True)
class Check:
    """An expected number of the best setting that `where` leaves: its score, its curve `at` a point, or a level."""

    name: str
    source: Source
    where: Where = field(default_factory=dict)
    # What is expected. A check has exactly one of these.
    expected: list[float] | None = None  # a number, or the two ends of a range
    at_most: float | None = None
    at_least: float | None = None
    beats: Where | None = None  # a filter whose best setting must do worse
    diverged: Whole | None = None  # so many of the source's `runs`
    # What is measured.
    metric: str | None = None
    score: Score = "auc"
    statistic: Literal["mean", "median"] = "mean"
    at: object = None  # a step or an episode, or `peak`
    level: str | None = None  # the name of an exact error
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
        """All the keys that its filters name."""
        return filter_keys(self.where, self.beats)

    def picks(self, data: Dataset) -> list[Pick]:
        """Return the best setting that `where` leaves on each task, since scores on different ones do not compete."""
        wanted = data.matching(self.where)
        if self.metric:
            wanted = data.having(self.metric, wanted)
        picks = []
        for rows in data.groups(wanted, data.comparison_keys):
            metric = self.metric or data.first_metric(rows)
            row = data.best(data.having(metric, rows), metric, self.score)
            picks.append(Pick(row, rows, metric, self._rival(data, row, metric)))
        return picks

    def _rival(self, data: Dataset, row: int, metric: str) -> int | None:
        """Return the best setting that `beats` leaves among those comparable with a row."""
        if self.beats is None:
            return None
        rows = data.having(metric, data.matching(self.beats))
        rows = data.comparable(rows, row, ignoring=filter_keys(self.beats))
        return data.best(rows, metric, self.score) if len(rows) else None

    @property
    def expectation(self) -> float | str:
        """What is expected, as the scorecard shows it: a number, or else some words."""
        if self.expected is not None:
            if len(self.expected) == 1:
                return self.expected[0]
            return f"{self.expected[0]:g} to {self.expected[1]:g}"
        if self.at_most is not None:
            return f"at most {self.at_most:g}"
        if self.at_least is not None:
            return f"at least {self.at_least:g}"
        if self.diverged is not None:
            return f"{self.diverged} of {self.runs} diverge"
        return "a win"

    def judge(self, ours: Estimate, sign: int) -> Judgement:
        """Test our number against the expected one. `sign` turns a score into a loss.

        For `beats`, our number is the setting's score minus its rival's.
        """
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
        """`low` and `high` are the ends of an expected range, or both the one expected number."""
        tolerance = STANDARD_ERRORS * math.hypot(ours.se, self._source_error(ours)) + self.precision
        gap = max(low - ours.mean, ours.mean - high)
        if gap > tolerance or math.isinf(ours.mean):
            return Judgement(Verdict.DIFFERS, tolerance)
        widest_tolerance = MAX_TOLERANCE_SHARE * max(abs(low), abs(high))
        if widest_tolerance == 0:  # a share of 0 is no scale, so the sampling error may be as large as the precision
            widest_tolerance = 2 * self.precision
        our_low, our_high = ours.interval
        misses_range = low < high and (our_low > high + self.precision or our_high < low - self.precision)
        if tolerance <= widest_tolerance and not misses_range:
            return Judgement(Verdict.AGREES, tolerance)
        return Judgement(Verdict.INCONCLUSIVE, tolerance)

    def _source_error(self, ours: Estimate) -> float:
        """Return the standard error of the expected number."""
        if self.se is not None:
            return self.se
        if self.runs is None:
            return 0.0
        sd = ours.se * math.sqrt(ours.n) if self.sd is None else self.sd
        return float(sd / math.sqrt(self.runs))


def _judge_bound(ours: Estimate, bound: float, side: int) -> Judgement:
    """Our whole 95% interval must lie on one side: above the bound for `side` 1, and below it for −1."""
    low, high = ours.interval
    if np.isinf(ours.mean):
        low = high = ours.mean
    tolerance = float(high - low) / 2 if math.isfinite(low) and math.isfinite(high) else math.nan
    margins = side * (np.array([low, high]) - bound)
    if (margins >= 0).all():
        return Judgement(Verdict.AGREES, tolerance)
    if (margins < 0).all():
        return Judgement(Verdict.DIFFERS, tolerance)
    return Judgement(Verdict.INCONCLUSIVE, tolerance)


def _judge_count(count: int, runs: int, expected_count: int, expected_runs: int) -> Judgement:
    """Compare the two shares of diverged runs. The judgement's tolerance is a number of our runs."""
    ours = share_of(count, runs)
    expected = share_of(expected_count, expected_runs)
    tolerance = STANDARD_ERRORS * math.hypot(ours.se, expected.se)
    if abs(ours.mean - expected.mean) > tolerance:
        verdict = Verdict.DIFFERS
    elif tolerance <= MAX_TOLERANCE_SHARE:
        verdict = Verdict.AGREES
    else:
        verdict = Verdict.INCONCLUSIVE
    return Judgement(verdict, tolerance * runs)
