"""Cliff walking. Sutton and Barto, second edition, Example 6.6."""

import numpy as np

from rlrun.tasks.model import END, Grid, Model, indicator
from rlrun.tasks.task import ControlTask, Discount, World

ROWS, COLUMNS = 4, 12
MOVES = {"up": (0, 1), "right": (1, 0), "down": (0, -1), "left": (-1, 0)}


def cliff(gamma: Discount = 1.0) -> ControlTask:
    """States are numbered row by row from the top left. Nobody stands on the cliff or the goal."""
    cells = [(x, y) for y in reversed(range(ROWS)) for x in range(COLUMNS)]
    start, goal, edge = cells.index((0, 0)), (COLUMNS - 1, 0), [(x, 0) for x in range(1, COLUMNS - 1)]
    outcomes = []
    for state, (x, y) in enumerate(cells[: start + 1]):
        for action, (dx, dy) in enumerate(MOVES.values()):
            cell = (min(max(x + dx, 0), COLUMNS - 1), min(max(y + dy, 0), ROWS - 1))
            arrival = END if cell == goal else start if cell in edge else cells.index(cell)
            outcomes.append((state, action, 1, arrival, -100 if cell in edge else -1))
    labels = {(0, 0): "start", goal: "goal"} | dict.fromkeys(edge, "cliff")
    grid = Grid(np.array(cells), np.tile(list(MOVES.values()), (len(cells), 1, 1)), labels)
    return ControlTask(gamma, World(Model(len(cells), list(MOVES), indicator(len(cells), start), outcomes, grid)))
