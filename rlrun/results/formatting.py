"""The tables in words and rounded numbers, for the terminal and for the report. The best settings are in overview.py.

The terminal names things as they are typed, such as `td` and `alpha=2**-7`. With `labelled`, as in the report, they
go by their labels, such as TD and α = 2⁻⁷. A KEY is the text that says how to read a table.
"""

import math

import numpy as np
import pandas as pd

from rlrun.results.across import Overall, all_methods, contest_keys, task_keys
from rlrun.results.checks import MAX_TOLERANCE_SHARE, ORIGINS, STANDARD_ERRORS, Verdict
from rlrun.results.columns import METHOD_CHOICES, NAMING_KEYS
from rlrun.results.dataset import Dataset
from rlrun.results.labels import describe, listed, method_name, task_name, typed
from rlrun.results.results import Results
from rlrun.results.rounding import DIVERGED, plus_minus, rounded, with_interval
from rlrun.results.swept import shown_keys
from rlrun.results.winners import estimates_in

NO_BEST = "There is no best setting, as none has a score. The notes say why."
NONE_FINISHED = "No setting is finished yet, so there are no tables."
ACROSS_HEADING = "Across tasks: one setting for all of them (higher is better)"
OURS = "ours (95% interval)"  # a column of the scorecard
SUMMARY_KEY = "These scores are from the sweep's own runs, so a best setting's differ from its fresh scores above."
COMPARISONS_KEY = (
    "Each row is one best setting's score minus another's. If the interval includes 0, these runs cannot tell the two "
    "apart. Runs with the same seed are compared in pairs. “Unpaired” runs have different seeds, so they get Welch's "
    "interval. With many rows, expect about one interval in 20 to miss the true difference."
)
SCORECARD_KEY = (
    f"The tolerance is {STANDARD_ERRORS} standard errors of the difference, plus the source's precision. A check is "
    f"inconclusive if that is over {MAX_TOLERANCE_SHARE:.0%} of the expected number, or if our interval misses an "
    "expected range. A bound or a win needs our whole interval on its side."
)


def summary_rows(results: Results, count: int) -> pd.DataFrame:
    """Return the first `count` rows of `summary` as text, with labels."""
    first = results.summary.iloc[:count]
    return _labelled_names(results.dataset, first).assign(
        auc=_plus_minus(first, "auc"),
        final=_plus_minus(first, "final"),
        runs=first.runs,
        diverged=[str(runs) if runs else "" for runs in first.diverged],
    )


def across_rows(results: Results, labelled: bool = False) -> pd.DataFrame:
    """Return `across` as text."""
    order = _across_order(results)
    if not order:
        return pd.DataFrame()
    data = results.dataset
    methods = all_methods(results.contests)
    firsts = np.array([method.rows[0] for method in methods], int)
    which_contest = data.differing(firsts, contest_keys(data))

    name_keys = describe if labelled else typed
    lines = []
    for index in order:
        method = methods[index]
        scores = results.across.iloc[index]
        row = method.rows[0]
        if labelled:
            line = {"method": describe(data, row, method.keys)}
        else:
            line = {choice: data.job_of(row).config[choice] for choice in METHOD_CHOICES if choice in method.keys}
        line["IQM (95% interval)"] = with_interval(scores["iqm"], scores.iqm_lo, scores.iqm_hi)
        line["mean (95% interval)"] = with_interval(scores["mean"], scores.mean_lo, scores.mean_hi)
        line["diverged runs"] = f"{scores.diverged:,}" if scores.diverged else ""
        line["setting"] = name_keys(data, row, [*which_contest, *_shared_keys(data, method)])
        lines.append(line)
    names = [name for name in (*METHOD_CHOICES, "method") if any(name in line for line in lines)]
    table = pd.DataFrame(lines).fillna("")
    return table[[*names, *table.columns.drop(names)]]


def _across_order(results: Results) -> list[int]:
    """Return the numbers of the rows of `across` to show, with the best of each contest first.

    A lone method with one setting is left out, since it scores about 1 whatever it learned.
    """
    data = results.dataset
    order = []
    first = 0
    for contest in results.contests:
        indices = range(first, first + len(contest.methods))
        first = indices.stop
        task_count = len(data.groups(contest.rows, task_keys(data)))
        if len(contest.rows) > task_count:
            order += sorted(indices, key=lambda index: -results.across["iqm"][index])
    return order


