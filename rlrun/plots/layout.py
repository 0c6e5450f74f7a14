"""Places panels, legends and texts by measuring them, so that nothing overlaps or leaves the page. All in inches.

Matplotlib's constrained layout neither wraps nor adds room, and takes longer than the drawing.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import LayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from rlrun.plots.legends import Entries, add_legend, shared_entries
from rlrun.plots.text import extent, renderer, wrap
from rlrun.plots.ticks import clear_corner, fit_names, thin
from rlrun.results.views import INSIDE

PAD, GAP = 0.05, 0.1  # around the page, and between its parts
MIN_PANEL = 0.6
_BAR_WIDTH = 0.1
_MAX_SIDE_LEGEND = 3.0
_LEGEND_ROWS_PER_PANEL = 14
_MAX_PASSES = 6


@dataclass
class Cell:
    """A panel, and what belongs to it."""

    ax: Axes
    entries: Entries
    names: Mapping[Axis, Sequence[str]] = field(default_factory=dict)  # of the axes whose ticks are names
    color_bar: Axes | None = None
    legend: Legend | None = None  # below it


class Size(NamedTuple):
    """What is wanted of a figure. One that cannot hold its panels grows."""

    width: float
    height: float | None  # by default, what panels of `panel_height` need
    panel_height: float
    may_widen: bool  # for a legend at the side


class Layout(LayoutEngine):
    """As a figure's layout engine, it follows later changes of its size and texts."""

    _adjust_compatible = False
    _colorbar_gridspec = False

    def __init__(
        self, figure: Figure, cells: list[Cell], columns: int, title: Text, note: Text, legend: str, rc: Any
    ) -> None:
        super().__init__()
        self.figure, self.cells, self.columns, self.rows = figure, cells, columns, math.ceil(len(cells) / columns)
        self.title, self.note, self.legend_place, self.rc = title, note, legend, rc
        self.below: Legend | None = None
        self.beside: Legend | None = None
        self.panel_size = np.ones(2)
        self._arranged_size = (0.0, 0.0)
        self._unwrapped: dict[Text, tuple[str, str]] = {}  # as it was given, and as it was last shown
        self._tick_points = {name: FontProperties(size=rcParams[f"{name}tick.labelsize"]).get_size() for name in "xy"}  # type: ignore[index]
        # The number of ticks follows their size, which Matplotlib would otherwise look up again when it draws.
        for ax in figure.axes:
            ax.xaxis.set_tick_params(labelsize=self._tick_points["x"])
            ax.yaxis.set_tick_params(labelsize=self._tick_points["y"])

    def set(self) -> None:
        """It has no parameters."""

    def execute(self, fig: Figure) -> None:
        width, height = fig.get_size_inches()
        size = Size(width, height, panel_height=height, may_widen=False)
        with rc_context(self.rc):
            if (width, height) == self._arranged_size:
                self._place(size, may_grow=False)
            else:
                self.arrange(size, may_grow=False)

    def arrange(self, size: Size, may_grow: bool = True) -> None:
        """Wrapping and thinning change the room for the panels, and that changes what fits, so this repeats."""
        self._add_legends(size)
        if self.beside and size.may_widen:
            size = size._replace(width=size.width + self._extent(self.beside).width + GAP)
        self._wrap(self.title, size.width - 4 * PAD)
        self._wrap(self.note, 0.96 * size.width - 2 * PAD)
        self._place(size, may_grow)
        for _ in range(_MAX_PASSES):
            before = self.panel_size
            for cell in self.cells:
                self._fit_texts(cell)
            self._place(size, may_grow)
            if np.allclose(self.panel_size, before, rtol=0, atol=0.005):
                break
        if any(map(self._overfills, self.cells)):
            self.legend_place = "below"
            self.arrange(size, may_grow)
        self._arranged_size = tuple(self.figure.get_size_inches())  # type: ignore[assignment]

    def _overfills(self, cell: Cell) -> bool:
        """Whether a legend within a panel is larger than the panel."""
        legend = cell.ax.get_legend() if self.legend_place in INSIDE else None
        return legend is not None and bool((np.add(self._extent(legend).size, GAP) > self.panel_size).any())

    def _add_legends(self, size: Size) -> None:
        for legend in filter(None, [self.below, self.beside, *(cell.ax.get_legend() for cell in self.cells)]):
            legend.remove()
        self.below = self.beside = None
        if self.legend_place == "none" or not any(cell.entries for cell in self.cells):
            return
        shared, cell_width = shared_entries([cell.entries for cell in self.cells]), size.width / self.columns
        if self.legend_place in INSIDE:
            for cell in self.cells[:1] if shared else self.cells:
                add_legend(cell.ax, shared or cell.entries, cell_width - 0.7, one_column=True, place=self.legend_place)
        elif not shared:
            for cell in (cell for cell in self.cells if cell.entries):
                cell.legend = add_legend(cell.ax, cell.entries, cell_width - GAP, one_column=False, place="upper left")
        elif self.legend_place == "right" or (
            self.legend_place == "auto" and size.may_widen and len(shared) <= _LEGEND_ROWS_PER_PANEL * self.rows
        ):
            room = _MAX_SIDE_LEGEND if size.may_widen else 0.4 * size.width
            self.beside = add_legend(self.figure, shared, room, one_column=True, place="upper left")
        else:
            self.below = add_legend(self.figure, shared, size.width - 2 * PAD, one_column=False, place="upper left")

    def _wrap(self, text: Text, inches: float) -> None:
        given, shown = self._unwrapped.get(text, ("", ""))
        given = given if text.get_text() == shown else text.get_text()
        wrap(text, given, inches)
        self._unwrapped[text] = given, text.get_text()

    def _fit_texts(self, cell: Cell) -> None:
        width, height = self.panel_size
        self._wrap(cell.ax.title, width + GAP)
        self._wrap(cell.ax.xaxis.label, width + GAP)
        axes: list[Axis] = [cell.ax.xaxis, cell.ax.yaxis, *([cell.color_bar.yaxis] if cell.color_bar else [])]
        for axis in axes[1:]:
            self._wrap(axis.label, height + 2 * GAP)
        for axis in axes:
            if axis in cell.names:
                fit_names(axis, cell.names[axis], self._tick_points["x" if axis is cell.ax.xaxis else "y"])
            else:
                thin(axis)
        clear_corner(cell.ax)

    def _extent(self, artist: Any) -> Bbox:
        box = artist.get_tightbbox(renderer(self.figure.dpi))
        return Bbox(box.get_points() / self.figure.dpi) if box else Bbox.null()

    def _overhang(self, cell: Cell) -> list[float]:
        """How far a panel's texts reach past it: to the left, below, to the right and above."""
        ax, dpi = cell.ax, self.figure.dpi
        ax.apply_aspect()
        frame = Bbox(ax.bbox.get_points() / dpi)
        parts = [frame.padded(0.03), self._extent(ax.xaxis), self._extent(ax.yaxis)]
        if ax.title.get_text():
            parts.append(extent(ax.title))
        if cell.color_bar:
            bar, own = self._extent(cell.color_bar.yaxis), cell.color_bar.bbox.get_points() / dpi
            reach = bar.x1 - own[1, 0] + _BAR_WIDTH + GAP
            parts.append(Bbox([[frame.x0, frame.y0 - GAP], [frame.x1 + reach, frame.y1 + GAP]]))
        whole = Bbox.union([part for part in parts if np.isfinite(part.get_points()).all()])
        return [frame.x0 - whole.x0, frame.y0 - whole.y0, whole.x1 - frame.x1, whole.y1 - frame.y1]

    def _place(self, size: Size, may_grow: bool) -> None:
        overhangs, legend_heights = np.zeros((self.rows * self.columns, 4)), np.zeros(self.rows * self.columns)
        for index, cell in enumerate(self.cells):
            overhangs[index] = self._overhang(cell)
            legend_heights[index] = self._extent(cell.legend).height + PAD if cell.legend else 0
        by_cell = overhangs.reshape(self.rows, self.columns, 4)
        left, right = by_cell[..., 0].max(axis=0), by_cell[..., 2].max(axis=0)
        bottom, top = by_cell[..., 1].max(axis=1), by_cell[..., 3].max(axis=1)
        legends = legend_heights.reshape(self.rows, self.columns).max(axis=1)

        title, note = (extent(text).height + PAD if text.get_text() else 0 for text in (self.title, self.note))
        below = self._extent(self.below).size if self.below else np.zeros(2)
        beside = self._extent(self.beside).size + np.array([GAP, 0]) if self.beside else np.zeros(2)
        used_width = 2 * PAD + left.sum() + right.sum() + GAP * (self.columns - 1) + beside[0]
        margins = 2 * PAD + title + note + (below[1] + PAD if self.below else 0)
        used_height = margins + top.sum() + bottom.sum() + legends.sum() + GAP * (self.rows - 1)

        width, height = size.width, size.height or used_height + self.rows * size.panel_height
        if may_grow:
            least_height = min(MIN_PANEL, size.panel_height)
            width = max(width, used_width + self.columns * MIN_PANEL)
            height = max(height, used_height + self.rows * least_height, margins + beside[1])
            self.figure.set_size_inches(width, height)
        self.panel_size = np.maximum([(width - used_width) / self.columns, (height - used_height) / self.rows], 0.1)

        page, (panel_width, panel_height) = np.array([width, height]), self.panel_size
        xs = PAD + np.cumsum(left + right + panel_width + GAP) - (right + panel_width + GAP)
        row_heights = top + panel_height + bottom + legends + GAP
        ys = height - PAD - title - np.cumsum(row_heights) + bottom + legends + GAP
        for index, cell in enumerate(self.cells):
            row, column = divmod(index, self.columns)
            _set_frame(cell.ax, [xs[column], ys[row], panel_width, panel_height], page)
            if cell.color_bar:
                _set_frame(cell.color_bar, [xs[column] + panel_width + GAP, ys[row], _BAR_WIDTH, panel_height], page)
            if cell.legend:
                x = (column + 0.5) * width / self.columns - self._extent(cell.legend).width / 2
                self._set_corner(cell.legend, x, ys[row] - bottom[row] - PAD)

        self.title.set_position((0.5, 1 - PAD / height))
        self.note.set_position((0.5, PAD / height))
        if self.below:
            self._set_corner(self.below, (width - below[0]) / 2, PAD + note + below[1])
        if self.beside:
            middle = (ys[0] + panel_height + ys[-1]) / 2
            highest = np.clip(middle + beside[1] / 2, PAD + note + beside[1], height - PAD - title)
            self._set_corner(self.beside, width - PAD - beside[0] + GAP, highest)

    def _set_corner(self, legend: Legend, x: float, y: float) -> None:
        """The upper left one. It is a share of the figure, since saving with a tight box moves the origin."""
        legend.borderaxespad = 0
        legend.set_bbox_to_anchor(np.array([x, y]) / self.figure.get_size_inches(), self.figure.transFigure)


def _set_frame(ax: Axes, frame: list[float], page: Any) -> None:
    ax.set_position(tuple(frame / np.tile(page, 2)))
    ax.set_in_layout(True)
