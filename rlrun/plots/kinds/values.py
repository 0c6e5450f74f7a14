"""The values that a setting learned in prediction."""

import numpy as np

from rlrun.plots.by_state import draw_by_state
from rlrun.plots.panel import Panel
from rlrun.results.labels import counted
from rlrun.values import Array


def draw(panel: Panel) -> None:
    """Draw the best setting's learned value of each state as learning goes on, beside the true one."""
    true = panel.detail["true_values"]
    learned = panel.detail["values"]
    ylabel = "Value"
    if "centering_weights" in panel.detail:  # as centered_rmsve compares them
        true = _centered(true, panel.detail["centering_weights"])
        learned = _centered(learned, panel.detail["centering_weights"])
        ylabel = "Value, less the mean value"
    stages = {}
    for index, point in enumerate(panel.detail["value_points"]):
        stages[f"after {counted(point, panel.unit)}"] = learned[:, index]
    draw_by_state(panel, true, stages, ylabel)


def _centered(values: Array, weights: Array) -> Array:
    """The last axis is that of the states. One that does not count may have no value."""
    weighted = np.where(weights > 0, values, 0) * weights
    return values - weighted.sum(axis=-1, keepdims=True)
