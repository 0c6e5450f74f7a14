"""The figures that fit a sweep, for commands that list none."""

import re
from collections.abc import Iterator

from rlrun.results.columns import CHOICES, is_circumstance
from rlrun.results.coupling import free_keys, sampled_keys, tied_keys
from rlrun.results.dataset import Dataset
from rlrun.results.views import View
from rlrun.results.winners import leaders, tuned_keys, winners

MAX_LINES = 8
MIN_DOTS = 20
MAX_HEATMAPS = 6
MAX_HEATMAP_PANELS = 12


def automatic_views(data: Dataset) -> dict[str, View]:
    return {re.sub(r"\W", "_", name): view for name, view in _views(data)}


def _views(data: Dataset) -> Iterator[tuple[str, View]]:
    found = leaders(data)
    axes = {winner.row: free_keys(data, winner.rivals, tuned_keys(data, winner.rivals)) for winner in found}
    swept = list(dict.fromkeys(key for keys in axes.values() for key in keys))
    lines = _line_keys(data, swept)
    ranking = View("curves", lines=lines)
    # Every metric shows the settings that the first one chose.
    chosen = {"setting_id": data.ids[ranking.picks(data)].tolist()}
    for metric in data.metrics:
        yield f"curves_{metric}", View("curves", where=chosen, lines=lines, metric=metric, levels=True)
    if not winners(data):  # the other figures are of scores
        return
    coupled = {*tied_keys(data, data.rows), *sampled_keys(data, data.rows)}
    for key in swept:
        takers = [row for row, keys in axes.items() if key in keys]
        where = [{group: data.job_of(row).config[group] for group in CHOICES} for row in takers]
        others = [one for one in lines if one != key and one not in coupled]
        yield f"sensitivity_{key}", View("sensitivity", where=where, x=key, lines=others)
    yield from _heatmaps(data)
    if len(data.rows) >= MIN_DOTS and swept:
        yield "waterfall", View("waterfall")
    if len(found) > len(data.groups(data.rows, data.circumstances)):
        yield "bars", View("bars")
    for kind in ("across", "profile", "values", "emphasis", "policy", "action_values"):
        yield kind, View(kind)


def _line_keys(data: Dataset, swept: list[str]) -> list[str]:
    """A line for each setting if they are few, or else for each method."""
    panels = data.groups(data.rows, data.circumstances)
    for more in (swept, [key for key in swept if key not in data.parameters]):
        if max(len(data.groups(rows, [*CHOICES[1:], *more])) for rows in panels) <= MAX_LINES:
            return [*CHOICES[1:], *more]
    return CHOICES[1:]


def _heatmaps(data: Dataset) -> Iterator[tuple[str, View]]:
    """Over a learner's first two swept keys, with a panel for each value of the third."""
    grids = []
    for rows in data.groups(data.rows, ["learner"]):
        order = [*data.job_of(rows[0]).parameters, *(key for key in data.varying if not is_circumstance(key))]
        if len(keys := free_keys(data, rows, data.differing(rows, order))) >= 2:
            grids.append((rows, keys))
    for rows, (x, y, *others) in sorted(grids, key=lambda grid: -len(grid[0]))[:MAX_HEATMAPS]:
        others = [key for key in others if key not in sampled_keys(data, rows)]
        learner, panels = data.job_of(rows[0]).config["learner"], [*data.circumstances, *CHOICES[2:], *others[:1]]
        if others and len(data.groups(rows, panels)) > MAX_HEATMAP_PANELS:
            panels.pop()
        yield f"heatmap_{learner}", View("heatmap", where={"learner": learner}, x=x, y=y, panels=panels)
