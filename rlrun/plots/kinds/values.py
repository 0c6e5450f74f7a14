"""The values that a setting learned in prediction."""

from rlrun.plots.by_state import draw_by_state
from rlrun.plots.panel import Panel
from rlrun.results.labels import counted


def draw(panel: Panel) -> None:
    """Draw the best setting's learned value of each state as learning goes on, beside the true one."""
    stages = {}
    for index, point in enumerate(panel.detail["value_points"]):
        stages[f"after {counted(point, panel.unit)}"] = panel.detail["values"][:, index]
    draw_by_state(panel, panel.detail["true_values"], stages, "Value")
