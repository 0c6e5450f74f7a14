"""Which method wins in each case of a task, beside what the exact analysis says of that case."""

from typing import NamedTuple

import numpy as np
from matplotlib.patches import Rectangle

from rlrun.errors import InputError
from rlrun.plots.axes import line_name
from rlrun.plots.panel import Panel
from rlrun.results.columns import EXPLORATION_AND_TARGET
from rlrun.results.dataset import Winner
from rlrun.results.labels import number
from rlrun.results.rounding import rounded
from rlrun.results.settings import Rows
from rlrun.results.winners import Standing

BEST = "#7FCBA4"
CLOSE = "#DDF1E6"
FAR = "#FBDCC0"
DIVERGED = "#D0D0D0"
WARNING = "#B2182B"
CLOSE_RATIO = 1.1
FAR_RATIO = 2
LEGEND = {
    "Lowest error": BEST,
    f"Within {CLOSE_RATIO - 1:.0%} of the lowest": CLOSE,
    f"Over {FAR_RATIO} times the lowest": FAR,
    "Some run diverged": DIVERGED,
}
OUTLOOK_NAMES = ("Policies differ by", "TD(0) is", "F's variance is")


class Cell(NamedTuple):
    """One entry of the table."""

    text: str
    background: str = "white"
    color: str = "black"
    weight: str = "normal"


def draw(panel: Panel) -> None:
    """Draw a table of each method's error at its best setting, with a column for each case of the task.

    A case is one value for each of the task's keys that were swept. The columns go from the closest target and
    behaviour policies to the furthest. Above each is what `rlrun analyze` finds: whether TD(0) is stable, and whether
    the follow-on trace F has finite variance.
    """
    if not panel.shows_error:
        raise InputError(f"winners needs a metric that is an error, such as rmsve, and not {panel.metric}.")
    data = panel.data
    keys = data.differing(panel.rows, data.comparison_keys, missing_counts=True)
    cases = data.groups(panel.line_rows, keys)
    cases.sort(key=lambda rows: _outlook(panel, rows).get("policy_distance", 0))

    panel.notes.append(f"Below the line: {panel.score_label}, at each method's best setting.")
    panel.notes.append("★ marks a lead over the second best that sampling error cannot explain (95% interval).")
    columns = []
    for rows in cases:
        values = [Cell(_value_text(panel, key, rows[0])) for key in keys]
        columns.append([*values, *_outlook_cells(panel, rows), _start_cell(panel, rows), *_error_cells(panel, rows)])
    methods = [line_name(panel, rows[0]) for rows in panel.lines]
    _draw_table(panel, [*keys, *OUTLOOK_NAMES, "Before learning", *methods], columns)
    panel.ax.axhline(len(keys) + len(OUTLOOK_NAMES) - 0.5, color="black", linewidth=0.8)


def _draw_table(panel: Panel, names: list[str], columns: list[list[Cell]]) -> None:
    ax = panel.ax
    for x, column in enumerate(columns):
        for y, cell in enumerate(column):
            ax.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=cell.background, edgecolor="white"))
            text = panel.escaped(cell.text)
            ax.text(x, y, text, ha="center", va="center_baseline", color=cell.color, fontweight=cell.weight)
    panel.name_ticks(ax.yaxis, names)
    panel.label_axes()
    ax.set_xticks([])
    ax.set_xlim(-0.5, len(columns) - 0.5)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(False)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    for label, color in LEGEND.items():
        ax.plot([], [], "s", color=color, markersize=10, label=label)  # only for the legend


def _value_text(panel: Panel, key: str, row: int) -> str:
    if panel.data.codes(key)[row] < 0:
        return "unset"
    return number(panel.data.column(key)[row])


def _outlook(panel: Panel, rows: Rows) -> dict[str, float]:
    """What the exact analysis says of a case: nothing if there is none, or if its explorations or targets differ."""
    data = panel.data
    keys = [key for key in data.other_keys if key.startswith(EXPLORATION_AND_TARGET)]
    if data.differing(rows, [*EXPLORATION_AND_TARGET, *keys]):
        return {}
    for leader in data.leaders:  # only these settings were inspected
        if data.job_index[leader.row] in data.job_index[rows]:
            detail = data.detail(leader.row)
            if "follow_on_growth" in detail:
                return {name: float(detail[name]) for name in ("policy_distance", "td_unstable", "follow_on_growth")}
    return {}


def _outlook_cells(panel: Panel, rows: Rows) -> list[Cell]:
    outlook = _outlook(panel, rows)
    if not outlook:
        panel.notes.append("? marks a case that has no single exact analysis.")
        return [Cell("?")] * len(OUTLOOK_NAMES)

    if outlook["td_unstable"] == 0:
        stability = Cell("stable")
    elif outlook["td_unstable"] == 1:
        stability = Cell("unstable", color=WARNING)
    else:
        stability = Cell("mixed", color=WARNING)
        panel.notes.append("Mixed: TD(0) is unstable with the features of some runs.")
    variance = Cell("finite") if outlook["follow_on_growth"] < 1 else Cell("infinite", color=WARNING)
    return [Cell(f"{outlook['policy_distance']:.0%}"), stability, variance]


def _start_cell(panel: Panel, rows: Rows) -> Cell:
    """It is blank for an error that is a mean over some steps, since that is first known after learning has begun."""
    points, curve = panel.data.curve_of(panel.best(rows), panel.metric)
    if points[0] > 0:
        return Cell("")
    return Cell(_error_text(curve.mean[0]))


def _error_cells(panel: Panel, rows: Rows) -> list[Cell]:
    """Return a cell for each line of the panel, which is blank if that line lacks this case."""
    standings = {}  # by the line's index
    for index, line in enumerate(panel.lines):
        rivals = np.intersect1d(line, rows)
        if len(rivals):
            standings[index] = _standing(panel, rivals)
    leader, *others = sorted(standings.values(), key=lambda standing: standing.scores.mean())

    cells = [Cell("")] * len(panel.lines)
    for index, standing in standings.items():
        cell = _error_cell(standing.scores.mean(), lowest=leader.scores.mean())
        if standing is leader and others and _leads_surely(leader, others[0]):
            cell = cell._replace(text=f"{cell.text} ★")
        cells[index] = cell
    return cells


def _standing(panel: Panel, rivals: Rows) -> Standing:
    row = panel.best(rivals)
    panel.explain_runs("Means", np.array([row]))
    is_fresh = panel.is_fresh(row)
    scores = panel.data.runs_of(row, panel.metric, panel.score, is_fresh)
    return Standing(Winner(row, rivals, panel.metric), scores, is_fresh)


def _leads_surely(leader: Standing, second: Standing) -> bool:
    low, _ = second.minus(leader).interval
    return bool(low > 0)


def _error_cell(error: float, lowest: float) -> Cell:
    text = _error_text(error)
    if np.isinf(error):
        return Cell(text, DIVERGED)
    if error == lowest:
        return Cell(text, BEST, weight="bold")
    if error <= CLOSE_RATIO * lowest:
        return Cell(text, CLOSE)
    if error > FAR_RATIO * lowest:
        return Cell(text, FAR)
    return Cell(text)


def _error_text(error: float) -> str:
    if error < 99.95:
        return f"{error:#.3g}"  # with its last zeros, so that a column's numbers look alike
    return rounded(error)
