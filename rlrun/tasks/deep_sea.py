"""bsuite's DeepSea: only one sequence of actions out of 2**size finds the treasure."""

from functools import partial
from typing import Annotated

import numpy as np

from rlrun.tasks.model import END, Grid, Model, indicator
from rlrun.tasks.task import ControlTask, Discount, Measure, World
from rlrun.values import Array, Range

SOLVED_SHARE = 0.9


def deep_sea(size: Annotated[int, Range(2, 200)] = 10, gamma: Discount = 0.99) -> ControlTask:
    measures = {
        "off_diagonal": Measure("Share of episodes that leave the diagonal"),
        "episodes_to_solve": Measure("Episodes until solved", episodes_until_solved, cumulative=True),
    }
    return ControlTask(gamma, partial(_world, size), measures=measures, max_steps=size)


def episodes_until_solved(left_diagonal: Array) -> Array:
    """Counts the episodes, and stands still from the first at which under 90% so far have left the diagonal."""
    episodes = np.arange(1.0, len(left_diagonal) + 1)
    solved = np.cumsum(left_diagonal) / episodes < SOLVED_SHARE
    return np.minimum(episodes, episodes[solved.argmax()]) if solved.any() else episodes


def _world(size: int, rng: np.random.Generator) -> World:
    state, action = np.indices((size * size, 2))
    row, column = np.divmod(state, size)
    right = action == rng.integers(2, size=(size * size, 1))
    sideways = np.where(right, 1, -1)
    arrival = np.where(row == size - 1, END, (row + 1) * size + np.clip(column + sideways, 0, size - 1))
    reward = right * ((column == size - 1) - 0.01 / size)
    outcomes = np.stack([state, action, np.ones(state.shape), arrival, reward], axis=-1).reshape(-1, 5)
    cells = np.stack([column[:, 0], size - 1 - row[:, 0]], axis=-1)
    grid = Grid(cells, np.stack([sideways, np.full(state.shape, -1)], axis=-1), {})
    return World(Model(size * size, ("0", "1"), indicator(size * size, 0), outcomes, grid), (row == column) & ~right)
