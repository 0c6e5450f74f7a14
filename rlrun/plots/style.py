"""Colours and line styles. A method keeps its look in every figure, and no two lines differ by colour alone."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps, rcParams, rcParamsDefault
from matplotlib.colors import is_color_like, to_hex, to_rgb

from rlrun.errors import InputError
from rlrun.files import digest
from rlrun.results.columns import CHOICES
from rlrun.results.dataset import Dataset
from rlrun.results.labels import describe, key_name, method_keys
from rlrun.results.views import View
from rlrun.values import Array

_RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": "medium",
    "legend.fontsize": "small",
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "legend.columnspacing": 1.4,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "ps.fonttype": 42,
}
_NARROW_RC: dict[Any, Any] = {
    "font.size": 8,
    "legend.handlelength": 2.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.0,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "axes.labelpad": 2,
    "axes.titlepad": 4,
}
NARROW = 4.5  # inches, below which a figure is taken to be for a column

# Okabe and Ito's colours for the colour-blind, and then some of Paul Tol's.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933")
# For learners that name no colour. No built-in learner has one of these.
SPARE = ("#8A3FFC", "#E7298A", "#8C564B", "#6CC400", "#00C2C7", "#C8102E", "#5F7482", "#D8C700")
BLUE, RED, GREY = PALETTE[0], PALETTE[1], "#B0B0B0"
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 2.5)))
MARKERS = "os^vDPX*<>hp"
_FILLS = ("full", "none", "left", "bottom")
MAX_SHADES = 7
_MIN_COLOR_DISTANCE = 0.2


def users_own(key: Any) -> bool:
    return bool(rcParams[key] != rcParamsDefault[key])


def default_rc(narrow: bool = False) -> dict[Any, Any]:
    """rlrun's look, for the keys that the user has left at Matplotlib's defaults."""
    wanted = _RC | _NARROW_RC if narrow else dict(_RC)
    if not any(users_own(key) for key in rcParams if key.startswith(("axes.spines", "axes.edge", "axes.face"))):
        wanted |= {"axes.spines.top": False, "axes.spines.right": False}
    # LaTeX would stop at the Greek letters and at users' text.
    return {key: value for key, value in wanted.items() if not users_own(key)} | {"text.usetex": False}


def ink() -> Any:
    """Black, unless the background is dark."""
    return rcParams["text.color"]


def palette() -> Sequence[Any]:
    return _users_cycle() or PALETTE


def _users_cycle() -> list[Any]:
    return list(rcParams["axes.prop_cycle"].by_key().get("color", ())) if users_own("axes.prop_cycle") else []


class Style(NamedTuple):
    label: str
    color: Any
    dashes: int = 0
    marker: str = "o"
    minor: bool = False  # one of the grey lines between two ends

    @property
    def line(self) -> dict[str, Any]:
        look = {"color": self.color, "linestyle": DASHES[self.dashes % len(DASHES)], "gid": f"dashes-{self.dashes}"}
        if self.minor:
            return look | {"linewidth": rcParams["lines.linewidth"] / 2, "zorder": 1.5}
        return look | {"marker": self.marker, "fillstyle": _FILLS[self.dashes % len(_FILLS)], "zorder": 2}


def nth_line(index: int) -> dict[str, Any]:
    return Style("", palette()[index % len(palette())], dashes=index, marker="").line


def method_styles(data: Dataset) -> list[Style]:
    """Each job's look. It follows from all the results, so that no choice of lines changes it."""
    firsts = [rows[0] for rows in data.groups(data.rows, CHOICES[1:])]
    cycle = _users_cycle()
    colors = [cycle[index % len(cycle)] for index in range(len(firsts))] if cycle else _method_colors(data, firsts)
    styles: dict[tuple[str, ...], Style] = {}
    for index, (row, color) in enumerate(zip(firsts, colors, strict=True)):
        wanted = PALETTE.index(color) if color in PALETTE else int(digest(str(color)), 16) % len(MARKERS)
        taken = [style.marker for style in styles.values()]
        marker = min(MARKERS[wanted:] + MARKERS[:wanted], key=taken.count)
        dashes = colors[:index].count(color)
        styles[_method(data.job_of(row).config)] = Style("", color, dashes, marker)
    return [styles[_method(record.config)] for record in data.jobs]


