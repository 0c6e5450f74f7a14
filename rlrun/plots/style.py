"""Colours and line styles. A learner keeps its colour in every figure, and no two lines differ by colour alone."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from rlrun.files import digest
from rlrun.plots.labels import describe, key_name, method_keys
from rlrun.results.dataset import Dataset
from rlrun.results.views import View

RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.usetex": False,
}
# Okabe and Ito's colours for the colour-blind, and then some of Paul Tol's.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933")
BLUE, RED, GREY, DARK = PALETTE[0], PALETTE[1], "#B0B0B0", "#404040"
DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)), (0, (2.5, 2.5)))
MARKERS = "os^vDPX*<>hp"
MOST_SHADES = 7


class Style(NamedTuple):
    label: str
    color: str
    linestyle: Any = "-"
    marker: str = "o"
    minor: bool = False  # one of the grey lines between two ends

    @property
    def line(self) -> dict[str, Any]:
        width, layer = (0.7, 1.5) if self.minor else (1.5, 2)
        look = {"color": self.color, "linestyle": self.linestyle, "linewidth": width, "zorder": layer}
        return look | {"marker": "" if self.minor else self.marker, "markersize": 3.5}


def learner_color(data: Dataset, row: int) -> str:
    record = data.record(row)
    return record.labels.get("color") or PALETTE[int(digest(record.config["learner"]), 16) % len(PALETTE)]


def nth_line(index: int) -> dict[str, Any]:
    return {"color": PALETTE[index % len(PALETTE)], "linestyle": DASHES[index % len(DASHES)], "linewidth": 1.3}


def shades(count: int) -> list[str]:
    return [to_hex(colormaps["viridis"](share)) for share in np.linspace(0, 0.88, count)]


class Styles:
    """The style of each line of a figure, the same in all its panels."""

    def __init__(self, data: Dataset, view: View) -> None:
        panels = view.panel_rows(data)
        self.data = data
        self.keys = [key for key in view.line_keys if any(data.differing(rows, [key], True) for rows in panels)]
        firsts = [rows[0] for rows in data.groups(np.concatenate(panels), self.keys) if self._label(rows[0])]
        self._styles = dict(zip(map(self._label, firsts), self._chosen(firsts), strict=True)) if self.keys else {}

    def of(self, row: int) -> Style:
        if label := self._label(row):
            return self._styles[label]
        style = Style(describe(self.data, row, method_keys(self.data, row)), learner_color(self.data, row))
        # A learner that lacks the lines' keys must not pass for one of their values.
        return style._replace(linestyle=DASHES[1], marker="d") if self.keys else style

    def _label(self, row: int) -> str:
        return describe(self.data, row, self.keys)

    def _chosen(self, rows: list[int]) -> list[Style]:
        data, labels = self.data, list(map(self._label, rows))
        if "learner" in self.keys:
            colors = [learner_color(data, row) for row in rows]
        elif len(self.keys) == 1 and pd.api.types.is_numeric_dtype(data.column(self.keys[0])):
            if len(labels) > MOST_SHADES:
                return self._between_ends(labels)
            colors = shades(len(rows)) if len(rows) > 2 else [BLUE, RED]
        else:
            colors = [PALETTE[index % len(PALETTE)] for index in range(len(rows))]
        return [
            Style(label, color, DASHES[colors[:index].count(color) % len(DASHES)], MARKERS[index % len(MARKERS)])
            for index, (label, color) in enumerate(zip(labels, colors, strict=False))
        ]

    def _between_ends(self, labels: list[str]) -> list[Style]:
        first, *_, last = labels
        ends = {first: Style(first, RED), last: Style(last, BLUE, marker="s")}
        return [ends.get(label, Style(f"other {key_name(self.keys[0])}", GREY, minor=True)) for label in labels]
