"""Methods over several tasks, each at its one best setting: aggregate scores, and performance profiles."""

import numpy as np
from matplotlib import rcParams

from rlrun.plots.panel import Panel
from rlrun.plots.style import ink
from rlrun.results import aggregates
from rlrun.results.across import Overall, overall

PROFILE_POINTS = 201
_SCALE = "A score is 0 before learning, and 1 for a task's best setting."


def _methods(panel: Panel) -> list[Overall]:
    return overall(panel.data, panel.rows, panel.score, panel.view.metric, panel.view.lines)


def across(panel: Panel) -> None:
    """Each method's interquartile mean and mean of its normalised scores over the tasks."""
    ax, methods = panel.ax, _methods(panel)
    size = 1.4 * rcParams["lines.markersize"]
    statistics = {"interquartile mean": aggregates.interquartile_mean, "mean": aggregates.mean}
    for (name, statistic), offset, fill in zip(statistics.items(), (-0.14, 0.14), ("full", "none"), strict=True):
        ax.plot([], [], "o", color=ink(), markersize=size, fillstyle=fill, label=name)  # type: ignore[arg-type]
        for place, method in enumerate(methods):
            estimate, color = aggregates.aggregate(method.scores, statistic), panel.styles.of(method.rows[0]).color
            ax.plot(estimate.interval, [place + offset] * 2, color=color)
            ax.plot(estimate.mean, place + offset, "o", color=color, markersize=size, fillstyle=fill)
    panel.name_ticks(ax.yaxis, [panel.styles.of(method.rows[0]).label for method in methods])
    ax.set_ylim(len(methods) - 0.5, -0.5)
    panel.label_axes(x="Normalised score")
    panel.note = f"Over {len(methods[0].rows)} tasks, with 95% stratified bootstrap intervals. {_SCALE}"


def profile(panel: Panel) -> None:
    """For each normalised score, the share of a method's runs on all tasks that exceed it."""
    ax, methods = panel.ax, _methods(panel)
    highest = max(scores.max() for method in methods for scores in method.scores)
    thresholds = np.linspace(0, 1.02 * max(highest, 1), PROFILE_POINTS)
    for index, method in enumerate(methods):
        shares = aggregates.aggregate(method.scores, aggregates.profile(thresholds))
        style, stride = panel.styles.of(method.rows[0]), PROFILE_POINTS // 8
        marked = (stride * index // len(methods), stride)
        ax.plot(thresholds, shares.mean, label=panel.text(style.label), markevery=marked, **style.line)
        panel.draw_band(thresholds, *shares.interval, style.color)
    ax.margins(x=0)
    panel.fit(0, 1.03)
    panel.label_axes("Normalised score τ", "Share of runs above τ")
    bands = panel.band_note("pointwise 95% stratified bootstrap intervals")
    panel.note = f"Over {len(methods[0].rows)} tasks.{bands} {_SCALE}"
