"""The emphasis of an emphatic learner, which is how much each state's update counts."""

from rlrun.plots.by_state import draw_by_state
from rlrun.plots.panel import Panel


def draw(panel: Panel) -> None:
    """Draw the best setting's emphasis in each state, beside the true one."""
    stages = {"last tenth of the run": panel.detail["emphasis"]}
    draw_by_state(panel, panel.detail["true_emphasis"], stages, "Emphasis", may_be_log=True)
