"""Performance profiles over several tasks."""

import numpy as np

from rlrun.plots.divergence import Crosses, draw_diverged
from rlrun.plots.kinds.across import SCALE_NOTE, method_label, runs_note
from rlrun.plots.limits import fit_y
from rlrun.plots.marks import draw_band
from rlrun.plots.panel import Panel
from rlrun.results import aggregates

PROFILE_POINTS = 201
_MARKER_STRIDE = PROFILE_POINTS // 8


def draw(panel: Panel) -> None:
    """Draw, for each normalised score, the share of a method's runs on all tasks that exceed it.

    A method has one setting for all tasks: the one with the best mean.
    """
    methods = panel.overall
    highest = max(np.concatenate(method.scores).max() for method in methods)
    thresholds = np.linspace(0, 1.02 * max(highest, 1), PROFILE_POINTS)
    shown = [1.0]
    crosses = []
    for index, method in enumerate(methods):
        shares = aggregates.aggregate(method.scores, aggregates.profile(thresholds))
        style = panel.styles.of(method.rows[0])
        first_marker = _MARKER_STRIDE * index // len(methods)  # each line has its markers at other places
        label = panel.escaped(method_label(panel, method))
        panel.ax.plot(thresholds, shares.mean, label=label, markevery=(first_marker, _MARKER_STRIDE), **style.look)
        low, high = shares.interval
        draw_band(panel, thresholds, low, high, style.color)
        shown += list(shares.mean)
        if panel.data.diverged[method.rows].any():
            crosses.append(Crosses(np.zeros(1), style.color))
    panel.ax.margins(x=0)
    fit_y(panel, shown, from_zero=True)
    draw_diverged(panel, crosses, "A run that diverged has the score 0.")
    panel.label_axes("Normalised score τ", "Share of runs above τ")
    panel.notes.append(runs_note(panel))
    panel.explain_bands("pointwise 95% stratified bootstrap intervals")
    panel.notes.append(SCALE_NOTE)
