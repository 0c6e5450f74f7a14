"""The best score of each method, as bars."""

import numpy as np

from rlrun.plots.axes import line_name, names_axis
from rlrun.plots.limits import finite, fit_y, padded
from rlrun.plots.marks import references
from rlrun.plots.panel import Panel, Scores
from rlrun.plots.rc import ink
from rlrun.plots.style import GREY
from rlrun.results.labels import describe, listed
from rlrun.values import Array

_MAX_ERROR_RATIO = 8  # an error's bar is cut off if it is more than this times the lowest


def draw(panel: Panel) -> None:
    """Draw each line's best score as a bar, divided by that of `reference` if there is one."""
    ax = panel.ax
    rows = panel.bests(panel.lines)
    scores = panel.scores(rows)
    ylabel = panel.score_label
    references_by_bar = [references(panel, row) for row in rows]
    if all(references_by_bar):
        divisors = np.array([found[0] for found in references_by_bar])
        scores = _divided(scores, panel.scores(divisors).value)
        names = [describe(panel.data, row, ["learner"]) for row in divisors]
        ylabel = f"{panel.metric_label} over {listed(list(dict.fromkeys(names)))}'s"
        ax.axhline(1, color=GREY, linewidth=0.8, zorder=0)

    _fit_y_to_bars(panel, scores)
    heights = np.clip(scores.value, *ax.get_ylim())
    places = range(len(rows))
    colors = [panel.styles.of(row).color for row in rows]
    ax.bar(places, np.where(np.isfinite(scores.value), heights, 0), color=colors)
    ax.vlines(places, scores.low, scores.high, color=ink(), linewidth=1)
    for place in places:
        if heights[place] != scores.value[place]:
            _write_score(panel, place, rows[place], scores.value[place])

    names_axis(panel, [line_name(panel, row) for row in rows])
    panel.label_axes(y=ylabel)
    panel.notes.append(f"Best settings' {panel.view.statistic}s of {panel.runs_text}, with {panel.interval_name}.")


def _divided(scores: Scores, divisors: Array) -> Scores:
    low, high = np.sort([scores.low / divisors, scores.high / divisors], axis=0)  # a negative divisor swaps them
    return Scores(scores.value / divisors, low, high)


def _fit_y_to_bars(panel: Panel, scores: Scores) -> None:
    """The axis reaches from 0 to the far ends of the bars' intervals."""
    shown = np.isfinite(scores.value)
    if panel.shows_error:
        shown &= scores.value <= _MAX_ERROR_RATIO * scores.value[shown].min(initial=np.inf)
    heights = np.array([0, *scores.value[shown], *finite(scores.high[shown])])
    if not heights.any():
        fit_y(panel, 0, 1)
        return
    lows = finite(scores.low[shown & (scores.value < 0)])
    bottom, top = padded(np.append(heights, lows))
    if heights.min() == 0:
        bottom = 0
    if heights.max() == 0:
        top = 0
    fit_y(panel, bottom, top)


def _write_score(panel: Panel, place: int, row: int, score: float) -> None:
    """Write a score where its bar is cut off or missing."""
    ax = panel.ax
    if np.isfinite(score):
        rounded = float(f"{score:.3g}")
        text = f"{rounded:,g}"
    elif panel.data.lack_scores(row, panel.metric):
        text = "no score"
    else:
        text = "diverged"
    box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 1.5}
    transform = ax.get_xaxis_transform()  # in which y is a share of the panel's height
    ax.text(place, 0.96, text, transform=transform, rotation=90, ha="center", va="top", fontsize="small", bbox=box)
