"""Says what the results come to, in a sentence or two for each task."""

from collections.abc import Sequence

import numpy as np

from rlrun.results import aggregates
from rlrun.results.across import Contest, contest_keys
from rlrun.results.dataset import Dataset, Winner
from rlrun.results.labels import counted, describe, direction, kind_of_mean, listed, method_name, task_name
from rlrun.results.rounding import plus_minus, with_interval
from rlrun.results.statistics import Estimate, mean_of
from rlrun.results.swept import tuned_keys
from rlrun.results.winners import Standing, has_fresh_score, standing_of, winners_by_task


def standings(data: Dataset) -> list[list[Standing]]:
    """Return a ranking for each task and metric, with its methods from the best on."""
    rankings = []
    for on_task in winners_by_task(data):
        for metric in dict.fromkeys(winner.metric for winner in on_task):
            rankings.append(_ranking(data, [winner for winner in on_task if winner.metric == metric]))
    return rankings


def _ranking(data: Dataset, winners: list[Winner]) -> list[Standing]:
    """Fresh runs decide if all the winners have them."""
    metric = winners[0].metric
    fresh = all(has_fresh_score(data, winner) for winner in winners)
    unsorted = [standing_of(data, winner, fresh) for winner in winners]
    sign = data.sign(metric, winners[0].row)
    return sorted(unsorted, key=lambda standing: np.nan_to_num(sign * standing.scores.mean(), nan=np.inf))


def task_answers(data: Dataset) -> list[str]:
    """Return a few sentences for each task, on which method does best and how well."""
    return [_task_answer(data, ranking) for ranking in standings(data)]


def _task_answer(data: Dataset, ranking: list[Standing]) -> str:
    leader, *others = ranking
    row, rivals, metric = leader.winner
    task = task_name(data, row)
    who = method_name(data, row)
    score = mean_of(leader.scores)
    if not np.isfinite(score.mean):
        return f"On {task}, {'every method' if others else who} diverged in some run."

    setting = describe(data, row, tuned_keys(data, rivals))
    if setting:
        who += f" ({setting})"
    when = f"as the {kind_of_mean(metric)} over the run" if data.select == "auc" else "at the end of the run"
    runs = counted(score.n, "fresh run" if leader.is_rerun else "run")
    result = f"{data.metric_label(metric, row)}, {when}: {plus_minus(score)} in {runs}"
    if others:
        better = direction(data, metric, row)
        return f"On {task}, {who} does best. {result}, where {better} is better. {_lead(data, leader, others)}"
    return f"{who} on {task}. {result}. {_progress(data, leader)}".rstrip()


def _lead(data: Dataset, leader: Standing, others: Sequence[Standing]) -> str:
    """Return a sentence on how far the leader is ahead of the other methods."""
    if data.higher_is_better(leader.winner.metric, leader.winner.row):
        gaps = [leader.minus(other) for other in others]
    else:
        gaps = [other.minus(leader) for other in others]
    names = [method_name(data, other.winner.row) for other in others]
    tied = [name for name, gap in zip(names, gaps, strict=True) if not _is_surely_positive(gap)]
    if tied:
        return f"These runs cannot tell it from {listed(tied)}."
    if np.isinf(gaps[0].mean):
        return f"{listed(names)} diverged in some run."
    return f"It leads the next, {names[0]}, by {plus_minus(gaps[0])}."


def _is_surely_positive(gap: Estimate) -> bool:
    low, _ = gap.interval
    return bool(gap.mean == np.inf or low > 0)


def _progress(data: Dataset, standing: Standing) -> str:
    """Return a sentence on where a curve starts and ends, or nothing if it has no values."""
    _, curve = data.curve_of(standing.winner.row, standing.winner.metric, standing.is_rerun)
    known = np.flatnonzero(~np.isnan(curve.mean))
    if not len(known):
        return ""
    return f"Its curve goes from {plus_minus(curve.at(known[0]))} to {plus_minus(curve.at(known[-1]))}."


def across_answers(data: Dataset, contests: Sequence[Contest]) -> list[str]:
    """Return a sentence or two for each contest of several methods, on which does best over the tasks."""
    firsts = np.array([contest.rows[0] for contest in contests], int)
    keys = data.differing(firsts, contest_keys(data))
    return [_across_answer(data, contest, keys) for contest in contests if len(contest.methods) > 1]


def _across_answer(data: Dataset, contest: Contest, keys: list[str]) -> str:
    """`keys` tell this contest from the others."""
    iqms = [aggregates.aggregate(method.scores, aggregates.interquartile_mean) for method in contest.methods]
    names = [describe(data, method.rows[0], method.keys) for method in contest.methods]
    first, *others = np.argsort([-iqm.mean for iqm in iqms], kind="stable")
    best = iqms[first]
    low, high = best.interval

    scope = f"Over {len(contest.methods[0].rows)} tasks"
    which_contest = describe(data, contest.rows[0], keys)
    if which_contest:
        scope += f", {which_contest}"
    value = with_interval(best.mean, low, high)
    text = f"{scope}, with one setting for each method, {names[first]} has the highest interquartile mean: {value}."
    close = [names[other] for other in others if iqms[other].interval[1] >= low]
    if close:
        text += f" Its interval overlaps that of {listed(close)}."
    return text
