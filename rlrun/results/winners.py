"""The best setting of each combination of the four choices, and how far to trust it."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlrun.results.columns import CHOICES, is_circumstance
from rlrun.results.dataset import Dataset
from rlrun.results.statistics import mean_of, paired_difference, win_share
from rlrun.results.tables import summary_table
from rlrun.values import Array


class Winner(NamedTuple):
    row: int
    rivals: Array
    metric: str


def winners(data: Dataset) -> list[Winner]:
    found = []
    for rows in data.groups(data.rows, [*data.circumstances, *CHOICES[1:]]):
        metric = data.first_metric(rows)
        rows = data.having(metric, rows)
        found.append(Winner(data.best(rows, metric, data.select), rows, metric))
    return found


def tuned_keys(data: Dataset, rows: Array) -> list[str]:
    """The keys of the method that were swept among these rows."""
    return data.differing(rows, [*data.parameters, *(key for key in data.varying if not is_circumstance(key))])


def edges(data: Dataset, winner: Winner) -> dict[str, str]:
    """The keys for which the winner has the grid's lowest or highest value, although they could go further."""
    found = {}
    for key in tuned_keys(data, winner.rivals):
        values = data.column(key).iloc[winner.rivals]
        own, bounds = values[winner.row], data.record(winner.row).limits.get(key, ())
        if values.dtype.kind in "if" and own not in bounds and own in (values.min(), values.max()):
            found[key] = "lowest" if own == values.min() else "highest"
    return found


def best_table(data: Dataset, found: list[Winner]) -> pd.DataFrame:
    extras = []
    for winner in found:
        row, rivals, metric = winner
        fresh = (
            mean_of(data.runs_of(row, metric, data.select, fresh=True))[:2] if data.was_rerun(row) else (np.nan,) * 2
        )
        runs = data.runs[rivals].min()
        scores = np.vstack([data.by_run(rows, f"{metric}.{data.select}")[:, :runs] for rows in data.by_job(rivals)])
        losses = np.where(data.diverged[rivals, None] > 0, np.inf, data.sign(metric) * scores)
        share = win_share(losses, int(np.searchsorted(rivals, row)))
        fresh_runs = data.record(row).fresh_runs if data.was_rerun(row) else 0
        extras.append([*fresh, share, bool(edges(data, winner)), fresh_runs])
    table = summary_table(data, [(winner.row, winner.metric) for winner in found])
    return table.join(pd.DataFrame(extras, columns=["fresh", "fresh_se", "win_share", "on_edge", "fresh_runs"]))


def comparisons_table(data: Dataset, found: list[Winner]) -> pd.DataFrame:
    """Each winner's score minus another's: on fresh runs if both have them, as those played no part in choosing."""
    metrics, rows, extras = {winner.row: winner.metric for winner in found}, [], []
    for together in data.groups(np.array(list(metrics), int), data.circumstances):
        for first, second in itertools.combinations(together, 2):
            if (metric := metrics[first]) == metrics[second]:
                fresh = data.was_rerun(first) and data.was_rerun(second)
                gap = paired_difference(*(data.runs_of(row, metric, data.select, fresh) for row in (first, second)))
                other = " ".join(str(data.record(second).config[group]) for group in CHOICES[1:])
                rows.append(first)
                extras.append([metric, data.ids[second], gap.mean, *gap.interval, other, gap.n, fresh])
    columns = ["metric", "other_id", "difference", "lo", "hi", "other", "runs", "on_fresh_runs"]
    return data.frame(np.array(rows, int)).join(pd.DataFrame(extras, columns=columns))
