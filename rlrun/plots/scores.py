"""Scores across a grid: against one key, against two, all at once, or the best of each method."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Normalize
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rlrun.plots.labels import describe, key_name, numbers, plain, power
from rlrun.plots.panel import ERRORS, Panel, finite, padded
from rlrun.plots.style import DARK, GREY
from rlrun.results.winners import tuned_keys
from rlrun.values import Array

MOST_TICKS = 10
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
        ax.plot(x, np.where(np.isfinite(mean), mean, beyond), label=plain(style.label), **style.line)
        if not style.minor:
            on_axis = (bottom <= mean) & (mean <= top)
            ax.fill_between(x, low, high, where=on_axis, color=style.color, alpha=0.18, linewidth=0)
            first = lost & (np.convolve(~lost, [1, 1, 1])[1:-1] > 0)
            ax.plot(x[first], np.full(first.sum(), edge), "x", color=style.color, markersize=4, **_UNCLIPPED)
    ax.set_xlabel(plain(key_name(key)))
    panel.note = f"{panel.view.statistic.capitalize()}s of {panel.runs}. Bands are {panel.interval_name}."
    panel.note += " × marks where divergence begins." * bool(data.diverged[np.concatenate(lines)].any())


def _slice(panel: Panel, rows: Array) -> Array:
    data, best = panel.data, panel.best(rows)
    for key in set(tuned_keys(data, rows)) - set(panel.view.x.split("|")):
        column = data.column(key)
        rows = rows[(column.iloc[rows].isna() | (column.iloc[rows] == column[best])).to_numpy()]
    return np.array([panel.best(same) for same in data.groups(rows, [panel.view.x])])


def _x_axis(panel: Panel) -> tuple[Array, np.ufunc]:
    """Each row's x, and what turns it into a place on the axis."""
    ax, view, column = panel.ax, panel.view, panel.data.column(panel.view.x)
    if not pd.api.types.is_numeric_dtype(column):
        codes, names = pd.factorize(column)
        ax.set_xticks(range(len(names)), list(map(plain, numbers(names.tolist()))))
        return codes, np.positive
    xs = column.to_numpy(float)
    low, high = xs[panel.rows].min(), xs[panel.rows].max()
    geometric = view.x.endswith("alpha") or high >= 16 * low
    if low > 0 and (view.xscale == "log" or (geometric and view.xscale is None)):
        ax.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 3, 4, 5, 10]))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: power(2, x) if x == round(x) else f"{2**x:.3g}"))
        return xs, np.log2
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=bool((xs[panel.rows] % 1 == 0).all()), steps=[1, 2, 5, 10]))
    return xs, np.positive


