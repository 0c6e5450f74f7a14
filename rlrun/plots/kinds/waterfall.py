"""The scores of all settings at once, which shows how hard each method is to tune."""

import numpy as np

from rlrun.plots.axes import line_name, names_axis
from rlrun.plots.divergence import mark_off_axis
from rlrun.plots.limits import fit_y_to_scores
from rlrun.plots.marks import dots_look
from rlrun.plots.panel import Panel

_JITTER = 0.32  # dots are spread sideways, so that they do not hide each other


def draw(panel: Panel) -> None:
    """Draw every setting's score as a dot, in a column for each line, with the share of settings that diverged."""
    rng = np.random.default_rng(0)
    fit_y_to_scores(panel, panel.scores(panel.line_rows).value)
    names = []
    for index, rows in enumerate(panel.lines):
        diverged = panel.diverged(rows) > 0
        color = panel.styles.of(rows[0]).color
        y = panel.scores(rows[~diverged]).value
        x = index + rng.uniform(-_JITTER, _JITTER, len(y))
        on_axis = mark_off_axis(panel, x, y, color)
        panel.ax.plot(x[on_axis], y[on_axis], "o", color=color, **dots_look(panel))
        names.append(line_name(panel, rows[0]))
        if diverged.any():
            names[-1] += f"\n{max(diverged.mean(), 0.01):.0%} diverged"
    names_axis(panel, names)
    panel.label_axes(y=panel.score_label)
    panel.explain_runs(f"Each dot is a setting's {panel.view.statistic}", panel.line_rows)
