"""The figures of an unfinished sweep, which show how far the settings under way have got."""

import math

import numpy as np

from rlrun.plots.automatic import MAX_LINES, file_name, ranking_metrics
from rlrun.plots.kinds.curves import MAX_DRAWN_POINTS, Curve, draw_curves
from rlrun.plots.panel import Panel
from rlrun.report.images import UNFINISHED
from rlrun.results.columns import METHOD_CHOICES
from rlrun.results.labels import counted, method_name, task_name
from rlrun.results.settings import Rows
from rlrun.results.so_far import SoFar
from rlrun.results.swept import method_parameters
from rlrun.results.views import View


def unfinished_views(data: SoFar, draws_all: bool) -> dict[str, View]:
    """Return views by the names of their files, with a line for each of some settings under way.

    There is one for the metric that ranks the settings, or with `draws_all` for each metric.
    """
    chosen: list[int] = []
    for on_task in data.groups(data.under_way, data.comparison_keys):
        chosen += _some_of_each_method(data, on_task)
    if not chosen:
        return {}
    views = {}
    for metric in data.metrics if draws_all else ranking_metrics(data):
        shown = data.having(metric, np.array(chosen))
        if len(shown):
            views[file_name(f"{UNFINISHED}{metric}")] = _view(data, shown, metric)
    return views


def _view(data: SoFar, shown: Rows, metric: str) -> View:
    panels = data.groups(shown, data.comparison_keys)
    title = "Unfinished runs"
    if not data.differing(shown, METHOD_CHOICES):
        title += f" of {method_name(data, shown[0])}"
    if len(panels) == 1:
        title += f" on {task_name(data, shown[0])}"
    lines = list(METHOD_CHOICES)
    for rows in panels:
        lines += [key for key in data.differing(rows, method_parameters(data)) if key not in lines]
    where = {"setting_id": data.ids[shown].tolist()}
    return View("curves", where, lines=lines, metric=metric, band="none", title=title)


def _some_of_each_method(data: SoFar, rows: Rows) -> list[int]:
    """The methods take turns to get a line. Of each, the settings with the most runs come first."""
    turn_of = {}
    for of_method in data.groups(rows, METHOD_CHOICES):
        for turn, row in enumerate(sorted(of_method, key=lambda row: -data.runs_begun[row])):
            turn_of[row] = turn
    return sorted(turn_of, key=lambda row: turn_of[row])[:MAX_LINES]


def draw_unfinished(panel: Panel) -> None:
    """Draw each setting's mean curve as far as any of its runs has got, on an axis that shows the whole run."""
    data = panel.data
    assert isinstance(data, SoFar)
    curves = [_curve_so_far(data, rows[0], panel.metric) for rows in panel.lines]
    draw_curves(panel, curves)
    panel.notes.append("These curves will change. Each point is the mean of the runs that have a value there so far.")
    under_way = data.comparable(data.under_way, curves[0].row)
    if len(under_way) > MAX_LINES:
        panel.notes.append(f"A panel shows at most {MAX_LINES} of its unfinished settings.")


def _curve_so_far(data: SoFar, row: int, metric: str) -> Curve:
    points, mean = data.curve_so_far(row, metric)
    is_missing = np.isnan(mean)
    known = np.flatnonzero(~is_missing)
    drawn = known[:: max(1, math.ceil(len(known) / MAX_DRAWN_POINTS))]
    remark = f"{data.runs_begun[row]:,} of {counted(data.runs[row], 'run')} begun"
    if np.isinf(mean).any():
        remark += "; some diverged"
    return Curve(
        row=row,
        points=points[drawn],
        mean=mean[drawn],
        low=mean[drawn],
        high=mean[drawn],
        runs=int(data.runs_begun[row]),
        diverged=0,  # a state does not tell how many
        first_point=points[0],
        last_point=points[-1],
        missing=is_missing,
        remark=remark,
    )
