"""A close look at one setting: its weights, its greedy policy, and its action values along an episode."""

from typing import TYPE_CHECKING

import numpy as np

from rlrun.compiler import compiled
from rlrun.seeds import Run
from rlrun.training.control.agent import Agent
from rlrun.training.control.evaluation import Evaluation
from rlrun.training.control.probes import fill_greedy
from rlrun.training.control.setup import ModelWorld
from rlrun.training.control.trial import Trial
from rlrun.training.measures.scores import thinned
from rlrun.values import Array

if TYPE_CHECKING:
    from rlrun.training.control.problem import Control

# The first runs are replayed, as many as fit both limits, and at least one. Its points are thinned to fit.
MAX_WEIGHTS = 2_000_000
MAX_UPDATES = 1_000_000
SHOWN_STEPS = 1_000


def inspect_control(problem: "Control", setting: Array, runs: int, halt: Array) -> dict[str, Array]:
    """The weights are runs × points × members × features × actions, or for a network × its parameters.

    All else describes the end of the first run.
    """
    config, weights, detail = problem.config, [], {}
    for number in range(runs):
        run = Run(problem.options.seed, number)
        with problem.trial(config.setup.world(run), setting, run) as trial:
            approximator = trial.agent.estimates.approximator
            current = approximator.weights(config.shape.acting)
            points = problem.points[thinned(len(problem.points), current.size, MAX_WEIGHTS)]
            for _ in problem.stops(trial, points, halt):
                weights.append(approximator.weights(config.shape.acting).copy())
            if number == 0 and not trial.agent.estimates.diverged:
                detail = _final_picture(trial, halt)
        if halt[0]:
            return {}
        if number + 1 >= min(MAX_WEIGHTS // (len(points) * current.size), MAX_UPDATES // problem.updates):
            break
    return detail | {"weights": np.reshape(weights, (-1, len(points), *current.shape)), "weight_points": points}


def _final_picture(trial: Trial, halt: Array) -> dict[str, Array]:
    world, use_numpy, has_values = trial.world, trial.config.backend.use_numpy, not trial.config.is_actor
    detail = {"actions": np.array(world.actions)}
    if has_values:
        episode = trial.evaluation(episodes=1, recorded_steps=SHOWN_STEPS)
        compiled(Evaluation.__call__, use_numpy)(episode, trial.agent, halt)
        taken = episode.actions >= 0
        detail |= {"episode_actions": episode.actions[taken], "episode_values": _nan_if_absent(episode.values[taken])}
    if isinstance(world, ModelWorld) and (grid := world.model.grid):
        greedy, values = np.zeros((2, *world.model.shape))
        compiled(_fill_tables, use_numpy)(trial.agent, world.reached, greedy, values)
        detail |= {
            "greedy": greedy,
            "cells": grid.cells,
            "moves": grid.moves,
            "label_cells": np.reshape(list(grid.labels), (-1, 2)),
            "labels": np.array([*grid.labels.values()], str),
        }
        if has_values:
            detail["values"] = _nan_if_absent(values)
    return detail


def _fill_tables(agent: Agent, states: Array, greedy: Array, values: Array) -> None:
    fill_greedy(agent, states, greedy)
    for state in states:
        values[state] = agent.estimates.mean(state)


def _nan_if_absent(values: Array) -> Array:
    return np.where(values > -1e200, values, np.nan)
