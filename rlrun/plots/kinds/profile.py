"""Performance profiles over several tasks."""

import numpy as np

from rlrun.plots.kinds.across import SCALE_NOTE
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
    for index, method in enumerate(methods):
        shares = aggregates.aggregate(method.scores, aggregates.profile(thresholds))
        style = panel.styles.of(method.rows[0])
        first_marker = _MARKER_STRIDE * index // len(methods)  # each line has its markers at other places
        label = panel.escaped(style.label)
        panel.ax.plot(thresholds, shares.mean, label=label, markevery=(first_marker, _MARKER_STRIDE), **style.look)
        low, high = shares.interval
        draw_band(panel, thresholds, low, high, style.color)
    panel.ax.margins(x=0)
    fit_y(panel, 0, 1.03)
    panel.label_axes("Normalised score τ", "Share of runs above τ")
    panel.notes.append(f"Over {len(methods[0].rows)} tasks.")
    panel.explain_bands("pointwise 95% stratified bootstrap intervals")
    panel.notes.append(SCALE_NOTE)
