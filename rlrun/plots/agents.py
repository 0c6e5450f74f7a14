"""What an agent learned: its greedy policy on a grid, and its action values along an episode."""

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator

from rlrun.plots.panel import Panel, finite, padded
from rlrun.plots.style import ink, nth_line
from rlrun.plots.text import plain
from rlrun.results.labels import short

MAX_ACTIONS = 12


def policy(panel: Panel) -> None:
    """The best setting's greedy actions on a grid world, over its greatest action values."""
    ax, detail = panel.ax, panel.data.detail(panel.best(panel.rows))
    cells, greedy = detail["cells"], detail["greedy"]
    width, height = cells.max(axis=0) + 1
    shading, acts = np.full((height, width), np.nan), greedy.any(axis=1)
    if "values" in detail:
        shading[cells[acts, 1], cells[acts, 0]] = np.nanmax(detail["values"][acts], axis=1)
        light = ListedColormap(colormaps["YlGnBu_r"](np.linspace(0.5, 1, 128)))
        mesh = ax.pcolormesh(range(width), range(height), shading, cmap=light, shading="nearest")
        mesh.set_label("_max Q")
    state, action = np.nonzero(greedy)
    moves = detail["moves"][state, action]
    moves = moves / np.linalg.norm(moves, axis=1, keepdims=True)
    alone = (greedy[state, action] == 1)[:, None]  # tied actions start from the centre, and are shorter
    tails, arrows = cells[state] - 0.25 * moves * alone, moves * np.where(alone, 0.5, 0.4)
    ax.quiver(*tails.T, *arrows.T, angles="xy", units="xy", scale_units="xy", scale=1, width=0.06, headwidth=3.5)
    for (x, y), label in zip(detail["label_cells"], detail["labels"], strict=True):
        stood_on = (cells[acts] == (x, y)).all(axis=1).any()
        if not stood_on:
            ax.fill(x + np.array([-1, 1, 1, -1]) / 2, y + np.array([-1, -1, 1, 1]) / 2, color="#DDDDDD", linewidth=0)
        ax.text(x, y - 0.38 * stood_on, plain(label), ha="center", va="center", fontsize="x-small", color="black")
    ax.set(xlim=(-0.5, width - 0.5), ylim=(-0.5, height - 0.5), xticks=[], yticks=[], aspect="equal")
    panel.label_axes()
    ax.grid(False)
    ax.spines[:].set_visible(True)
    panel.note = "The greedy actions at the end of the first run."


def action_values(panel: Panel) -> None:
    """Each action's value at each step of an evaluation episode."""
    ax, detail = panel.ax, panel.data.detail(panel.best(panel.rows))
    values, taken = detail["episode_values"], detail["episode_actions"]
    steps = np.arange(len(taken))
    for action, name in enumerate(detail["actions"][:MAX_ACTIONS]):
        marker = "." if len(steps) < 40 else ""
        [line] = ax.plot(steps, values[:, action], label=plain(short(name)), **nth_line(action))
        line.set_marker(marker)
    size = rcParams["lines.markersize"] * (1.7 if len(steps) < 40 else 0.4)
    ax.plot(steps, values[steps, taken], "o", color=ink(), fillstyle="none", markersize=size, label="taken")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    panel.fit(*padded(finite(values[:, :MAX_ACTIONS])))
    panel.label_axes("Step of the episode", "Action value")
    panel.note = "An evaluation episode at the end of the first run."
    if len(detail["actions"]) > MAX_ACTIONS:
        panel.note += f" The first {MAX_ACTIONS} of {len(detail['actions'])} actions."
