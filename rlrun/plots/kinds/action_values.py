"""An agent's action values along an episode, or on a continuing task in each state."""

import numpy as np
from matplotlib import rcParams
from matplotlib.ticker import MaxNLocator

from rlrun.plots.limits import fit_y
from rlrun.plots.panel import Panel
from rlrun.plots.rc import ink
from rlrun.plots.style import numbered_look
from rlrun.plots.text import escaped
from rlrun.results.labels import short

MAX_ACTIONS = 12
MAX_NAMED_STATES = 50
_LONG_EPISODE = 40  # from so many steps on, there is no room to mark each


def draw(panel: Panel) -> None:
    """Draw each action's value at each step of an evaluation episode of the best setting, and ring the one taken.

    A continuing task has no episodes. There the values are those of each state, and the greedy action is ringed.
    """
    ax = panel.ax
    names = panel.detail["actions"]
    values = panel.detail["episode_values"]
    taken = panel.detail["episode_actions"]
    by_state = "states" in panel.detail
    steps = np.arange(len(taken))
    is_short = len(steps) < _LONG_EPISODE
    for action, name in enumerate(names[:MAX_ACTIONS]):
        look = numbered_look(action)
        if is_short:
            look["marker"] = "."
        ax.plot(steps, values[:, action], label=escaped(short(name)), **look)
    ring_size = rcParams["lines.markersize"] * (1.7 if is_short else 0.4)
    ring_label = "greedy" if by_state else "taken"
    ax.plot(steps, values[steps, taken], "o", color=ink(), fillstyle="none", markersize=ring_size, label=ring_label)

    fit_y(panel, values[:, :MAX_ACTIONS])
    if by_state and len(steps) <= MAX_NAMED_STATES:
        panel.name_ticks(ax.xaxis, [short(name) for name in panel.detail["states"]])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if by_state:
        panel.label_axes("States, in the task's order", "Action value")
        panel.notes.append(f"At the end of the first {panel.run_name}.")
    else:
        panel.label_axes("Step of the episode", "Action value")
        panel.notes.append(f"An evaluation episode at the end of the first {panel.run_name}.")
    if len(names) > MAX_ACTIONS:
        panel.notes.append(f"The first {MAX_ACTIONS} of {len(names)} actions.")
