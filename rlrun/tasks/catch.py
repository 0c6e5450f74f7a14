"""bsuite's Catch: a ball falls down a random column, and a paddle in the bottom row must be under it."""

from typing import Annotated

import numpy as np

from rlrun.tasks.model import END, Model
from rlrun.tasks.task import ControlTask, Discount, World
from rlrun.values import Range


def catch(
    rows: Annotated[int, Range(2, 20)] = 10, columns: Annotated[int, Range(1, 20)] = 5, gamma: Discount = 0.99
) -> ControlTask:
    """A state is the ball's row from the top, its column, and the paddle's column."""
    shape = (rows - 1, columns, columns)
    row, ball, paddle = (index.ravel() for index in np.indices(shape))
    states, lands = np.arange(len(row)), row == rows - 2
    outcomes = []
    for action in range(3):
        moved = np.clip(paddle + action - 1, 0, columns - 1)
        arrival = np.where(lands, END, np.ravel_multi_index((row + 1, ball, moved), shape, mode="clip"))
        reward = lands * np.where(moved == ball, 1, -1)
        outcomes.append(np.stack(np.broadcast_arrays(states, action, 1, arrival, reward), axis=-1))
    start = 1.0 * ((row == 0) & (paddle == columns // 2))
    board = np.zeros((len(states), rows, columns))
    board[states, row, ball] = board[states, rows - 1, paddle] = 1
    model = Model(len(states), ("left", "stay", "right"), start, np.concatenate(outcomes))
    return ControlTask(gamma, World(model), {"board": board.reshape(len(states), -1)}, max_steps=rows)
