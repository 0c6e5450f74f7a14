"""bsuite's Catch."""

from itertools import product
from typing import Annotated

import numpy as np

from rlrun.tasks.model import Model, Outcome, indicator
from rlrun.tasks.task import ControlTask, Discount, World
from rlrun.values import END, Range

MOVES = {"left": -1, "stay": 0, "right": 1}


def catch(
    rows: Annotated[int, Range(2, 20)] = 10, columns: Annotated[int, Range(1, 20)] = 5, gamma: Discount = 0.99
) -> ControlTask:
    """A ball falls down a random column, and a paddle in the bottom row must be under it. That pays 1, and a miss −1.

    Args:
        rows: The height of the board.
        columns: Its width.
        gamma: The discount.
    """
    # A position is the ball's row from the top, the ball's column, and the paddle's column.
    bottom = rows - 1
    positions = product(range(bottom), range(columns), range(columns))
    states = {position: state for state, position in enumerate(positions)}

    outcomes = []
    boards = np.zeros((len(states), rows, columns))
    for (row, ball, paddle), state in states.items():
        boards[state, row, ball] = 1
        boards[state, bottom, paddle] = 1
        for action, move in enumerate(MOVES.values()):
            moved = min(max(paddle + move, 0), columns - 1)
            if row + 1 == bottom:
                next_state = END
                reward = 1 if moved == ball else -1
            else:
                next_state = states[row + 1, ball, moved]
                reward = 0
            outcomes.append(Outcome(state, action, probability=1, next_state=next_state, reward=reward))

    starts = [states[0, ball, columns // 2] for ball in range(columns)]
    model = Model(len(states), list(MOVES), indicator(len(states), starts), outcomes)
    return ControlTask(gamma, World(model), feature_sets={"board": boards.reshape(len(states), -1)}, max_steps=rows)
