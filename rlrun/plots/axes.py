"""Axes that several kinds of figure share: of time, of a key's values, and of the lines' names."""

import numpy as np
import pandas as pd
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rlrun.job import CHOICES
from rlrun.plots.panel import Panel
from rlrun.results.labels import describe, numbers, power
from rlrun.results.swept import sampled_keys
from rlrun.values import Array


def time_axis(panel: Panel, ylabel: str) -> None:
    """Make the horizontal axis one of steps or episodes, and label both axes."""
    ax = panel.ax
    panel.label_axes(f"{panel.unit.capitalize()}s", ylabel)
    ax.margins(x=0.01)
    if panel.view.xscale == "log":
        ax.set_xscale("log", nonpositive="mask")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    _, end = ax.get_xlim()
    ax.xaxis.set_major_formatter(FuncFormatter(_in_millions if end >= 1e6 else _in_full))


def _in_full(time: float, position: int) -> str:
    return f"{time:,.0f}"


def _in_millions(time: float, position: int) -> str:
    return f"{time / 1e6:g}M" if time >= 1e5 else _in_full(time, position)


def key_axis(panel: Panel, key: str, axis: Axis) -> Array:
    """Give an axis ticks for a key's values, and return the place along it of every row of the results."""
    column = panel.data.column(key)
    if not pd.api.types.is_numeric_dtype(column):
        groups = panel.data.groups(panel.rows, [key])
        places = np.zeros(len(column), int)
        for place, rows in enumerate(groups):
            places[rows] = place
        panel.name_ticks(axis, [value_name(panel, key, rows[0]) for rows in groups])
        refuse_scale(panel, axis, f"the values of {key} are names")
        return places

    values = column.to_numpy(float)
    shown = values[panel.rows]
    if shown.min() > 0 and _wanted_scale(panel, key, axis, shown) == "log":
        axis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 3, 4, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_power_of_two))
        if isinstance(axis, XAxis):
            panel.log2_x = True
        return np.log2(values)
    if _own_scale(panel, axis) == "log":
        refuse_scale(panel, axis, f"{key} is {shown.min():g} in some setting")
    all_whole = bool((shown % 1 == 0).all())
    axis.set_major_locator(MaxNLocator(6, integer=all_whole, steps=[1, 2, 5, 10]))
    return values


def refuse_scale(panel: Panel, axis: Axis, reason: str) -> None:
    """Record why the view's own scale for an axis cannot take effect, if it has one."""
    key = "xscale" if isinstance(axis, XAxis) else "yscale"
    scale = _own_scale(panel, axis)
    if scale:
        panel.unmet[key] = f"{key}={scale} cannot hold, since {reason}."


def _own_scale(panel: Panel, axis: Axis) -> str | None:
    return panel.view.xscale if isinstance(axis, XAxis) else panel.view.yscale


def _wanted_scale(panel: Panel, key: str, axis: Axis, values: Array) -> str:
    """The view's own scale comes first, and then the one that a random search drew the values on."""
    own = _own_scale(panel, axis)
    if own:
        return own
    sampled = sampled_keys(panel.data, panel.rows)
    if key in sampled:
        return sampled[key]
    if key.endswith("alpha") or values.max() >= 16 * values.min():
        return "log"
    return "linear"


def _power_of_two(exponent: float, position: int) -> str:
    return power(2, exponent) if exponent == round(exponent) else f"{2**exponent:.3g}"


def value_name(panel: Panel, key: str, row: int) -> str:
    """Return a setting's value of a key, as the label of a tick."""
    if key in CHOICES:
        return panel.data.label(row, key)
    return numbers([panel.data.column(key)[row]])[0]


def line_name(panel: Panel, row: int) -> str:
    """Return the name of a setting's line. Even a minor line, which shares its entry in a legend, has its own."""
    style = panel.styles.of(row)
    return describe(panel.data, row, panel.styles.keys) if style.minor else style.label


def names_axis(panel: Panel, names: list[str]) -> None:
    """Make the horizontal axis one of names, at 0, 1, 2 and so on."""
    panel.name_ticks(panel.ax.xaxis, names)
    panel.ax.set_xlim(-0.6, len(names) - 0.4)
