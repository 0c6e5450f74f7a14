"""Rooms and High Variance Rooms. Ghiassian and Sutton, arXiv 2109.05110.

The states are all cells of the map, walls included, row by row from the bottom left.
"""

from dataclasses import replace

import numpy as np

from rlrun.tasks.exact import TargetPolicy
from rlrun.tasks.model import Model, Outcome, indicator, uniform_over
from rlrun.tasks.task import Discount, PredictionTask
from rlrun.values import Array

MAP = """
.....#.....
.....#.....
.....H.....
.....#.....
.....#.....
#H####.....
.....###H##
.....#.....
.....#.....
.....H.....
.....#.....
"""
FLOOR = "."
WALL = "#"
HALLWAY = "H"
SIDE = 11
STATES = SIDE * SIDE
MOVES = {"up": (0, 1), "down": (0, -1), "right": (1, 0), "left": (-1, 0)}
CORNERS = {"lower left": (0, 0), "upper left": (0, 10), "upper right": (10, 10), "lower right": (10, 0)}
FAVOURED_MOVES = {(1, 1): "left", (1, 8): "left", (8, 1): "right", (8, 8): "right"}  # in High Variance Rooms

# What each state's cell holds, and where it lies.
_TERRAIN = np.array([list(row) for row in reversed(MAP.split())]).ravel()
_Y, _X = np.divmod(np.arange(STATES), SIDE)


def rooms(gamma: Discount = 0.9) -> PredictionTask:
    """Four rooms under a uniform behaviour, with the discount `gamma`.

    There are eight target policies. Each goes by a shortest way from a room to one of its two hallways, which pays 1.
    """
    successors = _successors()
    outcomes = []
    for state in range(STATES):
        if _TERRAIN[state] != WALL:
            for action, next_state in enumerate(successors[state]):
                outcomes.append(Outcome(state, action, probability=1, next_state=next_state, reward=0))
    model = Model(STATES, list(MOVES), indicator(STATES, 0), outcomes)
    return PredictionTask(
        model,
        gamma,
        behavior=model.uniform_policy,
        target_policies=_target_policies(successors),
        feature_sets={"tiles": _tiles()},
    )


def hv_rooms(gamma: Discount = 0.9) -> PredictionTask:
    """`rooms`, but in one state of each room the behaviour nearly always takes the same action."""
    task = rooms(gamma)
    behavior = task.behavior.copy()
    for (x, y), favoured in FAVOURED_MOVES.items():
        behavior[_state_at(x, y)] = [0.97 if move == favoured else 0.01 for move in MOVES]
    return replace(task, behavior=behavior, xi=(1, 4))


def _state_at(x: int, y: int) -> int:
    return SIDE * y + x


def _successors() -> Array:
    """The next state for each state and action. A move into a wall or off the map stays where it is."""
    successors = np.zeros((STATES, len(MOVES)), np.int64)
    for state in range(STATES):
        for action, (dx, dy) in enumerate(MOVES.values()):
            x = _X[state] + dx
            y = _Y[state] + dy
            is_open = 0 <= x < SIDE and 0 <= y < SIDE and _TERRAIN[_state_at(x, y)] != WALL
            successors[state, action] = _state_at(x, y) if is_open else state
    return successors


def _distances(goal: int, through: Array, successors: Array) -> Array:
    """The fewest steps from each state to the goal, by way of the states in the mask `through`. It may be infinite."""
    distance = np.full(STATES, np.inf)
    distance[goal] = 0
    while True:
        by_best_move = distance[successors].min(axis=1) + 1
        is_closer = through & (by_best_move < distance)
        if not is_closer.any():
            return distance
        distance[is_closer] = by_best_move[is_closer]


def _target_policies(successors: Array) -> tuple[TargetPolicy, ...]:
    policies = []
    for name, (x, y) in CORNERS.items():
        room = np.isfinite(_distances(_state_at(x, y), _TERRAIN == FLOOR, successors))
        leads_into_room = room[successors].any(axis=1)
        first, second = np.flatnonzero((_TERRAIN == HALLWAY) & leads_into_room).tolist()
        policies.append(_way_to(first, second, room, name, successors))
        policies.append(_way_to(second, first, room, name, successors))
    return tuple(policies)


def _way_to(goal: int, other_hallway: int, room: Array, room_name: str, successors: Array) -> TargetPolicy:
    """The policy that goes by shortest ways to a hallway, from a room and from its other hallway."""
    states = room.copy()
    states[other_hallway] = True
    distance = _distances(goal, states, successors)
    comes_closer = (distance[successors] < distance[:, None]) & states[:, None]
    name = f"{room_name} to ({_X[goal]}, {_Y[goal]})"
    return TargetPolicy(uniform_over(comes_closer), name, states, arrival_reward=indicator(STATES, goal))


def _tiles() -> Array:
    """Three tilings of 2 × 2 tiles. A tile is 10 cells wide, and each tiling is shifted 3 cells from the one before."""
    features = np.zeros((STATES, 12))
    for tiling in range(3):
        column = (_X + 3 * tiling) // 10
        row = (_Y + 3 * tiling) // 10
        features[np.arange(STATES), 4 * tiling + 2 * row + column] = 1
    return features
