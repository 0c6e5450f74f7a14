"""An agent's greedy policy on a grid world."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap

from rlrun.plots.panel import Panel, Shading
from rlrun.plots.text import escaped


def draw(panel: Panel) -> None:
    """Draw the best setting's greedy actions on a grid world, over its greatest action values."""
    ax = panel.ax
    width, height = panel.detail["cells"].max(axis=0) + 1
    if "values" in panel.detail:
        _shade_by_value(panel, width, height)
    _draw_arrows(panel)
    _label_cells(panel)
    ax.set(xlim=(-0.5, width - 0.5), ylim=(-0.5, height - 0.5), xticks=[], yticks=[], aspect="equal")
    panel.label_axes()
    ax.grid(False)
    ax.spines[:].set_visible(True)
    panel.notes.append(f"The greedy actions at the end of the first {panel.run_name}.")


def _shade_by_value(panel: Panel, width: int, height: int) -> None:
    has_action = panel.detail["greedy"].any(axis=1)
    x, y = panel.detail["cells"][has_action].T
    values = np.full((height, width), np.nan)
    values[y, x] = np.nanmax(panel.detail["values"][has_action], axis=1)
    light_colors = ListedColormap(colormaps["YlGnBu_r"](np.linspace(0.5, 1, 128)))
    mesh = panel.ax.pcolormesh(range(width), range(height), values, cmap=light_colors, shading="nearest")
    panel.shading = Shading(mesh, "max Q")


def _draw_arrows(panel: Panel) -> None:
    """A state's only greedy action is an arrow through its centre. Tied ones start there, and are shorter."""
    greedy = panel.detail["greedy"]
    states, actions = np.nonzero(greedy)
    moves = panel.detail["moves"][states, actions]
    directions = moves / np.linalg.norm(moves, axis=1, keepdims=True)
    alone = (greedy[states, actions] == 1)[:, None]
    x, y = (panel.detail["cells"][states] - directions * np.where(alone, 0.25, 0)).T
    dx, dy = (directions * np.where(alone, 0.5, 0.4)).T
    panel.ax.quiver(x, y, dx, dy, angles="xy", units="xy", scale_units="xy", scale=1, width=0.06, headwidth=3.5)


def _label_cells(panel: Panel) -> None:
    """A label goes below its cell's arrow. A labelled cell that the agent never acts in, such as a cliff, is grey."""
    has_action = panel.detail["greedy"].any(axis=1)
    cells_with_arrows = panel.detail["cells"][has_action].tolist()
    for (x, y), label in zip(panel.detail["label_cells"], panel.detail["labels"], strict=True):
        if [x, y] in cells_with_arrows:
            label_y = y - 0.38
        else:
            label_y = y
            corners_x = [x - 0.5, x + 0.5, x + 0.5, x - 0.5]
            corners_y = [y - 0.5, y - 0.5, y + 0.5, y + 0.5]
            panel.ax.fill(corners_x, corners_y, color="#DDDDDD", linewidth=0)
        panel.ax.text(x, label_y, escaped(label), ha="center", va="center", fontsize="x-small", color="black")
