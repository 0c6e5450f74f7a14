"""A study's expected numbers beside ours."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from math import nan

import numpy as np
import pandas as pd

from rlrun.results.checks import ORIGINS, Check, Pick, Verdict
from rlrun.results.dataset import Dataset
from rlrun.results.statistics import Estimate, mean_of, median_of, paired_difference
from rlrun.results.winners import tuned_keys
from rlrun.values import number_text


@dataclass(frozen=True, kw_only=True)
class Line:
    """A row of scorecard.csv."""

    check: str
    expected: float | str
    source: str
    ours: float = nan
    lo: float = nan
    hi: float = nan
    runs: float = nan
    tolerance: float = nan
    verdict: str = Verdict.NOT_RUN.value
    setting: str | None = None
    setting_id: str | None = None
    note: str | None
    origin: str
    on_fresh_runs: bool = False


def scorecard_table(data: Dataset, checks: Sequence[Check], comparable: bool) -> pd.DataFrame:
    lines = [asdict(line) for check in checks for line in _lines(data, check, comparable)]
    return pd.DataFrame(lines, columns=[part.name for part in fields(Line)])


def _lines(data: Dataset, check: Check, comparable: bool) -> Iterator[Line]:
    blank = Line(
        check=check.name, expected=check.expectation, source=check.source, note=check.note, origin=ORIGINS[check.source]
    )
    picks = check.picks(data)
    if not picks:
        yield blank
    swept = data.differing(np.array([pick.row for pick in picks], int), data.comparison_keys, missing_counts=True)
    for pick in picks:
        name = ", ".join(filter(None, [check.name, _keys_text(data, pick.row, swept)]))
        note = " ".join(filter(None, [check.note, *_remarks(data, check, pick)])) or None
        line = _measured(replace(blank, check=name, note=note), data, check, pick)
        if line.verdict != Verdict.NOT_RUN and not comparable:
            line = replace(line, verdict=Verdict.NOT_COMPARABLE.value)
        yield line


def _remarks(data: Dataset, check: Check, pick: Pick) -> Iterator[str]:
    skipped = np.setdiff1d(data.matching(check.where, keep_lacking=True), data.matching(check.where))
    skipped = data.comparable(skipped, pick.row)
    others = {data.label(rows[0], "learner") for rows in data.groups(skipped, ["learner"])}
    others -= {data.label(rows[0], "learner") for rows in data.groups(pick.candidates, ["learner"])}
    if others:
        yield f"Left out, for lack of a key in `where`: {', '.join(sorted(others))}."
    if check.beats is not None and pick.rival is None:
        yield "`beats` leaves no setting in the same circumstances."


def _measured(line: Line, data: Dataset, check: Check, pick: Pick) -> Line:
    fresh = False
    if check.fresh_runs and not check.level:
        data = data.with_fresh_runs(check.fresh_runs)
        fresh = all(data.was_rerun(row) for row in (pick.row, pick.rival) if row is not None)
    ours = _measure(data, check, pick, fresh)
    if ours is None or (np.isnan(ours.mean) and not data.diverged[pick.row]):
        return line
    judgement = check.judge(ours, data.sign(pick.metric, pick.row))
    lo, hi = ours.interval
    keys = [] if check.level else [*data.differing(pick.candidates, ["learner"]), *tuned_keys(data, pick.candidates)]
    return replace(
        line,
        ours=ours.mean,
        lo=lo,
        hi=hi,
        runs=0 if check.level else ours.n,
        tolerance=judgement.tolerance,
        verdict=judgement.verdict.value,
        setting=_keys_text(data, pick.row, keys),
        setting_id=data.ids[pick.row],
        on_fresh_runs=fresh,
    )


def _measure(data: Dataset, check: Check, pick: Pick, fresh: bool) -> Estimate | None:
    """None where the results lack what the check is about."""
    rows = np.array([pick.row])
    if check.level:
        detail = data.detail(pick.row)
        levels = dict(zip(detail.get("level_names", ()), detail.get("levels", ()), strict=True))
        return Estimate(levels[check.level], se=0.0, n=2) if check.level in levels else None
    if check.diverged is not None:
        diverged = data.by_run(rows, "diverged", fresh)[0]
        return Estimate(int(diverged.sum()), se=nan, n=len(diverged))
    if check.beats is not None and pick.rival is None:
        return None
    if check.at is not None:
        points, curves = data.curves(rows, pick.metric, fresh)
        found = [curves.mean[0].argmax()] if check.at == "peak" else np.flatnonzero(points == check.at)
        return Estimate(curves.mean[0, found[0]], curves.se[0, found[0]], curves.n) if len(found) else None
    scores = data.runs_of(pick.row, pick.metric, check.score, fresh)
    if pick.rival is not None:
        return paired_difference(scores, data.runs_of(pick.rival, pick.metric, check.score, fresh))
    return median_of(scores) if check.statistic == "median" else mean_of(scores)


def _keys_text(data: Dataset, row: int, keys: Sequence[str]) -> str:
    return " ".join(f"{key}={number_text(value)}" for key in keys if pd.notna(value := data.column(key)[row]))
