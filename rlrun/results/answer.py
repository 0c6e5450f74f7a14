"""What the results come to, in a sentence or two for each task."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rlrun.results import aggregates
from rlrun.results.across import Overall, across_keys
from rlrun.results.dataset import Dataset
from rlrun.results.labels import counted, describe, direction, listed, method_name, task_name
from rlrun.results.rounding import half_width, plus_minus, rounded, span
from rlrun.results.statistics import Estimate, mean_of, paired_difference
from rlrun.results.winners import Winner, has_fresh_score, tuned_keys
from rlrun.values import Array


class Standing(NamedTuple):
    winner: Winner
    scores: Array
    fresh: bool


def standings(data: Dataset, found: Sequence[Winner]) -> list[list[Standing]]:
    """For each task and metric, its methods from the best on. Fresh runs decide where all have them."""
    by_row, tables = {winner.row: winner for winner in found}, []
    for on_task in data.groups(np.array(list(by_row), int), data.comparison_keys):
        for metric in dict.fromkeys(by_row[row].metric for row in on_task):
            rows = [row for row in on_task if by_row[row].metric == metric]
            fresh = all(has_fresh_score(data, row, metric) for row in rows)
            table = [Standing(by_row[row], data.runs_of(row, metric, data.select, fresh), fresh) for row in rows]
            losses = np.nan_to_num([data.sign(metric, rows[0]) * one.scores.mean() for one in table], nan=np.inf)
            tables.append([table[index] for index in np.argsort(losses, kind="stable")])
    return tables


def task_answers(data: Dataset, found: Sequence[Winner]) -> Iterator[str]:
    for leader, *others in standings(data, found):
        (row, rivals, metric), score = leader.winner, mean_of(leader.scores)
        task, name, label = task_name(data, row), method_name(data, row), data.metric_label(metric, row)
        if not np.isfinite(score.mean):
            yield f"On {task}, {'every method' if others else name} diverged in some run."
            continue
        setting = describe(data, row, tuned_keys(data, rivals))
        who = f"{name} ({setting})" if setting else name
        measure = f"{label}, {'as the mean over the run' if data.select == 'auc' else 'at the end of the run'}"
        value = f"{plus_minus(score)} in {counted(score.n, 'fresh run' if leader.fresh else 'run')}"
        if others:
            value += f", where {direction(data, metric, row)} is better"
            yield f"On {task}, {who} does best. {measure}: {value}. {_lead(data, leader, others)}".rstrip()
        else:
            yield f"{who} on {task}. {measure}: {value}. {_progress(data, leader)}".rstrip()


def _lead(data: Dataset, leader: Standing, others: Sequence[Standing]) -> str:
    sign = data.sign(leader.winner.metric, leader.winner.row)
    gaps = [paired_difference(sign * other.scores, sign * leader.scores) for other in others]
    names = [method_name(data, other.winner.row) for other in others]
    if tied := [name for name, gap in zip(names, gaps, strict=True) if not _is_positive(gap)]:
        return f"These runs cannot tell it from {listed(tied)}."
    if np.isinf(gaps[0].mean):
        return f"{listed(names)} diverged in some run."
    return f"It leads the next, {names[0]}, by {plus_minus(gaps[0])}."


def _is_positive(gap: Estimate) -> bool:
    return bool(gap.mean == np.inf or gap.interval[0] > 0)


def _progress(data: Dataset, standing: Standing) -> str:
    row, _, metric = standing.winner
    curve = data.curves(np.array([row]), metric, standing.fresh)[1]
    known = np.flatnonzero(~np.isnan(curve.mean[0]))
    if not len(known):
        return ""
    start, end = (plus_minus(Estimate(curve.mean[0, point], curve.se[0, point], curve.n)) for point in known[[0, -1]])
    return f"Its curve goes from {start} to {end}."


def across_answers(data: Dataset, comparisons: Sequence[tuple[Array, list[Overall]]]) -> Iterator[str]:
    circumstances = data.differing(np.array([rows[0] for rows, _ in comparisons], int), across_keys(data))
    for rows, found in comparisons:
        if len(found) < 2:
            continue
        iqms = [aggregates.aggregate(one.scores, aggregates.interquartile_mean) for one in found]
        names = [describe(data, one.rows[0], one.keys) for one in found]
        first, *others = np.argsort([-iqm.mean for iqm in iqms], kind="stable")
        best = iqms[first]
        scope = ", ".join(filter(None, [f"Over {len(found[0].rows)} tasks", describe(data, rows[0], circumstances)]))
        interval = f" ({ends})" if (ends := span(*best.interval)) else ""
        text = f"{scope}, with one setting for each method, {names[first]} has the highest interquartile mean: "
        text += f"{rounded(best.mean, half_width(best))}{interval}."
        if close := [names[other] for other in others if iqms[other].interval[1] >= best.interval[0]]:
            text += f" Its interval overlaps that of {listed(close)}."
        yield text