def _shared_keys(data: Dataset, method: Overall) -> list[str]:
    """Return the keys of a method's setting that are the same on all its tasks."""
    keys = shown_keys(data, data.comparable(data.rows, method.rows[0]))
    differing = data.differing(method.rows, keys, missing_counts=True)
    return [key for key in keys if key not in differing]


def across_key(results: Results) -> list[str]:
    """Return the sentences that explain `across_rows`."""
    sentences = [
        "Each task's scores are rescaled: 0 is the score before learning, and 1 is that of its best setting.",
        "IQM is the mean of the middle half of all runs. These are the sweep's own runs, not fresh ones.",
    ]
    swept = [key for key in task_keys(results.dataset) if key not in ("task", *NAMING_KEYS.values())]
    if swept:
        sentences.append(
            f"Each value of {listed(swept)} counts as a task, so this table does not compare those values."
        )
    return sentences


def comparison_rows(results: Results) -> pd.DataFrame:
    """Return `comparisons` as text, with labels."""
    data = results.dataset
    pairs = results.comparisons
    names = _labelled_names(data, pairs)
    others = _labelled_names(data, pairs.assign(setting_id=pairs.other_id))
    row_of = {data.ids[winner.row]: winner.row for winner in data.winners}
    differences = []
    for pair in pairs.itertuples():
        rows = [row_of[pair.setting_id], row_of[pair.other_id]]
        if math.isfinite(pair.difference):
            differences.append(with_interval(pair.difference, pair.lo, pair.hi))
        else:
            differences.append(_who_diverged(data, rows, pair.on_fresh_runs))
    table = names[["task", "metric", "method"]].assign(minus=others.method)
    table[f"difference in {data.select} (95% interval)"] = differences
    return table.assign(runs=_compared_runs(data, pairs))


def _who_diverged(data: Dataset, rows: list[int], fresh: bool) -> str:
    """Return a text such as "ETD diverged", for two settings whose difference is no number."""
    names = []
    for row in rows:
        if data.diverged_runs(row, fresh and data.was_rerun(row)).any():
            names.append(method_name(data, row))
    return f"{listed(names)} {DIVERGED}" if names else DIVERGED


def _measured(value: float, low: float, high: float) -> str:
    """Write a check's number. It is NaN only as the difference of two settings that both diverged."""
    return DIVERGED if math.isnan(value) else with_interval(value, low, high)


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
    ours = []
    for line in card.itertuples():
        ours.append("" if line.verdict == Verdict.NOT_RUN else _measured(line.ours, line.lo, line.hi))
    columns = {
        "check": card.check,
        "expected": [one if isinstance(one, str) else f"{one:,.12g}" for one in card.expected],
        "source": card.source,
        OURS: ours,
        "runs": list(map(_run_count, card.runs, card.on_fresh_runs)),
        "tolerance": [rounded(float(f"{tolerance:.2g}")) for tolerance in card.tolerance],
        "verdict": card.verdict,
    }
    return pd.DataFrame(columns)


def _labelled_names(data: Dataset, table: pd.DataFrame) -> pd.DataFrame:
    """Return the columns `task`, `method`, `setting` and `metric`, which name a table's rows by their labels."""
    rows = np.asarray(pd.Index(data.ids).get_indexer(table.setting_id))
    jobs = data.job_index[rows]
    row_of_job = dict(zip(jobs, rows, strict=True))  # a job's rows share these two names, which are slow to find
    tasks = {job: task_name(data, row) for job, row in row_of_job.items()}
    methods = {job: method_name(data, row) for job, row in row_of_job.items()}
    keys = shown_keys(data, data.rows)
    columns = {
        "task": [tasks[job] for job in jobs],
        "method": [methods[job] for job in jobs],
        "setting": [describe(data, row, keys) for row in rows],
        "metric": [data.metric_label(metric, row) for metric, row in zip(table.metric, rows, strict=True)],
    }
    return pd.DataFrame(columns, index=table.index)


def _plus_minus(table: pd.DataFrame, score: str) -> list[str]:
    return [plus_minus(estimate) for estimate in estimates_in(table, score)]


def _run_count(count: float, fresh: bool) -> str:
    text = f"{count:,.0f}" if count > 0 else ""
    return f"{text} fresh" if fresh else text
