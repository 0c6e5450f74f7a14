"""A close look at an agent: its values beside the true ones, its greedy policy, and its values along an episode."""

import numpy as np

from rlrun.compiler import compiled
from rlrun.errors import InputError
from rlrun.tasks.rates import solve_optimum
from rlrun.training.control.agent import Agent
from rlrun.training.control.evaluation import Evaluation
from rlrun.training.control.metrics import true_action_values
from rlrun.training.control.probes import fill_greedy
from rlrun.training.control.setup import ModelWorld
from rlrun.training.control.trial import Trial
from rlrun.training.snapshot import Truth
from rlrun.values import Array

SHOWN_STEPS = 1_000

Arrays = dict[str, Array]  # for the plots, by the names that they are stored under


def learned_values(trial: Trial) -> Array:
    """Return the values of a finite task's states and actions, as a mean over the heads, once for each weight set."""
    world = trial.model_world
    _, values = _tables(trial, world)
    return _for_each_weight_set(trial, np.where(_is_measured(world), values, 0.0))


def truth(trial: Trial) -> Truth:
    """Return what `rmsve` measures those values against."""
    world = trial.model_world
    is_measured = _is_measured(world)
    true_values = np.where(is_measured, true_action_values(trial.config, world), 0.0)
    weights = is_measured / is_measured.sum()
    return Truth(_for_each_weight_set(trial, true_values), _for_each_weight_set(trial, weights))


def _is_measured(world: ModelWorld) -> Array:
    is_measured = np.zeros(world.model.shape, bool)
    is_measured[world.reached] = world.model.allowed[world.reached]
    return is_measured


def _for_each_weight_set(trial: Trial, table: Array) -> Array:
    return np.broadcast_to(table, (trial.config.weight_sets, *table.shape))


def final_picture(trial: Trial, halt: Array) -> Arrays:
    """Return what the plots show of an agent at the end of its run."""
    detail = {"actions": np.array(trial.world.actions)}
    if not trial.config.is_actor:
        is_continuing = trial.config.setup.task.continuing
        detail |= _values_by_state(trial) if is_continuing else _values_along_episode(trial, halt)
    if trial.config.setup.task.continuing:
        detail |= _optimal_rate(trial.model_world)
    if isinstance(trial.world, ModelWorld):
        detail |= _policy_on_grid(trial, trial.world)
    return detail


def _values_along_episode(trial: Trial, halt: Array) -> Arrays:
    episode = trial.evaluation(episodes=1, recorded_steps=SHOWN_STEPS)
    compiled(Evaluation.__call__, trial.config.backend.use_numpy)(episode, trial.agent, halt)
    was_taken = episode.actions >= 0
    return {"episode_actions": episode.actions[was_taken], "episode_values": _nan_if_absent(episode.values[was_taken])}


def _values_by_state(trial: Trial) -> Arrays:
    """A continuing task has no episode to follow, so its states are shown in their own order."""
    world = trial.model_world
    states = world.reached
    greedy, values = _tables(trial, world)
    return {
        "episode_actions": greedy[states].argmax(axis=1),
        "episode_values": _nan_if_absent(values[states]),
        "states": np.array(world.model.states)[states],
    }


def _optimal_rate(world: ModelWorld) -> Arrays:
    try:
        rate = solve_optimum(world.model).rate
    except InputError:  # there is no one rate to show
        return {}
    return {"rate": np.array(rate), "rate_name": np.array("optimal rate")}


def _policy_on_grid(trial: Trial, world: ModelWorld) -> Arrays:
    grid = world.model.grid
    if grid is None:
        return {}
    greedy, values = _tables(trial, world)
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


def _tables(trial: Trial, world: ModelWorld) -> tuple[Array, Array]:
    """The greedy policy and the values, with a row for each state."""
    greedy = np.zeros(world.model.shape)
    values = np.zeros(world.model.shape)
    compiled(_fill_tables, trial.config.backend.use_numpy)(trial.agent, world.reached, greedy, values)
    return greedy, values


def _fill_tables(agent: Agent, states: Array, greedy: Array, values: Array) -> None:
    fill_greedy(agent, states, greedy)
    for state in states:
        values[state] = agent.values(state)


def _nan_if_absent(values: Array) -> Array:
    """The values with NaN for the actions that a state lacks, whose mean over the heads is only close to ABSENT."""
    return np.where(values > -1e200, values, np.nan)
