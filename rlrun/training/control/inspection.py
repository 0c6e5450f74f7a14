"""A close look at one setting: its weights, its greedy policy, and its action values along an episode."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from rlrun.compiler import compiled
from rlrun.training.control.agent import Agent
from rlrun.training.control.evaluation import Evaluation
from rlrun.training.control.probes import fill_greedy
from rlrun.training.control.setup import ModelWorld
from rlrun.training.control.trial import Trial
from rlrun.training.measures.scores import thinned
from rlrun.values import Array

# The first runs are replayed, as many as fit both limits, and at least one. Its points are thinned to fit.
MAX_WEIGHTS = 2_000_000
MAX_UPDATES = 1_000_000
SHOWN_STEPS = 1_000

Detail = dict[str, Array]  # arrays for the plots, by the names that they are stored under
Pauses = Callable[[Trial, Array, Array], Iterator[None]]  # takes a trial, points and `halt`, and yields at each point


def inspect_control(trials: Iterable[Trial], points: Array, pauses: Pauses, halt: Array) -> Detail:
    """Train the trials of a setting's first runs, and return what the plots show.

    The weights are runs × points × weight sets × features × actions, or for a network × its parameters. All else
    describes the end of the first run.
    """
    detail: Detail = {}
    by_run: list[Array] = []
    for trial in trials:
        with trial:
            kept_points = points[thinned(len(points), _acting_weights(trial).size, MAX_WEIGHTS)]
            weights = np.array([_acting_weights(trial) for _ in pauses(trial, kept_points, halt)])
            if len(by_run) == 0 and not trial.agent.estimates.diverged:
                detail = _final_picture(trial, halt)
        if halt[0]:
            return {}
        by_run.append(weights)
        if len(by_run) >= MAX_WEIGHTS // weights.size:
            break
    return detail | {"weights": np.array(by_run), "weight_points": kept_points}


def _acting_weights(trial: Trial) -> Array:
    """A copy of the weights that choose the actions: those of the action values, or the actor's."""
    return trial.agent.estimates.approximator.weights(trial.config.shape.acting).copy()


def _final_picture(trial: Trial, halt: Array) -> Detail:
    detail = {"actions": np.array(trial.world.actions)}
    if not trial.config.is_actor:
        detail |= _values_along_episode(trial, halt)
    if isinstance(trial.world, ModelWorld):
        detail |= _policy_on_grid(trial, trial.world)
    return detail


def _values_along_episode(trial: Trial, halt: Array) -> Detail:
    episode = trial.evaluation(episodes=1, recorded_steps=SHOWN_STEPS)
    compiled(Evaluation.__call__, trial.config.backend.use_numpy)(episode, trial.agent, halt)
    was_taken = episode.actions >= 0
    return {"episode_actions": episode.actions[was_taken], "episode_values": _nan_if_absent(episode.values[was_taken])}


def _policy_on_grid(trial: Trial, world: ModelWorld) -> Detail:
    grid = world.model.grid
    if grid is None:
        return {}
    greedy = np.zeros(world.model.shape)
    values = np.zeros(world.model.shape)
    compiled(_fill_tables, trial.config.backend.use_numpy)(trial.agent, world.reached, greedy, values)
    detail = {
        "greedy": greedy,
        "cells": grid.cells,
        "moves": grid.moves,
        "label_cells": np.reshape(list(grid.labels), (-1, 2)),
        "labels": np.array(list(grid.labels.values()), str),
    }
    if not trial.config.is_actor:
        detail["values"] = _nan_if_absent(values)
    return detail


def _fill_tables(agent: Agent, states: Array, greedy: Array, values: Array) -> None:
    fill_greedy(agent, states, greedy)
    for state in states:
        values[state] = agent.estimates.mean(state)


def _nan_if_absent(values: Array) -> Array:
    """The values with NaN for the actions that a state lacks, whose mean over the heads is only close to ABSENT."""
    return np.where(values > -1e200, values, np.nan)
