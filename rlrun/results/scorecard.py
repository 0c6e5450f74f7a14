"""Makes the scorecard, which has a study's expected numbers beside ours."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from math import nan

import numpy as np
import pandas as pd

from rlrun.results.checks import ORIGINS, Check, Pick, Verdict
from rlrun.results.dataset import Dataset
from rlrun.results.labels import typed
from rlrun.results.settings import Rows
from rlrun.results.statistics import Estimate, mean_of, median_of, paired_difference
from rlrun.results.swept import tuned_keys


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
    """Return the table of scorecard.csv. It is not `comparable` if the command changed the study's keys."""
    lines = []
    for check in checks:
        for line in _lines(data, check):
            if not comparable and line.verdict != Verdict.NOT_RUN:
                line = replace(line, verdict=Verdict.NOT_COMPARABLE.value)
            lines.append(asdict(line))
    return pd.DataFrame(lines, columns=[part.name for part in fields(Line)])


def _lines(data: Dataset, check: Check) -> list[Line]:
    """Return a line for each task that a check is about."""
    blank = Line(
        check=check.name, expected=check.expectation, source=check.source, note=check.note, origin=ORIGINS[check.source]
    )
    picks = check.picks(data)
    if not picks:
        return [blank]
    picked = np.array([pick.row for pick in picks])
    task_keys = data.differing(picked, data.comparison_keys, missing_counts=True)
    lines = []
    for pick in picks:
        name = check.name
        which_task = typed(data, pick.row, task_keys)
        if which_task:
            name += f", {which_task}"
        named = replace(blank, check=name, note=_note(data, check, pick))
        lines.append(_measured(named, data, check, pick))
    return lines


def _note(data: Dataset, check: Check, pick: Pick) -> str | None:
    """Return the check's own note, and remarks on what its filters leave out."""
    sentences = [check.note] if check.note else []
    lacking_a_key = np.setdiff1d(data.matching(check.where, keep_lacking=True), data.matching(check.where))
    left_out = _learners(data, data.comparable(lacking_a_key, pick.row)) - _learners(data, pick.candidates)
    if left_out:
        sentences.append(f"Left out, for lack of a key in `where`: {', '.join(sorted(left_out))}.")
    if check.beats is not None and pick.rival is None:
        sentences.append("`beats` leaves no setting in the same circumstances.")
    return " ".join(sentences) if sentences else None


def _learners(data: Dataset, rows: Rows) -> set[str]:
    return {data.label(row, "learner") for row in data.first_rows(rows, ["learner"])}


def _measured(line: Line, data: Dataset, check: Check, pick: Pick) -> Line:
    """Return the line with our number and its verdict, or as it is if the results lack that number."""
    fresh = False
    if check.fresh_runs and not check.level:
        data = data.with_fresh_runs(check.fresh_runs)
        fresh = data.was_rerun(pick.row) and (pick.rival is None or data.was_rerun(pick.rival))
    ours = _measure(data, check, pick, fresh)
    if ours is None or (np.isnan(ours.mean) and not data.diverged[pick.row]):
        return line
    judgement = check.judge(ours, data.sign(pick.metric, pick.row))
    low, high = ours.interval
    if check.level:  # it is exact, and the same for every setting
        runs = 0
        chosen_keys = []
    else:
        runs = ours.n
        chosen_keys = [*data.differing(pick.candidates, ["learner"]), *tuned_keys(data, pick.candidates)]
    return replace(
        line,
        ours=ours.mean,
        lo=low,
        hi=high,
        runs=runs,
        tolerance=judgement.tolerance,
        verdict=judgement.verdict.value,
        setting=typed(data, pick.row, chosen_keys),
        setting_id=data.ids[pick.row],
        on_fresh_runs=fresh,
    )


def _measure(data: Dataset, check: Check, pick: Pick, fresh: bool) -> Estimate | None:
    """Return our number for a check, or None if the results lack it."""
    if check.level:
        levels = data.levels(pick.row)
        if check.level not in levels:
            return None
        return Estimate(levels[check.level], se=0.0, n=2)  # two is the least that has an interval
    if check.diverged is not None:
        diverged = data.diverged_runs(pick.row, fresh)
        return Estimate(int(diverged.sum()), se=nan, n=len(diverged))
    if check.at is not None:
        points, curve = data.curve_of(pick.row, pick.metric, fresh)
        if check.at == "peak":
            return curve.at(curve.mean.argmax())
        found = np.flatnonzero(points == check.at)
        return curve.at(found[0]) if len(found) else None
    scores = data.runs_of(pick.row, pick.metric, check.score, fresh)
    if check.beats is not None:
        if pick.rival is None:
            return None
        return paired_difference(scores, data.runs_of(pick.rival, pick.metric, check.score, fresh))
    return median_of(scores) if check.statistic == "median" else mean_of(scores)
