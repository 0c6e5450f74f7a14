"""Measures what surrounds the panels of a figure, and gives the panels the rest of the page. All is in inches."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from rlrun.plots.legends import Entries
from rlrun.plots.text import extent, renderer
from rlrun.values import Array

PAD = 0.05  # around the page
GAP = 0.1  # between its parts
_MIN_PANEL = 0.6  # a figure grows to give each panel this much
_SMALLEST_PANEL = 0.1  # in a figure that may not grow
_COLOR_BAR_WIDTH = 0.1


class Size(NamedTuple):
    """A width and a height."""

    width: float
    height: float


class WantedSize(NamedTuple):
    """The size that a figure should have."""

    width: float
    height: float | None  # None for whatever panels of `panel_height` need
    panel_height: float
    may_grow: bool = True  # whether a figure that cannot hold its panels becomes larger


@dataclass
class Cell:
    """A panel's axes, and what belongs to them."""

    ax: Axes
    entries: Entries
    tick_names: Mapping[Axis, Sequence[str]]
    color_bar: Axes | None = None
    legend: Legend | None = None  # below the panel


@dataclass
class Page:
    """A figure's cells, row by row, and the texts and legends that they share."""

    figure: Figure
    cells: list[Cell]
    columns: int
    title: Text
    note: Text
    legend_below: Legend | None = None
    legend_beside: Legend | None = None

    @property
    def rows(self) -> int:
        """The number of rows of cells."""
        return math.ceil(len(self.cells) / self.columns)

    def box(self, artist: Artist) -> Bbox:
        """Return the box around a part of the figure."""
        pixels = artist.get_tightbbox(renderer(self.figure.dpi))
        if pixels is None:
            return Bbox.null()
        return Bbox(pixels.get_points() / self.figure.dpi)


class _Margins(NamedTuple):
    """How far texts and legends reach past the panels, for each column or each row."""

    left: Array
    right: Array
    top: Array
    bottom: Array
    legend: Array  # below `bottom`


def place(page: Page, wanted: WantedSize) -> Size:
    """Move every part of the page to its place, and return the size that a panel then has."""
    margins = _margins(page)
    below = _legend_size(page, page.legend_below)
    beside = _legend_size(page, page.legend_beside)
    beside_room = beside.width + GAP if page.legend_beside else 0
    below_room = below.height + PAD if page.legend_below else 0
    title_room = _text_room(page.title)
    note_room = _text_room(page.note)

    # What is used by all but the panels themselves.
    used_width = 2 * PAD + margins.left.sum() + margins.right.sum() + GAP * (page.columns - 1) + beside_room
    outer_height = 2 * PAD + title_room + note_room + below_room
    used_height = outer_height + margins.top.sum() + margins.bottom.sum() + margins.legend.sum() + GAP * (page.rows - 1)

    width = wanted.width
    height = wanted.height or used_height + page.rows * wanted.panel_height
    if wanted.may_grow:
        least_panel_height = min(_MIN_PANEL, wanted.panel_height)
        width = max(width, used_width + page.columns * _MIN_PANEL)
        height = max(height, used_height + page.rows * least_panel_height, outer_height + beside.height)
        page.figure.set_size_inches(width, height)
    panel = Size(
        width=max((width - used_width) / page.columns, _SMALLEST_PANEL),
        height=max((height - used_height) / page.rows, _SMALLEST_PANEL),
    )

    top = height - PAD - title_room
    bottoms = _place_cells(page, margins, panel, top)
    page.title.set_position((0.5, 1 - PAD / height))
    page.note.set_position((0.5, PAD / height))
    if page.legend_below:
        _move_legend(page, page.legend_below, (width - below.width) / 2, PAD + note_room + below.height)
    if page.legend_beside:
        middle = (bottoms[0] + panel.height + bottoms[-1]) / 2
        legend_top = np.clip(middle + beside.height / 2, PAD + note_room + beside.height, top)
        _move_legend(page, page.legend_beside, width - PAD - beside_room + GAP, legend_top)
    return panel


