"""Tick labels that do not collide."""

from collections.abc import Sequence
from itertools import pairwise

from matplotlib.artist import getp
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator, ScalarFormatter, StrMethodFormatter
from matplotlib.transforms import Bbox

from rlrun.plots.text import extent, filled

_GAP = {"x": 0.05, "y": 0.01}  # inches between two labels
_MAX_NAME_LINES = 3
_MAX_NAME_COLUMNS = 18  # characters in a line of a name that does not stand below its tick


def shown_labels(axis: Axis) -> dict[float, Text]:
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (high - low) if axis.get_scale() == "linear" else 0
    pairs = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    return {place: label for place, label in pairs if low - slack <= place <= high + slack and label.get_text()}


def _collide(axis: Axis) -> bool:
    name = "x" if axis is axis.axes.xaxis else "y"
    boxes = map(extent, shown_labels(axis).values())
    spans = sorted(tuple(box.intervalx if name == "x" else box.intervaly) for box in boxes)
    return any(first[1] + _GAP[name] > second[0] for first, second in pairwise(spans))


def drop_offset(axis: Axis) -> None:
    """Matplotlib would put a common factor or offset at the axis's end, where the title is."""
    if isinstance(formatter := axis.get_major_formatter(), ScalarFormatter):
        formatter.set_useOffset(False)
        if not 1e-3 <= max(map(abs, axis.get_view_interval())) < 1e5:
            axis.set_major_formatter(StrMethodFormatter("{x:.4g}"))


def thin(axis: Axis) -> None:
    """Leave out numbers until they fit."""
    if not _collide(axis):
        return
    if isinstance(locator := axis.get_major_locator(), MaxNLocator):
        for bins in range(len(shown_labels(axis)), 0, -1):
            locator.set_params(nbins=bins)
            if not _collide(axis):
                return
    labels = {place: label.get_text() for place, label in shown_labels(axis).items()}
    for stride in range(2, len(labels) + 1):
        axis.set_ticks(list(labels)[::stride], list(labels.values())[::stride])
        if not _collide(axis):
            return


def clear_corner(ax: Axes) -> None:
    """Lower the labels along x if the first one meets the lowest along y."""
    xs, ys = (shown_labels(axis) for axis in (ax.xaxis, ax.yaxis))
    if xs and ys and (common := Bbox.intersection(extent(xs[min(xs)]), extent(ys[min(ys)]))):
        pad = getp(ax.xaxis.get_major_ticks()[0], "pad")
        ax.xaxis.set_tick_params(pad=pad + 72 * common.height + 1)


def fit_names(axis: Axis, names: Sequence[str], points: float) -> None:
    """Names cannot be left out, so they are wrapped, then turned upright, and then made smaller than `points`."""
    on_x, longest = axis is axis.axes.xaxis, max(map(len, names))

    def fits(columns: int, rotation: int, size: float) -> bool:
        texts = [filled(name, columns, break_words=columns >= _MAX_NAME_COLUMNS) for name in names]
        axis.set_ticks(range(len(names)), texts, rotation=rotation, fontsize=size)
        return not _collide(axis)

    for columns, size in ((_MAX_NAME_COLUMNS, 1), (11, 1), (11, 0.85), (8, 0.85), (5, 0.85)) if on_x else ():
        if longest <= _MAX_NAME_LINES * columns and fits(columns, 0, size * points):
            return
    rotation = 90 if on_x else 0
    if longest > _MAX_NAME_COLUMNS and fits(_MAX_NAME_COLUMNS, rotation, points):
        return
    while not fits(longest, rotation, points) and points > 1:
        points *= 0.9
