"""The best setting of each combination of the four choices, and how far to trust it."""

import itertools

import numpy as np
import pandas as pd

from rlrun.results.columns import CHOICES, is_comparison_key
from rlrun.results.dataset import Dataset, Winner
from rlrun.results.labels import direction
from rlrun.results.statistics import Estimate, mean_of, paired_difference, win_share
from rlrun.results.tables import summary_table
from rlrun.values import Array


def method_parameters(data: Dataset) -> list[str]:
    """The learners' parameters, and the other keys that are part of a method and differ."""
    return [*data.parameters, *(key for key in data.other_keys if not is_comparison_key(key))]


def tuned_keys(data: Dataset, rows: Array) -> list[str]:
    """The keys of the method that were swept among these rows."""
    swept = [key for key in data.varying if not is_comparison_key(key)]
    return data.differing(rows, [*data.parameters, *swept])


def edges(data: Dataset, winner: Winner) -> dict[str, str]:
    """The keys for which the winner has the grid's lowest or highest value, although they could go further."""
    found = {}
    for key in tuned_keys(data, winner.rivals):
        values = data.column(key).iloc[winner.rivals]
        own, bounds = values[winner.row], data.job_of(winner.row).limits.get(key, ())
        if values.dtype.kind in "if" and own not in bounds and own in (values.min(), values.max()):
            found[key] = "lowest" if own == values.min() else "highest"
    return found


def has_fresh_score(data: Dataset, row: int, metric: str) -> bool:
    return data.was_rerun(row) and not np.isnan(mean_of(data.runs_of(row, metric, data.select, fresh=True)).mean)


def fresh_score(data: Dataset, winner: Winner) -> Estimate:
    """Of no runs if the winner was not rerun."""
    if not data.was_rerun(winner.row):
        return Estimate(np.nan, np.nan, 0)
    return mean_of(data.runs_of(winner.row, winner.metric, data.select, fresh=True))


def _win_share(data: Dataset, winner: Winner) -> float:
    row, rivals, metric = winner
    runs = data.runs[rivals].min()
    scores = np.vstack([data.by_run(rows, f"{metric}.{data.select}")[:, :runs] for rows in data.by_job(rivals)])
    losses = np.where(data.diverged[rivals, None] > 0, np.inf, data.sign(metric, row) * scores)
    return win_share(losses, int(np.searchsorted(rivals, row)))


def best_table(data: Dataset, found: list[Winner]) -> pd.DataFrame:
    fresh = [fresh_score(data, winner) for winner in found]
    table = summary_table(data, [(winner.row, winner.metric) for winner in found]).assign(
        fresh=[one.mean for one in fresh],
        fresh_se=[one.se for one in fresh],
        win_share=[_win_share(data, winner) for winner in found],
        on_edge=[bool(edges(data, winner)) for winner in found],
        fresh_runs=[one.n for one in fresh],
    )
    for score in ("auc", "final", "fresh"):
        runs = table.fresh_runs if score == "fresh" else table.runs
        ends = [Estimate(*one).interval for one in zip(table[score], table[f"{score}_se"], runs, strict=True)]
        table[f"{score}_lo"], table[f"{score}_hi"] = np.reshape(ends, (-1, 2)).T
    table["better"] = [direction(data, winner.metric, winner.row) for winner in found]
    return table


def comparisons_table(data: Dataset, found: list[Winner]) -> pd.DataFrame:
    """Each winner's score minus another's: on fresh runs if both have them, as those played no part in choosing."""
    metrics, rows, extras = {winner.row: winner.metric for winner in found}, [], []
    for together in data.groups(np.array(list(metrics), int), data.comparison_keys):
        for first, second in itertools.combinations(together, 2):
            if (metric := metrics[first]) == metrics[second]:
                fresh = has_fresh_score(data, first, metric) and has_fresh_score(data, second, metric)
                gap = paired_difference(*(data.runs_of(row, metric, data.select, fresh) for row in (first, second)))
                other = " ".join(str(data.job_of(second).config[group]) for group in CHOICES[1:])
                rows.append(first)
                extras.append([metric, data.ids[second], gap.mean, *gap.interval, other, gap.n, fresh])
    columns = ["metric", "other_id", "difference", "lo", "hi", "other", "runs", "on_fresh_runs"]
    return data.frame(np.array(rows, int)).join(pd.DataFrame(extras, columns=columns))
