"""Learning curves."""

import math
from typing import NamedTuple

import numpy as np

from rlrun.plots.axes import time_axis
from rlrun.plots.divergence import Crosses, draw_diverged
from rlrun.plots.limits import WIDE_RANGE, finite, fit_y
from rlrun.plots.marks import draw_band, draw_level, draw_references
from rlrun.plots.panel import Panel
from rlrun.plots.style import GREY, Style
from rlrun.plots.text import score_text
from rlrun.results.labels import short
from rlrun.values import Array

RATES = ("reward_rate", "average_reward")  # the metrics that are drawn beside an exact reward rate
MAX_LEVELS = 5
MAX_DRAWN_POINTS = 2_000
MARKERS_PER_LINE = 6
_GROWTH = 3  # an error has grown if it reaches so many times its start
_START = 10  # the first tenth of a curve is its start


class Curve(NamedTuple):
    """A setting's mean curve and its band, smoothed and thinned as they are drawn."""

    row: int
    points: Array
    mean: Array
    low: Array
    high: Array
    runs: int
    diverged: int  # how many of them
    # These are of the whole curve.
    first_point: int
    last_point: int
    missing: Array  # for each point, whether some run has no value there
    remark: str = ""  # for the legend

    @property
    def has_diverged(self) -> bool:
        """Whether some run has diverged. Of unfinished runs, only the mean tells."""
        return self.diverged > 0 or bool(np.isinf(self.mean).any())


def draw(panel: Panel) -> None:
    """Draw the learning curve of each line's best setting, as a mean over the runs with a band around it."""
    rows = panel.bests(panel.lines)
    curves = [_curve_of(panel, row) for row in rows]
    panel.explain_runs("Means", rows)
    _add_notes(panel, curves)
    draw_curves(panel, curves)


def draw_curves(panel: Panel, curves: list[Curve]) -> None:
    """Draw these curves and the view's levels, and fit the axes to them."""
    for index, curve in enumerate(curves):
        _draw_curve(panel, curve, phase=index / len(curves))
    draw_references(panel)
    wants_levels = panel.view.levels
    forecasts = _draw_forecast_errors(panel, curves) if wants_levels and panel.metric == "return_error" else []
    rates = _draw_exact_rate(panel, curves) if wants_levels and panel.metric in RATES else []
    if panel.shows_error:
        _fit_y_to_errors(panel, curves, forecasts)
    else:
        _fit_y_to_others(panel, curves, rates)
    errors = _draw_exact_levels(panel, curves) if wants_levels and panel.metric == "rmsve" else []
    if wants_levels and not (forecasts or rates or errors):
        panel.unmet["levels"] = f"levels=True finds no exact level of {panel.metric} that holds for these lines."
    _mark_divergence(panel, curves)
    time_axis(panel, panel.metric_label)


def _curve_of(panel: Panel, row: int) -> Curve:
    data = panel.data
    view = panel.view
    fresh = panel.is_fresh(row)
    points, estimate = data.curve_of(row, panel.metric, fresh)
    if view.band == "sd":
        spread = estimate.se * np.sqrt(estimate.n)
        low = estimate.mean - spread
        high = estimate.mean + spread
    else:
        low, high = estimate.interval
    stride = math.ceil(len(points) / MAX_DRAWN_POINTS)
    return Curve(
        row=row,
        points=points[::stride],
        mean=smoothed(estimate.mean, view.smooth)[::stride],
        low=smoothed(low, view.smooth)[::stride],
        high=smoothed(high, view.smooth)[::stride],
        runs=estimate.n,
        diverged=int(data.diverged_runs(row, fresh).sum()),
        first_point=points[0],
        last_point=points[-1],
        missing=np.isnan(estimate.mean),
    )


