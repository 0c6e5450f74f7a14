"""How the score depends on one key, such as the step size."""

import numpy as np

from rlrun.plots.axes import key_axis
from rlrun.plots.divergence import Crosses, draw_diverged, mark_off_axis
from rlrun.plots.limits import fit_y_to_scores
from rlrun.plots.marks import CROSS_NOTE, STAR, UNCLIPPED, dots_look, draw_band, draw_references
from rlrun.plots.panel import Panel, Scores
from rlrun.plots.style import GREY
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
    panel.explain_runs(f"{panel.view.statistic.capitalize()}s", shown)
    panel.explain_bands(panel.interval_name)
    if len(shown) < len(panel.line_rows):
        if panel.view.x in panel.data.comparison_keys:
            panel.notes.append("Each point is a line's best setting there.")
        else:
            panel.notes.append("Other keys stay at each line's best setting.")
    if panel.data.lack_scores(shown, panel.metric).any():
        panel.notes.append("Settings that have no score are left out.")
        panel.ax.update_datalim([(x, 0) for x in places[shown]], updatey=False)  # the axis still reaches them
        panel.ax.autoscale_view(scaley=False)
    _mark_divergence(panel, lines, places)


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
    within_panel = mark_off_axis(panel, x, scores.value, style.color)
    draw_band(panel, x, scores.low, scores.high, style.color, where=within_panel)


def _draw_search(panel: Panel, places: Array) -> None:
    ax = panel.ax
    fit_y_to_scores(panel, panel.scores(panel.line_rows).value)
    for rows in panel.lines:
        style = panel.styles.of(rows[0])
        stable = rows[panel.diverged(rows) == 0]
        x = places[stable]
        y = panel.scores(stable).value
        on_axis = mark_off_axis(panel, x, y, style.color)
        starred = on_axis & (stable == panel.best(rows))
        dots = style.look | dots_look(panel)
        dots["linestyle"] = "none"
        ax.plot(x[on_axis], y[on_axis], label=panel.escaped(style.label), **dots)
        ax.plot(x[starred], y[starred], "*", color=style.color, **STAR | UNCLIPPED)
    panel.explain_runs(f"Each dot is a setting's {panel.view.statistic}", panel.line_rows)
    panel.notes.append("★ marks the best setting of each colour.")
    _mark_divergence(panel, panel.lines, places)


def _mark_divergence(panel: Panel, lines: list[Rows], places: Array) -> None:
    """Each line has a row of crosses, but the thin grey lines share one."""
    crosses = []
    of_minor_lines = []
    for rows in lines:
        style = panel.styles.of(rows[0])
        x = places[rows[panel.diverged(rows) > 0]]
        if style.minor:
            of_minor_lines += list(x)
        else:
            crosses.append(Crosses(x, style.color))
    crosses.append(Crosses(np.unique(of_minor_lines), GREY))
    draw_diverged(panel, crosses, CROSS_NOTE)
