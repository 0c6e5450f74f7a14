"""A close look at one setting: its weights, and its learned values and emphasis beside the true ones."""

from typing import NamedTuple

import numpy as np

from rlrun.seeds import Run
from rlrun.training.measures.scores import thinned
from rlrun.training.prediction.analysis import exact_levels
from rlrun.training.prediction.config import PredictionConfig
from rlrun.training.prediction.predictors import prepare_run, states_at_points
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.snapshots import BATCH_NUMBERS, Predictor
from rlrun.values import Array

# The first runs are replayed, as many as fit both limits, and at least one.
MAX_WEIGHTS = 2_000_000
MAX_STEPS = 1_000_000
VALUE_SHARES = (0.01, 0.1, 1.0)  # of the run, at which the learned values are kept

Detail = dict[str, Array]  # arrays for the plots, by the names that they are stored under


class _Replay(NamedTuple):
    """One run of the setting."""

    run: Run
    snapshots: Array  # points × target policies × weights, or × values for a network or a simulator
    emphasis: Array | None  # on a finite task: target policies × states


def inspect_prediction(config: PredictionConfig, setting: Array, runs: int, steps: float, halt: Array) -> Detail:
    """Replay the first of a setting's runs, each of which takes about so many steps, and return what the plots show."""
    replays = []
    for number in range(runs):
        replay = _replay(config, setting, Run(config.options.seed, number), halt)
        if halt[0]:
            return {}
        replays.append(replay)
        if len(replays) >= min(MAX_WEIGHTS // replay.snapshots.size, MAX_STEPS // steps):
            break

    setup = config.setup
    detail = _learned_values(config, replays)
    if isinstance(setup, Setup) and not config.networks:
        detail["weights"] = np.array([replay.snapshots for replay in replays])
        detail["weight_points"] = config.schedule.points
        detail |= _levels(config, setting, runs)
    else:  # the snapshots were values, so the weights need another replay
        detail |= _replayed_weights(config, setting, len(replays), halt)
    if isinstance(setup, Setup):
        return detail | _finite_truth(config, replays)
    true = setup.sample.error.true
    return detail | {"true_values": true[None], "states": np.arange(len(true)).astype(str)}


def _replay(config: PredictionConfig, setting: Array, run: Run, halt: Array) -> _Replay:
    predictors = prepare_run(config, run, all_values=True).predictors(setting)
    snapshots = np.stack([_snapshots_at_points(config, predictor, halt) for predictor in predictors], axis=1)
    emphasis = None
    if isinstance(config.setup, Setup):
        emphasis = _late_emphasis(predictors, len(config.setup.task.model.states))
    return _Replay(run, snapshots, emphasis)


def _snapshots_at_points(config: PredictionConfig, predictor: Predictor, halt: Array) -> Array:
    predictor.record_emphasis()
    points = config.schedule.at_points
    batch_count = min(len(points), 1 + len(points) * predictor.size // BATCH_NUMBERS)
    parts = []
    for batch in np.array_split(points, batch_count):
        snapshots, _ = predictor.snapshots(batch, config.backend.use_numpy, halt)
        parts.append(snapshots)
    return np.concatenate(parts)


def _late_emphasis(predictors: list[Predictor], states: int) -> Array:
    """Each predictor's mean emphasis in each state, over the last tenth of all the streams' transitions together."""
    steps = [predictor.transitions["step"] for predictor in predictors]
    order = np.argsort(np.concatenate(steps), kind="stable")
    is_late = np.zeros(len(order), bool)
    is_late[order[len(order) * 9 // 10 :]] = True

    means = []
    first = 0
    for predictor in predictors:
        stop = first + len(predictor.transitions)
        late = is_late[first:stop]
        visited = predictor.transitions["state"][late]
        sums = np.bincount(visited, predictor.recorded_emphasis[late], states)
        means.append(sums / np.bincount(visited, minlength=states))
        first = stop
    return np.array(means)


def _learned_values(config: PredictionConfig, replays: list[_Replay]) -> Detail:
    """The values at a few of the points, as runs × points × target policies × states."""
    setup = config.setup
    schedule = config.schedule
    shown = np.unique(np.searchsorted(schedule.points, np.multiply(VALUE_SHARES, schedule.length)))
    values = []
    for replay in replays:
        snapshots = replay.snapshots[shown]
        if isinstance(setup, Setup) and not setup.features.is_tabular and not config.networks:
            values.append(snapshots @ setup.features.of(replay.run).T)
        else:
            values.append(snapshots)
    return {"values": np.array(values), "value_points": schedule.points[shown]}


def _levels(config: PredictionConfig, setting: Array, runs: int) -> Detail:
    parameters = dict(zip(config.learner.parameters, setting, strict=True))
    levels = exact_levels(config.finite_setup, parameters, config.options.seed, runs)
    return {"level_names": np.array(list(levels)), "levels": np.array(list(levels.values()))}


def _replayed_weights(config: PredictionConfig, setting: Array, runs: int, halt: Array) -> Detail:
    """The weights, as runs × points × target policies × weights. The points are thinned to fit."""
    points = config.schedule.points
    by_run: list[Array] = []
    for number in range(runs):
        weights = []
        for index, state in enumerate(states_at_points(config, setting, Run(config.options.seed, number), halt)):
            if index == 0:
                kept = thinned(len(points), state["w"].size, MAX_WEIGHTS)
            if index in kept:
                weights.append(state["w"])
        by_run.append(np.array(weights))
        if len(by_run) >= MAX_WEIGHTS // by_run[0].size:
            break
    return {"weights": np.array(by_run), "weight_points": points[kept]}


def _finite_truth(config: PredictionConfig, replays: list[_Replay]) -> Detail:
    """The names and true values of a finite task's states, and the learned emphasis beside the true one."""
    setup = config.finite_setup
    task = setup.task
    detail = {
        "true_values": _by_state(setup, [exact.v for exact in task.exact_values]),
        "states": np.array(task.model.states),
        "questions": np.array([policy.name for policy in task.target_policies]),
    }
    if config.backend.update.emphasis_field and setup.emphasis:
        detail["emphasis"] = np.array([replay.emphasis for replay in replays])
        detail["true_emphasis"] = _by_state(setup, setup.emphasis)
    return detail


def _by_state(setup: Setup, by_policy: list[Array]) -> Array:
    """Each target policy's numbers as a row over all the states, with NaN outside its own."""
    table = np.full((len(by_policy), len(setup.task.model.states)), np.nan)
    for policy, exact in enumerate(setup.task.exact_values):
        table[policy, exact.states] = by_policy[policy]
    return table