def smoothed(values: Array, window: int) -> Array:
    """Return a centred moving average. Near the ends it narrows to stay centred, so the first point stays as it is."""
    if window == 1:
        return values
    means = []
    for place in range(len(values)):
        room = min(place, len(values) - 1 - place)
        before = min(window // 2, room)
        after = min((window - 1) // 2, room)
        means.append(values[place - before : place + after + 1].mean())
    return np.array(means)


def _has_gaps(curve: Curve) -> bool:
    return bool(curve.missing.any()) and not curve.diverged


def _draw_curve(panel: Panel, curve: Curve, phase: float) -> None:
    """`phase` is from 0 to 1, and shifts the markers so that each line has them at other places."""
    style = panel.styles.of(curve.row)
    if len(panel.lines) == 1 and len(curve.points) > 1:
        style = style._replace(marker="")
    is_finite = np.isfinite(curve.mean)
    panel.ax.plot(
        curve.points,
        np.where(is_finite, curve.mean, np.nan),
        label=panel.escaped(_label(panel, curve, style)),
        markevery=_marker_spacing(panel, int(is_finite.sum()), phase),
        **style.look,
    )
    if not style.minor:
        draw_band(panel, curve.points, curve.low, curve.high, style.color)
    if _has_gaps(curve):  # the axis still shows the whole run
        panel.ax.update_datalim([(curve.first_point, 0), (curve.last_point, 0)], updatey=False)


def _label(panel: Panel, curve: Curve, style: Style) -> str:
    if style.minor:
        return style.label
    remarks = []
    setting = panel.setting_text(curve.row)
    if setting:
        remarks.append(setting)
    if curve.remark:
        remarks.append(curve.remark)
    if curve.diverged:
        remarks.append(f"{curve.diverged} of {curve.runs} runs diverged")
    elif curve.missing.all():
        remarks.append("no value")
    return f"{style.label} ({'; '.join(remarks)})" if remarks else style.label


def _marker_spacing(panel: Panel, point_count: int, phase: float) -> tuple[float, float] | None:
    """Return Matplotlib's `markevery`: a start and a stride, in points, or on a log axis in shares of the panel."""
    if point_count <= MARKERS_PER_LINE:
        return None
    if panel.view.xscale == "log":
        return 0.15 * phase, 0.15
    stride = point_count // MARKERS_PER_LINE
    return int(stride * phase), stride


def _draw_exact_levels(panel: Panel, curves: list[Curve]) -> list[str]:
    """Draw the errors that analysis gives, such as that of TD's fixed point, and return their names."""
    heights: dict[str, set[float]] = {}
    for curve in curves:
        for name, height in panel.data.levels(curve.row).items():
            heights.setdefault(name, set()).add(height)
    # Lines with different behaviours or targets have different fixed points, and one label cannot serve both.
    names = [name for name in heights if len(heights[name]) == 1]
    if len(names) > MAX_LEVELS:
        names = names[:1]
    bottom, top = panel.ax.get_ylim()
    for index, name in enumerate(names):
        (height,) = heights[name]
        if not bottom <= height <= top:
            panel.notes.append("Exact errors that are off the axis are left out.")
            continue
        draw_level(panel, height, name, index)
        if any(panel.is_fresh(curve.row) for curve in curves):  # a task may draw new features for each run
            panel.notes.append("Horizontal lines are calculated for the runs that chose the settings.")
    return names


def _draw_exact_rate(panel: Panel, curves: list[Curve]) -> list[float]:
    """Draw a continuing task's exact reward rate, and return it, if all the lines have the same one."""
    is_scaled = any(panel.data.job_of(curve.row).config.get("agent.scale_rewards") for curve in curves)
    if is_scaled and panel.metric == "average_reward":  # it is then not in the task's units
        return []
    details = [panel.data.detail(curve.row) for curve in curves]
    names = {detail["rate"].item(): detail["rate_name"].item() for detail in details if "rate" in detail}
    if len(names) != 1:
        return []
    (rate,) = names
    draw_level(panel, rate, names[rate], index=0)
    return [rate]


def _draw_forecast_errors(panel: Panel, curves: list[Curve]) -> list[Array]:
    """Draw the error of a series' plainest forecast, and return it. Lines on different series have different ones."""
    details = [panel.data.detail(curve.row) for curve in curves]
    details = [detail for detail in details if "forecast_errors" in detail]
    if len({detail["forecast_errors"].tobytes() for detail in details}) != 1:
        return []
    detail = details[0]
    stride = math.ceil(len(detail["forecast_points"]) / MAX_DRAWN_POINTS)
    errors = smoothed(detail["forecast_errors"], panel.view.smooth)[::stride]
    label = panel.escaped(f"Naive forecast: {short(detail['cumulant'].item())}/(1 − γ)")
    panel.ax.plot(detail["forecast_points"][::stride], errors, label=label, color=GREY, zorder=1)
    return [errors]


def _means_to_show(curves: list[Curve]) -> list[Array]:
    """Return the finite part of each mean that the axis must hold. A diverged line may leave it, unless all have."""
    stable = [curve for curve in curves if not curve.has_diverged]
    means = [finite(curve.mean) for curve in stable or curves]
    return [mean for mean in means if len(mean)]


def _fit_y_to_errors(panel: Panel, curves: list[Curve], forecasts: list[Array]) -> None:
    """The axis is logarithmic where a linear one would not show how the lines end.

    That is so if some error has grown, if all have become tiny, or beside a series' `forecasts`.
    """
    means = _means_to_show(curves)
    shown = finite(np.concatenate([[], *means, *forecasts]))
    positive = shown[shown > 0]
    is_wide = len(positive) > 0 and positive.max() > 10 * positive.min()
    has_grown = any(mean.max() > _GROWTH * mean[0] for mean in means)
    have_shrunk = all(0 < WIDE_RANGE * mean[-1] < mean[0] for mean in means)
    fit_y(panel, shown, log=is_wide and (has_grown or have_shrunk or bool(forecasts)), from_zero=True)


def _fit_y_to_others(panel: Panel, curves: list[Curve], levels: list[float]) -> None:
    """The start of learning leaves the axis, if it is so much worse than the rest that it would flatten that."""
    means = _means_to_show(curves)
    whole = np.concatenate([levels, *means])
    later = np.concatenate([levels, *[mean[len(mean) // _START :] for mean in means]])
    reach = max(np.ptp(later), abs(np.median(later))) if len(later) else 0  # how far the axis goes past the rest
    if reach == 0 or np.ptp(whole) <= 5 * reach or panel.view.yscale == "log":
        fit_y(panel, np.append(whole, _band_ends(panel, curves, whole)))
        return
    fit_y(panel, np.clip(whole, later.min() - reach, later.max() + reach))
    if not panel.view.ylim:
        worst = whole[np.argmax(np.abs(whole - np.median(later)))]
        panel.notes.append(f"The start, at {score_text(worst)}, is off the axis.")


def _band_ends(panel: Panel, curves: list[Curve], means: Array) -> Array:
    """Return the ends of the bands, for the axis to hold. A band that would flatten the means is cut off."""
    if panel.view.band == "none" or panel.view.yscale == "log" or not len(means):
        return np.array([])
    ends = []
    for curve in curves:
        ends += [curve.low, curve.high]
    room = np.ptp(means)
    return np.clip(finite(np.concatenate(ends)), means.min() - room, means.max() + room)


def _mark_divergence(panel: Panel, curves: list[Curve]) -> None:
    """A mean is infinite from the point on where its first run has diverged."""
    crosses = []
    for curve in curves:
        if curve.has_diverged:
            time = curve.points[np.isinf(curve.mean)].min(initial=curve.last_point)
            crosses.append(Crosses(np.array([time]), panel.styles.of(curve.row).color))
    draw_diverged(panel, crosses, "× marks when a line's first run diverged.")


def _add_notes(panel: Panel, curves: list[Curve]) -> None:
    if any(curve.runs > 1 for curve in curves):
        panel.explain_bands("one standard deviation" if panel.view.band == "sd" else "Student's 95% t intervals")
    if any(_has_gaps(curve) for curve in curves):
        panel.notes.append("A line has a gap where some run has no value, as before its first episode ends.")
