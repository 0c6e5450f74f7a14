"""What a setting predicted on a series."""

import numpy as np

from rlrun.plots.axes import time_axis
from rlrun.plots.limits import finite, fit_y
from rlrun.plots.panel import Panel
from rlrun.plots.rc import ink
from rlrun.results.labels import short


def draw(panel: Panel) -> None:
    """Draw the best setting's last predictions in its first run, beside the returns that really followed."""
    points = panel.detail["prediction_points"]
    returns = panel.detail["returns"]
    predictions = panel.detail["predictions"][0]
    predictions = np.where(np.isfinite(predictions), predictions, np.nan)
    panel.ax.plot(points, returns, color=ink(), label="return")
    panel.ax.plot(points, predictions, color=panel.styles.of(panel.best_row).color, linestyle="--", label="prediction")

    reach = np.ptp(returns) or np.abs(returns).max()  # predictions that are further off leave the axis
    near = np.clip(finite(predictions), returns.min() - reach, returns.max() + reach)
    fit_y(panel, np.concatenate([returns, near]))
    time_axis(panel, f"Discounted sum of {short(panel.detail['cumulant'].item())}")
    panel.notes.append(f"The end of the first {panel.run_name}.")
    panel.notes.append("Each prediction was made before its row was learned from.")
