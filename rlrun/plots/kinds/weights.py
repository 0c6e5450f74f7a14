"""A setting's weights over time."""

import numpy as np

from rlrun.plots.axes import time_axis
from rlrun.plots.kinds.curves import smoothed
from rlrun.plots.limits import finite, fit_y
from rlrun.plots.panel import Panel
from rlrun.plots.style import numbered_look

MAX_WEIGHTS = 18
_MAX_HEIGHT = 1e12  # weights that diverge leave the axis here


def draw(panel: Panel) -> None:
    """Draw the best setting's weights over time, in its first run."""
    points = panel.detail["weight_points"]
    history = panel.detail["weights"][0].reshape(len(points), -1)
    count = history.shape[1]
    for index in range(min(count, MAX_WEIGHTS)):
        line = smoothed(history[:, index], panel.view.smooth)
        panel.ax.plot(points, line, label=f"w{index + 1}", **numbered_look(index))
    fit_y(panel, np.clip(finite(history[:, :MAX_WEIGHTS]), -_MAX_HEIGHT, _MAX_HEIGHT))
    time_axis(panel, "Weight")
    panel.notes.append(f"The first {panel.run_name}.")
    if count > MAX_WEIGHTS:
        panel.notes.append(f"The first {MAX_WEIGHTS} of {count:,} weights.")
