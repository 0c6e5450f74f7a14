"""A close look at one setting: its weights, its greedy policy, and its action values along an episode."""

import numpy as np

from rlrun.control.agent import Agent, Design
from rlrun.control.exact import GREEDY, VALUES
from rlrun.control.setup import ModelStage
from rlrun.seeds import Run
from rlrun.values import Array

# The first runs are replayed, as many as fit both limits, and at least one. Its points are thinned to fit.
MOST_WEIGHTS = 2_000_000
MOST_UPDATES = 1_000_000
SHOWN_STEPS = 1_000


def inspect_control(
    design: Design, setting: Array, seed: int, runs: int, points: Array, updates: int, halt: Array
) -> dict[str, Array]:
    """The weights are runs × points × members × features × actions. All else describes the end of the first run."""
    size = design.members * design.setup.first.feature_count * len(design.setup.first.actions)
    points = points[:: -int(np.ceil(len(points) * size / MOST_WEIGHTS))][::-1].copy()
    affordable = min(MOST_WEIGHTS // (len(points) * size), MOST_UPDATES // updates)
    weights, detail = [], {}
    for number in range(int(np.clip(affordable, 1, runs))):
        run = Run(seed, number)
        with design.open(design.setup.stage(run), setting, run, halt) as agent:
            for until in points:
                agent.train(until)
                weights.append(agent.weights.copy())
            if number == 0 and not agent.diverged:
                detail = _final_picture(agent)
        if halt[0]:
            return {}
    return detail | {"weights": np.reshape(weights, (-1, len(points), *weights[0].shape)), "weight_points": points}


def _final_picture(agent: Agent) -> dict[str, Array]:
    stage, has_values = agent.stage, not agent.design.is_actor
    detail = {"actions": np.array(stage.actions)}
    if has_values:
        trail = agent.evaluate(1, SHOWN_STEPS)[1]
        detail |= {"episode_actions": trail[:, 0].astype(int), "episode_values": _nan_if_absent(trail[:, 1:])}
    if isinstance(stage, ModelStage) and (grid := stage.model.grid):
        detail |= {"greedy": agent.table(GREEDY), "cells": grid.cells, "moves": grid.moves}
        detail |= {
            "label_cells": np.reshape(list(grid.labels), (-1, 2)),
            "labels": np.array([*grid.labels.values()], str),
        }
        if has_values:
            detail["values"] = _nan_if_absent(agent.table(VALUES))
    return detail


def _nan_if_absent(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)
