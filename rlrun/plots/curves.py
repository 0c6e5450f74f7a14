"""Learning curves."""

from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rlrun.plots.panel import ERRORS, Panel, finite, padded
from rlrun.plots.style import Style
from rlrun.results.statistics import Estimate
from rlrun.values import Array

MAX_LEVELS = 5
MAX_DRAWN_POINTS = 2_000
MARKERS_PER_LINE = 6


def curves(panel: Panel) -> None:
    """The learning curve of each line's best setting, with a band."""
    ax, data, view = panel.ax, panel.data, panel.view
    rows, means, counts, stable = [panel.best(rows) for rows in panel.lines], [], set(), []
    has_gaps = False
    for index, row in enumerate(rows):
        fresh, style = view.fresh and data.was_rerun(row), panel.styles.of(row)
        points, curve = data.curves(np.array([row]), panel.metric, fresh)
        kept = slice(None, None, -(-len(points) // MAX_DRAWN_POINTS))
        spread = curve.se * np.sqrt(curve.n)
        ends = (curve.mean - spread, curve.mean + spread) if view.band == "sd" else curve.interval
        mean, low, high = (smoothed(part[0], view.smooth)[kept] for part in (curve.mean, *ends))
        diverged = int(data.by_run(np.array([row]), "diverged", fresh).sum())
        if len(rows) == 1 and len(points) > 1:
            style = style._replace(marker="")
        ax.plot(
            points[kept],
            np.where(np.isfinite(mean), mean, np.nan),
            label=panel.text(_label(panel, style, row, diverged, curve)),
            markevery=_marked(int(np.isfinite(mean).sum()), index / len(rows), view.xscale == "log"),
            **style.line,
        )
        if not style.minor:
            panel.draw_band(points[kept], low, high, style.color)
        if np.isnan(curve.mean).any() and not diverged:
            has_gaps = True
            ax.update_datalim([(points[0], 0), (points[-1], 0)], updatey=False)  # the axis shows the whole run
        means.append(finite(mean))
        stable.append(not diverged)
        counts.add(f"{curve.n:,} fresh" if fresh else f"{curve.n:,}")
    panel.draw_references()
    if view.levels and panel.metric == "rmsve":
        _draw_levels(panel, rows)
    if panel.metric in ERRORS:
        _fit_errors(panel, means, stable)
    else:
        _fit_others(panel, means)
    time_axis(panel, panel.metric_label)
    band = panel.band_note("one standard deviation" if view.band == "sd" else "Student's 95% t intervals")
    panel.note = "One run." if counts == {"1"} else f"Means of {' or '.join(sorted(counts))} runs.{band}"
    if has_gaps:
        panel.note += " A line is drawn only where each of its runs has a value."


def _label(panel: Panel, style: Style, row: int, diverged: int, curve: Estimate) -> str:
    remarks = [panel.setting(row)]
    if diverged:
        remarks.append(f"{diverged} of {curve.n} runs diverged")
    elif np.isnan(curve.mean).all():
        remarks.append("no value")
    return f"{style.label} ({'; '.join(filter(None, remarks))})" if any(remarks) and not style.minor else style.label


def _marked(points: int, phase: float, log_x: bool) -> Any:
    """Evenly spaced markers, each line's at other places."""
    if points <= MARKERS_PER_LINE:
        return None
    if log_x:
        return 0.15 * phase, 0.15
    stride = points // MARKERS_PER_LINE
    return int(stride * phase), stride


def smoothed(values: Array, window: int) -> Array:
    """A centred moving average. Near the ends it narrows to stay centred, so the first point remains as it is."""
    if window == 1:
        return values
    places = np.arange(len(values))
    room = np.minimum(places, places[::-1])
    first, last = places - np.minimum(window // 2, room), places + np.minimum((window - 1) // 2, room)
    return np.array([values[start : stop + 1].mean() for start, stop in zip(first, last, strict=True)])


def time_axis(panel: Panel, ylabel: str) -> None:
    ax = panel.ax
    panel.label_axes(f"{panel.unit.capitalize()}s", ylabel)
    ax.margins(x=0.01)
    if panel.view.xscale == "log":
        ax.set_xscale("log", nonpositive="mask")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(_in_millions if ax.get_xlim()[1] >= 1e6 else _in_full))


def _in_full(time: float, position: int) -> str:
    return f"{time:,.0f}"


def _in_millions(time: float, position: int) -> str:
    return f"{time / 1e6:g}M" if time >= 1e5 else _in_full(time, position)


def _draw_levels(panel: Panel, rows: list[int]) -> None:
    levels: dict[str, set[float]] = {}
    for detail in map(panel.data.detail, rows):
        for name, level in zip(detail.get("level_names", ()), detail.get("levels", ()), strict=True):
            levels.setdefault(name, set()).add(level)
    # Lines with different behaviours or targets have different fixed points, and one label cannot serve both.
    agreed = [(name, min(heights)) for name, heights in levels.items() if len(heights) == 1]
    for index, (name, height) in enumerate(agreed if len(agreed) <= MAX_LEVELS else agreed[:1]):
        panel.level(height, name, index)


def _fit_errors(panel: Panel, means: list[Array], stable: list[bool]) -> None:
    """Lines that run away leave the top. Only if all do is the axis theirs, and then it is logarithmic."""
    drawn = [(mean, ok) for mean, ok in zip(means, stable, strict=True) if len(mean)]
    tame = [mean for mean, ok in drawn if ok and mean[-1] <= 3 * mean[0]]
    if tame and panel.view.yscale != "log":
        top = max(min(mean.max(), 3 * max(mean[0], np.median(mean))) for mean in tame)
        panel.fit(0, (top or 1) * (1.1 if len(tame) == len(means) else 1.6))
        return
    values = np.concatenate([[], *means])
    values = values[values > 0] if (values > 0).any() else np.ones(1)
    panel.fit(values.min() / 1.3, values.max() * 1.3, log=values.max() > 10 * values.min())


def _fit_others(panel: Panel, means: list[Array]) -> None:
    """The first few episodes can be far worse than all the rest."""
    whole, later = (np.concatenate([mean[len(mean) * skip // 25 :] for mean in means]) for skip in (0, 1))
    outlying = len(whole) and np.ptp(whole) > 3 * np.ptp(later) > 0 and panel.view.yscale != "log"
    panel.fit(*padded(later if outlying else whole))
