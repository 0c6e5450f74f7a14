"""The best setting of each method, as a table of texts for each task. The terminal and the report both show these.

All the scores in a row come from the same runs: those that rank the method, as in best.tex.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlrun.results.answer import standings
from rlrun.results.columns import EXPLORATION_AND_TARGET, NAMING_KEYS
from rlrun.results.dataset import Dataset
from rlrun.results.labels import describe, direction, kind_of_mean, method_keys, method_name, network_remark, typed
from rlrun.results.rounding import plus_minus
from rlrun.results.settings import Rows
from rlrun.results.statistics import mean_of
from rlrun.results.swept import shown_keys
from rlrun.results.winners import Standing, win_share_of


class TaskTable(NamedTuple):
    """One task's rows, best first. Its column `with` has the task's swept keys, and rows compete where it is equal."""

    heading: str
    rows: pd.DataFrame


def task_tables(data: Dataset, for_report: bool = False) -> list[TaskTable]:
    """Return a table for each task and metric. The report's has labels for names, and columns on the choice."""
    by_heading: dict[str, list[Standing]] = defaultdict(list)
    for ranking in standings(data):
        row, _, metric = ranking[0].winner
        by_heading[_heading(data, row, metric)] += ranking
    return [TaskTable(heading, _rows(data, on_task, for_report)) for heading, on_task in by_heading.items()]


def how_to_read(data: Dataset, for_report: bool = False) -> list[str]:
    """Return the sentences that explain these tables, and no more than they need."""
    shown = []
    for ranking in standings(data):
        shown += ranking
    sentences = ["auc is the mean over a whole run, and final is the mean over the run's end."]
    for metric in dict.fromkeys(standing.winner.metric for standing in shown):
        if kind_of_mean(metric) != "mean":
            sentences.append(f"For {metric}, each of the two is a {kind_of_mean(metric)}.")
    if any(len(standing.scores) > 1 for standing in shown):
        sentences.append("± gives the 95% confidence interval over the runs.")
    chosen = [standing for standing in shown if _was_chosen(standing)]
    if any(standing.is_rerun for standing in chosen):
        sentences.append(
            f"Luck helps a setting to win the sweep, so each winner ran again on new seeds. Report fresh {data.select}."
        )
        if any(data.own_runs_serve(standing.winner.row) for standing in shown):
            sentences.append("A method with only one setting had nothing to win, so its own runs count as fresh.")
    if not all(standing.is_rerun for standing in chosen):
        sentences.append(f"A best setting was chosen by {data.select}. Without fresh runs, it looks better than it is.")
    if chosen and for_report:
        sentences.append(
            "“Stays best” is how often the winner beats its method's other settings when the runs are resampled."
        )
    return sentences


def _heading(data: Dataset, row: int, metric: str) -> str:
    heading = f"{data.label(row, 'task')}{network_remark(data, np.array([row]))}: {data.metric_label(metric, row)}"
    if data.higher_is_better(metric, row) is not None:
        heading += f" ({direction(data, metric, row)} is better)"
    if data.unfinished:
        heading += ", so far"
    return heading


def _was_chosen(standing: Standing) -> bool:
    return len(standing.winner.rivals) > 1


def _rows(data: Dataset, on_task: Sequence[Standing], for_report: bool) -> pd.DataFrame:
    rivals = np.concatenate([standing.winner.rivals for standing in on_task])
    variant_keys = _variant_keys(data, rivals)
    setting_keys = shown_keys(data, rivals)
    choices = _choices(data, rivals)
    name_keys = describe if for_report else typed
    setting = "best setting" if any(map(_was_chosen, on_task)) else "setting"
    prefix = "fresh " if _is_fresh(on_task) else ""
    scores = ["auc", "final"] if data.select == "auc" else ["final", "auc"]

    lines = []
    for standing in on_task:
        row, _, metric = standing.winner
        line = {"with": name_keys(data, row, variant_keys)}
        if for_report:
            line["method"] = method_name(data, row)
        else:
            line |= {choice: data.job_of(row).config[choice] for choice in choices}
        for score in scores:
            line[prefix + score] = plus_minus(mean_of(data.runs_of(row, metric, score, standing.is_rerun)))
        line["runs"] = _runs(data, standing, says_fresh=not prefix)
        line[setting] = name_keys(data, row, setting_keys)
        if for_report:
            line |= _how_it_was_chosen(data, standing)
        lines.append(line)
    return pd.DataFrame(lines)


def _is_fresh(on_task: Sequence[Standing]) -> bool:
    """Whether some rows are from fresh runs, and none is from the runs that chose it."""
    has_reruns = any(standing.is_rerun for standing in on_task)
    return has_reruns and all(standing.is_rerun for standing in on_task if _was_chosen(standing))


def _variant_keys(data: Dataset, rows: Rows) -> list[str]:
    """Return the keys that divide one task's rows, but for the file or environment, which the heading names."""
    naming_key = NAMING_KEYS.get(data.job_of(rows[0]).config["task"])
    keys = data.differing(rows, data.comparison_keys, missing_counts=True)
    return [key for key in keys if key != naming_key]


def _choices(data: Dataset, rows: Rows) -> list[str]:
    """Return which of learner, exploration and target it takes to name these rows' methods."""
    named = {*method_keys(data, rows[0]), *data.differing(rows, EXPLORATION_AND_TARGET)}
    return ["learner", *(choice for choice in EXPLORATION_AND_TARGET if choice in named)]


def _runs(data: Dataset, standing: Standing, says_fresh: bool) -> str:
    """Return the runs behind a row, as in "50", "50 fresh" or "50 (3 diverged)"."""
    text = f"{len(standing.scores):,}"
    if standing.is_rerun and says_fresh:
        text += " fresh"
    diverged = data.diverged_runs(standing.winner.row, standing.is_rerun).sum()
    if diverged:
        text += f" ({diverged:,} diverged)"
    return text


def _how_it_was_chosen(data: Dataset, standing: Standing) -> dict[str, str]:
    """Return the cells on the sweep that a setting won, which are empty if it had no rival."""
    row, rivals, metric = standing.winner
    settings = ""
    score = ""
    wins = ""
    if _was_chosen(standing):
        settings = f"{len(rivals):,}"
        if standing.is_rerun:
            score = plus_minus(mean_of(data.runs_of(row, metric, data.select)))
        share = win_share_of(data, standing.winner)
        if not np.isnan(share):
            wins = f"{share:.0%}"
    return {"settings tried": settings, f"{data.select} in the sweep": score, "stays best": wins}
