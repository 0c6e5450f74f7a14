"""Marks what has no place on the vertical axis: runs that diverged, and scores beyond its ends."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_hex, to_rgb
from matplotlib.patches import Rectangle
from matplotlib.typing import ColorType

from rlrun.plots.marks import UNCLIPPED
from rlrun.plots.panel import Panel
from rlrun.plots.rc import ink
from rlrun.plots.style import GREY, Look
from rlrun.values import Array

# Heights in the strip, as shares of the panel's height.
_HEADING = 0.08
_FEW_ROWS = 0.12  # for up to four lines, so that the panels of a figure keep one scale
_MANY_ROWS = 0.2
_ABOVE_LINES = 2.2  # in Matplotlib's zorder, where lines have 2 and the frame has 2.5
_ON_TOP = UNCLIPPED | Look(zorder=3)


class Crosses(NamedTuple):
    """The places along x where one line diverged."""

    x: Array
    color: ColorType


def draw_diverged(panel: Panel, crosses: Sequence[Crosses], note: str) -> None:
    """Draw a grey strip where the scores are worst, with a row for each line's crosses. Call this last."""
    rows = [row for row in crosses if len(row.x)]
    if not rows:
        return
    ax = panel.ax
    all_rows = _FEW_ROWS if len(rows) <= 4 else _MANY_ROWS
    row_height = all_rows / (len(rows) + 0.5)  # a triangle of `mark_off_axis` takes half a row
    height = _HEADING + all_rows
    _make_room(panel, height)

    def at(depth: float) -> float:
        """The share of the panel's height that is so far from its bad edge."""
        return 1 - depth if panel.lower_is_better else depth

    # It covers the lines that leave the axis, since those need not have diverged.
    grey = 0.92 * np.array(to_rgb(ax.get_facecolor())) + 0.08 * np.array(to_rgb(ink()))
    strip = Rectangle((0, min(at(0), at(height))), 1, height, color=to_hex(tuple(grey)), linewidth=0)
    strip.set(transform=ax.transAxes, zorder=_ABOVE_LINES)
    ax.add_artist(strip)
    ax.text(0.99, at(_HEADING / 2), "diverged", transform=ax.transAxes, ha="right", va="center", fontsize="small")
    for index, row in enumerate(rows):
        y = np.full(len(row.x), at(_HEADING + row_height * (index + 0.4)))
        ax.plot(row.x, y, "x", color=row.color, transform=ax.get_xaxis_transform(), **_ON_TOP)
    panel.notes.append(note)


def _make_room(panel: Panel, share: float) -> None:
    """Lengthen the axis past its limit, so that the strip hides no score. No tick stands beside the strip."""
    ax = panel.ax
    limits = np.array(ax.get_ylim())
    ticks = ax.get_yticks()
    on_axis = np.isclose(ticks, np.clip(ticks, limits.min(), limits.max()), atol=0)
    ax.set_yticks(ticks[on_axis])

    is_log = ax.get_yscale() == "log"
    bottom, top = np.log(limits) if is_log else limits
    room = (top - bottom) * share / (1 - share)
    longer = np.array([bottom, top + room] if panel.lower_is_better else [bottom - room, top])
    ax.set_ylim(*np.exp(longer) if is_log else longer)


def mark_off_axis(panel: Panel, x: Array, y: Array, color: ColorType) -> Array:
    """Draw a triangle at the end of the axis for each finite value beyond it. Return which values are on the axis."""
    bottom, top = panel.ax.get_ylim()
    is_finite = np.isfinite(y)
    for is_beyond, edge, marker, sign in ((y > top, top, "^", "▲"), (y < bottom, bottom, "v", "▼")):
        places = x[is_finite & is_beyond]
        if len(places):
            panel.ax.plot(places, np.full(len(places), edge), marker, color=color, **_ON_TOP)
            panel.notes.append(f"{sign} is off the axis.")
    return (bottom <= y) & (y <= top)


def write_diverged(panel: Panel) -> None:
    """Say in a panel of what one setting learned how many of its runs diverged, if any did."""
    count = panel.data.diverged[panel.best_row]
    if count:
        ax = panel.ax
        text = f"{count:,} of {panel.data.runs[panel.best_row]:,} runs diverged"
        box = {"facecolor": ax.get_facecolor(), "edgecolor": GREY, "pad": 2}
        ax.text(0.5, 0.95, text, transform=ax.transAxes, ha="center", va="top", bbox=box, zorder=5)
