"""Gives each line of a figure its label and its style."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import is_color_like, to_hex
from matplotlib.typing import ColorType

from rlrun.errors import InputError
from rlrun.job import CHOICES
from rlrun.plots.rc import users_colors
from rlrun.plots.style import BLUE, GREY, MARKERS, RED, Style, method_styles, palette, tinted
from rlrun.results.columns import METHOD_CHOICES
from rlrun.results.dataset import Dataset
from rlrun.results.labels import describe, key_name, method_keys
from rlrun.results.settings import Rows
from rlrun.results.views import View

MAX_SHADES = 7  # with more values of a number than this, only the two ends have a colour


class LineStyles:
    """The style of each line of a figure, which is the same in all its panels."""

    def __init__(self, data: Dataset, view: View, panels: Sequence[Rows], line_keys: Sequence[str]) -> None:
        self.data = data
        self.view = view
        self.keys = []  # those that tell two lines of some panel apart
        for key in line_keys:
            if any(data.differing(rows, [key], missing_counts=True) for rows in panels):
                self.keys.append(key)
        self._by_job = method_styles(data)

        rows = np.concatenate(panels)
        firsts = [row for row in data.first_rows(rows, self.keys) if self._has_a_key(row)]
        self._by_codes = dict(zip(map(self._codes, firsts), self._default_styles(firsts), strict=True))
        labels = [self._default(row).label for row in data.first_rows(rows, [*self.keys, *METHOD_CHOICES])]
        self._labels = list(dict.fromkeys(labels))
        self._refuse_unknown()

    def of(self, row: int) -> Style:
        """Return the style of the line that a setting is on, with the view's own labels and colours."""
        style = self._default(row)
        label = self.view.labels.get(style.label, style.label)
        return style._replace(label=str(label), color=self._color(row, style))

    def of_method(self, row: int) -> Style:
        """Return the style that a setting's method has in every figure."""
        return self._by_job[self.data.job_index[row]]

    def _color(self, row: int, default: Style) -> ColorType:
        """The view gives colours either by name, or as a list in the order of the lines."""
        colors = self.view.colors
        if isinstance(colors, Mapping):
            names = [default.label]
            for choice in reversed(CHOICES):
                names += self.data.names_of(row, choice)
            for name in names:
                if name in colors:
                    return colors[name]
        elif default.label in self._labels:
            return colors[self._labels.index(default.label) % len(colors)]
        return default.color

    def _codes(self, row: int) -> tuple[int, ...]:
        return tuple(self.data.codes(key)[row] for key in self.keys)

    def _has_a_key(self, row: int) -> bool:
        return any(code >= 0 for code in self._codes(row))

    def _default(self, row: int) -> Style:
        if self._has_a_key(row):
            return self._by_codes[self._codes(row)]
        label = describe(self.data, row, method_keys(self.data, row))
        style = self.of_method(row)._replace(label=label)
        if self.keys:  # a learner that lacks the lines' keys must not pass for one of their values
            return style._replace(dashes=1)
        return style

    def _default_styles(self, rows: list[int]) -> list[Style]:
        """Return a style for each line, given by one of its rows."""
        labels = [describe(self.data, row, self.keys) for row in rows]
        if any(key in METHOD_CHOICES for key in self.keys):
            return self._method_variants(rows, labels)
        by_one_number = len(self.keys) == 1 and pd.api.types.is_numeric_dtype(self.data.column(self.keys[0]))
        if not by_one_number or len(rows) <= 2 or users_colors():
            return _in_turn(labels, palette())
        if len(rows) <= MAX_SHADES:
            shades = [to_hex(colormaps["viridis"](share)) for share in np.linspace(0, 0.88, len(rows))]
            return _in_turn(labels, shades)
        between = Style(f"other {key_name(self.keys[0])}", GREY, minor=True)
        return [Style(labels[0], RED), *[between] * (len(labels) - 2), Style(labels[-1], BLUE, marker="s")]

    def _method_variants(self, rows: list[int], labels: list[str]) -> list[Style]:
        """The lines of one method differ in their dashes, and in how their markers are filled."""
        styles = [self.of_method(row) for row in rows]
        # Where learners are compared, a colour always means one learner.
        keeps_color = "learner" in self.keys or bool(users_colors())
        variants = []
        for index, style in enumerate(styles):
            earlier = styles[:index].count(style)
            color = style.color if keeps_color else tinted(style.color, earlier)
            variants.append(style._replace(label=labels[index], color=color, dashes=style.dashes + earlier))
        return variants

    def _refuse_unknown(self) -> None:
        colors = self.view.colors
        if isinstance(colors, Mapping):
            names = list(colors)
            _refuse_non_colors(list(colors.values()))
        else:
            names = []
            _refuse_non_colors(colors or [None])  # an empty list would leave the lines no colour
        self.data.refuse_unknown_names("labels", self.view.labels, self._labels)
        self.data.refuse_unknown_names("colors", names, self._labels)


def _in_turn(labels: list[str], colors: Sequence[ColorType]) -> list[Style]:
    """Once the colours run out, they start again with other dashes."""
    styles = []
    for index, label in enumerate(labels):
        dashes, color_index = divmod(index, len(colors))
        styles.append(Style(label, colors[color_index], dashes, MARKERS[index % len(MARKERS)]))
    return styles


def _refuse_non_colors(colors: Sequence[object]) -> None:
    for color in colors:
        if not is_color_like(color):
            raise InputError(f'colors: {color} is not a colour. Write, for example, black or "#0072B2".')
