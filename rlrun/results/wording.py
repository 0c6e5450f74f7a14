"""The tables in words and rounded numbers, for the terminal and the report."""

import math
from typing import Any

import pandas as pd

from rlrun.results.columns import CHOICES
from rlrun.results.results import Results
from rlrun.results.scorecard import STANDARD_ERRORS
from rlrun.results.statistics import Estimate
from rlrun.values import number_text

BEST_KEY = (
    "auc is the mean over the run, and final the mean over its end. The best of many looks better than it is, so "
    "fresh reruns it on new seeds. wins is how often it stays best when the runs are resampled."
)
COMPARISONS_KEY = (
    "One best setting's score minus another's, paired run by run, with Student's 95% t interval. "
    "The intervals are not corrected for their number."
)
SUMMARY_KEY = "± is half of Student's 95% t interval over the runs."


def rounded(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if math.isnan(value) else f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def _with_interval(mean: float, se: float, runs: int) -> str:
    half = Estimate(0.0, se, runs).interval[1] if runs > 1 else math.nan
    return rounded(mean) if not half > 1e-12 * abs(mean) else f"{rounded(mean)} ± {rounded(float(f'{half:.2g}'))}"


def _choices(results: Results, table: pd.DataFrame) -> pd.DataFrame:
    """The task, the learner, and the other choices where they differ."""
    return table[[*CHOICES[:2], *results._data.differing(results._data.rows, CHOICES[2:])]]


def best_heading(results: Results) -> str:
    return f"Best settings, by {results._data.select}. {SUMMARY_KEY}"


def _score_rows(results: Results, table: pd.DataFrame) -> pd.DataFrame:
    keys = [key for key in (*results._data.parameters, *results._data.varying) if key != "metrics"]
    return _choices(results, table).assign(
        setting=[
            " ".join(f"{key}={number_text(row[key])}" for key in keys if pd.notna(row[key]))
            for row in table.to_dict("records")
        ],
        metric=table.metric,
        auc=list(map(_with_interval, table.auc, table.auc_se, table.runs)),
        final=list(map(_with_interval, table.final, table.final_se, table.runs)),
        runs=table.runs,
    )


def summary_rows(results: Results, count: int) -> pd.DataFrame:
    first = results.summary.iloc[:count]
    return _score_rows(results, first).assign(diverged=first.diverged)


def best_rows(results: Results) -> pd.DataFrame:
    data, best = results._data, results.best
    table = _score_rows(results, best)
    if best.fresh_runs.any():
        table[f"fresh {data.select}"] = list(map(_with_interval, best.fresh, best.fresh_se, best.fresh_runs))
    if len(best) < len(data.rows):
        table["wins"] = ["" if math.isnan(share) else f"{share:.0%}" for share in best.win_share]
    return table.assign(diverged=best.diverged) if best.diverged.any() else table


def comparison_rows(results: Results) -> pd.DataFrame:
    pairs = results.comparisons
    circumstances = {key: pairs[key].map(number_text) for key in results._data.circumstances[2:]}
    return _choices(results, pairs).assign(
        **circumstances,
        minus=pairs.other,
        metric=pairs.metric,
        difference=list(map(rounded, pairs.difference)),
        interval=list(map(_interval, pairs.lo, pairs.hi)),
        runs=[f"{runs} fresh" if fresh else runs for runs, fresh in zip(pairs.runs, pairs.on_fresh_runs, strict=True)],
    )


def _interval(lo: float, hi: float) -> str:
    return "" if math.isnan(lo) or lo == hi else f"{rounded(lo)} to {rounded(hi)}"


def scorecard_heading(results: Results) -> str:
    if changed := (results._manifest.study or {}).get("changed"):
        return f"Scorecard: not comparable with the expected numbers, as this run changes {', '.join(changed)}."
    verdicts = results.scorecard.verdict
    return (
        f"Scorecard: {(verdicts == 'agrees').sum()} of {(verdicts != 'not run').sum()} numbers agree, within "
        f"{STANDARD_ERRORS} standard errors of the difference plus the source's reading precision."
    )


def scorecard_rows(results: Results) -> pd.DataFrame:
    card = results.scorecard
    numbers = {name: list(map(rounded, card[name])) for name in ("expected", "ours")}
    table = card[["check", "expected", "source"]].assign(**numbers)
    table["95% interval"] = list(map(_interval, card.lo, card.hi))
    tolerances = [rounded(float(f"{tolerance:.2g}")) for tolerance in card.tolerance]
    return table.assign(
        runs=[int(runs) if runs > 0 else "" for runs in card.runs], tolerance=tolerances, verdict=card.verdict
    )