def _method(config: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(config[group] for group in CHOICES[1:])


def _method_colors(data: Dataset, rows: list[int]) -> list[str]:
    """A learner's first method has its colour. Any other gets one that is unlike all those in use."""
    own = [data.job_of(row).labels.get("color", "").upper() for row in rows]
    taken = set(filter(None, own))
    colors: list[str] = []
    for color in own:
        if not color or color in colors:
            color = _unlike(taken, preferred=PALETTE + SPARE if color else SPARE)
            taken.add(color)
        colors.append(color)
    return colors


def _unlike(taken: set[str], preferred: Sequence[str]) -> str:
    used = np.array([to_rgb(color) for color in (*taken, "white")])

    def distance(color: str) -> float:
        return float(np.linalg.norm(used - to_rgb(color), axis=1).min())

    if free := [color for color in preferred if distance(color) >= _MIN_COLOR_DISTANCE]:
        return free[0]
    return max((to_hex(np.array(rgb) / 5).upper() for rgb in np.ndindex(5, 4, 5)), key=distance)  # type: ignore[arg-type]


def _tinted(color: str, number: int) -> str:
    """The colour itself, then darker, then lighter, and so on."""
    toward, share = ((0, 0), (0, 0.5), (1, 0.5))[number % 3]
    return to_hex(tuple((1 - share) * part + share * toward for part in to_rgb(color))) if share else color  # type: ignore[arg-type]


class Styles:
    """The style of each line of a figure, the same in all its panels."""

    def __init__(self, data: Dataset, view: View, panels: Sequence[Array], keys: Sequence[str]) -> None:
        self.data, self.view, self._methods = data, view, method_styles(data)
        self.keys = [key for key in keys if any(data.differing(rows, [key], missing_counts=True) for rows in panels)]
        firsts = [rows[0] for rows in data.groups(np.concatenate(panels), self.keys) if any(self._values(rows[0]))]
        self._lines = dict(zip(map(self._values, firsts), self._chosen(firsts), strict=True))
        self._order = list(dict.fromkeys(self._default(rows[0]).label for rows in self._all_lines(panels)))
        self._refuse_unknown()

    def of(self, row: int) -> Style:
        style, colors = self._default(row), self.view.colors
        if isinstance(colors, Mapping):
            names = [style.label, *(name for group in CHOICES[::-1] for name in self.data.names_of(row, group))]
            color = next((colors[name] for name in names if name in colors), style.color)
        else:
            color = colors[self._order.index(style.label) % len(colors)] if style.label in self._order else style.color
        return style._replace(label=str(self.view.labels.get(style.label, style.label)), color=color)

    def of_method(self, row: int) -> Style:
        return self._methods[self.data.job_index[row]]

    def _all_lines(self, panels: Sequence[Array]) -> list[Array]:
        return self.data.groups(np.concatenate(panels), [*self.keys, *CHOICES[1:]])

    def _values(self, row: int) -> tuple[int, ...]:
        """0 where the setting lacks a key."""
        return tuple(self.data.codes(key)[row] + 1 for key in self.keys)

    def _default(self, row: int) -> Style:
        if any(values := self._values(row)):
            return self._lines[values]
        style = self.of_method(row)._replace(label=describe(self.data, row, method_keys(self.data, row)))
        # A learner that lacks the lines' keys must not pass for one of their values.
        return style._replace(dashes=1) if self.keys else style

    def _chosen(self, rows: list[int]) -> list[Style]:
        data, labels = self.data, [describe(self.data, row, self.keys) for row in rows]
        if set(self.keys) & set(CHOICES[1:]):
            return [style._replace(label=label) for style, label in zip(self._variants(rows), labels, strict=True)]
        colors = list(palette())
        if len(self.keys) == 1 and pd.api.types.is_numeric_dtype(data.column(self.keys[0])) and not _users_cycle():
            if len(rows) > MAX_SHADES:
                return self._between_ends(labels)
            if len(rows) > 2:
                colors = [to_hex(colormaps["viridis"](share)) for share in np.linspace(0, 0.88, len(rows))]
        return [
            Style(label, colors[index % len(colors)], index // len(colors), MARKERS[index % len(MARKERS)])
            for index, label in enumerate(labels)
        ]

    def _variants(self, rows: list[int]) -> list[Style]:
        """The lines of one method differ in their dashes, and in how their markers are filled."""
        styles = [self.of_method(row) for row in rows]
        variants = []
        for index, style in enumerate(styles):
            number = styles[:index].count(style)
            # Where learners are compared, a colour always means one learner.
            color = style.color if "learner" in self.keys or _users_cycle() else _tinted(style.color, number)
            variants.append(style._replace(color=color, dashes=style.dashes + number))
        return variants

    def _between_ends(self, labels: list[str]) -> list[Style]:
        between = [Style(f"other {key_name(self.keys[0])}", GREY, minor=True)] * (len(labels) - 2)
        return [Style(labels[0], RED), *between, Style(labels[-1], BLUE, marker="s")]

    def _refuse_unknown(self) -> None:
        colors = self.view.colors
        for color in colors.values() if isinstance(colors, Mapping) else colors or [None]:
            if not is_color_like(color):
                raise InputError(f'colors: {color} is not a colour. Write, for example, black or "#0072B2".')
        self.data.refuse_unknown_names("labels", self.view.labels, self._order)
        self.data.refuse_unknown_names("colors", colors if isinstance(colors, Mapping) else (), self._order)
