"""A close look at one setting: its weights, and its learned values and emphasis beside the true ones."""

from typing import TYPE_CHECKING

import numpy as np

from rlrun.seeds import Run
from rlrun.training.measures.scores import thinned
from rlrun.training.prediction.analysis import exact_levels
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.snapshots import BATCH_NUMBERS, Predictor
from rlrun.values import Array

if TYPE_CHECKING:
    from rlrun.training.prediction.problem import Prediction

# The first runs are replayed, as many as fit both limits, and at least one.
MAX_WEIGHTS = 2_000_000
MAX_STEPS = 1_000_000
VALUE_SHARES = (0.01, 0.1, 1.0)  # of the run, at which the learned values are kept


def inspect_prediction(problem: "Prediction", setting: Array, runs: int, halt: Array) -> dict[str, Array]:
    setup, schedule = problem.setup, problem.schedule
    shown = np.unique(np.searchsorted(schedule.points, np.multiply(VALUE_SHARES, schedule.length)))
    snapshots, values, emphases = [], [], []
    for number in range(runs):
        run = Run(problem.options.seed, number)
        predictors = problem.run_data(run, all_values=True).predictors(setting)
        snapshots.append(np.stack([_watched(problem, predictor, halt) for predictor in predictors], axis=1))
        if halt[0]:
            return {}
        learned = snapshots[-1][shown]
        if isinstance(setup, Setup):
            are_values = setup.features.is_tabular or problem.networks
            values.append(learned if are_values else learned @ setup.features.of(run).T)
            emphases.append(_late_emphasis(predictors, len(setup.task.model.states)))
        else:
            values.append(learned)
        if number + 1 >= min(MAX_WEIGHTS // snapshots[-1].size, MAX_STEPS // problem.steps):
            break
    detail = {"values": np.array(values), "value_points": schedule.points[shown]}
    if problem.networks or not isinstance(setup, Setup):  # then the snapshots are values
        detail |= _replayed_weights(problem, setting, len(values), halt)
    if not isinstance(setup, Setup):
        true = setup.sample[1].true
        return detail | {"true_values": true[None], "states": np.arange(len(true)).astype(str)}

    def by_state(per_question: list[Array]) -> Array:
        table = np.full((len(per_question), len(setup.task.model.states)), np.nan)
        for row, answer, entries in zip(table, setup.task.exact_values, per_question, strict=True):
            row[answer.states] = entries
        return table

    if not problem.networks:
        parameters = dict(zip(problem.learner.parameters, setting, strict=True))
        levels = exact_levels(setup, parameters, problem.options.seed, runs)
        detail |= {"weights": np.array(snapshots), "weight_points": schedule.points}
        detail |= {"level_names": np.array(list(levels)), "levels": np.array(list(levels.values()))}
    detail |= {
        "true_values": by_state([answer.v for answer in setup.task.exact_values]),
        "states": np.array(setup.task.model.states),
        "questions": np.array([question.name for question in setup.task.target_policies]),
    }
    if problem.backend.update.emphasis_field and setup.emphasis:
        detail |= {"emphasis": np.array(emphases), "true_emphasis": by_state(setup.emphasis)}
    return detail


def _replayed_weights(problem: "Prediction", setting: Array, runs: int, halt: Array) -> dict[str, Array]:
    """As runs × points × target policies × weights. The points are thinned to fit."""
    by_run: list[Array] = []
    for number in range(runs):
        weights = []
        for index, state in enumerate(problem.states(setting, Run(problem.options.seed, number), halt)):
            if index == 0:
                kept = thinned(len(problem.points), state["w"].size, MAX_WEIGHTS)
            if index in kept:
                weights.append(state["w"])
        by_run.append(np.array(weights))
        if number + 1 >= MAX_WEIGHTS // by_run[0].size:
            break
    return {"weights": np.array(by_run), "weight_points": problem.points[kept]}


def _watched(problem: "Prediction", predictor: Predictor, halt: Array) -> Array:
    """Its snapshots at the curve's points."""
    predictor.estimates, points = np.zeros(len(predictor.transitions)), problem.schedule.at_points
    batches = np.array_split(points, min(len(points), 1 + len(points) * predictor.size // BATCH_NUMBERS))
    return np.concatenate([predictor.snapshots(batch, problem.backend.use_numpy, halt)[0] for batch in batches])


def _late_emphasis(predictors: list[Predictor], states: int) -> Array:
    """The mean in each state, over the last tenth of all the streams' transitions."""
    steps = [predictor.transitions["step"] for predictor in predictors]
    order = np.argsort(np.concatenate(steps), kind="stable")
    is_late = np.zeros(len(order), bool)
    is_late[order[len(order) * 9 // 10 :]] = True
    means = []
    for predictor, late in zip(predictors, np.split(is_late, np.cumsum(list(map(len, steps)))[:-1]), strict=True):
        visited = predictor.transitions["state"][late]
        means.append(np.bincount(visited, predictor.estimates[late], states) / np.bincount(visited, minlength=states))
    return np.array(means)
