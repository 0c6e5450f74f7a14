"""How the score depends on one key, such as the step size."""

import numpy as np

from rlrun.plots.axes import key_axis
from rlrun.plots.limits import fit_y_to_scores
from rlrun.plots.marks import STAR, STAR_AND_CROSS_NOTE, UNCLIPPED, dots_look, draw_band, draw_references
from rlrun.plots.panel import Panel, Scores
from rlrun.results.columns import METHOD_CHOICES
from rlrun.results.labels import key_name
from rlrun.results.settings import Rows
from rlrun.results.swept import sampled_keys, tied_keys, tuned_keys
from rlrun.values import Array


def draw(panel: Panel) -> None:
    """Draw the score against the key `x`. Each line holds its other keys at those of its best setting.

    A random search has no two settings that differ in `x` alone, so there each setting is a dot.
    """
    key = panel.view.x
    places = key_axis(panel, key, panel.ax.xaxis)
    draw_references(panel)
    if key in sampled_keys(panel.data, panel.rows):
        _draw_search(panel, places)
    else:
        _draw_grid(panel, places)
    panel.label_axes(key_name(key), panel.score_label)


def _draw_grid(panel: Panel, places: Array) -> None:
    lines = [_settings_along_x(panel, rows) for rows in panel.lines]
    scores = [panel.scores(rows) for rows in lines]
    fit_y_to_scores(panel, np.concatenate([of_line.value for of_line in scores]))
    for rows, of_line in zip(lines, scores, strict=True):
        _draw_line(panel, rows, places[rows], of_line)

    shown = np.concatenate(lines)
    panel.notes.append(f"{panel.view.statistic.capitalize()}s of {panel.runs_text}.")
    panel.explain_bands(panel.interval_name)
    if panel.data.diverged[shown].any():
        panel.notes.append("× marks where divergence begins.")
    if panel.data.lack_scores(shown, panel.metric).any():
        panel.notes.append("Settings that have no score are left out.")
        panel.ax.update_datalim([(x, 0) for x in places[shown]], updatey=False)  # the axis still reaches them
        panel.ax.autoscale_view(scaley=False)


def _settings_along_x(panel: Panel, rows: Rows) -> Rows:
    """Return one of a line's settings for each value of x."""
    data = panel.data
    x = panel.view.x
    # Where x changes the problem, as a task's size does, each of its values has a best setting of its own.
    if x not in data.comparison_keys:
        held = set(METHOD_CHOICES)
        tied = tied_keys(data, rows)
        if x not in tied:
            held |= set(tuned_keys(data, rows)) - tied
        best = panel.best(rows)
        for key in held - set(x.split("|")):
            rows = data.agreeing(rows, best, key)
    return panel.bests(data.groups(rows, [x]))


def _draw_line(panel: Panel, rows: Rows, x: Array, scores: Scores) -> None:
    ax = panel.ax
    style = panel.styles.of(rows[0])
    bottom, top = ax.get_ylim()
    # Toward an infinite score, the line leaves the panel steeply on the bad side.
    far_outside = top + 9 * (top - bottom) if panel.lower_is_better else 10 * bottom - 9 * top
    heights = np.where(np.isinf(scores.value), far_outside, scores.value)
    ax.plot(x, heights, label=panel.escaped(style.label), **style.look)
    if style.minor:
        return
    within_panel = (bottom <= scores.value) & (scores.value <= top)
    draw_band(panel, x, scores.low, scores.high, style.color, where=within_panel)

    diverged = panel.data.diverged[rows] > 0
    stable = np.pad(~diverged, 1)  # with False beyond both ends
    beside_stable = stable[:-2] | stable[2:]
    onsets = x[diverged & beside_stable]
    ax.plot(onsets, np.full(len(onsets), _bad_edge(panel)), "x", color=style.color, **UNCLIPPED)


def _bad_edge(panel: Panel) -> float:
    """Return the end of the vertical axis where the scores are worst."""
    bottom, top = panel.ax.get_ylim()
    return top if panel.lower_is_better else bottom


def _draw_search(panel: Panel, places: Array) -> None:
    ax = panel.ax
    fit_y_to_scores(panel, panel.scores(panel.line_rows).value)
    for rows in panel.lines:
        style = panel.styles.of(rows[0])
        diverged = panel.data.diverged[rows] > 0
        starred = (rows == panel.best(rows)) & ~diverged
        x = places[rows]
        y = np.clip(panel.scores(rows).value, *ax.get_ylim())
        y[diverged] = _bad_edge(panel)
        dots = style.look | dots_look(panel)
        dots["linestyle"] = "none"
        ax.plot(x[~diverged], y[~diverged], label=panel.escaped(style.label), **dots)
        ax.plot(x[diverged], y[diverged], "x", color=style.color, **UNCLIPPED)
        ax.plot(x[starred], y[starred], "*", color=style.color, **STAR | UNCLIPPED)
    panel.notes.append(f"Each setting's {panel.view.statistic} of {panel.runs_text}, clipped to the axis.")
    panel.notes.append(STAR_AND_CROSS_NOTE)