def _text_room(text: Text) -> float:
    return extent(text).height + PAD if text.get_text() else 0


def _legend_size(page: Page, legend: Legend | None) -> Size:
    return Size(*page.box(legend).size) if legend else Size(0, 0)


def _margins(page: Page) -> _Margins:
    """A column or a row has the largest margin that any of its cells needs."""
    left, right = np.zeros((2, page.columns))
    top, bottom, legend = np.zeros((3, page.rows))
    for index, cell in enumerate(page.cells):
        row, column = divmod(index, page.columns)
        cell.ax.apply_aspect()
        frame = Bbox(cell.ax.bbox.get_points() / page.figure.dpi)
        whole = _box_with_texts(page, cell, frame)
        left[column] = max(left[column], frame.x0 - whole.x0)
        right[column] = max(right[column], whole.x1 - frame.x1)
        top[row] = max(top[row], whole.y1 - frame.y1)
        bottom[row] = max(bottom[row], frame.y0 - whole.y0)
        if cell.legend:
            legend[row] = max(legend[row], page.box(cell.legend).height + PAD)
    return _Margins(left, right, top, bottom, legend)


def _box_with_texts(page: Page, cell: Cell, frame: Bbox) -> Bbox:
    """Return the box around a panel's frame, its ticks, labels and title, and its colour bar."""
    parts = [frame.padded(0.03), page.box(cell.ax.xaxis), page.box(cell.ax.yaxis)]
    if cell.ax.title.get_text():
        parts.append(extent(cell.ax.title))
    if cell.color_bar:
        texts_width = page.box(cell.color_bar.yaxis).x1 - cell.color_bar.bbox.x1 / page.figure.dpi
        reach = texts_width + _COLOR_BAR_WIDTH + GAP
        parts.append(Bbox.from_extents(frame.x0, frame.y0 - GAP, frame.x1 + reach, frame.y1 + GAP))
    return Bbox.union([part for part in parts if np.isfinite(part.get_points()).all()])


def _place_cells(page: Page, margins: _Margins, panel: Size, top: float) -> Array:
    """Lay the cells out downward from `top`, and return the lower edge of each row's panels."""
    column_ends = PAD + np.cumsum(margins.left + margins.right + panel.width + GAP)
    lefts = column_ends - (margins.right + panel.width + GAP)
    row_ends = top - np.cumsum(margins.top + panel.height + margins.bottom + margins.legend + GAP)
    bottoms = row_ends + margins.bottom + margins.legend + GAP
    for index, cell in enumerate(page.cells):
        row, column = divmod(index, page.columns)
        _move_axes(page, cell.ax, lefts[column], bottoms[row], panel)
        if cell.color_bar:
            bar_left = lefts[column] + panel.width + GAP
            _move_axes(page, cell.color_bar, bar_left, bottoms[row], Size(_COLOR_BAR_WIDTH, panel.height))
        if cell.legend:
            middle = (column + 0.5) * page.figure.get_figwidth() / page.columns
            legend_left = middle - page.box(cell.legend).width / 2
            _move_legend(page, cell.legend, legend_left, bottoms[row] - margins.bottom[row] - PAD)
    return bottoms


def _move_axes(page: Page, ax: Axes, left: float, bottom: float, size: Size) -> None:
    width, height = page.figure.get_size_inches()
    ax.set_position((left / width, bottom / height, size.width / width, size.height / height))
    ax.set_in_layout(True)  # setting a position has turned it off


def _move_legend(page: Page, legend: Legend, left: float, top: float) -> None:
    width, height = page.figure.get_size_inches()
    legend.borderaxespad = 0
    # The corner is given as a share of the figure, since saving with a tight box moves the origin.
    legend.set_bbox_to_anchor((left / width, top / height), page.figure.transFigure)
