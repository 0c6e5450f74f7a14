"""Scores across a grid: against one key, against two, all at once, or the best of each method."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, rcParams
from matplotlib.axis import Axis
from matplotlib.colors import Normalize
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rlrun.plots.panel import ERRORS, Panel, finite, own_limits, padded
from rlrun.plots.style import GREY, ink, users_own
from rlrun.results.columns import CHOICES
from rlrun.results.coupling import sampled_keys, tied_keys
from rlrun.results.labels import describe, key_name, listed, numbers, power
from rlrun.results.winners import tuned_keys
from rlrun.values import Array

MAX_HEATMAP_TICKS = 12
_MARKS = "★ marks the best setting, and × a diverged one."
_UNCLIPPED: dict[str, Any] = {"clip_on": False, "in_layout": False}
_STAR: dict[str, Any] = {"markeredgecolor": "black", "markersize": 10, "markeredgewidth": 0.7}


def sensitivity(panel: Panel) -> None:
    """The score against the key `x`. Each line holds its other keys at those of its best setting."""
    ax, data, key = panel.ax, panel.data, panel.view.x
    if key in sampled_keys(data, panel.rows):
        return _search(panel)
    lines = [_slice(panel, rows) for rows in panel.lines]
    scores = [panel.scores(rows) for rows in lines]
    xs = _places(panel, key, ax.xaxis)
    panel.draw_references()
    panel.fit_scores(np.concatenate([mean for mean, _, _ in scores]))
    bottom, top = ax.get_ylim()
    edge, beyond = (top, top + 9 * (top - bottom)) if panel.lower_is_better else (bottom, 10 * bottom - 9 * top)
    for rows, (mean, low, high) in zip(lines, scores, strict=True):
        style, x, lost = panel.styles.of(rows[0]), xs[rows], data.diverged[rows] > 0
        ax.plot(x, np.where(np.isinf(mean), beyond, mean), label=panel.text(style.label), **style.line)
        if not style.minor:
            on_axis = (bottom <= mean) & (mean <= top)
            panel.draw_band(x, low, high, style.color, where=on_axis)
            first = lost & (np.convolve(~lost, [1, 1, 1])[1:-1] > 0)
            ax.plot(x[first], np.full(first.sum(), edge), "x", color=style.color, **_UNCLIPPED)
    panel.label_axes(key_name(key), panel.score_label)
    panel.note = f"{panel.view.statistic.capitalize()}s of {panel.runs}.{panel.band_note(panel.interval_name)}"
    if data.diverged[np.concatenate(lines)].any():
        panel.note += " × marks where divergence begins."
    if data.lack_scores(np.concatenate(lines), panel.metric).any():
        panel.note += " Settings that have no score are left out."
        ax.update_datalim([(x, 0) for x in xs[np.concatenate(lines)]], updatey=False)
        ax.autoscale_view(scaley=False)


def _search(panel: Panel) -> None:
    """A random search has no two settings that differ in `x` alone, so each setting is a dot."""
    ax, data = panel.ax, panel.data
    xs = _places(panel, panel.view.x, ax.xaxis)
    panel.draw_references()
    panel.fit_scores(panel.scores(np.concatenate(panel.lines))[0])
    bottom, top = ax.get_ylim()
    for rows in panel.lines:
        style, lost, best = panel.styles.of(rows[0]), data.diverged[rows] > 0, rows == panel.best(rows)
        heights = np.clip(panel.scores(rows)[0], bottom, top)
        heights[lost] = top if panel.lower_is_better else bottom
        dots: dict[str, Any] = style.line | _dots(panel) | {"linestyle": "none", "label": panel.text(style.label)}
        ax.plot(xs[rows[~lost]], heights[~lost], **dots)
        ax.plot(xs[rows[lost]], heights[lost], "x", color=style.color, **_UNCLIPPED)
        ax.plot(xs[rows[best & ~lost]], heights[best & ~lost], "*", color=style.color, **_STAR, **_UNCLIPPED)
    panel.label_axes(key_name(panel.view.x), panel.score_label)
    panel.note = f"Each setting's {panel.view.statistic} of {panel.runs}, clipped to the axis. {_MARKS}"


def _dots(panel: Panel) -> dict[str, Any]:
    count = len(panel.rows)
    size = 1.6 if count > 500 else 3.5
    return {"markersize": size, "markeredgewidth": 0, "alpha": 0.6, "rasterized": count > 50_000} | _UNCLIPPED


def _slice(panel: Panel, rows: Array) -> Array:
    """Where x is a circumstance, such as a task's size, each of its values has a best setting of its own."""
    data, x = panel.data, panel.view.x
    if x not in data.circumstances:
        best, tied = panel.best(rows), tied_keys(data, rows)
        held = set() if x in tied else set(tuned_keys(data, rows)) - tied
        for key in {*held, *CHOICES[1:]} - set(x.split("|")):
            codes = data.codes(key)
            rows = rows[(codes[rows] < 0) | (codes[rows] == codes[best])]
    return np.array([panel.best(same) for same in data.groups(rows, [x])])


