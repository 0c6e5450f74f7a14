"""One panel of a figure: its settings, its lines, and an axis that no runaway error can wreck."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from rlrun.plots.style import Style, Styles, ink
from rlrun.plots.text import plain
from rlrun.results.columns import CHOICES
from rlrun.results.dataset import Dataset, filter_keys
from rlrun.results.labels import describe, power, score_name
from rlrun.results.statistics import median_of
from rlrun.results.views import View
from rlrun.results.winners import tuned_keys
from rlrun.values import Array

ERRORS = ("rmsve", "rmspbe", "emphasis_error")
WIDE_RANGE = 40  # past this ratio, a linear axis would flatten the good lines


@dataclass
class Panel:
    ax: Axes
    data: Dataset
    view: View  # arranged
    rows: Array
    styles: Styles
    note: str = ""  # how to read it
    names: dict[Axis, list[str]] = field(default_factory=dict)  # of the axes whose ticks are names
    log2_x: bool = False  # whether places along x are the logarithms of the values

    def text(self, text: object) -> str:
        return plain(text, self.view.math)

    def name_ticks(self, axis: Axis, names: Sequence[str]) -> None:
        """For ticks at 0, 1, 2 and so on, none of which may be left out."""
        self.names[axis] = list(map(self.text, names))
        axis.set_ticks(range(len(names)), self.names[axis])

    def label_axes(self, x: str | None = None, y: str | None = None) -> None:
        """The view's own labels come first."""
        self.ax.set_xlabel(self.text(self.view.xlabel or x or ""))
        self.ax.set_ylabel(self.text(self.view.ylabel or y or ""))

    @cached_property
    def metric(self) -> str:
        return self.view.metric_of(self.data, self.rows)

    @property
    def score(self) -> str:
        return self.view.select or self.data.select

    @property
    def lower_is_better(self) -> bool:
        return not self.data.higher_is_better(self.metric, self.rows[0])

    @property
    def metric_label(self) -> str:
        return self.data.metric_label(self.metric, self.rows)

    @property
    def score_label(self) -> str:
        return score_name(self.data, self.metric, self.score, self.rows)

    @property
    def unit(self) -> str:
        return self.data.job_of(self.rows[0]).unit

    @property
    def runs(self) -> str:
        counts = np.unique(self.data.runs[self.rows])
        return "1 run" if counts[-1] == 1 else f"{' or '.join(f'{count:,}' for count in counts)} runs"

    @cached_property
    def lines(self) -> list[Array]:
        return self.data.groups(self.data.having(self.metric, self.rows), self.view.line_keys)

    def best(self, rows: Array) -> int:
        return self.view.best(self.data, rows)

    def scores(self, rows: Any) -> Array:
        """The view's statistic of each setting, and the two ends of its interval."""
        if self.view.statistic == "mean":
            return self.data.scores(self.metric, self.score)[[0, 2, 3]][:, rows]
        medians = [median_of(self.data.runs_of(row, self.metric, self.score)) for row in rows]
        return np.array([(median.mean, *median.interval) for median in medians]).T

    @property
    def interval_name(self) -> str:
        return "Student's 95% t intervals" if self.view.statistic == "mean" else "95% bootstrap intervals"

    def setting(self, row: int) -> str:
        """The swept keys of a setting, but for those that its panel and its line already give."""
        data, view = self.data, self.view
        shown = {part for key in (*(view.panels or ()), *view.line_keys) for part in key.split("|")}
        keys = [key for key in data.differing(self.rows, CHOICES[1:]) if key not in shown]  # methods that competed
        if view.names_settings:
            rivals = data.matching({key: data.job_of(row).config[key] for key in CHOICES})
            tuned = [key for key in tuned_keys(data, rivals) if key not in shown]
            # What the view itself holds at one value was not chosen, unless the view lists settings that were.
            keys += tuned if "setting_id" in view.keys else data.differing(view.rows(data), tuned)
        return describe(data, row, keys)

    def ceiling(self) -> float:
        """The highest error worth showing: a little over that of not learning, or else of the worst line's best."""
        data, heights = self.data, []
        for rows in data.groups(np.concatenate(self.lines), data.circumstances):
            bests = [self.best(line) for line in data.groups(rows, self.view.line_keys)]
            heights += [data.curves(np.array(bests[:1]), self.metric)[1].mean[0, 0], *self.scores(bests)[0]]
        return 1.2 * float(finite(heights).max(initial=0) or 1)

    def fit_scores(self, scores: Any) -> None:
        """Set the vertical axis for these scores."""
        shown = finite(scores)
        if self.metric in ERRORS:
            top, least = min(self.ceiling(), 1.1 * shown.max(initial=0) or np.inf), shown[shown > 0].min(initial=np.inf)
            if top > WIDE_RANGE * least:
                self.fit(least / 1.5, top * 1.5, log=True)
            else:
                self.fit(0, top)
        elif self.view.yscale == "log" and (shown > 0).any():
            self.fit(shown[shown > 0].min() / 1.3, shown.max() * 1.3)
        else:
            self.fit(*padded(shown))

    def fit(self, low: float, high: float, log: bool = False) -> None:
        """The view's own limits and scale come first."""
        own_low, own_high = own_limits(self.view.ylim)
        if self.view.yscale == "log" or (log and not self.view.yscale and own_low != 0):
            self.ax.set_yscale("log")
            self.ax.yaxis.set_major_formatter(FuncFormatter(_decade))
            self.ax.yaxis.set_minor_formatter(NullFormatter())
            low = low if low > 0 else min(self.ax.dataLim.minposy / 1.2, high / 10)
            if (own_high or high) < 100 * (own_low or low):
                self.ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        self.ax.set_ylim(low if own_low is None else own_low, high if own_high is None else own_high)

    def references(self, row: int) -> list[int]:
        """For each learner that `reference` leaves, its best setting in a row's circumstances and in this panel."""
        data, view = self.data, self.view
        if view.reference is None:
            return []
        rows = data.having(self.metric, data.matching(view.reference, keep_lacking=True))
        rows = data.comparable(rows, row, ignoring=filter_keys(view.reference))
        for key in set(view.panels or ()) - {"learner", view.x, *data.circumstances}:
            codes = data.codes(key)
            rows = rows[(codes[rows] < 0) | (codes[rows] == codes[row])]
        return [data.best(group, self.metric, self.score) for group in data.groups(rows, ["learner"])]

    def draw_references(self) -> None:
        data = self.data
        firsts = [rows[0] for rows in data.groups(self.rows, data.circumstances)]
        rows = list(dict.fromkeys(row for first in firsts for row in self.references(first)))
        keys = ["learner", *data.differing(np.array(rows, int), data.circumstances, missing_counts=True)]
        for index, row in enumerate(rows):
            label, color = f"{describe(data, row, keys)}, final", self.styles.of_method(row).color
            self.level(data.scores(self.metric, "final")[0, row], label, index, color)

    def level(self, height: float, label: str, index: int, color: Any = None) -> None:
        if np.isfinite(height):
            look = Style(label, color or ink(), dashes=index + 1, marker="").line
            thin = {"linewidth": 0.6 * rcParams["lines.linewidth"], "zorder": 1, "alpha": 1 if color else 0.75}
            self.ax.axhline(height, label=self.text(label), **look | thin)

    def draw_band(self, x: Array, low: Array, high: Array, color: Any, where: Any = None) -> None:
        """Fainter where there are many, so that the lines stay in front."""
        if self.view.band != "none":
            alpha = 0.18 if len(self.lines) <= 3 else 0.1
            self.ax.fill_between(x, low, high, where=where, color=color, alpha=alpha, linewidth=0)

    def band_note(self, name: str) -> str:
        return "" if self.view.band == "none" else f" Bands are {name}."


def own_limits(limits: Sequence[float | None] | None) -> tuple[float | None, float | None]:
    low, high, *_ = *(limits or ()), None, None
    return low, high


def finite(values: Any) -> Array:
    values = np.asarray(values, float)
    return values[np.isfinite(values)]


def padded(values: Array) -> tuple[float, float]:
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    margin = 0.06 * (high - low) or 0.1 * abs(high) or 1
    return low - margin, high + margin


def _decade(value: float, position: int) -> str:
    return f"{value:,g}" if 1e-3 <= value < 1e5 else power(10, np.log10(value))
