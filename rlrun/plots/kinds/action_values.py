"""An agent's action values along an episode."""

import numpy as np
from matplotlib import rcParams
from matplotlib.ticker import MaxNLocator

from rlrun.plots.limits import finite, fit_y, padded
from rlrun.plots.panel import Panel
from rlrun.plots.rc import ink
from rlrun.plots.style import numbered_look
from rlrun.plots.text import escaped
from rlrun.results.labels import short

MAX_ACTIONS = 12
_LONG_EPISODE = 40  # from so many steps on, there is no room to mark each


def draw(panel: Panel) -> None:
    """Draw each action's value at each step of an evaluation episode of the best setting, and ring the one taken."""
    ax = panel.ax
    names = panel.detail["actions"]
    values = panel.detail["episode_values"]
    taken = panel.detail["episode_actions"]
    steps = np.arange(len(taken))
    is_short = len(steps) < _LONG_EPISODE
    for action, name in enumerate(names[:MAX_ACTIONS]):
        look = numbered_look(action)
        if is_short:
            look["marker"] = "."
        ax.plot(steps, values[:, action], label=escaped(short(name)), **look)
    ring_size = rcParams["lines.markersize"] * (1.7 if is_short else 0.4)
    ax.plot(steps, values[steps, taken], "o", color=ink(), fillstyle="none", markersize=ring_size, label="taken")

    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    fit_y(panel, *padded(finite(values[:, :MAX_ACTIONS])))
    panel.label_axes("Step of the episode", "Action value")
    panel.notes.append("An evaluation episode at the end of the first run.")
    if len(names) > MAX_ACTIONS:
        panel.notes.append(f"The first {MAX_ACTIONS} of {len(names)} actions.")