def _places(panel: Panel, key: str, axis: Axis) -> Array:
    """Where each row's value of a key lies along an axis, which gets ticks to match."""
    column, is_x = panel.data.column(key), axis is panel.ax.xaxis
    if not pd.api.types.is_numeric_dtype(column):
        groups, places = panel.data.groups(panel.rows, [key]), np.zeros(len(column), int)
        for place, rows in enumerate(groups):
            places[rows] = place
        panel.name_ticks(axis, [_value_name(panel, key, rows[0]) for rows in groups])
        return places
    values = column.to_numpy(float)
    shown = values[panel.rows]
    usual = "log" if key.endswith("alpha") or shown.max() >= 16 * shown.min() else "linear"
    scale = (panel.view.xscale if is_x else panel.view.yscale) or sampled_keys(panel.data, panel.rows).get(key, usual)
    if shown.min() > 0 and scale == "log":
        axis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 3, 4, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_power_of_two))
        panel.log2_x |= is_x
        return np.log2(values)
    axis.set_major_locator(MaxNLocator(6, integer=bool((shown % 1 == 0).all()), steps=[1, 2, 5, 10]))
    return values


def _value_name(panel: Panel, key: str, row: int) -> str:
    return panel.data.label(row, key) if key in CHOICES else numbers([panel.data.column(key)[row]])[0]


def _power_of_two(exponent: float, position: int) -> str:
    return power(2, exponent) if exponent == round(exponent) else f"{2**exponent:.3g}"


def heatmap(panel: Panel) -> None:
    """The best score in each cell of the keys `x` and `y`. A random search has a dot for each setting instead."""
    ax, data, keys = panel.ax, panel.data, [panel.view.y or "", panel.view.x]
    best = np.array([panel.best(rows) for rows in data.groups(panel.rows, keys)])
    scores, lost = panel.scores(best)[0], data.diverged[best] > 0
    colors = colormaps[rcParams["image.cmap"]]
    if panel.lower_is_better and not users_own("image.cmap"):
        colors = colors.reversed()  # so that good is light
    look: dict[str, Any] = {"cmap": colors.with_extremes(bad="#E4E4E4"), "norm": _color_range(panel)}
    look["label"] = f"_{panel.text(panel.view.ylabel or panel.score_label)}"
    ax.grid(False)
    if sampled_keys(data, panel.rows).keys() & keys:
        y, x = _places(panel, keys[0], ax.yaxis)[best], _places(panel, keys[1], ax.xaxis)[best]
        ax.scatter(x[~lost], y[~lost], s=(1.6 * _dots(panel)["markersize"]) ** 2, c=scores[~lost], linewidths=0, **look)
    else:
        y, x = _cells(panel, keys[0], ax.yaxis, best), _cells(panel, keys[1], ax.xaxis, best)
        cells = np.full((y.max() + 1, x.max() + 1), np.nan)
        cells[y, x] = np.where(lost, np.nan, scores)
        ax.pcolormesh(range(x.max() + 1), range(y.max() + 1), cells, shading="nearest", **look)
    ax.plot(x[lost], y[lost], "x", color="#404040", markersize=3, markeredgewidth=0.6)
    scored = best[np.isfinite(scores) & ~lost]
    winners = np.isin(best, [panel.best(rows) for rows in data.groups(scored, data.circumstances)])
    ax.plot(x[winners], y[winners], "*", color="white", **_STAR)
    ax.set(xlabel=panel.text(panel.view.xlabel or key_name(keys[1])), ylabel=panel.text(key_name(keys[0])))
    panel.note = f"{panel.view.statistic.capitalize()}s of {panel.runs}. {_MARKS}"


def _cells(panel: Panel, key: str, axis: Axis, rows: Array) -> Array:
    """The number of each row's cell along an axis, which gets ticks to match."""
    places, values = pd.factorize(panel.data.column(key).iloc[rows], sort=True)
    if pd.api.types.is_numeric_dtype(values):
        stride = -(-len(values) // MAX_HEATMAP_TICKS)
        axis.set_ticks(range(0, len(values), stride), numbers(values.tolist())[::stride])
    else:
        firsts = rows[np.unique(places, return_index=True)[1]]
        panel.name_ticks(axis, [_value_name(panel, key, row) for row in firsts])
    return places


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
        ax.plot(places, scores, "o", color=style.color, **_dots(panel))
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
    if extent.any():
        panel.fit(bottom if extent.min() < 0 else 0, top if extent.max() > 0 else 0)
    else:  # no bar has a height
        panel.fit(0, 1)
    heights = np.clip(mean, *ax.get_ylim())
    ax.bar(
        range(len(rows)), np.where(np.isfinite(mean), heights, 0), color=[panel.styles.of(row).color for row in rows]
    )
    ax.vlines(range(len(rows)), low, high, color=ink(), linewidth=1)
    for index in np.flatnonzero(heights != mean).tolist():
        if np.isfinite(mean[index]):
            text = f"{float(f'{mean[index]:.3g}'):,g}"
        else:
            text = "no score" if data.lack_scores(rows[index], panel.metric) else "diverged"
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
