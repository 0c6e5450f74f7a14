"""One panel of a figure: its settings, its lines, and an axis that no runaway error can wreck."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from rlrun.plots.labels import describe, plain, power
from rlrun.plots.style import DARK, DASHES, Styles, learner_color
from rlrun.results.columns import CHOICES
from rlrun.results.dataset import Dataset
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
    view: View
    rows: Array
    styles: Styles
    note: str = ""  # how to read it

    @cached_property
    def metric(self) -> str:
        return self.view.metric_of(self.data, self.rows)

    @property
    def score(self) -> str:
        return self.view.select or self.data.select

    @property
    def metric_label(self) -> str:
        return str(self.data.metrics[self.metric]["label"])

    @property
    def score_label(self) -> str:
        return f"{self.metric_label}, {'mean over the run' if self.score == 'auc' else 'final'}"

    @property
    def unit(self) -> str:
        return self.data.record(self.rows[0]).unit

    @property
    def runs(self) -> str:
        counts = np.unique(self.data.runs[self.rows])
        return f"{' or '.join(f'{count:,}' for count in counts)} run{'s' * int(counts[-1] > 1)}"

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
        shown = {part for key in (*view.panel_keys(data), *view.line_keys) for part in key.split("|")}
        rivals = data.matching({key: data.record(row).config[key] for key in CHOICES})
        keys = [key for key in tuned_keys(data, rivals) if key not in shown]
        # What the view itself holds at one value was not chosen, unless the view lists settings that were.
        return describe(data, row, keys if "setting_id" in view.keys else data.differing(view.rows(data), keys))

    def ceiling(self) -> float:
        """The highest error worth showing: a little over that of not learning, or else of the worst line's best."""
        bests = [self.best(rows) for rows in self.lines]
        start = self.data.curves(np.array(bests[:1]), self.metric)[1].mean[0, 0]
        return 1.2 * float(finite([start, *self.scores(bests)[0]]).max(initial=0) or 1)

    def fit_scores(self, scores: Any) -> None:
        """Set the vertical axis for these scores."""
        shown = finite(scores)
        if self.metric in ERRORS:
            top, least = min(self.ceiling(), 1.1 * shown.max(initial=0) or np.inf), shown[shown > 0].min(initial=np.inf)
            self.fit(*((least / 1.5, top * 1.5, True) if top > WIDE_RANGE * least else (0, top)))
        elif self.view.yscale == "log" and (shown > 0).any():
            self.fit(shown[shown > 0].min() / 1.3, shown.max() * 1.3)
        else:
            self.fit(*padded(shown))
        self.ax.set_ylabel(plain(self.view.ylabel or self.score_label))

    def fit(self, low: float, high: float, log: bool = False) -> None:
        """The view's own limits and scale come first."""
        own_low, own_high = [*(self.view.ylim or ()), None, None][:2]
        if self.view.yscale == "log" or (log and not self.view.yscale and own_low != 0):
            self.ax.set_yscale("log")
            self.ax.yaxis.set_major_formatter(FuncFormatter(_decade))
            self.ax.yaxis.set_minor_formatter(NullFormatter())
            low = low if low > 0 else min(self.ax.dataLim.minposy / 1.2, high / 10)
            if (own_high or high) < 100 * (own_low or low):
                self.ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        self.ax.set_ylim(low if own_low is None else own_low, high if own_high is None else own_high)

    def references(self) -> list[int]:
        """For each learner that `reference` leaves, its best setting in this panel's circumstances."""
        data = self.data
        if self.view.reference is None:
            return []
        rows = data.having(self.metric, data.matching(self.view.reference))
        for key in {*data.circumstances, *self.view.panel_keys(data)} - {"learner", self.view.x}:
            column = data.column(key).iloc[rows]
            rows = rows[(column.isna() | (column == data.column(key)[self.rows[0]])).to_numpy()]
        return [data.best(group, self.metric, self.score) for group in data.groups(rows, ["learner"])]

    def draw_references(self) -> None:
        for index, row in enumerate(self.references()):
            label = f"{describe(self.data, row, ['learner'])}, final"
            self.level(self.data.scores(self.metric, "final")[0, row], label, index, learner_color(self.data, row))

    def level(self, height: float, label: str, index: int, color: str = DARK) -> None:
        if np.isfinite(height):
            dashes = DASHES[(index + 1) % len(DASHES)]
            self.ax.axhline(height, color=color, linestyle=dashes, linewidth=0.9, label=plain(label), zorder=1)


def finite(values: Any) -> Array:
    values = np.asarray(values, float)
    return values[np.isfinite(values)]


def padded(values: Array) -> tuple[float, float]:
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    margin = 0.06 * (high - low) or 0.1 * abs(high) or 1
    return low - margin, high + margin


def _decade(value: float, position: int) -> str:
    return f"{value:,g}" if 1e-3 <= value < 1e5 else power(10, np.log10(value))
