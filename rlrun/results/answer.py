"""Says what the results come to, in a sentence or two for each task."""

from collections.abc import Sequence

import numpy as np

from rlrun.results import aggregates
from rlrun.results.across import Contest, contest_keys
from rlrun.results.dataset import Dataset, Winner
from rlrun.results.labels import (
    counted,
    describe,
    direction,
    kind_of_mean,
    listed,
    method_name,
    network_remark,
    task_name,
)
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
    task = task_name(data, row) + network_remark(data, rivals)
    who = method_name(data, row)
    score = mean_of(leader.scores)
    if not np.isfinite(score.mean):
        return f"On {task}, {'every method' if others else who} diverged in some run."

    setting = describe(data, row, tuned_keys(data, rivals))
    if setting:
        who += f" ({setting})"
    when = f"as the {kind_of_mean(metric)} over the run" if data.select == "auc" else "at the end of the run"
    runs = counted(score.n, "fresh run" if leader.is_rerun else "run")
    better = direction(data, metric, row)
    meaning = f"The score is {data.metric_label(metric, row)}, {when}"
    if better != "neither":
        meaning += f", and {better} is better"
    if others:
        sentences = [f"On {task}, {who} does best: it scores {plus_minus(score)} in {runs}.", f"{meaning}."]
        sentences += _lead(data, leader, others)
    else:
        sentences = [f"On {task}, {who} scores {plus_minus(score)} in {runs}.", f"{meaning}."]
        sentences += _progress(data, leader)
    return " ".join(sentences)


def _lead(data: Dataset, leader: Standing, others: Sequence[Standing]) -> list[str]:
    """Return sentences on how far the leader is ahead of the other methods."""
    tied = []
    diverged = []
    leads = []
    for other in others:
        name = method_name(data, other.winner.row)
        if data.higher_is_better(leader.winner.metric, leader.winner.row):
            gap = leader.minus(other)
        else:
            gap = other.minus(leader)
        if np.isinf(other.scores).any():
            diverged.append(name)
        elif _is_surely_positive(gap):
            leads.append(f"It leads the next, {name}, by {plus_minus(gap)}.")
        else:
            tied.append(name)
    sentences = [f"But these runs cannot tell it from {listed(tied)}."] if tied else leads[:1]
    if diverged:
        sentences.append(f"{listed(diverged)} diverged in some run.")
    return sentences


def _is_surely_positive(gap: Estimate) -> bool:
    low, _ = gap.interval
    return bool(low > 0)


def _progress(data: Dataset, standing: Standing) -> list[str]:
    """Return a sentence on a curve's first value and its `final` score, or none if it lacks either."""
    row, _, metric = standing.winner
    _, curve = data.curve_of(row, metric, standing.is_rerun)
    known = np.flatnonzero(~np.isnan(curve.mean))
    final = mean_of(data.runs_of(row, metric, "final", standing.is_rerun))
    if not len(known) or np.isnan(final.mean):
        return []
    return [f"Its curve starts at {plus_minus(curve.at(known[0]))}, and ends at about {plus_minus(final)}."]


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
