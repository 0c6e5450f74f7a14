"""What a setting's learned values and emphasis are shown beside: the true ones, and the exact errors."""

import numpy as np

from rlrun.tasks.rates import solve_policy
from rlrun.tasks.task import is_differential
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.prediction.analysis import exact_levels, exact_outlook
from rlrun.training.prediction.config import PredictionConfig
from rlrun.training.prediction.metrics import CENTERED
from rlrun.training.prediction.series import SeriesSetup, shown_measurements
from rlrun.training.prediction.setup import Setup
from rlrun.training.snapshot import Truth
from rlrun.values import Array

VALUE_SHARES = (0.01, 0.1, 1.0)  # of the run, at which the learned values are shown


def shown_points(schedule: MeasurementSchedule) -> Array:
    """Return the indices of the points at which the learned values are shown."""
    return np.unique(np.searchsorted(schedule.points, np.multiply(VALUE_SHARES, schedule.length)))


def truth(config: PredictionConfig) -> Truth:
    """Return what RMSVE measures the values against, as target policies × states."""
    setup = config.setup
    assert not isinstance(setup, SeriesSetup)
    if not isinstance(setup, Setup):
        return Truth(setup.sample.error.true[None], setup.sample.error.weights[None])
    exact_values = setup.task.exact_values
    true_values = _by_state(setup, [exact.v for exact in exact_values], elsewhere=0.0)
    weights = _by_state(setup, [exact.weights(setup.error_d) for exact in exact_values], elsewhere=0.0)
    return Truth(true_values, weights)


def common_detail(config: PredictionConfig, setting: Array, runs: int) -> dict[str, Array]:
    """Return the arrays for the plots that are the same for all of a setting's runs."""
    setup = config.setup
    if isinstance(setup, SeriesSetup):
        return _series_detail(setup, config.schedule)
    detail = {"value_points": config.schedule.points[shown_points(config.schedule)]}
    if CENTERED in config.errors:
        detail["centering_weights"] = truth(config).state_weights
    if not isinstance(setup, Setup):
        true = setup.sample.error.true
        return detail | {"true_values": true[None], "states": np.arange(len(true)).astype(str)}

    task = setup.task
    detail["true_values"] = _by_state(setup, [exact.v for exact in task.exact_values], elsewhere=np.nan)
    detail["states"] = np.array(task.model.states)
    detail["questions"] = np.array([policy.name for policy in task.target_policies])
    if config.backend.update.emphasis_field and setup.emphasis:
        detail["true_emphasis"] = _by_state(setup, setup.emphasis, elsewhere=np.nan)
    if is_differential(task):
        (target,) = task.target_policies
        solution = solve_policy(task.model, target.policy, task.model.visited(target.policy), "target policy")
        detail |= {"rate": np.array(solution.rate), "rate_name": np.array("target policy's rate")}
    elif not config.networks:
        parameters = dict(zip(config.learner.parameters, setting, strict=True))
        levels = exact_levels(setup, parameters, config.options.seed, runs)
        detail["level_names"] = np.array(list(levels))
        detail["levels"] = np.array(list(levels.values()))
        for name, number in exact_outlook(setup, config.options.seed, runs).items():
            detail[name] = np.array(number)
    return detail


def _series_detail(setup: SeriesSetup, schedule: MeasurementSchedule) -> dict[str, Array]:
    """The returns of the rows that are shown, and the error of the forecast, measured as a learner's is."""
    rows = schedule.times_of(np.arange(schedule.last))
    squares = np.square(setup.forecasts(rows) - setup.returns[rows])
    by_stretch = np.split(squares, schedule.at_points[1:-1])
    shown_rows = schedule.times_of(shown_measurements(schedule)[:-1])
    return {
        "cumulant": np.array(setup.task.cumulant_name),
        "inputs": np.array(list(setup.task.inputs)),
        "prediction_points": shown_rows,
        "returns": setup.returns[shown_rows],
        "forecast_points": schedule.error_scoring.points,
        "forecast_errors": np.sqrt([stretch.mean() for stretch in by_stretch]),
        "level_names": np.array(["forecast"]),
        "levels": np.sqrt([squares.mean()]),
    }


def _by_state(setup: Setup, by_policy: list[Array], elsewhere: float) -> Array:
    """Each target policy's numbers as a row over all the states, with `elsewhere` outside its own."""
    table = np.full((len(by_policy), len(setup.task.model.states)), elsewhere)
    for policy, exact in enumerate(setup.task.exact_values):
        table[policy, exact.states] = by_policy[policy]
    return table
