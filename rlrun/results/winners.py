"""How far to trust the best setting of each method, and the tables `best` and `comparisons`."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlrun.results.columns import METHOD_CHOICES
from rlrun.results.dataset import Dataset, Winner
from rlrun.results.labels import direction
from rlrun.results.statistics import Estimate, mean_of, paired_difference, unpaired_difference, win_share
from rlrun.results.swept import tuned_keys
from rlrun.results.tables import score_table
from rlrun.values import Array


class Standing(NamedTuple):
    """A method's best setting, with the score of each run that ranks it against the other methods."""

    winner: Winner
    scores: Array
    is_rerun: bool  # whether those runs are on new seeds

    def minus(self, other: "Standing") -> Estimate:
        """Return its mean score minus another's. Runs are paired only if they have the same seeds."""
        if self.is_rerun == other.is_rerun:
            return paired_difference(self.scores, other.scores)
        return unpaired_difference(self.scores, other.scores)


class _Comparison(NamedTuple):
    """A row of comparisons.csv, after the columns of its first setting."""

    metric: str
    other_id: str
    difference: float
    lo: float
    hi: float
    other: str
    runs: int
    on_fresh_runs: bool
    paired: bool


def edges(data: Dataset, winner: Winner) -> dict[str, str]:
    """Return the keys for which a winner has the grid's "lowest" or "highest" value, although they could go further."""
    found = {}
    for key in tuned_keys(data, winner.rivals):
        values = data.column(key).iloc[winner.rivals]
        is_number = values.dtype.kind in "if"
        own = values[winner.row]
        if not is_number or own in data.job_of(winner.row).limits.get(key, ()):
            continue
        if own == values.min():
            found[key] = "lowest"
        elif own == values.max():
            found[key] = "highest"
    return found


def fresh_score(data: Dataset, winner: Winner) -> Estimate:
    """Return a winner's mean score on its fresh runs. If it has none, that is NaN, of no runs."""
    if not data.was_rerun(winner.row) and not data.own_runs_serve(winner.row):
        return Estimate(np.nan, np.nan, 0)
    return mean_of(standing_of(data, winner, fresh=True).scores)


def standing_of(data: Dataset, winner: Winner, fresh: bool) -> Standing:
    """Return a winner with the scores of its own runs, or with `fresh` those of its reruns, if it has any."""
    is_rerun = fresh and data.was_rerun(winner.row)
    return Standing(winner, data.runs_of(winner.row, winner.metric, data.select, is_rerun), is_rerun)


def has_fresh_score(data: Dataset, winner: Winner) -> bool:
    """Whether a winner has fresh runs, and each of them has a score."""
    return not np.isnan(fresh_score(data, winner).mean)


def winners_by_task(data: Dataset) -> list[list[Winner]]:
    """Return the winners, in groups that agree on the task and on the other comparison keys."""
    by_row = {winner.row: winner for winner in data.winners}
    groups = []
    for rows in data.groups(np.array(list(by_row), int), data.comparison_keys):
        groups.append([by_row[row] for row in rows])
    return groups


def best_table(data: Dataset) -> pd.DataFrame:
    """Return the table of best.csv."""
    winners = data.winners
    fresh = [fresh_score(data, winner) for winner in winners]
    table = score_table(data, [winner.row for winner in winners], [winner.metric for winner in winners])
    table["fresh"] = [estimate.mean for estimate in fresh]
    table["fresh_se"] = [estimate.se for estimate in fresh]
    table["win_share"] = [win_share_of(data, winner) for winner in winners]
    table["on_edge"] = [bool(edges(data, winner)) for winner in winners]
    table["fresh_runs"] = [estimate.n for estimate in fresh]
    for score in ("auc", "final", "fresh"):
        intervals = [estimate.interval for estimate in estimates_in(table, score)]
        table[f"{score}_lo"] = np.array([low for low, _ in intervals], float)
        table[f"{score}_hi"] = np.array([high for _, high in intervals], float)
    table["better"] = [direction(data, winner.metric, winner.row) for winner in winners]
    return table


def estimates_in(table: pd.DataFrame, score: str) -> list[Estimate]:
    """Return each row's estimate of "auc", "final" or "fresh", from the columns of `summary` or `best`."""
    runs = table.fresh_runs if score == "fresh" else table.runs
    return list(map(Estimate, table[score], table[f"{score}_se"], runs))


def win_share_of(data: Dataset, winner: Winner) -> float:
    """Return how often a winner stays best when the runs that all its rivals have are resampled."""
    rivals = winner.rivals
    runs = data.runs[rivals].min()
    member = f"{winner.metric}.{data.select}"
    scores = np.vstack([data.by_run(rows, member)[:, :runs] for rows in data.by_job(rivals)])
    losses = data.sign(winner.metric, winner.row) * scores
    losses[data.diverged[rivals] > 0] = np.inf
    return win_share(losses, int(np.searchsorted(rivals, winner.row)))


def comparisons_table(data: Dataset) -> pd.DataFrame:
    """Return the table of comparisons.csv, which has each winner's score minus each later one's on its task."""
    rows = []
    comparisons = []
    for on_task in winners_by_task(data):
        for first, second in itertools.combinations(on_task, 2):
            if first.metric == second.metric:
                rows.append(first.row)
                comparisons.append(_compared(data, first, second))
    return data.frame(np.array(rows, int)).join(pd.DataFrame(comparisons, columns=_Comparison._fields))


def _compared(data: Dataset, first: Winner, second: Winner) -> _Comparison:
    """Fresh runs are used if both have them, as those played no part in choosing."""
    fresh = has_fresh_score(data, first) and has_fresh_score(data, second)
    ours = standing_of(data, first, fresh)
    theirs = standing_of(data, second, fresh)
    gap = ours.minus(theirs)
    paired = ours.is_rerun == theirs.is_rerun
    low, high = gap.interval
    other = " ".join(str(data.job_of(second.row).config[choice]) for choice in METHOD_CHOICES)
    return _Comparison(first.metric, data.ids[second.row], gap.mean, low, high, other, gap.n, fresh, paired)
