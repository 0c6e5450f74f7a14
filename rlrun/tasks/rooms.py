"""Rooms and High Variance Rooms. Ghiassian and Sutton, arXiv 2109.05110."""

from dataclasses import replace

import numpy as np

from rlrun.tasks.exact import TargetPolicy
from rlrun.tasks.model import Model, indicator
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
SIDE = 11
MOVES = {"up": (0, 1), "down": (0, -1), "right": (1, 0), "left": (-1, 0)}
CORNERS = {"lower left": (0, 0), "upper left": (0, 10), "upper right": (10, 10), "lower right": (10, 0)}

_TERRAIN = np.array(list("".join(reversed(MAP.split()))))
_Y, _X = np.divmod(np.arange(SIDE * SIDE), SIDE)


def _successors() -> Array:
    dx, dy = np.array(list(MOVES.values())).T
    ahead = np.clip(_Y[:, None] + dy, 0, SIDE - 1) * SIDE + np.clip(_X[:, None] + dx, 0, SIDE - 1)
    return np.where(_TERRAIN[ahead] == "#", np.arange(SIDE * SIDE)[:, None], ahead)


def _distances(goal: int, through: Array, successors: Array) -> Array:
    distance = np.where(np.arange(len(through)) == goal, 0, np.inf)
    while (closer := through & (distance[successors].min(axis=1) + 1 < distance)).any():
        distance[closer] = distance[successors[closer]].min(axis=1) + 1
    return distance


def _questions(successors: Array) -> tuple[TargetPolicy, ...]:
    questions = []
    for name, (x, y) in CORNERS.items():
        room = np.isfinite(_distances(SIDE * y + x, _TERRAIN == ".", successors))
        hallways = np.flatnonzero((_TERRAIN == "H") & room[successors].any(axis=1))
        for goal, other in (hallways, hallways[::-1]):
            states = room | (np.arange(len(room)) == other)
            distance = _distances(goal, states, successors)
            shortens = (distance[successors] < distance[:, None]) & states[:, None]
            policy = shortens / np.maximum(shortens.sum(axis=1, keepdims=True), 1)
            questions.append(
                TargetPolicy(policy, f"{name} to ({_X[goal]}, {_Y[goal]})", states, indicator(len(room), goal))
            )
    return tuple(questions)


def _tiles() -> Array:
    features = np.zeros((SIDE * SIDE, 12))
    for k in range(3):
        features[np.arange(SIDE * SIDE), 4 * k + (_X + 3 * k) // 10 + 2 * ((_Y + 3 * k) // 10)] = 1
    return features


def rooms(gamma: Discount = 0.9) -> PredictionTask:
    successors = _successors()
    outcomes = [(s, a, 1, successors[s, a], 0) for s in np.flatnonzero(_TERRAIN != "#") for a in range(len(MOVES))]
    model = Model(SIDE * SIDE, list(MOVES), indicator(SIDE * SIDE, 0), outcomes)
    return PredictionTask(model, gamma, model.uniform_policy, _questions(successors), {"tiles": _tiles()})


def hv_rooms(gamma: Discount = 0.9) -> PredictionTask:
    task = rooms(gamma)
    behavior = task.behavior.copy()
    for x, y, favoured in ((1, 1, "left"), (1, 8, "left"), (8, 1, "right"), (8, 8, "right")):
        behavior[SIDE * y + x] = [0.97 if move == favoured else 0.01 for move in MOVES]
    return replace(task, behavior=behavior, xi=(1, 4))
