"""Colours, dashes and markers. A method keeps its look in every figure, and no two lines differ by colour alone."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from matplotlib import rcParams
from matplotlib.colors import to_hex, to_rgb
from matplotlib.typing import ColorType, FillStyleType, LineStyleType

from rlrun.files import digest
from rlrun.plots.rc import users_colors
from rlrun.results.columns import METHOD_CHOICES
from rlrun.results.dataset import Dataset

# Okabe and Ito's colours for the colour-blind, and then some of Paul Tol's.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933")
# For learners that name no colour. No built-in learner has one of these.
SPARE = ("#8A3FFC", "#E7298A", "#8C564B", "#6CC400", "#00C2C7", "#C8102E", "#5F7482", "#D8C700")
BLUE = PALETTE[0]
RED = PALETTE[1]
GREY = "#B0B0B0"
DASHES: tuple[LineStyleType, ...] = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 2.5)))
MARKERS = "os^vDPX*<>hp"
_FILLS: tuple[FillStyleType, ...] = ("full", "none", "left", "bottom")
_MIN_COLOR_DISTANCE = 0.2  # in RGB


class Look(TypedDict, total=False):
    """Keyword arguments for Matplotlib's `plot`."""

    color: ColorType
    alpha: float
    linestyle: LineStyleType
    linewidth: float
    marker: str
    markersize: float
    markeredgecolor: ColorType
    markeredgewidth: float
    fillstyle: FillStyleType
    zorder: float
    gid: str
    clip_on: bool
    in_layout: bool
    rasterized: bool


class Style(NamedTuple):
    """How one line is labelled and drawn."""

    label: str
    color: ColorType
    dashes: int = 0  # which dash pattern it has, and which way of filling its markers
    marker: str = "o"
    minor: bool = False  # whether it is one of the thin grey lines between two coloured ones

    @property
    def look(self) -> Look:
        """The arguments that make `plot` draw in this style."""
        look = Look(color=self.color, linestyle=DASHES[self.dashes % len(DASHES)])
        look["gid"] = f"dashes-{self.dashes}"  # a legend cannot ask a line for its dash pattern, so it reads this
        if self.minor:
            return look | Look(linewidth=rcParams["lines.linewidth"] / 2, zorder=1.5)
        return look | Look(marker=self.marker, fillstyle=_FILLS[self.dashes % len(_FILLS)], zorder=2)


def palette() -> Sequence[ColorType]:
    """Return the colours for lines that are not methods: the user's cycle, or else rlrun's."""
    return users_colors() or PALETTE


def numbered_look(index: int) -> Look:
    """Return the look of one of a series of lines without markers, such as weights."""
    colors = palette()
    return Style("", colors[index % len(colors)], dashes=index, marker="").look


def method_styles(data: Dataset) -> list[Style]:
    """Return each job's style. It follows from all the results, so that no choice of lines changes it."""
    methods = data.groups(data.rows, METHOD_CHOICES)
    colors = _method_colors(data, [rows[0] for rows in methods])
    markers: list[str] = []
    by_job = {}
    for index, (rows, color) in enumerate(zip(methods, colors, strict=True)):
        markers.append(_least_used_marker(color, markers))
        style = Style("", color, dashes=colors[:index].count(color), marker=markers[-1])
        for job in np.unique(data.job_index[rows]):
            by_job[job] = style
    return [by_job[job] for job in sorted(by_job)]


def _least_used_marker(color: ColorType, used: list[str]) -> str:
    """Each colour has a marker of its own, and takes the next if that is in use."""
    own = int(digest(str(color)), 16) % len(MARKERS)
    if color in PALETTE:
        own = PALETTE.index(color)
    return min(MARKERS[own:] + MARKERS[:own], key=used.count)


def _method_colors(data: Dataset, rows: list[int]) -> list[ColorType]:
    """A learner's first method has the learner's colour. Any other gets one that is unlike all those in use."""
    cycle = users_colors()
    if cycle:
        return [cycle[index % len(cycle)] for index in range(len(rows))]
    own_colors = [data.job_of(row).choices["learner"].color.upper() for row in rows]
    taken = {color for color in own_colors if color}
    colors: list[ColorType] = []
    for color in own_colors:
        if not color:
            color = _color_unlike(taken, preferred=SPARE)
        elif color in colors:
            color = _color_unlike(taken, preferred=PALETTE + SPARE)
        taken.add(color)
        colors.append(color)
    return colors


def _color_unlike(taken: set[str], preferred: Sequence[str]) -> str:
    """Return the first preferred colour that is far enough from the taken ones, or else the farthest of a grid."""
    used = np.array([to_rgb(color) for color in (*taken, "white")])

    def distance(color: str) -> float:
        return float(np.linalg.norm(used - to_rgb(color), axis=1).min())

    for color in preferred:
        if distance(color) >= _MIN_COLOR_DISTANCE:
            return color
    grid = [to_hex((red / 5, green / 5, blue / 5)).upper() for red, green, blue in np.ndindex(5, 4, 5)]
    return max(grid, key=distance)


def tinted(color: ColorType, number: int) -> ColorType:
    """Return the colour itself for 0, a darker one for 1 and a lighter one for 2, and so on in turn."""
    if number % 3 == 0:
        return color
    toward = 0 if number % 3 == 1 else 1  # black or white
    red, green, blue = ((part + toward) / 2 for part in to_rgb(color))
    return to_hex((red, green, blue))
