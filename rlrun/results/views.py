"""A view says what a figure shows. Studies list views in YAML, and any sweep gets fitting ones by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self, get_args

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.results.across import across_keys, overall
from rlrun.results.columns import CHOICES
from rlrun.results.dataset import NEUTRAL_KEYS, Dataset
from rlrun.results.fields import Where, filter_keys
from rlrun.results.kinds import KINDS
from rlrun.results.labels import listed
from rlrun.values import Array, Count, Range

Score = Literal["auc", "final"]
Scale = Literal["linear", "log"]
# The places of a legend within a panel, by Matplotlib's names.
InsidePlace = Literal[
    "best",
    "upper left",
    "upper center",
    "upper right",
    "center left",
    "center",
    "center right",
    "lower left",
    "lower center",
    "lower right",
]
LegendPlace = Literal["auto", "below", "right", "none", InsidePlace]
INSIDE: tuple[InsidePlace, ...] = get_args(InsidePlace)
_LEGENDS: tuple[LegendPlace, ...] = get_args(LegendPlace)


@dataclass(frozen=True)
class View:
    """What one figure shows, and how it looks. `kind` is one of `KINDS`, and the other fields are a user's keys.

    A setting is one value for every key that was swept. A method is a learner with its exploration and its target.
    A figure splits the settings into panels, and those of a panel into lines. Each line shows its best setting.
    All kinds take the same keys.

    Keys for what is shown:
        where: Keys and their wanted values, as in {"learner": ["td", "etd"], "lmbda": 0}, or a list of such filters
            of which any may hold. "lmbda|zeta" is whichever of the two a learner has. By default, all settings.
        panels: The keys that have a panel for each of their values. By default, each task has a panel.
        lines: The keys that have a line for each of their values. By default, each method has a line.
        metric: The metric to show, such as "rmsve". By default, the first that was measured.
        select: The score that makes a setting best: "auc" is the mean over the run, and "final" the mean over its
            end. By default, the one that the command selected by.
        x: The key along the horizontal axis of `sensitivity` and `heatmap`. By default, "alpha".
        y: The key along the vertical axis of `heatmap`.
        fresh: If True, `curves` shows a best setting's runs on new seeds, which had no say in choosing it.
        levels: If True, `curves` of RMSVE has level lines at the exact errors, such as that of TD's fixed point.
        band: "interval" for 95% intervals, which is the default, or "none". `curves` also takes "sd", for one
            standard deviation of the runs.
        statistic: "mean" or "median" of the runs' scores, in `sensitivity`, `heatmap`, `waterfall` and `bars`.
        reference: A filter like `where`. Its best settings are level lines in `curves` and `sensitivity`, and
            `bars` are divided by them.
        smooth: The number of points in a moving average, for `curves` and `weights`. By default, 1.

    Keys for the look:
        size: The figure's width in inches, or its width and its height. By default, whatever suits the panels.
        columns: The number of panels in a row.
        legend: "auto", "below", "right", a place within the panel such as "upper right", or "none" or False.
        title: A text, or False for none. By default, what the panels have in common.
        xlabel, ylabel: The labels of the axes.
        xlim, ylim: The limits of the axes, as in [0, 1]. An end that is None is chosen for you.
        xscale, yscale: "linear" or "log".
        labels: New texts, by the name or the label of a learner, task, exploration or target, or by a line's label,
            as in {"td": "Baseline"}.
        colors: Colours by the same names, as in {"td": "black"}, or a list in the order of the lines.
        settings: Whether the legend gives each line's best setting. By default it does, unless there is a `size`.
        note: If False, there is no note below the figure on how to read it.
        math: If True, $...$ in a text is drawn as mathematics.
    """

    kind: Literal[*KINDS]  # type: ignore[valid-type]  # mypy cannot read the table
    where: Where = field(default_factory=dict)
    panels: list[str] | None = None
    lines: list[str] | None = None
    metric: str | None = None
    select: Score | None = None
    x: str = "alpha"
    y: str | None = None
    fresh: bool = False
    levels: bool = False
    band: Literal["interval", "sd", "none"] = "interval"
    statistic: Literal["mean", "median"] = "mean"
    reference: Where | None = None
    smooth: Count = 1

    size: list[Annotated[float, Range(1, 100)]] | None = None
    columns: Count | None = None
    legend: object = "auto"
    title: object = None
    xlabel: str | None = None
    ylabel: str | None = None
    xlim: list[float | None] | None = None
    ylim: list[float | None] | None = None
    xscale: Scale | None = None
    yscale: Scale | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    colors: Mapping[str, str] | Sequence[str] = field(default_factory=dict)
    settings: bool | None = None
    note: bool = True
    math: bool = False

    def __post_init__(self) -> None:
        if KINDS[self.kind].key_axes == 2 and self.y is None:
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
        if self.smooth > 1 and not KINDS[self.kind].takes_smooth:
            takers = listed([name for name, kind in KINDS.items() if kind.takes_smooth])
            raise InputError(f"smooth is for {takers}, and a plot of {self.kind} has none.")

    @property
    def detail(self) -> str | None:
        return KINDS[self.kind].detail

    @property
    def spans_tasks(self) -> bool:
        return KINDS[self.kind].spans_tasks

    @property
    def of_one_method(self) -> bool:
        """Whether a panel shows one method, and so has no lines."""
        return len(self.axes) == 2 or self.detail is not None

    @property
    def names_settings(self) -> bool:
        return self.size is None if self.settings is None else self.settings

    @property
    def legend_place(self) -> LegendPlace:
        if self.legend in _LEGENDS:
            return self.legend
        return "none" if self.legend is False else "auto"

    @property
    def axes(self) -> list[str]:
        return [self.x, str(self.y)][: KINDS[self.kind].key_axes]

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
            return replace(self, panels=list(dict.fromkeys([*across_keys(data), *(self.panels or ())])))
        lines = [] if self.of_one_method else list(self.line_keys)
        unplaced = [key for key in data.comparison_keys if key not in (*(self.panels or ()), *self.axes, *lines)]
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
        lines = data.groups(self.rows(data), [*(view.panels or ()), *view.line_keys, *data.comparison_keys])
        return np.array([self.best(data, rows) for rows in lines], int)
