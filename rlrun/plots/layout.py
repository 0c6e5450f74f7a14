"""Fits a figure's legends, texts and ticks to its size, so that nothing overlaps or leaves the page.

Matplotlib's constrained layout neither wraps nor adds room, and takes longer than the drawing. Lengths are in inches.
"""

from typing import NamedTuple

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import LayoutEngine
from matplotlib.text import Text

from rlrun.plots.legends import add_legend, shared_entries
from rlrun.plots.placement import GAP, PAD, Cell, Page, Size, WantedSize, place
from rlrun.plots.rc import Rc
from rlrun.plots.text import wrap
from rlrun.plots.ticks import clear_corner, fit_names, thin
from rlrun.results.views import INSIDE, LegendPlace

_SIDE_LEGEND_SHARE = 0.3  # of the width, at most
_MAX_PASSES = 6
_SETTLED = 0.005  # a pass that changes the panels by no more than this is the last


class _Wrapped(NamedTuple):
    """A text's content as it was given, and as it was last shown."""

    given: str
    shown: str


class Layout(LayoutEngine):
    """Arranges a page. As a figure's layout engine, it also follows later changes of the figure's size and texts."""

    # Matplotlib asks every layout engine for these two.
    _adjust_compatible = False
    _colorbar_gridspec = False

    def __init__(self, page: Page, legend_place: LegendPlace, rc: Rc) -> None:
        super().__init__()
        self.page = page
        self.legend_place = legend_place
        self.rc = rc
        self._arranged_size = Size(0, 0)
        self._wrapped: dict[Text, _Wrapped] = {}
        self._x_tick_size = FontProperties(size=rcParams["xtick.labelsize"]).get_size()
        self._y_tick_size = FontProperties(size=rcParams["ytick.labelsize"]).get_size()
        # The number of ticks follows their size, which Matplotlib would otherwise look up again when it draws.
        for ax in page.figure.axes:
            ax.xaxis.set_tick_params(labelsize=self._x_tick_size)
            ax.yaxis.set_tick_params(labelsize=self._y_tick_size)

    def set(self) -> None:
        """Do nothing, since this engine has no parameters."""

    def execute(self, fig: Figure) -> None:
        """Fit the page to the figure's present size. Matplotlib calls this each time that it draws."""
        size = Size(*fig.get_size_inches())
        wanted = WantedSize(size.width, size.height, panel_height=size.height, may_grow=False)
        with rc_context(self.rc):
            if size == self._arranged_size:
                place(self.page, wanted)
            else:
                self.arrange(wanted)

    def arrange(self, wanted: WantedSize) -> None:
        """Add the legends, fit the texts, and put every part of the page in its place."""
        page = self.page
        self._remove_legends()
        self._add_legends(wanted)
        self._wrap(page.title, wanted.width - 4 * PAD)
        self._wrap(page.note, 0.96 * wanted.width - 2 * PAD)

        # Wrapping and thinning change the room for the panels, and that changes what fits, so this repeats.
        panel = place(page, wanted)
        for _ in range(_MAX_PASSES):
            for cell in page.cells:
                self._fit_texts(cell, panel)
            before = panel
            panel = place(page, wanted)
            if np.allclose(panel, before, rtol=0, atol=_SETTLED):
                break

        if self.legend_place in INSIDE and any(self._legend_overfills(cell, panel) for cell in page.cells):
            self.legend_place = "below"
            self.arrange(wanted)
        self._arranged_size = Size(*page.figure.get_size_inches())

    def _legend_overfills(self, cell: Cell, panel: Size) -> bool:
        legend = cell.ax.get_legend()
        if legend is None:
            return False
        box = self.page.box(legend)
        return box.width + GAP > panel.width or box.height + GAP > panel.height

    def _remove_legends(self) -> None:
        page = self.page
        of_cells = [cell.ax.get_legend() for cell in page.cells]
        for legend in [page.legend_below, page.legend_beside, *of_cells]:
            if legend is not None:
                legend.remove()
        page.legend_below = None
        page.legend_beside = None

    def _add_legends(self, wanted: WantedSize) -> None:
        page = self.page
        if self.legend_place == "none" or not any(cell.entries for cell in page.cells):
            return
        shared = shared_entries([cell.entries for cell in page.cells])
        cell_width = wanted.width / page.columns
        if self.legend_place in INSIDE:
            room = cell_width - 0.7  # the ticks and the axis's label take the rest
            if shared:
                add_legend(page.cells[0].ax, shared, room, one_column=True, place=self.legend_place)
            else:
                for cell in page.cells:
                    add_legend(cell.ax, cell.entries, room, one_column=True, place=self.legend_place)
        elif not shared:
            for cell in page.cells:
                if cell.entries:
                    cell.legend = add_legend(cell.ax, cell.entries, cell_width - GAP, one_column=False)
        elif self.legend_place == "right":
            page.legend_beside = add_legend(page.figure, shared, _SIDE_LEGEND_SHARE * wanted.width, one_column=True)
        else:
            page.legend_below = add_legend(page.figure, shared, wanted.width - 2 * PAD, one_column=False)

    def _wrap(self, text: Text, inches: float) -> None:
        """Wrap a text anew from its content as it was given, which the user may have changed since."""
        given = text.get_text()
        earlier = self._wrapped.get(text)
        if earlier is not None and earlier.shown == given:
            given = earlier.given
        wrap(text, given, inches)
        self._wrapped[text] = _Wrapped(given, text.get_text())

    def _fit_texts(self, cell: Cell, panel: Size) -> None:
        upright_axes: list[Axis] = [cell.ax.yaxis]
        if cell.color_bar:
            upright_axes.append(cell.color_bar.yaxis)
        self._wrap(cell.ax.title, panel.width + GAP)
        self._wrap(cell.ax.xaxis.label, panel.width + GAP)
        for axis in upright_axes:
            self._wrap(axis.label, panel.height + 2 * GAP)
        for axis in [cell.ax.xaxis, *upright_axes]:
            if axis in cell.tick_names:
                font_size = self._x_tick_size if isinstance(axis, XAxis) else self._y_tick_size
                fit_names(axis, cell.tick_names[axis], font_size)
            else:
                thin(axis)
        clear_corner(cell.ax)
