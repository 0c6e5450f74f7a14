"""Which legends a figure needs, and their columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from rlrun.plots.text import extent, wrap

Entries = dict[str, Any]  # a line by its label
_MIN_LABEL_EMS = 5


def entries_of(ax: Axes) -> Entries:
    handles, labels = ax.get_legend_handles_labels()
    return dict(zip(labels, handles, strict=True))


def shared_entries(by_panel: Sequence[Entries]) -> Entries | None:
    """One legend for all panels, unless a look or a label means different things in them, as when settings differ."""
    merged = {label: line for entries in by_panel for label, line in entries.items()}
    labels_by_look: dict[tuple[Any, ...], set[frozenset[str]]] = {}
    for entries in by_panel:
        for look in {_look(line) for line in entries.values()}:
            labels = frozenset(label for label, line in entries.items() if _look(line) == look)
            labels_by_look.setdefault(look, set()).add(labels)
        if any(_look(line)[1:] != _look(merged[label])[1:] for label, line in entries.items()):
            return None
    return merged if all(len(labels) == 1 for labels in labels_by_look.values()) else None


def _look(line: Any) -> tuple[Any, ...]:
    """Matplotlib does not tell one dash pattern from another, so a line that has one carries it as its gid."""
    return line.get_color(), line.get_marker(), line.get_fillstyle(), line.get_linestyle(), line.get_gid()


def add_legend(owner: Figure | Axes, entries: Entries, inches: float, one_column: bool, place: str) -> Legend:
    """In as many columns as fit in this width, with long labels wrapped."""
    probe = Text(fontsize=rcParams["legend.fontsize"])
    probe.set_figure(owner.figure)  # type: ignore[arg-type]
    em = float(probe.get_fontsize()) / 72
    handle = em * (rcParams["legend.handlelength"] + rcParams["legend.handletextpad"])
    room = 0.97 * inches - 2 * em * rcParams["legend.borderpad"]  # other formats set text a little differently

    labels, widths = [], []
    for label in entries:
        wrap(probe, label, max(room - handle, _MIN_LABEL_EMS * em))
        labels.append(probe.get_text())
        widths.append(handle + extent(probe).width)

    def width_in(columns: int) -> float:
        gaps = (columns - 1) * em * rcParams["legend.columnspacing"]
        return float(sum(column.max() for column in np.array_split(np.array(widths), columns)) + gaps)

    fitting = [columns for columns in range(2, min(len(labels), 12) + 1) if width_in(columns) <= room]
    # Of those with the fewest rows, the most even.
    columns = 1 if one_column else min([1, *fitting], key=lambda columns: -(-len(labels) // columns))
    return owner.legend(list(entries.values()), labels, ncols=columns, loc=place)  # type: ignore[call-overload]
