"""The tables in words and rounded numbers. The terminal names things as they are typed, and the report by labels."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rlrun.results.across import across_keys
from rlrun.results.checks import MAX_TOLERANCE_SHARE, ORIGINS, STANDARD_ERRORS, Verdict
from rlrun.results.columns import CHOICES
from rlrun.results.dataset import Dataset
from rlrun.results.labels import describe, method_name, task_name
from rlrun.results.results import Results
from rlrun.results.rounding import plus_minus, rounded, span
from rlrun.results.statistics import Estimate
from rlrun.results.winners import method_parameters
from rlrun.values import Array, number_text

SUMMARY_KEY = "± is half of Student's 95% t interval over the runs."
BEST_KEY = (
    "auc is the mean over the run, and final the mean over its end. The best of many looks better than it is, so "
    "fresh reruns it on new seeds. wins is how often it stays best when the runs are resampled."
)
NO_BEST = "There is no best setting, as none has a score. The notes say why."
COMPARISONS_KEY = (
    "One best setting's score minus another's, paired run by run, with Student's 95% t interval. "
    "The intervals are not corrected for their number."
)
ACROSS_KEY = (
    "Each method at its one best setting over all tasks. A score is 0 before learning, and 1 for a task's best "
    "setting. IQM is the interquartile mean. The 95% intervals are from a stratified bootstrap."
)
SCORECARD_KEY = (
    f"The tolerance is {STANDARD_ERRORS} standard errors of the difference, plus the source's precision. A check is "
    f"inconclusive if that is over {MAX_TOLERANCE_SHARE:.0%} of the expected number, or if our interval misses an "
    "expected range. A bound or a win needs our whole interval on its side."
)


def _rows(data: Dataset, ids: pd.Series) -> Array:
    return np.asarray(pd.Index(data.ids).get_indexer(ids))


def _typed_names(data: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    keys = [key for key in (*data.parameters, *data.other_keys) if key != "metrics" and key in table]
    settings = [
        " ".join(f"{key}={number_text(row[key])}" for key in keys if pd.notna(row[key]))
        for row in table.to_dict("records")
    ]
    choices = [key for key in (*CHOICES[:2], *data.differing(data.rows, CHOICES[2:])) if key in table]
    return table[choices].fillna("").assign(setting=settings)


def _labelled_names(data: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    rows = _rows(data, table.setting_id)
    by_job = {data.job_index[row]: row for row in rows}
    tasks = {job: task_name(data, row) for job, row in by_job.items()}
    methods = {job: method_name(data, row) for job, row in by_job.items()}
    keys = method_parameters(data)
    columns = {
        "task": [tasks[job] for job in data.job_index[rows]],
        "method": [methods[job] for job in data.job_index[rows]],
        "setting": [describe(data, row, keys) for row in rows],
        "metric": [data.metric_label(metric, row) for metric, row in zip(table.metric, rows, strict=True)],
    }
    return pd.DataFrame(columns, index=table.index)


def _with_intervals(table: pd.DataFrame, score: str, runs: str = "runs") -> list[str]:
    return [plus_minus(Estimate(*one)) for one in zip(table[score], table[f"{score}_se"], table[runs], strict=True)]


def _with_spans(values: pd.Series, lows: pd.Series, highs: pd.Series) -> tuple[list[str], list[str]]:
    return list(map(rounded, values, (highs - lows) / 2)), list(map(span, lows, highs))


def _score_rows(data: Dataset, table: pd.DataFrame, labelled: bool) -> pd.DataFrame:
    names = _labelled_names(data, table) if labelled else _typed_names(data, table).assign(metric=table.metric)
    return names.assign(auc=_with_intervals(table, "auc"), final=_with_intervals(table, "final"), runs=table.runs)


def summary_rows(results: Results, count: int) -> pd.DataFrame:
    first = results.summary.iloc[:count]
    return _score_rows(results.dataset, first, labelled=True).assign(diverged=first.diverged)


def best_heading(results: Results) -> str:
    so_far = " so far" if results.dataset.unfinished else ""
    return f"Best settings{so_far}, by {results.dataset.select}. {SUMMARY_KEY}"


def best_rows(results: Results, labelled: bool = False) -> pd.DataFrame:
    data, best = results.dataset, results.best
    table = _score_rows(data, best, labelled)
    table.insert(list(table.columns).index("metric") + 1, "better", best.better)
    if best.fresh_runs.any():
        table[f"fresh {data.select}"] = _with_intervals(best, "fresh", runs="fresh_runs")
    if len(best) < len(data.rows):
        table["wins"] = ["" if math.isnan(share) else f"{share:.0%}" for share in best.win_share]
    return table.assign(diverged=best.diverged) if best.diverged.any() else table


def across_rows(results: Results, labelled: bool = False) -> pd.DataFrame:
    data, across = results.dataset, results.across
    if labelled:
        circumstances = data.differing(np.array([one.rows[0] for one in results._overall]), across_keys(data))
        methods, settings = [], []
        for one in results._overall:
            shared = [key for key in method_parameters(data) if not data.differing(one.rows, [key], True)]
            methods.append(describe(data, one.rows[0], [*one.keys, *circumstances]))
            settings.append(describe(data, one.rows[0], shared))
        table = pd.DataFrame({"method": methods, "setting": settings})
    else:
        table = _typed_names(data, across)
    for column, name in (("iqm", "IQM"), ("mean", "mean")):
        table[name], table[f"{name}'s interval"] = _with_spans(*(across[column + end] for end in ("", "_lo", "_hi")))
    return table.assign(diverged=across.diverged) if across.diverged.any() else table


def comparison_rows(results: Results) -> pd.DataFrame:
    data, pairs = results.dataset, results.comparisons
    names = _labelled_names(data, pairs)
    others = _labelled_names(data, pairs.assign(setting_id=pairs.other_id))
    differences, intervals = _with_spans(pairs.difference, pairs.lo, pairs.hi)
    return names[["task", "method"]].assign(
        minus=others.method,
        metric=names.metric,
        difference=differences,
        interval=intervals,
        runs=_run_counts(pairs.runs, pairs.on_fresh_runs),
    )


def _run_counts(counts: Sequence[float], fresh: Sequence[bool]) -> list[str]:
    texts = [f"{count:,.0f}" if count > 0 else "" for count in counts]
    return [f"{text} fresh" if is_fresh else text for text, is_fresh in zip(texts, fresh, strict=True)]


def scorecard_heading(results: Results) -> str:
    study = results.manifest.study
    if changed := study and study.changed:
        return f"Scorecard: not comparable with the expected numbers, as this run changes {', '.join(changed)}."
    card, counts = results.scorecard, []
    for origin in dict.fromkeys(ORIGINS.values()):
        if len(verdicts := card.verdict[card.origin == origin]):
            agreeing = f"{(verdicts == Verdict.AGREES).sum()} of {len(verdicts)} agree"
            others = [f"{n} {one}" for one in Verdict if one != Verdict.AGREES and (n := (verdicts == one).sum())]
            counts.append(f"{origin.capitalize()} numbers: {', '.join([agreeing, *others])}.")
    return " ".join(["Scorecard.", *counts])


def scorecard_rows(results: Results) -> pd.DataFrame:
    card = results.scorecard
    ours, intervals = _with_spans(card.ours, card.lo, card.hi)
    columns = {
        "check": card.check,
        "expected": [one if isinstance(one, str) else f"{one:,.12g}" for one in card.expected],
        "source": card.source,
        "ours": ours,
        "95% interval": intervals,
        "runs": _run_counts(card.runs, card.on_fresh_runs),
        "tolerance": [rounded(float(f"{tolerance:.2g}")) for tolerance in card.tolerance],
        "verdict": card.verdict,
    }
    return pd.DataFrame(columns)
