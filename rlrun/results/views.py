"""A view says what a figure shows. Studies list views in YAML, and any sweep gets fitting ones by itself."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from rlrun.errors import InputError
from rlrun.results.columns import CHOICES
from rlrun.results.dataset import Dataset, filter_keys
from rlrun.values import Array

Kind = Literal[
    "curves", "sensitivity", "heatmap", "waterfall", "bars", "values", "emphasis", "weights", "policy", "action_values"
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


@dataclass(frozen=True)
class View:
    """Each line shows the best of the settings that `where`, its panel and its own keys leave."""

    kind: Kind
    title: str | None = None
    where: Any = field(default_factory=dict)  # keys and their wanted values, or a list of such filters
    panels: list[str] | None = None  # a panel for each value of these keys; by default, for each task
    lines: list[str] | None = None  # by default, a line for each learner, exploration and target
    metric: str | None = None
    select: Score | None = None
    x: str = "alpha"
    y: str | None = None  # of a heat map
    fresh: bool = False  # draw the reruns of the chosen settings
    levels: bool = False  # draw the exact errors beside the curves
    band: Literal["interval", "sd"] = "interval"
    statistic: Literal["mean", "median"] = "mean"
    reference: Any = None  # a filter: settings drawn as level lines, or the one that bars are divided by
    ylim: list[float | None] | None = None
    yscale: Scale | None = None
    xscale: Scale | None = None
    ylabel: str | None = None
    columns: int | None = None

    def __post_init__(self) -> None:
        if self.kind == "heatmap" and self.y is None:
            raise InputError("a heat map needs y, the key of its vertical axis.")

    @property
    def detail(self) -> str | None:
        return _DETAILS.get(self.kind)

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

    def panel_keys(self, data: Dataset) -> list[str]:
        if self.panels is not None:
            return self.panels
        methods = CHOICES[1:] if self.kind == "heatmap" or self.detail else []
        return [key for key in data.circumstances if key not in (*self.axes, *self.line_keys)] + methods

    def rows(self, data: Dataset) -> Array:
        rows = data.matching(self.where)
        for key in self.axes:
            rows = rows[data.column(key).iloc[rows].notna().to_numpy()]
        return data.having(self.metric, rows) if self.metric else rows

    def panel_rows(self, data: Dataset) -> list[Array]:
        """The settings of each panel that has something to show."""
        panels = data.groups(self.rows(data), self.panel_keys(data))
        return [rows for rows in panels if not self.detail or self.detail in data.detail(self.best(data, rows))]

    def metric_of(self, data: Dataset, rows: Array) -> str:
        return self.metric or data.first_metric(rows)

    def best(self, data: Dataset, rows: Array) -> int:
        metric = self.metric_of(data, rows)
        return data.best(data.having(metric, rows), metric, self.select or data.select)

    def picks(self, data: Dataset) -> Array:
        """The setting behind each line of each panel."""
        lines = data.groups(self.rows(data), [*self.panel_keys(data), *self.line_keys])
        return np.array([self.best(data, rows) for rows in lines], int)
