"""Scores across a grid: against one key, against two, all at once, or the best of each method."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, rcParams
from matplotlib.colors import Normalize
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rlrun.plots.panel import ERRORS, Panel, finite, own_limits, padded
from rlrun.plots.style import GREY, ink, users_own
from rlrun.results.columns import CHOICES
from rlrun.results.labels import describe, key_name, listed, numbers, power
from rlrun.results.winners import tuned_keys
from rlrun.values import Array

MAX_HEATMAP_TICKS = 12
_UNCLIPPED: dict[str, Any] = {"clip_on": False, "in_layout": False}


def sensitivity(panel: Panel) -> None:
    """The score against the key `x`. Each line holds its other keys at those of its best setting."""
    ax, data, key = panel.ax, panel.data, panel.view.x
    lines = [_slice(panel, rows) for rows in panel.lines]
    scores = [panel.scores(rows) for rows in lines]
    xs, place = _x_axis(panel)
    panel.draw_references()
    panel.fit_scores(np.concatenate([mean for mean, _, _ in scores]))
    bottom, top = ax.get_ylim()
    edge, beyond = (top, top + 9 * (top - bottom)) if data.sign(panel.metric) > 0 else (bottom, 10 * bottom - 9 * top)
    for rows, (mean, low, high) in zip(lines, scores, strict=True):
        style, x, lost = panel.styles.of(rows[0]), place(xs[rows]), data.diverged[rows] > 0
        ax.plot(x, np.where(np.isfinite(mean), mean, beyond), label=panel.text(style.label), **style.line)
        if not style.minor:
            on_axis = (bottom <= mean) & (mean <= top)
            panel.draw_band(x, low, high, style.color, where=on_axis)
            first = lost & (np.convolve(~lost, [1, 1, 1])[1:-1] > 0)
            ax.plot(x[first], np.full(first.sum(), edge), "x", color=style.color, **_UNCLIPPED)
    panel.label_axes(key_name(key), panel.score_label)
    panel.note = f"{panel.view.statistic.capitalize()}s of {panel.runs}.{panel.band_note(panel.interval_name)}"
    if data.diverged[np.concatenate(lines)].any():
        panel.note += " × marks where divergence begins."


def _slice(panel: Panel, rows: Array) -> Array:
    """Where x is a circumstance, such as a task's size, each of its values has a best setting of its own."""
    data, x = panel.data, panel.view.x
    if x not in data.circumstances:
        best = panel.best(rows)
        for key in {*tuned_keys(data, rows), *CHOICES[1:]} - set(x.split("|")):
            codes = data.codes(key)
            rows = rows[(codes[rows] < 0) | (codes[rows] == codes[best])]
    return np.array([panel.best(same) for same in data.groups(rows, [x])])


def _x_axis(panel: Panel) -> tuple[Array, np.ufunc]:
    """Each row's x, and what turns it into a place on the axis."""
    ax, view, column = panel.ax, panel.view, panel.data.column(panel.view.x)
    if not pd.api.types.is_numeric_dtype(column):
        groups, places = panel.data.groups(panel.rows, [view.x]), np.zeros(len(column), int)
        for place, rows in enumerate(groups):
            places[rows] = place
        panel.name_ticks(ax.xaxis, [_value_name(panel, view.x, rows[0]) for rows in groups])
        return places, np.positive
    xs = column.to_numpy(float)
    low, high = xs[panel.rows].min(), xs[panel.rows].max()
    geometric = view.x.endswith("alpha") or high >= 16 * low
    if low > 0 and (view.xscale == "log" or (geometric and view.xscale is None)):
        ax.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 3, 4, 5, 10]))
        ax.xaxis.set_major_formatter(FuncFormatter(_power_of_two))
        panel.log2_x = True
        return xs, np.log2
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=bool((xs[panel.rows] % 1 == 0).all()), steps=[1, 2, 5, 10]))
    return xs, np.positive


def _value_name(panel: Panel, key: str, row: int) -> str:
    return panel.data.label(row, key) if key in CHOICES else numbers([panel.data.column(key)[row]])[0]


def _power_of_two(exponent: float, position: int) -> str:
    return power(2, exponent) if exponent == round(exponent) else f"{2**exponent:.3g}"


