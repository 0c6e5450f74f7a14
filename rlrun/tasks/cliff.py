"""Cliff walking. Sutton and Barto, second edition, Example 6.6. A cell is (x, y), with y upward."""

from rlrun.tasks.model import Model, Outcome, Point, cells_from_top_left, indicator, regular_grid
from rlrun.tasks.task import ControlTask, Discount, World
from rlrun.values import END

ROWS = 4
COLUMNS = 12
MOVES = {"up": (0, 1), "right": (1, 0), "down": (0, -1), "left": (-1, 0)}
START = (0, 0)
GOAL = (COLUMNS - 1, 0)
CLIFF = [(x, 0) for x in range(1, COLUMNS - 1)]


def cliff(gamma: Discount = 1.0) -> ControlTask:
    """Walk along the edge of a cliff to the goal, with the discount `gamma`.

    Each step pays −1, but one over the edge pays −100 and leads back to the start. The states are the cells, row by
    row from the top left.
    """
    cells = cells_from_top_left(ROWS, COLUMNS)
    start = cells.index(START)
    outcomes = []
    for state, cell in enumerate(cells):
        if cell in CLIFF or cell == GOAL:  # nobody stands there
            continue
        for action, move in enumerate(MOVES.values()):
            arrival = _neighbour(cell, move)
            if arrival == GOAL:
                outcome = Outcome(state, action, probability=1, next_state=END, reward=-1)
            elif arrival in CLIFF:
                outcome = Outcome(state, action, probability=1, next_state=start, reward=-100)
            else:
                outcome = Outcome(state, action, probability=1, next_state=cells.index(arrival), reward=-1)
            outcomes.append(outcome)

    labels = {START: "start", GOAL: "goal"} | dict.fromkeys(CLIFF, "cliff")
    grid = regular_grid(cells, MOVES.values(), labels)
    model = Model(len(cells), list(MOVES), indicator(len(cells), start), outcomes, grid)
    return ControlTask(gamma, World(model))


def _neighbour(cell: Point, move: Point) -> Point:
    """Where a move leads. One off the grid stays where it is."""
    x, y = cell
    dx, dy = move
    if 0 <= x + dx < COLUMNS and 0 <= y + dy < ROWS:
        return x + dx, y + dy
    return cell
