"""What several kinds of figure draw beside their lines: bands, dots, and the levels of references."""

import numpy as np
from matplotlib import rcParams
from matplotlib.typing import ColorType

from rlrun.plots.panel import Panel
from rlrun.plots.rc import ink
from rlrun.plots.style import Look, Style
from rlrun.results.fields import filter_keys
from rlrun.results.labels import describe
from rlrun.values import Array

UNCLIPPED = Look(clip_on=False, in_layout=False)  # for markers on the edge of a panel
STAR = Look(markeredgecolor="black", markersize=10, markeredgewidth=0.7)
CROSS_NOTE = "× marks a setting with a diverged run."
NO_REFERENCE = "reference leaves no setting to compare these with."


def dot_size(panel: Panel) -> float:
    """Return the diameter in points of a setting's dot, which is smaller where there are many."""
    return 1.6 if len(panel.rows) > 500 else 3.5


def dots_look(panel: Panel) -> Look:
    """Return the look of the dots in a panel that has one for each setting."""
    too_many_for_a_pdf = len(panel.rows) > 50_000
    return Look(markersize=dot_size(panel), markeredgewidth=0, alpha=0.6, rasterized=too_many_for_a_pdf) | UNCLIPPED


def draw_band(panel: Panel, x: Array, low: Array, high: Array, color: ColorType, where: Array | None = None) -> None:
    """Shade the band around a line, unless the view turns bands off."""
    if panel.view.band == "none":
        return
    alpha = 0.18 if len(panel.lines) <= 3 else 0.1  # fainter where there are many, so that the lines stay in front
    shaded = None if where is None else where.tolist()
    panel.ax.fill_between(x, low, high, where=shaded, color=color, alpha=alpha, linewidth=0)


def draw_level(panel: Panel, height: float, label: str, index: int, color: ColorType | None = None) -> None:
    """Draw a thin line across the panel, whose `index` among such lines chooses its dashes."""
    if not np.isfinite(height):
        return
    look = Style(label, color or ink(), dashes=index + 1, marker="").look
    look["linewidth"] = 0.6 * rcParams["lines.linewidth"]
    look["zorder"] = 1
    look["alpha"] = 1 if color else 0.75
    panel.ax.axhline(height, label=panel.escaped(label), **look)


def references(panel: Panel, row: int) -> list[int]:
    """Return the best setting of each learner that the view's `reference` leaves, among those comparable with a row."""
    data = panel.data
    view = panel.view
    if view.reference is None:
        return []
    rows = data.having(panel.metric, data.matching(view.reference, keep_lacking=True))
    rows = data.comparable(rows, row, ignoring=filter_keys(view.reference))
    for key in view.panels or ():
        if key not in ("learner", view.x, *data.comparison_keys):
            rows = data.agreeing(rows, row, key)
    return [data.best(group, panel.metric, panel.score) for group in data.groups(rows, ["learner"])]


def draw_references(panel: Panel) -> None:
    """Draw the final score of each of the view's references as a level line."""
    data = panel.data
    rows = []
    for first in data.first_rows(panel.rows, data.comparison_keys):
        rows += references(panel, first)
    rows = list(dict.fromkeys(rows))
    if not rows and panel.view.reference is not None:
        panel.unmet["reference"] = NO_REFERENCE
    panel.drawn_rows += rows
    keys = ["learner", *data.differing(np.array(rows, int), data.comparison_keys, missing_counts=True)]
    for index, row in enumerate(rows):
        (height,) = panel.scores(np.array([row]), "final").value
        label = f"{describe(data, row, keys)}, final"
        if not np.isfinite(height):
            panel.notes.append(f"The reference {describe(data, row, keys)} has no finite score.")
        draw_level(panel, height, label, index, panel.styles.of_method(row).color)
