"""Sets the limits of a panel's axes, so that no runaway error can flatten the lines that matter."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import ArrayLike

from rlrun.errors import InputError
from rlrun.plots.panel import Panel
from rlrun.results.labels import power
from rlrun.values import Array

WIDE_RANGE = 40  # past this ratio, a linear axis would flatten the good lines


def finite(values: ArrayLike) -> Array:
    """Return the values that are neither infinite nor NaN."""
    numbers = np.asarray(values, float)
    return numbers[np.isfinite(numbers)]


def _padded(values: Array) -> tuple[float, float]:
    """Return limits that hold these finite values with a margin."""
    if not len(values):
        values = np.array([0, 1])
    low = values.min()
    high = values.max()
    if high > low:
        margin = 0.06 * (high - low)
    elif high != 0:
        margin = 0.1 * abs(high)
    else:
        margin = 1
    return low - margin, high + margin


def own_limits(limits: Sequence[float | None] | None) -> tuple[float | None, float | None]:
    """Return the two ends of a view's `xlim` or `ylim`, with None for one that it does not give."""
    if not limits:
        return None, None
    if len(limits) == 1:
        return limits[0], None
    return limits[0], limits[1]


def apply_xlim(panel: Panel) -> None:
    """Set the horizontal limits that the view gives, if any."""
    if not panel.view.xlim:
        return
    left, right = own_limits(panel.view.xlim)
    if panel.ax.xaxis in panel.tick_names:
        panel.unmet["xlim"] = "xlim is for an axis of numbers, and this one has names."
    elif panel.log2_x:
        panel.ax.set_xlim(_log2_place(left), _log2_place(right))
    else:
        panel.ax.set_xlim(left, right)


def _log2_place(limit: float | None) -> float | None:
    if limit is None:
        return None
    if limit <= 0:
        raise InputError("xlim must be above 0 on a logarithmic axis. Give xscale=linear for a plain one.")
    return math.log2(limit)


def fit_y(panel: Panel, values: ArrayLike, log: bool = False, from_zero: bool = False) -> None:
    """Make the vertical axis hold these values. The view's own scale and limits come first.

    `log` asks for a logarithmic axis, and `from_zero` for a linear one to reach 0.
    """
    ax = panel.ax
    shown = finite(values)
    positive = shown[shown > 0]
    own_low, own_high = own_limits(panel.view.ylim)
    if panel.view.yscale:
        log = panel.view.yscale == "log"
    elif own_low is not None and own_low <= 0:
        log = False
    if log and len(shown) and (shown.min() < 0 or not len(positive)):
        panel.unmet["yscale"] = f"yscale=log cannot show {shown.min():.3g}, which is not above 0."
        log = False

    if log:
        low, high = (positive.min() / 1.3, positive.max() * 1.3) if len(positive) else (1, 10)
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter(FuncFormatter(_log_tick))
        ax.yaxis.set_minor_formatter(NullFormatter())
        if (own_high or high) < 100 * (own_low or low):  # powers of ten alone would be too few
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    elif from_zero:
        low, high = _with_zero(shown)
    else:
        low, high = _padded(shown)
    ax.set_ylim(low if own_low is None else own_low, high if own_high is None else own_high)


def _with_zero(values: Array) -> tuple[float, float]:
    """Return limits that hold 0 and these finite values. An end that is 0 has no margin."""
    low, high = _padded(np.append(values, 0))
    if (values >= 0).all():
        return 0, high
    if (values <= 0).all():
        return low, 0
    return low, high


def _log_tick(value: float, position: int) -> str:
    return f"{value:,g}" if 1e-3 <= value < 1e5 else power(10, np.log10(value))


def fit_y_to_scores(panel: Panel, scores: Array) -> None:
    """Set the vertical axis for these scores. Errors that are worse than not learning may leave the top."""
    shown = finite(scores)
    if not panel.shows_error:
        fit_y(panel, shown)
        return
    shown = np.minimum(shown, _highest_error_to_show(panel))
    positive = shown[shown > 0]
    is_wide = len(positive) > 0 and positive.max() > WIDE_RANGE * positive.min()
    fit_y(panel, shown, log=is_wide, from_zero=True)


def _highest_error_to_show(panel: Panel) -> float:
    """Return a little over the error before learning, or over the worst line's best score if that is higher."""
    data = panel.data
    heights = []
    for rows in data.groups(panel.line_rows, data.comparison_keys):
        bests = panel.bests(data.groups(rows, panel.view.line_keys))
        heights.append(value_before_learning(panel, bests[0]))
        heights += list(panel.scores(bests).value)
    highest = float(finite(heights).max(initial=0))
    return 1.2 * (highest or 1)


def value_before_learning(panel: Panel, row: int) -> float:
    """Return the first point of a setting's mean curve."""
    _, curve = panel.data.curve_of(row, panel.metric)
    return curve.mean[0]
