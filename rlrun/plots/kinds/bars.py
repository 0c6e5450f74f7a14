"""The best score of each method, as bars."""

import numpy as np

from rlrun.plots.axes import line_name, names_axis
from rlrun.plots.divergence import mark_off_axis
from rlrun.plots.limits import finite, fit_y
from rlrun.plots.marks import NO_REFERENCE, references
from rlrun.plots.panel import Panel, Scores
from rlrun.plots.rc import ink
from rlrun.plots.style import GREY
from rlrun.plots.text import score_text
from rlrun.results.labels import describe, direction, listed
from rlrun.results.settings import Rows
from rlrun.values import Array

_MAX_ERROR_RATIO = 8  # errors that are further apart get a logarithmic axis
_MAX_WRITTEN_SCORES = 6  # with more bars than this, there is no room for a score below each


def draw(panel: Panel) -> None:
    """Draw each line's best score as a bar, divided by that of `reference` if there is one."""
    ax = panel.ax
    rows = panel.bests(panel.lines)
    scores = panel.scores(rows)
    panel.explain_runs(f"{panel.view.statistic.capitalize()}s", rows)
    ylabel = panel.score_label
    divisors = _divisors(panel, rows)
    if divisors is not None:
        scores = _divided(scores, panel.scores(divisors).value)
        panel.drawn_rows += list(divisors)
        names = [describe(panel.data, row, ["learner"]) for row in divisors]
        ylabel = f"{panel.metric_label} over {listed(list(dict.fromkeys(names)))}'s"
        ax.axhline(1, color=GREY, linewidth=0.8, zorder=0)

    _fit_y_to_bars(panel, scores)
    places = np.arange(len(rows))
    colors = [panel.styles.of(row).color for row in rows]
    ax.bar(places, np.where(np.isfinite(scores.value), scores.value, 0), color=colors)
    if panel.view.band != "none" and len(finite(scores.high)):
        bottom, _ = ax.get_ylim()  # a logarithmic axis has no place for an end below 0
        ax.vlines(places, np.maximum(scores.low, bottom), scores.high, color=ink(), linewidth=1)
        panel.notes.append(f"Lines are {panel.interval_name}.")
    mark_off_axis(panel, places, scores.value, ink())
    _write_failures(panel, rows, scores.value)

    names = [line_name(panel, row) for row in rows]
    if len(rows) <= _MAX_WRITTEN_SCORES:
        for place in places[np.isfinite(scores.value)]:
            names[place] += f"\n{score_text(scores.value[place], scores.low[place], scores.high[place])}"
    names_axis(panel, names)
    if ax.get_yscale() == "log":
        ylabel += ", log axis"
    better = direction(panel.data, panel.metric, rows[0])
    if better != "neither" and divisors is None:  # the longest bar of negative returns is the worst
        ylabel += f"\n({better} is better)"
    panel.label_axes(y=ylabel)


def _divisors(panel: Panel, rows: Rows) -> Rows | None:
    """Return each bar's reference, or None if the bars are not to be divided."""
    if panel.view.reference is None:
        return None
    references_by_bar = [references(panel, row) for row in rows]
    if not all(references_by_bar):
        panel.unmet["reference"] = NO_REFERENCE
        return None
    divisors = np.array([found[0] for found in references_by_bar])
    scores = panel.scores(divisors).value
    if not np.isfinite(scores).all() or (scores == 0).any():
        panel.unmet["reference"] = "reference has no score to divide by: it diverged, has no score, or scores 0."
        panel.notes.append("Where the reference has no score to divide by, the bars are the scores themselves.")
        return None
    return divisors


def _divided(scores: Scores, divisors: Array) -> Scores:
    low, high = np.sort([scores.low / divisors, scores.high / divisors], axis=0)  # a negative divisor swaps them
    return Scores(scores.value / divisors, low, high)


def _fit_y_to_bars(panel: Panel, scores: Scores) -> None:
    """The axis holds every bar, and the far end of its interval."""
    values = finite(scores.value)
    far_ends = np.where(scores.value < 0, scores.low, scores.high)
    shown = np.concatenate([values, finite(far_ends)])
    is_wide = panel.shows_error and len(values) > 0 and values.max() > _MAX_ERROR_RATIO * values.min() > 0
    if len(values) and (is_wide or panel.view.yscale == "log"):
        shown = np.append(shown, values.min() / 2)  # so that the lowest bar has some height
    fit_y(panel, shown, log=is_wide, from_zero=True)


def _write_failures(panel: Panel, rows: Rows, scores: Array) -> None:
    """Write at a bar's place how many of its runs diverged, or that it has no score."""
    ax = panel.ax
    diverged = panel.diverged(rows)
    runs = panel.runs(rows)
    box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 1.5}
    transform = ax.get_xaxis_transform()  # in which y is a share of the panel's height
    for place, score in enumerate(scores):
        if diverged[place]:
            text = f"{diverged[place]:,} of {runs[place]:,} diverged"
        elif not np.isfinite(score):
            text = "no score"
        else:
            continue
        ax.text(place, 0.5, text, transform=transform, rotation=90, ha="center", va="center", bbox=box)
