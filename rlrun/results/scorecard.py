"""A study's expected numbers beside ours."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from rlrun.results.dataset import Dataset, filter_keys
from rlrun.results.statistics import Estimate, mean_of, median_of, paired_difference
from rlrun.results.views import Score
from rlrun.results.winners import tuned_keys
from rlrun.values import Count, NonNegative, number_text

STANDARD_ERRORS = 3  # with a hundred checks, two would raise five false alarms
COLUMNS = [
    "check",
    "expected",
    "source",
    "ours",
    "lo",
    "hi",
    "runs",
    "tolerance",
    "verdict",
    "setting",
    "setting_id",
    "note",
]


@dataclass(frozen=True)
class Check:
    """A number of the best setting that `where` leaves: its score, its curve `at` a point, or an exact level."""

    name: str
    source: Literal["figure", "authors", "simulated", "exact"]
    where: Any = field(default_factory=dict)
    expected: list[float] | None = None  # a number, or the two ends of a range
    beats: Any = None  # in place of `expected`: a filter whose best setting must do worse
    metric: str | None = None
    score: Score = "auc"
    statistic: Literal["mean", "median"] = "mean"
    at: Any = None  # a step or an episode, or `peak`
    level: str | None = None
    # The source's own sampling error: `se`, or else its `runs`, with its `sd` between them or else ours.
    se: NonNegative | None = None
    runs: Count | None = None
    sd: NonNegative | None = None
    precision: NonNegative = 0.0  # of reading or rounding the expected number
    note: str | None = None

    @property
    def keys(self) -> list[str]:
        return filter_keys(self.where, self.beats)

    def pick(self, data: Dataset, where: Any = None) -> int | None:
        rows = data.matching(self.where if where is None else where)
        rows = data.having(self.metric, rows) if self.metric else rows
        return data.best(rows, self.metric or data.first_metric(rows), self.score) if len(rows) else None

    def measure(self, data: Dataset, row: int) -> Estimate | None:
        metric = self.metric or data.first_metric(np.array([row]))
        if self.level:
            detail = data.detail(row)
            levels = dict(zip(detail.get("level_names", ()), detail.get("levels", ()), strict=True))
            return Estimate(levels[self.level], 0.0, 2) if self.level in levels else None
        if self.at is not None:
            points, curves = data.curves(np.array([row]), metric)
            found = [curves.mean[0].argmax()] if self.at == "peak" else np.flatnonzero(points == self.at)
            return Estimate(curves.mean[0, found[0]], curves.se[0, found[0]], curves.n) if len(found) else None
        scores = data.runs_of(row, metric, self.score)
        if self.beats is None:
            return median_of(scores) if self.statistic == "median" else mean_of(scores)
        other = self.pick(data, self.beats)
        return None if other is None else paired_difference(scores, data.runs_of(other, metric, self.score))

    def tolerance(self, ours: Estimate) -> float:
        sd = ours.se * math.sqrt(ours.n) if self.sd is None else self.sd
        theirs = self.se if self.se is not None else sd / math.sqrt(self.runs) if self.runs else 0.0
        return STANDARD_ERRORS * math.hypot(ours.se, theirs) + self.precision


def scorecard_table(data: Dataset, checks: list[Check], comparable: bool) -> pd.DataFrame:
    return pd.DataFrame([_line(data, check, comparable) for check in checks], columns=COLUMNS)


def _line(data: Dataset, check: Check, comparable: bool) -> dict[str, Any]:
    ends = check.expected or []
    expected = ends[0] if len(ends) == 1 else " to ".join(f"{end:g}" for end in ends) or "a win"
    line = {"check": check.name, "expected": expected, "source": check.source, "note": check.note, "verdict": "not run"}
    row = check.pick(data)
    if row is None or (ours := check.measure(data, row)) is None:
        return line
    lo, hi = ours.interval
    if ends:
        line["tolerance"] = tolerance = check.tolerance(ours)
        agrees = min(ends) - tolerance <= ours.mean <= max(ends) + tolerance
    else:  # the whole interval of the paired difference must be on the winning side
        sign = data.sign(check.metric or data.first_metric(np.array([row])))
        agrees = max(sign * lo, sign * hi) < 0 or sign * ours.mean == -np.inf
    keys = [] if check.level else tuned_keys(data, data.matching(check.where))
    return line | {
        "ours": ours.mean,
        "lo": lo,
        "hi": hi,
        "runs": 0 if check.level else ours.n,
        "verdict": "not comparable" if not comparable else "agrees" if agrees else "differs",
        "setting": " ".join(f"{key}={number_text(data.column(key)[row])}" for key in keys),
        "setting_id": data.ids[row],
    }
