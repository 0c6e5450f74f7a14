"""Chooses the figures that fit a sweep, and among them the few that answer it."""

import re
from typing import NamedTuple

from rlrun.job import CHOICES
from rlrun.results.columns import METHOD_CHOICES, is_comparison_key
from rlrun.results.dataset import Dataset
from rlrun.results.kinds import KINDS
from rlrun.results.settings import Rows
from rlrun.results.swept import free_keys, sampled_keys, tied_keys, tuned_keys
from rlrun.results.views import View

MAX_MAIN_FIGURES = 4
MAX_LINES = 8
MIN_DOTS = 20  # in a waterfall
MAX_HEATMAPS = 6
MAX_HEATMAP_PANELS = 12


class _Grid(NamedTuple):
    """A learner's settings, and the keys that were swept among them."""

    rows: Rows
    keys: list[str]


def main_views(data: Dataset) -> dict[str, View]:
    """Return the few views that answer the command, by the names of their files, with the main one first."""
    views = all_views(data)

    ranking = ranking_metrics(data)
    sensitivities = [name for name, view in views.items() if view.kind == "sensitivity"]
    heatmaps = [name for name, view in views.items() if view.kind == "heatmap"]
    # From the most wanted on.
    names = [f"curves_{metric}" for metric in ranking]
    names += ["across", *sensitivities[:1], *heatmaps[:1], "bars"]
    if data.manifest.config.get("metrics"):  # the command named them
        names += [f"curves_{metric}" for metric in data.metrics]
    names += [f"tuning_curves_{metric}" for metric in ranking]
    names += sensitivities[1:]
    if not sensitivities:  # nothing was tuned, so the question is what was learned
        names += ["predictions", "policy"]

    fitting = [name for name in dict.fromkeys(map(file_name, names)) if name in views]
    return {name: views[name] for name in fitting[:MAX_MAIN_FIGURES]}


def all_views(data: Dataset) -> dict[str, View]:
    """Return every view that has something to show, by the names of their files, with the main one first."""
    takers: dict[str, list[int]] = {}  # for each swept key, a row of each method that it was swept for
    for leader in data.leaders:
        for key in free_keys(data, leader.rivals, tuned_keys(data, leader.rivals)):
            takers.setdefault(key, []).append(leader.row)
    lines = _line_keys(data, list(takers))

    views = _curves(data, "curves", list(METHOD_CHOICES), fresh=None)
    if lines != list(METHOD_CHOICES):  # only the winners have fresh runs, so all lines show their tuning runs
        views |= _curves(data, "tuning_curves", lines, fresh=False)
    if data.winners:  # the other figures are of scores
        for key, rows in takers.items():
            views[f"sensitivity_{key}"] = _sensitivity(data, key, rows, lines)
        views |= _heatmaps(data)
        if takers and len(data.rows) >= MIN_DOTS:
            views["waterfall"] = View("waterfall")
        if len(data.leaders) > len(data.groups(data.rows, data.comparison_keys)):  # some task has several methods
            views["bars"] = View("bars")
        views |= {name: View(name) for name, kind in KINDS.items() if kind.automatic}
    return {file_name(name): view for name, view in views.items() if view.panel_rows(data)}


def ranking_metrics(data: Dataset) -> list[str]:
    """Return the metric that ranks the settings. Different tasks may each have their own."""
    return list(dict.fromkeys(data.first_metric(rows) for rows in data.by_job(data.rows)))


def file_name(name: str) -> str:
    """Return a figure's name with only the characters that any file may have."""
    return re.sub(r"\W", "_", name)


def _line_keys(data: Dataset, swept: list[str]) -> list[str]:
    """Return keys that give each setting a line if the settings are few, or else each method."""
    panels = data.groups(data.rows, data.comparison_keys)
    but_parameters = [key for key in swept if key not in data.parameters]
    for extra_keys in (swept, but_parameters):
        keys = [*METHOD_CHOICES, *extra_keys]
        if all(len(data.groups(rows, keys)) <= MAX_LINES for rows in panels):
            return keys
    return list(METHOD_CHOICES)


def _curves(data: Dataset, name: str, lines: list[str], fresh: bool | None) -> dict[str, View]:
    """Every metric shows the settings that the first one chose."""
    chosen = View("curves", lines=lines).picks(data)
    where = {"setting_id": data.ids[chosen].tolist()}
    views = {}
    for metric in data.metrics:
        views[f"{name}_{metric}"] = View("curves", where=where, lines=lines, metric=metric, fresh=fresh, levels=True)
    return views


def _sensitivity(data: Dataset, key: str, takers: list[int], lines: list[str]) -> View:
    where = []
    for row in takers:
        where.append({choice: data.job_of(row).config[choice] for choice in CHOICES})
    moving = {key, *tied_keys(data, data.rows), *sampled_keys(data, data.rows)}  # these change along a line
    return View("sensitivity", where=where, x=key, lines=[one for one in lines if one not in moving])


def _heatmaps(data: Dataset) -> dict[str, View]:
    """A heat map is over a learner's first two swept keys, with a panel for each value of the third."""
    views = {}
    for grid in _largest_grids(data):
        x, y, *others = grid.keys
        others = [key for key in others if key not in sampled_keys(data, grid.rows)]
        panels = [*data.comparison_keys, "exploration", "target"]
        if others and len(data.groups(grid.rows, [*panels, others[0]])) <= MAX_HEATMAP_PANELS:
            panels.append(others[0])
        learner = data.job_of(grid.rows[0]).config["learner"]
        views[f"heatmap_{learner}"] = View("heatmap", where={"learner": learner}, x=x, y=y, panels=panels)
    return views


def _largest_grids(data: Dataset) -> list[_Grid]:
    """Return the grids that have two keys or more, from the largest on."""
    other_method_keys = [key for key in data.varying if not is_comparison_key(key)]
    grids = []
    for rows in data.groups(data.rows, ["learner"]):
        swept = []
        for on_task in data.groups(rows, ["task"]):  # what only differs from task to task was not swept
            swept += data.differing(on_task, [*data.job_of(rows[0]).parameters, *other_method_keys])
        keys = free_keys(data, rows, list(dict.fromkeys(swept)))
        if len(keys) >= 2:
            grids.append(_Grid(rows, keys))
    grids.sort(key=lambda grid: len(grid.rows), reverse=True)
    return grids[:MAX_HEATMAPS]
