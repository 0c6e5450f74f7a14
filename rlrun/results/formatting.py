"""The tables in words and rounded numbers, for the terminal and for the report.

The terminal names things as they are typed, such as `td` and `alpha=2**-7`. With `labelled`, as in the report, they
go by their labels, such as TD and α = 2⁻⁷. A KEY is the text that says how to read a table.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rlrun.results.across import Overall, all_methods, contest_keys
from rlrun.results.checks import MAX_TOLERANCE_SHARE, ORIGINS, STANDARD_ERRORS, Verdict
from rlrun.results.columns import EXPLORATION_AND_TARGET
from rlrun.results.dataset import Dataset
from rlrun.results.labels import describe, kind_of_mean, method_name, task_name
from rlrun.results.results import Results
from rlrun.results.rounding import plus_minus, rounded, span
from rlrun.results.swept import method_parameters
from rlrun.results.winners import estimates_in
from rlrun.values import number_text

SUMMARY_KEY = "± is half of Student's 95% t interval over the runs."
OWN_RUNS_KEY = "Where a method has one setting, nothing was chosen, so fresh is from its own runs."
NO_BEST = "There is no best setting, as none has a score. The notes say why."
NONE_FINISHED = "No setting is finished yet, so there are no tables."
COMPARISONS_KEY = (
    "One best setting's score minus another's, paired run by run, with Student's 95% t interval. "
    "Fresh runs and a method's own runs have different seeds, so they are unpaired, and have Welch's interval. "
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


def summary_rows(results: Results, count: int) -> pd.DataFrame:
    """Return the first `count` rows of `summary` as text, with labels."""
    first = results.summary.iloc[:count]
    return _score_rows(results.dataset, first, labelled=True).assign(diverged=first.diverged)


def best_heading(results: Results) -> str:
    """Return the line that introduces the best settings."""
    data = results.dataset
    so_far = " so far" if data.unfinished else ""
    heading = f"Best settings{so_far}, by {data.select}. {SUMMARY_KEY}"
    if any(data.own_runs_serve(winner.row) for winner in data.winners):
        heading += f"\n{OWN_RUNS_KEY}"
    return heading


def best_key(results: Results) -> str:
    """Return what the columns of the best settings mean."""
    kinds = dict.fromkeys(kind_of_mean(metric) for metric in results.best.metric)
    mean = " or ".join(kinds)
    return (
        f"auc is the {mean} over the run, and final the {mean} over its end. "
        "The best of many looks better than it is, so fresh reruns a chosen setting on new seeds. "
        "wins is how often it stays best when the runs are resampled."
    )


def best_rows(results: Results, labelled: bool = False) -> pd.DataFrame:
    """Return `best` as text, without the columns that would say nothing."""
    data = results.dataset
    best = results.best
    table = _score_rows(data, best, labelled)
    table.insert(table.columns.get_loc("metric") + 1, "better", best.better)
    if best.fresh_runs.any():
        table[f"fresh {data.select}"] = _plus_minus(best, "fresh")
    if len(best) < len(data.rows):
        table["wins"] = ["" if math.isnan(share) else f"{share:.0%}" for share in best.win_share]
    if best.diverged.any():
        table["diverged"] = best.diverged
    return table


def across_rows(results: Results, labelled: bool = False) -> pd.DataFrame:
    """Return `across` as text."""
    data = results.dataset
    across = results.across
    table = _labelled_methods(data, all_methods(results.contests)) if labelled else _typed_names(data, across)
    table["IQM"] = _rounded(across["iqm"], across.iqm_lo, across.iqm_hi)
    table["IQM's interval"] = _spans(across.iqm_lo, across.iqm_hi)
    table["mean"] = _rounded(across["mean"], across.mean_lo, across.mean_hi)
    table["mean's interval"] = _spans(across.mean_lo, across.mean_hi)
    if across.diverged.any():
        table["diverged"] = across.diverged
    return table


def comparison_rows(results: Results) -> pd.DataFrame:
    """Return `comparisons` as text, with labels."""
    pairs = results.comparisons
    names = _labelled_names(results.dataset, pairs)
    others = _labelled_names(results.dataset, pairs.assign(setting_id=pairs.other_id))
    return names[["task", "method"]].assign(
        minus=others.method,
        metric=names.metric,
        difference=_rounded(pairs.difference, pairs.lo, pairs.hi),
        interval=_spans(pairs.lo, pairs.hi),
        runs=_compared_runs(results.dataset, pairs),
    )


def _compared_runs(data: Dataset, pairs: pd.DataFrame) -> list[str]:
    """Return the runs behind each comparison, as in "50", "50 fresh" or "50 unpaired"."""
    rerun = {data.ids[winner.row] for winner in data.winners if data.was_rerun(winner.row)}
    texts = []
    for pair in pairs.itertuples():
        if pair.paired:
            texts.append(_run_count(pair.runs, pair.on_fresh_runs and pair.setting_id in rerun))
        else:
            texts.append(f"{pair.runs:,} unpaired")
    return texts


def scorecard_heading(results: Results) -> str:
    """Return the line that counts a scorecard's verdicts, for each origin of the expected numbers."""
    study = results.manifest.study
    if study and study.changed:
        return f"Scorecard: not comparable with the expected numbers, as this run changes {', '.join(study.changed)}."
    card = results.scorecard
    sentences = ["Scorecard."]
    for origin in dict.fromkeys(ORIGINS.values()):
        verdicts = list(card.verdict[card.origin == origin])
        if verdicts:
            sentences.append(f"{origin.capitalize()} numbers: {_tally(verdicts)}.")
    return " ".join(sentences)


