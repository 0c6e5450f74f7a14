"""Chooses how many panels a figure has in a row, and how large it is. Lengths are in inches."""

import math
from collections.abc import Sequence

import numpy as np

from rlrun.plots.panel import Panel
from rlrun.plots.placement import WantedSize
from rlrun.results.views import View

_NAME_ROOM = 0.2  # along an axis, for each name on it


def column_count(view: View, panel_count: int) -> int:
    """Return the number of panels in a row."""
    if view.columns:
        return min(panel_count, view.columns)
    if view.size is None:
        if view.kind == "policy" or panel_count == 4:
            return min(panel_count, 2)
        return min(panel_count, 3 if panel_count <= 9 else 4)
    if len(view.size) == 1:
        least_width = 1.6 if panel_count > 3 else 2.1
        return int(np.clip(view.size[0] // least_width, 1, panel_count))
    width, height = view.size

    def panel_height(columns: int) -> float:
        """A panel is a third wider than high, and the legend and the note take an inch."""
        rows = math.ceil(panel_count / columns)
        return min(0.75 * width / columns, (height - 1) / rows)

    return max(range(1, panel_count + 1), key=panel_height)


def wanted_size(panels: Sequence[Panel], columns: int) -> WantedSize:
    """Return the view's own size, or else one that suits these panels."""
    size = panels[0].view.size
    if size is None:
        cell_width = _cell_width(panels, columns)
        return WantedSize(cell_width * columns, None, _panel_height(panels, cell_width))
    height = size[1] if len(size) == 2 else None
    return WantedSize(size[0], height, _panel_height(panels, size[0] / columns))


def _cell_width(panels: Sequence[Panel], columns: int) -> float:
    if len(panels) == 1:
        width = 5.6
    elif columns <= 2:
        width = 4.0
    else:
        width = 3.1
    names = max(len(panel.tick_names.get(panel.ax.xaxis, ())) for panel in panels)
    width = max(width, 1 + _NAME_ROOM * names)
    if panels[0].view.kind == "policy":
        squares_across = np.ptp(panels[0].ax.get_xlim())
        width = max(width, min(0.45 * squares_across, 5.4))
    if panels[0].view.kind == "winners":  # a table, whose texts need room
        cases = max(np.ptp(panel.ax.get_xlim()) for panel in panels)
        width = max(width, 1.3 + 0.8 * cases)
    return width


def _panel_height(panels: Sequence[Panel], cell_width: float) -> float:
    first = panels[0]
    names = max(len(panel.tick_names.get(panel.ax.yaxis, ())) for panel in panels)
    if first.view.kind == "across":
        return max(0.8, 1.5 * _NAME_ROOM * names)
    height = max(0.62 * (cell_width - 0.5), _NAME_ROOM * names)
    if first.view.kind == "policy":
        squares_across = np.ptp(first.ax.get_xlim())
        squares_up = np.ptp(first.ax.get_ylim())
        return min(height, (cell_width - 0.7) * squares_up / squares_across)
    return height
