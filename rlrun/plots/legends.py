"""Decides whether panels can share a legend, and how many columns a legend has."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist, getp
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from rlrun.plots.text import extent, wrap
from rlrun.plots.ticks import POINTS_PER_INCH
from rlrun.results.views import InsidePlace

Entries = dict[str, Artist]  # the lines of a legend, by their labels
_MIN_LABEL_EMS = 5
_MAX_COLUMNS = 12


class _Appearance(NamedTuple):
    """What a reader tells lines apart by."""

    color: object
    pattern: tuple[object, ...]  # its marker and its dashes


def entries_of(ax: Axes) -> Entries:
    """Return the lines of a panel that have a label."""
    handles, labels = ax.get_legend_handles_labels()
    return dict(zip(labels, handles, strict=True))


def shared_entries(by_panel: Sequence[Entries]) -> Entries | None:
    """Return one legend for all panels, or None if a label or an appearance means different things in them."""
    merged: Entries = {}
    for entries in by_panel:
        merged |= entries
    meanings: dict[_Appearance, set[str]] = {}
    for entries in by_panel:
        for appearance, labels in _labels_by_appearance(entries).items():
            if meanings.setdefault(appearance, labels) != labels:
                return None
            if any(_appearance(merged[label]).pattern != appearance.pattern for label in labels):
                return None
    return merged


def _labels_by_appearance(entries: Entries) -> dict[_Appearance, set[str]]:
    labels: dict[_Appearance, set[str]] = {}
    for label, line in entries.items():
        labels.setdefault(_appearance(line), set()).add(label)
    return labels


def _appearance(line: Artist) -> _Appearance:
    # Matplotlib does not tell one dash pattern from another, so a line that has one carries it as its gid.
    pattern = tuple(getp(line, name) for name in ("marker", "fillstyle", "linestyle", "gid"))
    return _Appearance(getp(line, "color"), pattern)


def add_legend(
    owner: Figure | Axes, entries: Entries, inches: float, one_column: bool, place: InsidePlace = "upper left"
) -> Legend:
    """Add a legend that is at most so many inches wide, with long labels wrapped, in as many columns as fit."""
    probe = Text(fontsize=rcParams["legend.fontsize"])
    probe.set_figure(owner if isinstance(owner, Figure) else owner.figure)
    em = float(probe.get_fontsize()) / POINTS_PER_INCH  # the unit of a legend's rcParams, in inches
    handle = em * (rcParams["legend.handlelength"] + rcParams["legend.handletextpad"])
    room = 0.97 * inches - 2 * em * rcParams["legend.borderpad"]  # other formats set text a little differently

    labels = []
    widths = []
    for label in entries:
        wrap(probe, label, max(room - handle, _MIN_LABEL_EMS * em))
        labels.append(probe.get_text())
        widths.append(handle + extent(probe).width)
    columns = 1 if one_column else _column_count(widths, room, em)
    return owner.legend(list(entries.values()), labels, ncols=columns, loc=place)


def _column_count(widths: list[float], room: float, em: float) -> int:
    """Return the fewest columns that give the fewest rows, among those that fit in the room."""
    best = 1
    for count in range(2, min(len(widths), _MAX_COLUMNS) + 1):
        columns = np.array_split(np.array(widths), count)
        gaps = (count - 1) * em * rcParams["legend.columnspacing"]
        width = sum(column.max() for column in columns) + gaps
        saves_a_row = math.ceil(len(widths) / count) < math.ceil(len(widths) / best)
        if width <= room and saves_a_row:
            best = count
    return best
