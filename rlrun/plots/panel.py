"""One panel of a figure, which is all that a kind's `draw` is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import Collection

from rlrun.job import CHOICES
from rlrun.plots.line_styles import LineStyles
from rlrun.plots.text import escaped
from rlrun.results.across import Overall
from rlrun.results.columns import METHOD_CHOICES
from rlrun.results.dataset import Dataset
from rlrun.results.labels import describe, score_name
from rlrun.results.settings import Rows
from rlrun.results.statistics import mean_of, median_of
from rlrun.results.swept import tuned_keys
from rlrun.results.views import View
from rlrun.values import Array


class Scores(NamedTuple):
    """For some settings, the mean or the median of their runs' scores, and the ends of its interval."""

    value: Array
    low: Array
    high: Array


class Shading(NamedTuple):
    """Coloured cells or dots in a panel, and the label of their colour bar."""

    mesh: Collection
    label: str

    @property
    def is_clipped(self) -> bool:
        """Whether some cell's value is above the top of the colour bar."""
        values = self.mesh.get_array()
        _, top = self.mesh.get_clim()
        return values is not None and bool((values > top).any())


@dataclass
class Panel:
    """Matplotlib's axes, and the settings to show in them. A setting is given by its row in `data`."""

    ax: Axes
    data: Dataset
    view: View  # as `View.arranged` returns it
    rows: Rows
    styles: LineStyles
    # Drawing fills in the rest.
    notes: list[str] = field(default_factory=list)  # sentences on how to read the panel
    tick_names: dict[Axis, list[str]] = field(default_factory=dict)  # for each axis whose ticks are names
    log2_x: bool = False  # whether the places along x are the logarithms of the values
    shading: Shading | None = None
    subject: str = ""  # what is drawn of the runs, such as "Means"
    drawn_rows: list[int] = field(default_factory=list)  # the settings that those runs belong to
    unmet: dict[str, str] = field(default_factory=dict)  # for each key that cannot take effect here, the reason

    @cached_property
    def lines(self) -> list[Rows]:
        """The settings of each line."""
        return self.data.groups(self.data.having(self.metric, self.rows), self.view.line_keys)

    @property
    def line_rows(self) -> Rows:
        """The settings of all lines together."""
        return np.concatenate(self.lines)

    def best(self, rows: Rows) -> int:
        """Return the best of these settings, by the view's metric and score."""
        return self.view.best(self.data, rows)

    def bests(self, groups: Sequence[Rows]) -> Rows:
        """Return the best setting of each group."""
        return np.array([self.best(rows) for rows in groups], int)

    @cached_property
    def best_row(self) -> int:
        """The best setting of the whole panel."""
        return self.best(self.rows)

    @cached_property
    def detail(self) -> dict[str, Array]:
        """What the best setting learned, as arrays by their names."""
        return self.data.detail(self.best_row)

    @cached_property
    def overall(self) -> list[Overall]:
        """Each method at its one best setting over the tasks, for a panel that spans tasks."""
        return self.view.overall(self.data, self.rows)

    # The runs that are shown: a best setting's fresh ones if the view wants them, or else the tuning runs.

    @cached_property
    def wants_fresh(self) -> bool:
        """Whether the panel draws fresh runs, for the settings that have them."""
        return self.view.wants_fresh(self.data)

    def is_fresh(self, row: int) -> bool:
        """Whether a setting is drawn from runs on new seeds."""
        return self.wants_fresh and self.data.was_rerun(row)

    def is_tuning(self, row: int) -> bool:
        """Whether a setting is drawn from the runs on which it competed with others."""
        return self.data.has_rivals(row) and not self.is_fresh(row)

    def scores(self, rows: Rows, score: str | None = None) -> Scores:
        """Return the view's statistic of these settings' scores: "auc" or "final", or by default the view's."""
        score = score or self.score
        if self.view.statistic == "mean" and not self.wants_fresh:  # a whole grid's are at hand
            scores = self.data.scores(self.metric, score)
            return Scores(scores.mean[rows], scores.low[rows], scores.high[rows])
        statistic = mean_of if self.view.statistic == "mean" else median_of
        estimates = [statistic(self.data.runs_of(row, self.metric, score, self.is_fresh(row))) for row in rows]
        table = np.array([(estimate.mean, *estimate.interval) for estimate in estimates])
        return Scores(*table.reshape(-1, 3).T)

    def runs(self, rows: Rows) -> Array:
        """Return the number of runs that each of these settings is drawn from."""
        if not self.wants_fresh:
            return self.data.runs[rows]
        return np.array([len(self.data.diverged_runs(row, self.is_fresh(row))) for row in rows], int)

    def diverged(self, rows: Rows) -> Array:
        """Return how many of those runs diverged."""
        if not self.wants_fresh:
            return self.data.diverged[rows]
        return np.array([self.data.diverged_runs(row, self.is_fresh(row)).sum() for row in rows], int)

    def explain_runs(self, subject: str, rows: Rows) -> None:
        """Open the note with these settings' runs, as in "Means of 30 fresh runs", where `subject` is "Means"."""
        self.subject = subject
        self.drawn_rows += list(rows)

    @property
    def run_name(self) -> str:
        """What to call a run of the best setting, in a panel of what that learned."""
        return "tuning run" if self.is_tuning(self.best_row) else "run"

    # Names.

    @cached_property
    def metric(self) -> str:
        """The name of the metric that is shown."""
        return self.view.metric_of(self.data, self.rows)

    @property
    def score(self) -> str:
        """The score that ranks settings, "auc" or "final"."""
        return self.view.select or self.data.select

    @property
    def shows_error(self) -> bool:
        """Whether the metric is an error, which is never below 0 and can grow without bound."""
        return self.data.metrics[self.metric].is_error

    @property
    def lower_is_better(self) -> bool:
        """Whether the good scores are the low ones."""
        return not self.data.higher_is_better(self.metric, self.rows[0])

    @property
    def unit(self) -> str:
        """What time is counted in, "step" or "episode"."""
        return self.data.job_of(self.rows[0]).unit

    @property
    def metric_label(self) -> str:
        """The metric's name for a reader, such as "RMSVE"."""
        return self.data.metric_label(self.metric, self.rows)

    @property
    def score_label(self) -> str:
        """The score's name for a reader, such as "RMSVE, final"."""
        return score_name(self.data, self.metric, self.score, self.rows)

    @property
    def interval_name(self) -> str:
        """What the intervals of `scores` are, in words."""
        return "Student's 95% t intervals" if self.view.statistic == "mean" else "95% bootstrap intervals"

    def setting_text(self, row: int) -> str:
        """Return a setting's swept keys in words, but for those that its panel and its line already give."""
        data = self.data
        view = self.view
        given: set[str] = set()
        line_keys = [] if view.of_one_method else view.line_keys
        for key in (*(view.panels or ()), *line_keys):
            given.update(key.split("|"))
        keys = [key for key in data.differing(self.rows, METHOD_CHOICES) if key not in given]  # methods that competed
        if view.names_settings:
            of_method = data.matching({choice: data.job_of(row).config[choice] for choice in CHOICES})
            rivals = data.comparable(of_method, row)
            tuned = [key for key in tuned_keys(data, rivals) if key not in given]
            # What the view itself holds at one value was not chosen, unless the view lists settings that were.
            if "setting_id" not in view.keys:
                tuned = data.differing(view.rows(data), tuned)
            keys += tuned
        return describe(data, row, keys)

    def escaped(self, text: object) -> str:
        """Return what to give Matplotlib so that it shows this text, with mathematics only if the view asks for it."""
        return escaped(text, self.view.math)

    def label_axes(self, x: str = "", y: str = "") -> None:
        """Label the two axes, unless the view has labels of its own."""
        self.ax.set_xlabel(self.escaped(self.view.xlabel or x))
        self.ax.set_ylabel(self.escaped(self.view.ylabel or y))

    def name_ticks(self, axis: Axis, names: Sequence[str]) -> None:
        """Put names at 0, 1, 2 and so on along an axis. The layout will leave none of them out."""
        self.tick_names[axis] = [self.escaped(name) for name in names]
        axis.set_ticks(range(len(names)), self.tick_names[axis])

    def explain_bands(self, meaning: str) -> None:
        """Say in the note what the bands are, unless the view turns them off."""
        if self.view.band != "none":
            self.notes.append(f"Bands are {meaning}.")
