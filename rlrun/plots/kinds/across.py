"""Each method's aggregate scores over several tasks."""

import numpy as np
from matplotlib import rcParams
from matplotlib.typing import FillStyleType

from rlrun.plots.panel import Panel
from rlrun.plots.rc import ink
from rlrun.results import aggregates
from rlrun.results.across import Overall
from rlrun.results.labels import counted

SCALE_NOTE = "A score is 0 before learning, and 1 for a task's best setting."


def draw(panel: Panel) -> None:
    """Draw the interquartile mean and the mean of each method's normalised scores over the tasks.

    A method has one setting for all tasks: the one with the best mean.
    """
    methods = panel.overall
    _draw_statistic(panel, aggregates.interquartile_mean, "interquartile mean", offset=-0.14, fill="full")
    _draw_statistic(panel, aggregates.mean, "mean", offset=0.14, fill="none")
    panel.name_ticks(panel.ax.yaxis, [method_label(panel, method) for method in methods])
    panel.ax.set_ylim(len(methods) - 0.5, -0.5)
    panel.label_axes(x="Normalised score")
    panel.notes.append(runs_note(panel))
    if panel.view.band != "none":
        panel.notes.append("Lines are 95% stratified bootstrap intervals.")
    panel.notes.append(SCALE_NOTE)


def method_label(panel: Panel, method: Overall) -> str:
    """Return a method's name, with the number of its runs that diverged, if any did."""
    label = panel.styles.of(method.rows[0]).label
    diverged = panel.data.diverged[method.rows].sum()
    return f"{label} ({counted(diverged, 'run')} diverged)" if diverged else label


def runs_note(panel: Panel) -> str:
    """Say which runs are shown. A method's one setting for all tasks is not run again."""
    rows = np.concatenate([method.rows for method in panel.overall])
    runs = "tuning runs" if any(map(panel.is_tuning, rows)) else "runs"
    return f"The {runs} on {len(panel.overall[0].rows)} tasks."


def _draw_statistic(
    panel: Panel, statistic: aggregates.Statistic, name: str, offset: float, fill: FillStyleType
) -> None:
    """Draw a dot and its interval for each method, at `offset` from the method's tick."""
    ax = panel.ax
    size = 1.4 * rcParams["lines.markersize"]
    ax.plot([], [], "o", color=ink(), markersize=size, fillstyle=fill, label=name)  # only for the legend
    for place, method in enumerate(panel.overall):
        estimate = aggregates.aggregate(method.scores, statistic)
        color = panel.styles.of(method.rows[0]).color
        y = place + offset
        if panel.view.band != "none":
            ax.plot(estimate.interval, [y, y], color=color)
        ax.plot(estimate.mean, y, "o", color=color, markersize=size, fillstyle=fill)