def heatmap(panel: Panel) -> None:
    """The best score in each cell of the keys `x` and `y`."""
    ax, data, keys = panel.ax, panel.data, [panel.view.y or "", panel.view.x]
    best = np.array([panel.best(rows) for rows in data.groups(panel.rows, keys)])
    (y, ys), (x, xs) = (pd.factorize(data.column(key).iloc[best], sort=True) for key in keys)
    scores, lost = panel.scores(best)[0], data.diverged[best] > 0
    cells = np.full((len(ys), len(xs)), np.nan)
    cells[y, x] = np.where(lost, np.nan, scores)
    colors = colormaps["viridis_r" if data.sign(panel.metric) > 0 else "viridis"].with_extremes(bad="#E4E4E4")
    mesh = ax.pcolormesh(
        range(len(xs)), range(len(ys)), cells, cmap=colors, norm=_color_range(panel), shading="nearest"
    )
    mesh.set_label(f"_{plain(panel.view.ylabel or panel.score_label)}")
    ax.plot(x[lost], y[lost], "x", color=DARK, markersize=3, markeredgewidth=0.6)
    if not lost.all():
        winner = best == panel.best(best)
        ax.plot(x[winner], y[winner], "*", color="white", markeredgecolor="black", markersize=10, markeredgewidth=0.7)
    for axis, key, values in zip((ax.yaxis, ax.xaxis), keys, (ys, xs), strict=True):
        labels = list(map(plain, numbers(values.tolist())))
        most = MOST_TICKS if axis is ax.yaxis else max(2, 30 // max(map(len, labels)))
        gap = -(-len(labels) // most)
        axis.set_ticks(range(0, len(labels), gap), labels[::gap])
        axis.set_label_text(plain(key_name(key)))
    panel.note = f"Means of {panel.runs}. ★ marks the panel's best setting, and × a diverged one."


def _color_range(panel: Panel) -> Normalize:
    """The same for all panels on one task."""
    data = panel.data
    rows = next(rows for rows in data.groups(panel.view.rows(data), data.circumstances) if panel.rows[0] in rows)
    scores = finite(panel.scores(rows)[0])
    low, high = (scores.min(), scores.max()) if len(scores) else (0, 1)
    if panel.metric in ERRORS:
        start = data.curves(rows[:1], panel.metric)[1].mean[0, 0]
        high = min(high, max(start, 2 * low))
    own_low, own_high = [*(panel.view.ylim or ()), None, None][:2]
    return Normalize(low if own_low is None else own_low, high if own_high is None else own_high)


def waterfall(panel: Panel) -> None:
    """Every setting as a dot, above it the share of settings that diverged."""
    ax, data, rng = panel.ax, panel.data, np.random.default_rng(0)
    panel.fit_scores(panel.scores(np.concatenate(panel.lines))[0])
    for index, rows in enumerate(panel.lines):
        lost, color = data.diverged[rows] > 0, panel.styles.of(rows[0]).color
        scores = np.clip(panel.scores(rows[~lost])[0], *ax.get_ylim())
        places = index + rng.uniform(-0.32, 0.32, len(scores))
        many = len(panel.rows) > 500
        look: dict[str, Any] = {"markersize": 1.6 if many else 3.5, "markeredgewidth": 0, "alpha": 0.6} | _UNCLIPPED
        ax.plot(places, scores, "o", color=color, rasterized=len(panel.rows) > 50_000, **look)
        ax.text(index, 1.035, f"{lost.mean():.0%}", transform=ax.get_xaxis_transform(), ha="center", fontsize=7.5)
    _name_lines(panel)
    panel.note = f"Each setting's mean of {panel.runs}, clipped to the axis. Above: the share that diverged."


def bars(panel: Panel) -> None:
    """Each line's best score, divided by that of `reference` if there is one."""
    ax, data, rows = panel.ax, panel.data, [panel.best(rows) for rows in panel.lines]
    reference = panel.references()[:1]
    mean, low, high = panel.scores(rows) / (panel.scores(reference)[0, 0] if reference else 1)
    shown = finite(mean)
    if reference:
        ax.axhline(1, color=GREY, linewidth=0.8, zorder=0)
    if panel.metric in ERRORS:
        shown = shown[shown <= 8 * shown.min(initial=np.inf)]
    extent = np.array([0, *shown, *finite(high[np.isin(mean, shown)])])
    bottom, top = padded(np.append(extent, finite(low[np.isin(mean, shown) & (mean < 0)])))
    panel.fit(bottom if extent.min() < 0 else 0, top if extent.max() > 0 else 0)
    heights = np.clip(mean, *ax.get_ylim())
    ax.bar(
        range(len(rows)), np.where(np.isfinite(mean), heights, 0), color=[panel.styles.of(row).color for row in rows]
    )
    ax.vlines(range(len(rows)), low, high, color="black", linewidth=1)
    for index in np.flatnonzero(heights != mean).tolist():
        text = f"{float(f'{mean[index]:.3g}'):,g}" if np.isfinite(mean[index]) else "diverged"
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        place = ax.get_xaxis_transform()
        ax.text(index, 0.96, text, transform=place, rotation=90, ha="center", va="top", fontsize=7.5, bbox=box)
    _name_lines(panel)
    relative = f"{panel.metric_label} over {describe(data, reference[0], ['learner'])}'s" if reference else ""
    ax.set_ylabel(plain(panel.view.ylabel or relative or panel.score_label))
    panel.note = f"Best settings' {panel.view.statistic}s of {panel.runs}, with {panel.interval_name}."


def _name_lines(panel: Panel) -> None:
    names = [plain(panel.styles.of(rows[0]).label) for rows in panel.lines]
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    panel.ax.set_xticks(range(len(names)), names, **(slanted if sum(map(len, names)) > 24 else {}))
    panel.ax.set_xlim(-0.6, len(names) - 0.4)
