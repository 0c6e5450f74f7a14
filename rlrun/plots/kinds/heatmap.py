"""How the score depends on two keys."""

import math

import numpy as np
import pandas as pd
from matplotlib import colormaps, rcParams
from matplotlib.axis import Axis
from matplotlib.collections import Collection
from matplotlib.colors import Colormap, Normalize

from rlrun.plots.axes import key_axis, refuse_scale, value_name
from rlrun.plots.limits import finite, own_limits, value_before_learning
from rlrun.plots.marks import CROSS_NOTE, STAR, dot_size
from rlrun.plots.panel import Panel, Shading
from rlrun.plots.rc import set_by_user
from rlrun.results.labels import key_name, numbers
from rlrun.results.settings import Rows
from rlrun.results.swept import sampled_keys
from rlrun.values import Array

MAX_TICKS = 12


def draw(panel: Panel) -> None:
    """Draw the best score in each cell of the keys `x` and `y`, as a colour.

    `y` must be given. `ylim` and `ylabel` are those of the colours. A random search has a dot for each setting.
    """
    ax = panel.ax
    data = panel.data
    x_key, y_key = panel.view.axes
    rows = panel.bests(data.groups(panel.rows, [y_key, x_key]))
    scores = panel.scores(rows).value
    diverged = panel.diverged(rows) > 0
    colors = _color_map(panel)
    norm = _color_range(panel)
    ax.grid(False)

    sampled = sampled_keys(data, panel.rows)
    mesh: Collection
    if x_key in sampled or y_key in sampled:
        y = key_axis(panel, y_key, ax.yaxis)[rows]
        x = key_axis(panel, x_key, ax.xaxis)[rows]
        area = (1.6 * dot_size(panel)) ** 2
        mesh = ax.scatter(x[~diverged], y[~diverged], s=area, c=scores[~diverged], linewidths=0, cmap=colors, norm=norm)
    else:
        y = _cells_axis(panel, y_key, ax.yaxis, rows)
        x = _cells_axis(panel, x_key, ax.xaxis, rows)
        cells = np.full((y.max() + 1, x.max() + 1), np.nan)
        cells[y, x] = np.where(diverged, np.nan, scores)
        mesh = ax.pcolormesh(range(x.max() + 1), range(y.max() + 1), cells, shading="nearest", cmap=colors, norm=norm)
    panel.shading = Shading(mesh, panel.escaped(panel.view.ylabel or panel.score_label))

    ax.plot(x[diverged], y[diverged], "x", color="#404040", markersize=3, markeredgewidth=0.6)
    scored = rows[np.isfinite(scores) & ~diverged]
    starred = np.isin(rows, panel.bests(data.groups(scored, data.comparison_keys)))
    ax.plot(x[starred], y[starred], "*", color="white", **STAR)
    ax.set_xlabel(panel.escaped(panel.view.xlabel or key_name(x_key)))
    ax.set_ylabel(panel.escaped(key_name(y_key)))
    panel.explain_runs(f"{panel.view.statistic.capitalize()}s", rows)
    if len(rows) < len(panel.rows):
        panel.notes.append("Each cell has the best of its settings.")
    panel.notes.append("★ marks a panel's best setting.")
    if diverged.any():
        panel.notes.append(CROSS_NOTE)


def _cells_axis(panel: Panel, key: str, axis: Axis, rows: Rows) -> Array:
    """Give an axis a cell for each value of a key, and return the number of each row's cell."""
    refuse_scale(panel, axis, "a grid's heat map has a cell for each value")
    cells, values = pd.factorize(panel.data.column(key).iloc[rows], sort=True)
    if pd.api.types.is_numeric_dtype(values):
        stride = math.ceil(len(values) / MAX_TICKS)
        axis.set_ticks(range(0, len(values), stride), numbers(values.tolist())[::stride])
    else:
        _, first_in_cell = np.unique(cells, return_index=True)
        panel.name_ticks(axis, [value_name(panel, key, row) for row in rows[first_in_cell]])
    return cells


def _color_map(panel: Panel) -> Colormap:
    colors = colormaps[rcParams["image.cmap"]]
    if panel.lower_is_better and not set_by_user("image.cmap"):
        colors = colors.reversed()  # so that good is light
    return colors.with_extremes(bad="#E4E4E4")


def _color_range(panel: Panel) -> Normalize:
    """Return the scores at the two ends of the colours, which are the same for all panels on one task."""
    data = panel.data
    on_task = data.comparable(panel.view.rows(data), panel.rows[0], ignoring=panel.view.axes)
    rows = np.union1d(data.having(panel.metric, on_task), panel.rows)
    scores = finite(panel.scores(rows).value)
    low = scores.min() if len(scores) else 0
    high = scores.max() if len(scores) else 1
    if panel.shows_error:  # errors that are worse than not learning share the last colour
        high = min(high, max(value_before_learning(panel, rows[0]), 2 * low))
    own_low, own_high = own_limits(panel.view.ylim)
    if own_low is not None:
        low = own_low
    if own_high is not None:
        high = own_high
    return Normalize(low, high)