def _tally(verdicts: list[str]) -> str:
    """Count verdicts, as in "5 of 7 agree, 2 inconclusive"."""
    counts = [f"{verdicts.count(Verdict.AGREES)} of {len(verdicts)} agree"]
    for verdict in Verdict:
        if verdict != Verdict.AGREES and verdict in verdicts:
            counts.append(f"{verdicts.count(verdict)} {verdict}")
    return ", ".join(counts)


def scorecard_rows(results: Results) -> pd.DataFrame:
    """Return `scorecard` as text."""
    card = results.scorecard
    columns = {
        "check": card.check,
        "expected": [one if isinstance(one, str) else f"{one:,.12g}" for one in card.expected],
        "source": card.source,
        "ours": _rounded(card.ours, card.lo, card.hi),
        "95% interval": _spans(card.lo, card.hi),
        "runs": list(map(_run_count, card.runs, card.on_fresh_runs)),
        "tolerance": [rounded(float(f"{tolerance:.2g}")) for tolerance in card.tolerance],
        "verdict": card.verdict,
    }
    return pd.DataFrame(columns)


def _score_rows(data: Dataset, table: pd.DataFrame, labelled: bool) -> pd.DataFrame:
    """Return the columns that `summary` and `best` share."""
    names = _labelled_names(data, table) if labelled else _typed_names(data, table).assign(metric=table.metric)
    return names.assign(auc=_plus_minus(table, "auc"), final=_plus_minus(table, "final"), runs=table.runs)


def _typed_names(data: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    """Return columns that name a table's rows as a command would: their choices, and all other keys as `setting`."""
    keys = [key for key in (*data.parameters, *data.other_keys) if key != "metrics" and key in table]
    settings = []
    for row in table.to_dict("records"):
        settings.append(" ".join(f"{key}={number_text(row[key])}" for key in keys if pd.notna(row[key])))
    choices = ["task", "learner", *data.differing(data.rows, EXPLORATION_AND_TARGET)]
    return table[[choice for choice in choices if choice in table]].fillna("").assign(setting=settings)


def _labelled_names(data: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns `task`, `method`, `setting` and `metric`, which name a table's rows by their labels."""
    rows = np.asarray(pd.Index(data.ids).get_indexer(table.setting_id))
    jobs = data.job_index[rows]
    row_of_job = dict(zip(jobs, rows, strict=True))  # a job's rows share these two names, which are slow to find
    tasks = {job: task_name(data, row) for job, row in row_of_job.items()}
    methods = {job: method_name(data, row) for job, row in row_of_job.items()}
    keys = method_parameters(data)
    columns = {
        "task": [tasks[job] for job in jobs],
        "method": [methods[job] for job in jobs],
        "setting": [describe(data, row, keys) for row in rows],
        "metric": [data.metric_label(metric, row) for metric, row in zip(table.metric, rows, strict=True)],
    }
    return pd.DataFrame(columns, index=table.index)


def _labelled_methods(data: Dataset, methods: Sequence[Overall]) -> pd.DataFrame:
    """Return the columns `method` and `setting` for `across`. A setting has the keys that all tasks share."""
    firsts = np.array([method.rows[0] for method in methods])
    which_contest = data.differing(firsts, contest_keys(data))
    names = []
    settings = []
    for method in methods:
        differing = data.differing(method.rows, method_parameters(data), missing_counts=True)
        shared = [key for key in method_parameters(data) if key not in differing]
        names.append(describe(data, method.rows[0], [*method.keys, *which_contest]))
        settings.append(describe(data, method.rows[0], shared))
    return pd.DataFrame({"method": names, "setting": settings})


def _plus_minus(table: pd.DataFrame, score: str) -> list[str]:
    return [plus_minus(estimate) for estimate in estimates_in(table, score)]


def _rounded(values: pd.Series, lows: pd.Series, highs: pd.Series) -> list[str]:
    return list(map(rounded, values, (highs - lows) / 2))


def _spans(lows: pd.Series, highs: pd.Series) -> list[str]:
    return list(map(span, lows, highs))


def _run_count(count: float, fresh: bool) -> str:
    text = f"{count:,.0f}" if count > 0 else ""
    return f"{text} fresh" if fresh else text