def heatmap(panel: Panel) -> None:
    """The best score in each cell of the keys `x` and `y`."""
    ax, data, keys = panel.ax, panel.data, [panel.view.y or "", panel.view.x]
    best = np.array([panel.best(rows) for rows in data.groups(panel.rows, keys)])
    (y, ys), (x, xs) = (pd.factorize(data.column(key).iloc[best], sort=True) for key in keys)
    scores, lost = panel.scores(best)[0], data.diverged[best] > 0
    cells = np.full((len(ys), len(xs)), np.nan)
    cells[y, x] = np.where(lost, np.nan, scores)
    colors = colormaps[rcParams["image.cmap"]]
    if data.sign(panel.metric) > 0 and not users_own("image.cmap"):
        colors = colors.reversed()  # so that good is light
    colors = colors.with_extremes(bad="#E4E4E4")
    ax.grid(False)
    mesh = ax.pcolormesh(
        range(len(xs)), range(len(ys)), cells, cmap=colors, norm=_color_range(panel), shading="nearest"
    )
    mesh.set_label(f"_{panel.text(panel.view.ylabel or panel.score_label)}")
    ax.plot(x[lost], y[lost], "x", color="#404040", markersize=3, markeredgewidth=0.6)
    winners = np.isin(best, [panel.best(rows) for rows in data.groups(best[~lost], data.circumstances)])
    ax.plot(x[winners], y[winners], "*", color="white", markeredgecolor="black", markersize=10, markeredgewidth=0.7)
    for axis, key, places, values in zip((ax.yaxis, ax.xaxis), keys, (y, x), (ys, xs), strict=True):
        if pd.api.types.is_numeric_dtype(values):
            stride = -(-len(values) // MAX_HEATMAP_TICKS)
            axis.set_ticks(range(0, len(values), stride), numbers(values.tolist())[::stride])
        else:
            firsts = best[np.unique(places, return_index=True)[1]]
            panel.name_ticks(axis, [_value_name(panel, key, row) for row in firsts])
    ax.set(xlabel=panel.text(panel.view.xlabel or key_name(keys[1])), ylabel=panel.text(key_name(keys[0])))
    statistic = panel.view.statistic.capitalize()
    panel.note = f"{statistic}s of {panel.runs}. ★ marks the best setting, and × a diverged one."


def _color_range(panel: Panel) -> Normalize:
    """The same for all panels on one task."""
    data = panel.data
    rows = data.having(panel.metric, data.comparable(panel.view.rows(data), panel.rows[0], ignoring=panel.view.axes))
    rows = np.union1d(rows, panel.rows)
    scores = finite(panel.scores(rows)[0])
    low, high = (scores.min(), scores.max()) if len(scores) else (0, 1)
    if panel.metric in ERRORS:
        start = data.curves(rows[:1], panel.metric)[1].mean[0, 0]
        high = min(high, max(start, 2 * low))
    own_low, own_high = own_limits(panel.view.ylim)
    return Normalize(low if own_low is None else own_low, high if own_high is None else own_high)


def waterfall(panel: Panel) -> None:
    """Every setting as a dot, with the share of settings that diverged."""
    ax, data, rng = panel.ax, panel.data, np.random.default_rng(0)
    panel.fit_scores(panel.scores(np.concatenate(panel.lines))[0])
    names = []
    for index, rows in enumerate(panel.lines):
        lost, style = data.diverged[rows] > 0, panel.styles.of(rows[0])
        scores = np.clip(panel.scores(rows[~lost])[0], *ax.get_ylim())
        places = index + rng.uniform(-0.32, 0.32, len(scores))
        many = len(panel.rows) > 500
        look: dict[str, Any] = {"markersize": 1.6 if many else 3.5, "markeredgewidth": 0, "alpha": 0.6} | _UNCLIPPED
        ax.plot(places, scores, "o", color=style.color, rasterized=len(panel.rows) > 50_000, **look)
        names.append(f"{_line_name(panel, rows[0])} ({lost.mean():.0%})")
    _name_places(panel, names)
    panel.label_axes(y=panel.score_label)
    panel.note = f"Each setting's {panel.view.statistic} of {panel.runs}, clipped to the axis."
    panel.note += " In brackets: the share that diverged."


def bars(panel: Panel) -> None:
    """Each line's best score, divided by that of `reference` if there is one."""
    ax, data, rows = panel.ax, panel.data, [panel.best(rows) for rows in panel.lines]
    references = [one for row in rows for one in panel.references(row)[:1]]
    mean, low, high = panel.scores(rows)
    ylabel = panel.score_label
    if len(references) == len(rows):
        mean, *ends = panel.scores(rows) / panel.scores(references)[0]
        low, high = np.sort(ends, axis=0)
        names = list(dict.fromkeys(describe(data, row, ["learner"]) for row in references))
        ylabel = f"{panel.metric_label} over {listed(names)}'s"
        ax.axhline(1, color=GREY, linewidth=0.8, zorder=0)
    shown = finite(mean)
    if panel.metric in ERRORS:
        shown = shown[shown <= 8 * shown.min(initial=np.inf)]
    extent = np.array([0, *shown, *finite(high[np.isin(mean, shown)])])
    bottom, top = padded(np.append(extent, finite(low[np.isin(mean, shown) & (mean < 0)])))
    panel.fit(bottom if extent.min() < 0 else 0, top if extent.max() > 0 else 0)
    heights = np.clip(mean, *ax.get_ylim())
    ax.bar(
        range(len(rows)), np.where(np.isfinite(mean), heights, 0), color=[panel.styles.of(row).color for row in rows]
    )
    ax.vlines(range(len(rows)), low, high, color=ink(), linewidth=1)
    for index in np.flatnonzero(heights != mean).tolist():
        text = f"{float(f'{mean[index]:.3g}'):,g}" if np.isfinite(mean[index]) else "diverged"
        box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 1.5}
        place = ax.get_xaxis_transform()
        ax.text(index, 0.96, text, transform=place, rotation=90, ha="center", va="top", fontsize="small", bbox=box)
    _name_places(panel, [_line_name(panel, row) for row in rows])
    panel.label_axes(y=ylabel)
    panel.note = f"Best settings' {panel.view.statistic}s of {panel.runs}, with {panel.interval_name}."


def _line_name(panel: Panel, row: int) -> str:
    style = panel.styles.of(row)
    return describe(panel.data, row, panel.styles.keys) if style.minor else style.label


def _name_places(panel: Panel, names: list[str]) -> None:
    panel.name_ticks(panel.ax.xaxis, names)
    panel.ax.set_xlim(-0.6, len(names) - 0.4)
