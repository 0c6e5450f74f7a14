"""The scores of all settings at once, which shows how hard each method is to tune."""

import numpy as np

from rlrun.plots.axes import line_name, names_axis
from rlrun.plots.limits import fit_y_to_scores
from rlrun.plots.marks import dots_look
from rlrun.plots.panel import Panel

_JITTER = 0.32  # dots are spread sideways, so that they do not hide each other


def draw(panel: Panel) -> None:
    """Draw every setting's score as a dot, in a column for each line, with the share of settings that diverged."""
    ax = panel.ax
    rng = np.random.default_rng(0)
    fit_y_to_scores(panel, panel.scores(panel.line_rows).value)
    names = []
    for index, rows in enumerate(panel.lines):
        diverged = panel.data.diverged[rows] > 0
        y = np.clip(panel.scores(rows[~diverged]).value, *ax.get_ylim())
        x = index + rng.uniform(-_JITTER, _JITTER, len(y))
        ax.plot(x, y, "o", color=panel.styles.of(rows[0]).color, **dots_look(panel))
        names.append(f"{line_name(panel, rows[0])} ({diverged.mean():.0%})")
    names_axis(panel, names)
    panel.label_axes(y=panel.score_label)
    panel.notes.append(f"Each setting's {panel.view.statistic} of {panel.runs_text}, clipped to the axis.")
    panel.notes.append("In brackets: the share that diverged.")
