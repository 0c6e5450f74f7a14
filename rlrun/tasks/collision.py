"""The Collision task. Ghiassian and Sutton, arXiv 2106.00922."""

import numpy as np

from rlrun.tasks.exact import TargetPolicy
from rlrun.tasks.model import Model, Outcome, indicator
from rlrun.tasks.task import Discount, PredictionTask
from rlrun.values import END, Array, Probability

STATES = 8
START_STATES = range(4)
TURNING_STATES = range(4, STATES)
FORWARD = 0
TURN = 1


def collision(gamma: Discount = 0.9, mu_turn: Probability | None = None) -> PredictionTask:
    """A vehicle drives along eight states towards an obstacle, and hitting it pays 1.

    The target policy always drives on. The behaviour may turn away in the last four states.

    Args:
        gamma: The discount.
        mu_turn: The behaviour's chance of turning in each of those. Unset, it is 0.5 and no part of a setting's id.
    """
    if mu_turn is None:
        mu_turn = 0.5
    last = STATES - 1
    outcomes = []
    for state in range(last):
        outcomes.append(Outcome(state, FORWARD, probability=1, next_state=state + 1, reward=0))
    outcomes.append(Outcome(last, FORWARD, probability=1, next_state=END, reward=1))
    for state in TURNING_STATES:
        outcomes.append(Outcome(state, TURN, probability=1, next_state=END, reward=0))
    model = Model(STATES, ("forward", "turn"), indicator(STATES, START_STATES), outcomes)

    always_forward = np.zeros(model.shape)
    always_forward[:, FORWARD] = 1
    behavior = always_forward.copy()
    behavior[TURNING_STATES, FORWARD] = 1 - mu_turn
    behavior[TURNING_STATES, TURN] = mu_turn
    return PredictionTask(
        model,
        gamma,
        behavior=behavior,
        target_policies=(TargetPolicy(always_forward),),
        feature_sets={"random": _three_of_six},
    )


def _three_of_six(rng: np.random.Generator) -> Array:
    """A run's features: in each state, a random three of the six are 1."""
    in_order = np.tile([1.0, 1.0, 1.0, 0.0, 0.0, 0.0], (STATES, 1))
    return rng.permuted(in_order, axis=1)
