"""bsuite's DeepSea, a test of deep exploration."""

from functools import lru_cache, partial
from typing import Annotated

import numpy as np

from rlrun.tasks.model import Grid, Model, indicator
from rlrun.tasks.task import ControlTask, Discount, Measure, World
from rlrun.values import END, Range

SOLVED_SHARE = 0.9
COST_OF_ALL_RIGHT_MOVES = 0.01


def deep_sea(size: Annotated[int, Range(2, 200)] = 10, gamma: Discount = 0.99) -> ControlTask:
    """A diver sinks a row at each step, and goes left or right. Only going right every time finds the treasure.

    The treasure pays 1, and each move to the right costs a little. Which of the two actions goes right is drawn for
    each cell in each run.

    Args:
        size: The number of rows, and of columns. One sequence of actions out of 2**size succeeds.
        gamma: The discount.
    """
    measures = {
        "off_diagonal": Measure("Share of episodes that leave the diagonal"),
        "episodes_to_solve": Measure("Episodes until solved", EpisodesUntilSolved(), cumulative=True),
    }
    return ControlTask(gamma, partial(_draw_world, size), measures=measures, max_steps=size)


class EpisodesUntilSolved:
    """A count of the episodes, which stands still from the first at which under 90% so far have left the diagonal."""

    def __init__(self) -> None:
        self.episodes = 0
        self.off_diagonal = 0
        self.is_solved = False

    def __call__(self, left_diagonal: bool) -> float:
        """Take in the next episode, and return the count."""
        if not self.is_solved:
            self.episodes += 1
            self.off_diagonal += int(left_diagonal)
            self.is_solved = self.off_diagonal / self.episodes < SOLVED_SHARE
        return self.episodes


def _draw_world(size: int, rng: np.random.Generator) -> World:
    """One run's sea, which is the plain one with the two actions swapped in some cells."""
    model, leaves_diagonal = _plain_world(size)
    assert model.grid is not None and leaves_diagonal is not None
    right_action = rng.integers(2, size=size * size)
    pairs = np.arange(2 * size * size).reshape(-1, 2)
    plain_pairs = np.where(right_action[:, None] == 1, pairs, pairs[:, ::-1])  # the one that each pair acts like

    grid = model.grid._replace(moves=model.grid.moves.reshape(-1, 2)[plain_pairs])
    swapped = model.with_effects(model.next_state[plain_pairs.ravel()], model.reward[plain_pairs.ravel()], grid)
    return World(swapped, marked=leaves_diagonal.ravel()[plain_pairs])


@lru_cache(maxsize=4)
def _plain_world(size: int) -> World:
    """The sea in which action 1 always goes right. This works on whole arrays of states × actions."""
    state_count = size * size
    last = size - 1
    state, action = np.indices((state_count, 2))
    row, column = np.divmod(state, size)
    goes_right = action == 1
    sideways = np.where(goes_right, 1, -1)

    next_column = np.clip(column + sideways, 0, last)
    next_state = np.where(row == last, END, (row + 1) * size + next_column)
    treasure = np.where(column == last, 1.0, 0.0)
    reward = np.where(goes_right, treasure - COST_OF_ALL_RIGHT_MOVES / size, 0.0)
    probability = np.ones(state.shape)
    outcomes = np.stack([state, action, probability, next_state, reward], axis=-1).reshape(-1, 5)

    cells = np.column_stack([column[:, 0], last - row[:, 0]])
    downward = np.full(state.shape, -1)
    grid = Grid(cells, moves=np.stack([sideways, downward], axis=-1), labels={})
    model = Model(state_count, ("0", "1"), indicator(state_count, 0), outcomes, grid)
    leaves_diagonal = (row == column) & ~goes_right
    return World(model, marked=leaves_diagonal)
