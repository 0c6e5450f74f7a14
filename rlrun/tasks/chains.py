"""Random walks (Sutton and Barto, 2018; features of Sutton et al., ICML 2009) and Boyan's chain (Boyan, 2002)."""

from typing import Annotated

import numpy as np

from rlrun.tasks.exact import TargetPolicy
from rlrun.tasks.features.tables import unit_rows
from rlrun.tasks.model import Model, Outcome, indicator
from rlrun.tasks.task import Discount, PredictionTask
from rlrun.values import END, Array, Probability, Range

LEFT = 0
RIGHT = 1
GO = 0  # the one action of Boyan's chain
BOYAN_STATES = 13


def random_walk(
    size: Annotated[int, Range(2, 2000)] = 5, pi_right: Probability = 0.6, gamma: Discount = 1.0
) -> PredictionTask:
    """A walk from the middle of a row of states. Leaving it on the right pays 1, and on the left −1.

    Args:
        size: The number of states.
        pi_right: The target policy's chance of going right. The behaviour goes either way equally often.
        gamma: The discount.
    """
    outcomes = [
        Outcome(0, LEFT, probability=1, next_state=END, reward=-1),
        Outcome(size - 1, RIGHT, probability=1, next_state=END, reward=1),
    ]
    for state in range(size - 1):
        outcomes.append(Outcome(state, RIGHT, probability=1, next_state=state + 1, reward=0))
        outcomes.append(Outcome(state + 1, LEFT, probability=1, next_state=state, reward=0))
    model = Model(size, ("left", "right"), indicator(size, size // 2), outcomes)

    target = TargetPolicy(np.tile([1 - pi_right, pi_right], (size, 1)))
    feature_sets = {
        "tabular": np.eye(size),
        "inverted": unit_rows(1 - np.eye(size)),
        "dependent": unit_rows(_overlapping_bands(size)),
    }
    return PredictionTask(model, gamma, model.uniform_policy, (target,), feature_sets)


def _overlapping_bands(size: int) -> Array:
    """Half as many features as states. Feature i is active in just over half of the states, from state i on."""
    features = np.zeros((size, (size + 1) // 2))
    band = size // 2 + 1
    for feature in range(features.shape[1]):
        features[feature : feature + band, feature] = 1
    return features


def boyan(gamma: Discount = 1.0) -> PredictionTask:
    """Boyan's chain of 13 states, on-policy and with the discount `gamma`. Each step goes one or two states on."""
    last = BOYAN_STATES - 1
    outcomes = []
    for state in range(last - 1):
        outcomes.append(Outcome(state, GO, probability=0.5, next_state=state + 1, reward=-3))
        outcomes.append(Outcome(state, GO, probability=0.5, next_state=state + 2, reward=-3))
    outcomes.append(Outcome(last - 1, GO, probability=1, next_state=last, reward=-3))
    outcomes.append(Outcome(last, GO, probability=1, next_state=END, reward=-2))
    model = Model(BOYAN_STATES, ("go",), indicator(BOYAN_STATES, 0), outcomes)

    # Each feature is 1 at its peak, and falls to 0 at the next peak on either side.
    peaks = np.array([0, 4, 8, 12])
    distances = np.abs(np.arange(BOYAN_STATES)[:, None] - peaks)
    hats = np.maximum(0, 1 - distances / 4)
    policy = model.uniform_policy
    return PredictionTask(model, gamma, policy, (TargetPolicy(policy),), feature_sets={"hats": hats})
