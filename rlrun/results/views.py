"""A view says what a figure shows. Studies list views in YAML, and any sweep gets fitting ones by itself."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from rlrun.results.columns import CHOICES
from rlrun.results.dataset import Dataset
from rlrun.values import Array

ScoreKind = Literal["curves", "sensitivity", "heatmap", "waterfall", "bars"]
DetailKind = Literal["values", "emphasis", "weights", "policy", "action_values"]
Score = Literal["auc", "final"]
Scale = Literal["linear", "log"]


@dataclass(frozen=True)
class View:
    """Each line shows the best of the settings that `where`, its panel and its own keys leave."""

    kind: Literal[ScoreKind, DetailKind]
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
    reference: Any = (
        None  # a filter: settings drawn as level lines, or for bars, the one that the others are divided by
    )
    ylim: list[float | None] | None = None
    yscale: Scale | None = None
    xscale: Scale | None = None
    ylabel: str | None = None
    columns: int | None = None

    @property
    def needs_details(self) -> bool:
        return self.levels or self.kind in DetailKind.__args__  # type: ignore[attr-defined]

    @property
    def line_keys(self) -> list[str]:
        return CHOICES[1:] if self.lines is None else self.lines

    def panel_keys(self, data: Dataset) -> list[str]:
        if self.panels is not None:
            return self.panels
        return [*data.circumstances, *(CHOICES[1:] if self.kind in ("heatmap", *DetailKind.__args__) else ())]  # type: ignore[attr-defined]

    def rows(self, data: Dataset) -> Array:
        rows = data.matching(self.where)
        return data.having(self.metric, rows) if self.metric else rows

    def metric_of(self, data: Dataset, rows: Array) -> str:
        return self.metric or data.first_metric(rows)

    def best(self, data: Dataset, rows: Array) -> int:
        metric = self.metric_of(data, rows)
        return data.best(rows, metric, self.select or data.select)

    def picks(self, data: Dataset) -> Array:
        """The setting behind each line of each panel."""
        lines = data.groups(self.rows(data), [*self.panel_keys(data), *self.line_keys])
        return np.array([self.best(data, rows) for rows in lines], int)
