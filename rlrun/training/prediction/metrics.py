"""The metrics of prediction. To add an error, write the function that gives its rows, and list it in `ERRORS`.

An *error* is the length of a vector that is linear in the weights: ‖Aw − b‖. That form is what lets the kernels measure
it at every step. Its function returns the *rows* [A | b], from these arguments:

    X        the features, with a row for each of the target policy's states
    exact    the `ExactValues` of those states: the true values v, and the P and r of v = r + Pv
    weights  how much each of those states counts. They sum to 1

The length sums the squares of the rows' results, so to give a state a weight, multiply its row by the square root of
that weight. This gives every state the same:

    def _unweighted_rows(X, exact, weights):
        return np.column_stack([X, exact.v]) / np.sqrt(len(X))

The other metrics are *means* of a number that each update gives, such as |δ| or one of the learner's scalars. Any other
function of the weights can be a user's metric. A series has no true values, so its one error is `RETURN_ERROR`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rlrun.compiler.graph.update import TD_ERROR, Update
from rlrun.tasks.exact import ExactValues
from rlrun.tasks.task import is_continuing, is_differential
from rlrun.training.chosen_metrics import ChosenMetrics, choose_metrics
from rlrun.training.differential import NO_PLAIN_RMSVE, learned_scalars
from rlrun.training.measures.errors import RANK_TOLERANCE
from rlrun.training.prediction.series import NO_TRUE_VALUES, SeriesSetup
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.simulated import SimulatedSetup
from rlrun.values import Array


class ErrorMetric(NamedTuple):
    """One of the errors."""

    label: str  # for the plots
    rows: Callable[[Array, ExactValues, Array], Array]
    why_not_networks: str = "it is for linear values"


def _rmsve_rows(X: Array, exact: ExactValues, weights: Array) -> Array:
    """The weighted errors of the values, Xw − v."""
    root = np.sqrt(weights)[:, None]
    return root * np.column_stack([X, exact.v])


def _centered_rows(X: Array, exact: ExactValues, weights: Array) -> Array:
    """The same, after the weighted mean is taken from each feature and from the true values."""
    root = np.sqrt(weights)[:, None]
    columns = np.column_stack([X, exact.v])
    return root * (columns - weights @ columns)


def _rmspbe_rows(X: Array, exact: ExactValues, weights: Array) -> Array:
    """The weighted Bellman errors, (X − PX)w − r, projected onto what the features can express."""
    root = np.sqrt(weights)[:, None]
    basis, singular, _ = np.linalg.svd(root * X, full_matrices=False)
    basis = basis[:, singular > RANK_TOLERANCE * singular[0]]
    return basis.T @ (root * np.column_stack([X - exact.P @ X, exact.r]))


# RMSVE is always measured, since it decides what counts as diverged. Only it and its centred form can also be
# measured from values, as networks and simulators need.
RMSVE = "rmsve"
CENTERED = "centered_rmsve"
ERRORS_OF_VALUES = {RMSVE, CENTERED}
ERRORS = {
    RMSVE: ErrorMetric("RMSVE", _rmsve_rows),
    CENTERED: ErrorMetric("Centred RMSVE", _centered_rows),
    "rmspbe": ErrorMetric("RMSPBE", _rmspbe_rows, why_not_networks="its projection is for linear values"),
}
RETURN_ERROR = "return_error"

EMPHASIS = "emphasis_error"
NO_EXACT_EMPHASIS = (
    "the exact emphasis needs a finite task that ends or is discounted, a built-in target, and a behaviour with "
    "one state distribution, such as a constant ε above 0"
)


def choose_prediction_metrics(
    asked: Sequence[str] | None,
    setup: Setup | SimulatedSetup | SeriesSetup,
    learner: str,
    update: Update,
    is_linear: bool,
) -> ChosenMetrics:
    """Return which of the metrics that are asked for this problem has."""
    known = [*ERRORS, RETURN_ERROR, EMPHASIS, *update.watchable]
    default = [RMSVE, RETURN_ERROR, EMPHASIS]
    if is_continuing(setup.task):
        default = [CENTERED, *default, *learned_scalars(update)]
    return choose_metrics(asked, default, known, _absent_metrics(setup, learner, update, is_linear))


def measured_errors(names: Sequence[str], is_series: bool) -> tuple[str, ...]:
    """Return the errors to measure for the chosen metrics, in the order of the readings, with RMSVE first."""
    if is_series:
        return (RETURN_ERROR,)
    others = [name for name in ERRORS if name in names and name != RMSVE]
    return (RMSVE, *others)


def mean_labels(names: Sequence[str], update: Update) -> dict[str, str]:
    """Return the labels of the chosen metrics that are means, in the order of the update's totals."""
    labels = {}
    if EMPHASIS in names:
        labels[EMPHASIS] = "Emphasis error"
    for name in names:
        if name not in (*ERRORS, RETURN_ERROR, EMPHASIS):
            labels[name] = update.watchable[name]
    return labels


def _absent_metrics(
    setup: Setup | SimulatedSetup | SeriesSetup, learner: str, update: Update, is_linear: bool
) -> dict[str, str]:
    """The metrics that this problem lacks, each with the reason."""
    absent = {}
    if not update.emphasis_field:
        absent[EMPHASIS] = f"learner={learner} does not estimate the emphasis"
    elif setup.d is None:
        absent[EMPHASIS] = NO_EXACT_EMPHASIS
    if is_differential(setup.task):
        absent[RMSVE] = NO_PLAIN_RMSVE
    for name, error in ERRORS.items():
        if name in ERRORS_OF_VALUES:
            continue
        if isinstance(setup, SimulatedSetup):
            absent[name] = "this task has no finite model"
        elif not is_linear:
            absent[name] = error.why_not_networks
    if isinstance(setup, SeriesSetup):
        absent |= dict.fromkeys(ERRORS, f"{NO_TRUE_VALUES}, and is measured by {RETURN_ERROR}")
    else:
        absent[RETURN_ERROR] = "it is for task=series"
    if TD_ERROR not in update.watchable:
        absent[TD_ERROR] = f"learner={learner} has weights only when it solves for them"
    return absent
