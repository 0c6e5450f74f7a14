"""Keeps the labels of ticks from colliding."""

from collections.abc import Sequence
from itertools import pairwise

from matplotlib.artist import getp
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator, ScalarFormatter, StrMethodFormatter
from matplotlib.transforms import Bbox

from rlrun.plots.text import extent, filled

POINTS_PER_INCH = 72
_X_GAP = 0.05  # inches between two labels
_Y_GAP = 0.01
_MAX_NAME_LINES = 3
_MAX_NAME_COLUMNS = 18  # characters in a line of a name
# The ways to write names below their ticks, from the best on: the characters in a line, and a factor for the size.
_LEVEL_NAMES = ((_MAX_NAME_COLUMNS, 1), (11, 1), (11, 0.85), (8, 0.85), (5, 0.85))


def _shown_labels(axis: Axis) -> dict[float, Text]:
    """Return the labels within an axis's limits, by their places."""
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (high - low) if axis.get_scale() == "linear" else 0
    shown = {}
    for place, label in zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False):
        if low - slack <= place <= high + slack and label.get_text():
            shown[place] = label
    return shown


def _labels_collide(axis: Axis) -> bool:
    boxes = [extent(label) for label in _shown_labels(axis).values()]
    if isinstance(axis, XAxis):
        spans = sorted((box.x0, box.x1) for box in boxes)
        gap = _X_GAP
    else:
        spans = sorted((box.y0, box.y1) for box in boxes)
        gap = _Y_GAP
    return any(end + gap > next_start for (_, end), (next_start, _) in pairwise(spans))


def drop_offset(axis: Axis) -> None:
    """Write each tick's number in full. Matplotlib would put a common factor or offset where the title is."""
    formatter = axis.get_major_formatter()
    if not isinstance(formatter, ScalarFormatter):
        return
    formatter.set_useOffset(False)
    largest = max(abs(limit) for limit in axis.get_view_interval())
    if not 1e-3 <= largest < 1e5:
        axis.set_major_formatter(StrMethodFormatter("{x:.4g}"))


def thin(axis: Axis) -> None:
    """Leave out numbers along an axis until the rest fit."""
    if not _labels_collide(axis):
        return
    locator = axis.get_major_locator()
    if isinstance(locator, MaxNLocator):
        for bins in range(len(_shown_labels(axis)), 0, -1):
            locator.set_params(nbins=bins)
            if not _labels_collide(axis):
                return
    shown = _shown_labels(axis)
    places = list(shown)
    texts = [label.get_text() for label in shown.values()]
    for stride in range(2, len(places) + 1):
        axis.set_ticks(places[::stride], texts[::stride])
        if not _labels_collide(axis):
            return


def clear_corner(ax: Axes) -> None:
    """Lower the labels along x if the first one meets the lowest along y."""
    along_x = _shown_labels(ax.xaxis)
    along_y = _shown_labels(ax.yaxis)
    if not along_x or not along_y:
        return
    overlap = Bbox.intersection(extent(along_x[min(along_x)]), extent(along_y[min(along_y)]))
    if overlap is not None:
        pad = getp(ax.xaxis.get_major_ticks()[0], "pad")
        ax.xaxis.set_tick_params(pad=pad + POINTS_PER_INCH * overlap.height + 1)


def fit_names(axis: Axis, names: Sequence[str], font_size: float) -> None:
    """Make the names along an axis fit. None may be left out, so they are wrapped, then turned, and then shrunk."""
    longest = max(len(name) for name in names)
    rotation = 0
    if isinstance(axis, XAxis):
        for columns, factor in _LEVEL_NAMES:
            if longest <= _MAX_NAME_LINES * columns:
                _write_names(axis, names, columns, rotation, factor * font_size)
                if not _labels_collide(axis):
                    return
        rotation = 90
    if longest > _MAX_NAME_COLUMNS:
        _write_names(axis, names, _MAX_NAME_COLUMNS, rotation, font_size)
        if not _labels_collide(axis):
            return
    _write_names(axis, names, longest, rotation, font_size)
    while _labels_collide(axis) and font_size > 1:
        font_size *= 0.9
        _write_names(axis, names, longest, rotation, font_size)


def _write_names(axis: Axis, names: Sequence[str], columns: int, rotation: int, font_size: float) -> None:
    texts = [filled(name, columns, break_words=columns >= _MAX_NAME_COLUMNS) for name in names]
    axis.set_ticks(range(len(names)), texts, rotation=rotation, fontsize=font_size)
