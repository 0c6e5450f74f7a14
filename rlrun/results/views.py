"""A view says what a figure shows. Studies list views in YAML, and any sweep gets fitting ones by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self, get_args

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.results.across import Overall, contest_keys, overall
from rlrun.results.columns import METHOD_CHOICES, NEUTRAL_KEYS
from rlrun.results.dataset import Dataset
from rlrun.results.fields import Where, filter_keys
from rlrun.results.kinds import KINDS
from rlrun.results.settings import Rows
from rlrun.values import Count, Range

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
    Each kind takes only some of the keys, which `KINDS` lists.

    Keys for what is shown:
        where: Keys and their wanted values, as in {"learner": ["td", "etd"], "lmbda": 0}, or a list of such filters
            of which any may hold. "lmbda|zeta" is whichever of the two a learner has. By default, all settings.
        panels: The keys that have a panel for each of their values. By default, each task has a panel.
        lines: The keys that have a line for each of their values. By default, each method has a line.
        metric: The metric to show, such as "rmsve". By default, the first that was measured.
        select: The score that makes a setting best: "auc" is the mean over the run, and "final" the mean over its
            end. By default, the one that the command selected by.
        x: The key along the horizontal axis. By default, "alpha".
        y: The key along the vertical axis.
        fresh: By default, a best setting is drawn from its fresh runs, if it has some. False draws the tuning runs,
            which chose it. True refuses to draw any tuning runs.
        levels: If True, a curve of RMSVE has level lines at the exact errors, such as that of TD's fixed point.
            On a series, it has the error of the forecast cumulant/(1 − γ).
            A curve of a reward rate has one at the exact rate.
        band: "interval" for 95% intervals, which is the default, or "none". `curves` also takes "sd", for one
            standard deviation of the runs.
        statistic: "mean" or "median" of the runs' scores. The best setting is always the one with the best mean.
        reference: A filter like `where`. Its best settings are level lines in `curves` and `sensitivity`, and
            `bars` are divided by them.
        smooth: The number of points in a moving average. By default, 1.

    Keys for the look:
        size: The figure's width in inches, or its width and its height. By default, whatever suits the panels.
        columns: The number of panels in a row.
        legend: "below", which is the default, "right", a place within the panel such as "upper right", or "none"
            or False.
        title: A text, or False for none. By default, what the panels have in common.
        xlabel: The label of the horizontal axis.
        ylabel: The label of the vertical axis.
        xlim: The limits of the horizontal axis, as in [0, 1]. An end that is None is chosen for you.
        ylim: The limits of the vertical axis, as in [0, 1]. An end that is None is chosen for you.
        xscale: "linear" or "log".
        yscale: "linear" or "log".
        labels: New texts, by the name or the label of a learner, task, exploration or target, or by a line's label,
            as in {"td": "Baseline"}.
        colors: Colours by the same names, as in {"td": "black"}, or a list in the order of the lines.
        settings: Whether the legend or the title gives the best setting. By default it does, unless there is a `size`.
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
    fresh: bool | None = None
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
        if "y" in KINDS[self.kind].keys and self.y is None:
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

    @property
    def detail(self) -> str | None:
        """The array of a setting's detail that its kind needs, if that shows what one setting learned."""
        return KINDS[self.kind].detail

    @property
    def spans_tasks(self) -> bool:
        """Whether a panel sums up several tasks."""
        return KINDS[self.kind].spans_tasks

    @property
    def of_one_method(self) -> bool:
        """Whether a panel shows one method, and so has no lines."""
        return len(self.axes) == 2 or self.detail is not None

    @property
    def names_settings(self) -> bool:
        """Whether the legend gives each line's best setting."""
        if self.settings is None:
            return self.size is None
        return self.settings

    @property
    def legend_place(self) -> LegendPlace:
        """The key `legend` as a word, whether it was given as one or as true or false."""
        if self.legend in _LEGENDS:
            return self.legend
        return "none" if self.legend is False else "auto"

    @property
    def axes(self) -> list[str]:
        """The keys that lie along its axes: none, `x`, or `x` and `y`."""
        keys = KINDS[self.kind].keys
        if "y" in keys:
            return [self.x, str(self.y)]
        return [self.x] if "x" in keys else []

    @property
    def line_keys(self) -> list[str]:
        """The keys that have a line for each of their values."""
        if self.lines is None:
            return self._method_choices
        return self.lines

    @property
    def _method_choices(self) -> list[str]:
        return [choice for choice in METHOD_CHOICES if choice not in self.axes]

    @property
    def keys(self) -> list[str]:
        """All the keys of settings that it names."""
        return [*(self.panels or ()), *self.line_keys, *self.axes, *filter_keys(self.where, self.reference)]

    def arranged(self, data: Dataset) -> Self:
        """Return the view with every comparison key that differs as a panel, a line or an axis.

        So the best of a line's settings is never chosen from among different tasks, seeds or lengths.
        """
        panels = list(self.panels or ())
        if self.spans_tasks:
            return replace(self, panels=list(dict.fromkeys([*contest_keys(data), *panels])))
        if KINDS[self.kind].spans_cases:
            return replace(self, panels=["task", "mode"] if self.panels is None else panels)
        lines = [] if self.of_one_method else list(self.line_keys)
        unplaced = [key for key in data.comparison_keys if key not in (*panels, *self.axes, *lines)]
        if self.panels is None:
            if self.of_one_method:
                unplaced += self._method_choices
            return replace(self, panels=unplaced)

        rows = self.rows(data)

        def splits(key: str, keys: list[str]) -> bool:
            """Whether a key tells apart some settings that agree on the other keys."""
            return len(data.groups(rows, [*keys, key])) > len(data.groups(rows, keys))

        for key in unplaced:
            if key in NEUTRAL_KEYS or not splits(key, [*panels, *self.axes]):
                continue
            if key in ("task", "mode") or splits(key, [*panels, *self.axes, *lines]):
                panels.append(key)
            else:  # each line has one value of it, which its label then gives
                lines.append(key)
        if self.of_one_method:
            return replace(self, panels=panels)
        return replace(self, panels=panels, lines=lines)

    def wants_fresh(self, data: Dataset) -> bool:
        """Whether it draws fresh runs, which it can where each line, bar or point is the best of some settings.

        So a key along an axis must be one that settings do not compete over, such as a task's size.
        """
        if self.fresh is False or "fresh" not in KINDS[self.kind].keys:
            return False
        return all(key in (*data.comparison_keys, *METHOD_CHOICES) for key in self.axes)

    def wanted_rows(self, data: Dataset) -> Rows:
        """Return the settings that `where` leaves. A method passes a key that it does not have."""
        return data.matching(self.where, keep_lacking=True)

    def rows(self, data: Dataset) -> Rows:
        """Return the wanted settings that can be drawn, as they have the axes' keys and the metric."""
        rows = self.wanted_rows(data)
        for key in self.axes:
            rows = rows[data.codes(key)[rows] >= 0]
        return data.having(self.metric, rows) if self.metric else rows

    def panel_rows(self, data: Dataset) -> list[Rows]:
        """Return the settings of each panel that has something to show."""
        panels = data.groups(self.rows(data), self.arranged(data).panels or [])
        if self.spans_tasks:
            return [rows for rows in panels if self.overall(data, rows)]
        if self.detail:
            return [rows for rows in panels if self.detail in data.detail(self.best(data, rows))]
        return panels

    def metric_of(self, data: Dataset, rows: Rows) -> str:
        """Return the metric that it shows for these settings."""
        return self.metric or data.first_metric(rows)

    def best(self, data: Dataset, rows: Rows) -> int:
        """Return the best of these settings, by its metric and its score."""
        metric = self.metric_of(data, rows)
        return data.best(data.having(metric, rows), metric, self.select or data.select)

    def overall(self, data: Dataset, rows: Rows) -> list[Overall]:
        """Return each line's one best setting over the tasks of these settings."""
        return overall(data, rows, self.select or data.select, self.metric, self.lines)

    def picks(self, data: Dataset) -> Rows:
        """Return the best setting of each line of each panel, for each value of the axes' and the comparison keys."""
        view = self.arranged(data)
        lines = data.groups(self.rows(data), [*(view.panels or ()), *view.line_keys, *view.axes, *data.comparison_keys])
        return np.array([self.best(data, rows) for rows in lines], int)
