"""A close look at one setting: its weights, and its learned values and emphasis beside the true ones."""

from typing import TYPE_CHECKING

import numpy as np

from rlrun.prediction.analysis import exact_levels
from rlrun.prediction.snapshots import snapshots
from rlrun.seeds import Run
from rlrun.values import Array

if TYPE_CHECKING:
    from rlrun.prediction.problem import Prediction

# The first runs are replayed, as many as fit both limits, and at least one.
MOST_WEIGHTS = 2_000_000
MOST_STEPS = 1_000_000
VALUE_SHARES = (0.01, 0.1, 1.0)  # of the run, at which the learned values are kept


def inspect_prediction(problem: "Prediction", setting: Array, runs: int, halt: Array) -> dict[str, Array]:
    setup, clock, layout = problem.setup, problem.clock, problem.forms.layout
    answers, model = setup.task.answers, setup.task.model
    shape = (len(answers), len(model.states))
    affordable = min(MOST_WEIGHTS // (len(clock.points) * shape[0] * setup.features.count), MOST_STEPS // problem.steps)
    shown = np.unique(np.searchsorted(clock.points, np.multiply(VALUE_SHARES, clock.length)))
    weights, values, emphases = [], [], []
    for number in range(int(np.clip(affordable, 1, runs))):
        run = Run(problem.options.seed, number)
        course = problem.course(run)
        estimates = np.zeros(len(course.events))
        with problem.forms.array_kernel(halt) as kernel, np.errstate(all="ignore"):
            batches = snapshots(kernel, layout, course, setting.copy(), clock.point_ticks, halt, estimates)
            weights.append(np.concatenate([w for w, _ in batches]))
            emphases.append(_mean_by_state(course.events, estimates, shape))
            if not halt[0]:
                values.append(weights[-1][shown] @ setup.features.of(run).T)
        if halt[0]:
            return {}

    def spread(per_question: list[Array]) -> Array:
        table = np.full(shape, np.nan)
        for row, answer, entries in zip(table, answers, per_question, strict=True):
            row[answer.states] = entries
        return table

    parameters = dict(zip(problem.learner.parameters, setting, strict=True))
    levels = exact_levels(setup, parameters, problem.options.seed, runs)
    detail = {
        "weights": np.array(weights),
        "weight_points": clock.points,
        "values": np.array(values),
        "value_points": clock.points[shown],
        "true_values": spread([answer.v for answer in answers]),
        "states": np.array(model.states),
        "questions": np.array([question.name for question in setup.task.questions]),
        "level_names": np.array(list(levels)),
        "levels": np.array(list(levels.values())),
    }
    if layout.rule.emphasis_field and setup.emphasis:
        detail |= {"emphasis": np.array(emphases), "true_emphasis": spread(setup.emphasis)}
    return detail


def _mean_by_state(events: Array, estimates: Array, shape: tuple[int, int]) -> Array:
    """Over the last tenth of the run."""
    late = slice(len(events) * 9 // 10, None)
    cells = np.ravel_multi_index((events["question"][late], events["state"][late]), shape)
    size = shape[0] * shape[1]
    return (np.bincount(cells, estimates[late], size) / np.bincount(cells, minlength=size)).reshape(shape)
