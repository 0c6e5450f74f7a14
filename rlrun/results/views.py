"""A view says what a figure shows. Studies list views in YAML, and any sweep gets fitting ones by itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.results.across import comparison_keys, overall
from rlrun.results.columns import CHOICES
from rlrun.results.dataset import NEUTRAL_KEYS, Dataset, filter_keys
from rlrun.values import Array, Count, Range

Kind = Literal[
    "curves",
    "sensitivity",
    "heatmap",
    "waterfall",
    "bars",
    "across",
    "profile",
    "values",
    "emphasis",
    "weights",
    "policy",
    "action_values",
]
# The kinds that show one inspected setting, and the array that each needs of it.
_DETAILS = {
    "values": "true_values",
    "emphasis": "true_emphasis",
    "weights": "weights",
    "policy": "greedy",
    "action_values": "episode_values",
}
Score = Literal["auc", "final"]
Scale = Literal["linear", "log"]
# The places of a legend within a panel, by Matplotlib's names.
INSIDE = (
    *("best", "upper left", "upper center", "upper right", "center left", "center", "center right"),
    *("lower left", "lower center", "lower right"),
)
_LEGENDS = ("auto", "below", "right", "none", *INSIDE)


@dataclass(frozen=True)
class View:
    """Each line shows the best of the settings that `where`, its panel and its own keys leave."""

    kind: Kind
    where: Any = field(default_factory=dict)  # keys and their wanted values, or a list of such filters
    panels: list[str] | None = None  # a panel for each value of these keys; by default, for each task
    lines: list[str] | None = None  # by default, a line for each learner, exploration and target
    metric: str | None = None
    select: Score | None = None
    x: str = "alpha"
    y: str | None = None  # of a heat map
    fresh: bool = False  # draw the reruns of the chosen settings
    levels: bool = False  # draw the exact errors beside the curves
    band: Literal["interval", "sd", "none"] = "interval"
    statistic: Literal["mean", "median"] = "mean"
    reference: Any = None  # a filter: settings drawn as level lines, or the one that bars are divided by
    smooth: Count = 1  # curve points in a moving average

    # The look.
    size: list[Annotated[float, Range(1, 100)]] | None = None  # inches: the width, or the width and the height
    columns: Count | None = None
    legend: Any = "auto"  # a place, or false
    title: Any = None  # a text, or false
    xlabel: str | None = None
    ylabel: str | None = None
    xlim: list[float | None] | None = None
    ylim: list[float | None] | None = None
    xscale: Scale | None = None
    yscale: Scale | None = None
    labels: Any = field(default_factory=dict)  # new texts, by a choice's name or label, or by a line's label
    colors: Any = field(default_factory=dict)  # by the same, or a list in the order of the lines
    settings: bool | None = None  # give each line's chosen setting; by default, unless a size is given
    note: bool = True  # say below the figure how to read it
    math: bool = False  # draw $...$ as mathematics

    def __post_init__(self) -> None:
        if self.kind == "heatmap" and self.y is None:
            raise InputError("a heat map needs y, the key of its vertical axis.")
        for name, pair in (("size", self.size), ("xlim", self.xlim), ("ylim", self.ylim)):
            if pair is not None and len(pair) not in (1, 2):
                raise InputError(f"{name} takes one or two numbers, not {len(pair)}.")
        if not isinstance(self.legend, bool | None) and self.legend not in _LEGENDS:
            raise InputError(f"legend={self.legend} is not known. {nearest(self.legend, _LEGENDS)}")
        if not isinstance(self.labels, Mapping):
            raise InputError("labels must be names and their new texts, as in {td: Baseline}.")
        if not isinstance(self.colors, Mapping | list | tuple):
            raise InputError("colors must be a list, or names and their colours, as in {td: black}.")
        if self.smooth > 1 and self.kind not in ("curves", "weights"):
            raise InputError(f"smooth is for curves and weights, and a plot of {self.kind} has none.")

    @property
    def detail(self) -> str | None:
        return _DETAILS.get(self.kind)

    @property
    def spans_tasks(self) -> bool:
        return self.kind in ("across", "profile")

    @property
    def of_one_method(self) -> bool:
        """Whether a panel shows one method, and so has no lines."""
        return self.kind == "heatmap" or self.detail is not None

    @property
    def names_settings(self) -> bool:
        return self.size is None if self.settings is None else self.settings

    @property
    def legend_place(self) -> str:
        if isinstance(self.legend, str):
            return self.legend
        return "none" if self.legend is False else "auto"

    @property
    def axes(self) -> list[str]:
        return {"sensitivity": [self.x], "heatmap": [self.x, str(self.y)]}.get(self.kind, [])

    @property
    def line_keys(self) -> list[str]:
        return [key for key in CHOICES[1:] if key not in self.axes] if self.lines is None else self.lines

    @property
    def keys(self) -> list[str]:
        """All that it names."""
        return [*(self.panels or ()), *self.line_keys, *self.axes, *filter_keys(self.where, self.reference)]

    def arranged(self, data: Dataset) -> Self:
        """With every circumstance that differs as a panel, a line or an axis, so that no two ever compete."""
        if self.spans_tasks:
            return replace(self, panels=list(dict.fromkeys([*comparison_keys(data), *(self.panels or ())])))
        lines = [] if self.of_one_method else list(self.line_keys)
        unplaced = [key for key in data.circumstances if key not in (*(self.panels or ()), *self.axes, *lines)]
        if self.panels is None:
            methods = [key for key in CHOICES[1:] if self.of_one_method and key not in self.axes]
            return replace(self, panels=[*unplaced, *methods])
        rows, panels = self.rows(data), list(self.panels)

        def splits(key: str, keys: list[str]) -> bool:
            return len(data.groups(rows, [*keys, key])) > len(data.groups(rows, keys))

        for key in unplaced:
            if key in NEUTRAL_KEYS or not splits(key, [*panels, *self.axes]):
                continue
            if key in ("task", "mode") or splits(key, [*panels, *self.axes, *lines]):
                panels.append(key)
            else:  # each line has one value of it, which its label then gives
                lines.append(key)
        return replace(self, panels=panels, lines=self.lines if self.of_one_method else lines)

    def panel_keys(self, data: Dataset) -> list[str]:
        return self.arranged(data).panels or []

    def wanted_rows(self, data: Dataset) -> Array:
        return data.matching(self.where, keep_lacking=True)

    def rows(self, data: Dataset) -> Array:
        """The wanted settings that have the axes' keys and the metric."""
        rows = self.wanted_rows(data)
        for key in self.axes:
            rows = rows[data.codes(key)[rows] >= 0]
        return data.having(self.metric, rows) if self.metric else rows

    def panel_rows(self, data: Dataset) -> list[Array]:
        """The settings of each panel that has something to show."""
        panels = data.groups(self.rows(data), self.panel_keys(data))
        if self.spans_tasks:
            return [rows for rows in panels if overall(data, rows, self.select or data.select, self.metric, self.lines)]
        return [rows for rows in panels if not self.detail or self.detail in data.detail(self.best(data, rows))]

    def metric_of(self, data: Dataset, rows: Array) -> str:
        return self.metric or data.first_metric(rows)

    def best(self, data: Dataset, rows: Array) -> int:
        metric = self.metric_of(data, rows)
        return data.best(data.having(metric, rows), metric, self.select or data.select)

    def picks(self, data: Dataset) -> Array:
        """The best setting of each line of each panel, in each of its circumstances."""
        view = self.arranged(data)
        lines = data.groups(self.rows(data), [*(view.panels or ()), *view.line_keys, *data.circumstances])
        return np.array([self.best(data, rows) for rows in lines], int)
