"""Draws what a setting learned for each state beside the truth, for the kinds `values` and `emphasis`."""

import numpy as np

from rlrun.plots.divergence import mark_off_axis
from rlrun.plots.limits import WIDE_RANGE, finite, fit_y
from rlrun.plots.marks import draw_band
from rlrun.plots.panel import Panel
from rlrun.plots.rc import ink
from rlrun.plots.style import DASHES, GREY, MARKERS, Look
from rlrun.results.labels import short
from rlrun.values import Array

MAX_NAMED_STATES = 24


def draw_by_state(panel: Panel, true: Array, stages: dict[str, Array], ylabel: str, may_be_log: bool = False) -> None:
    """Draw the truth, and the mean over the runs at each stage of learning, with the latest stage last.

    `true` is target policies × states, and a stage is runs × target policies × states. A few states keep their
    names and their order. Many are sorted by their true values.
    """
    states = np.flatnonzero(np.isfinite(true))
    named = len(true) == 1 and len(states) <= MAX_NAMED_STATES
    if not named:
        states = states[np.argsort(true.ravel()[states], kind="stable")]
    truth = true.ravel()[states]
    panel.ax.plot(np.arange(len(states)), truth, color=ink(), label="true", zorder=3)

    means = []
    for index, (label, stage) in enumerate(stages.items()):
        runs = len(stage)
        learned = stage.reshape(runs, -1)[:, states]
        means.append(_draw_stage(panel, learned, label, age=len(stages) - 1 - index, named=named))
    if runs == 1:
        panel.notes.append(f"The first {panel.run_name}.")
    else:
        panel.notes.append(f"Means of the first {runs} {panel.run_name}s.")
    color = panel.styles.of(panel.best_row).color
    if named and runs > 1:
        low, high = np.quantile(learned, [0.1, 0.9], axis=0)
        draw_band(panel, np.arange(len(states)), low, high, color)
        panel.explain_bands("the middle 80% of them")

    _fit_y_to_truth(panel, truth, finite(means), may_be_log)
    mark_off_axis(panel, np.arange(len(states)), means[-1], color)
    if named:
        panel.name_ticks(panel.ax.xaxis, [short(name) for name in panel.detail["states"][states]])
        panel.label_axes("State", ylabel)
    elif len(true) > 1:
        panel.label_axes("States of all target policies, by true value", ylabel)
    else:
        panel.label_axes("States, by true value", ylabel)


def _draw_stage(panel: Panel, learned: Array, label: str, age: int, named: bool) -> Array:
    """Draw the mean of runs × states, and return it. The latest stage has age 0, and older ones are greyer."""
    seen = ~np.isnan(learned)  # a run has no emphasis for a state that it did not visit
    mean = np.where(seen, learned, 0).sum(axis=0) / seen.sum(axis=0)
    mean = np.where(np.isfinite(mean), mean, np.nan)
    colors = [panel.styles.of(panel.best_row).color, "#777777", GREY]
    look = Look(linestyle=DASHES[age]) if named else Look(linestyle="", markersize=2)
    look["marker"] = MARKERS[age]
    look["color"] = colors[age]
    panel.ax.plot(np.arange(len(mean)), mean, label=label, **look)
    return mean


def _fit_y_to_truth(panel: Panel, truth: Array, learned: Array, may_be_log: bool) -> None:
    """What was learned leaves the axis where it is far beyond the truth."""
    if may_be_log and truth.min() > 0 and truth.max() > WIDE_RANGE * truth.min():
        fit_y(panel, [truth.min() / 2, truth.max() * 2], log=True)
        return
    reach = 3 * np.abs(truth).max()
    if reach > 0:
        learned = np.clip(learned, -reach, reach)
    fit_y(panel, np.concatenate([truth, learned]))
