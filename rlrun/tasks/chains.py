"""Random walks (Sutton and Barto, 2018; features of Sutton et al., ICML 2009) and Boyan's chain (Boyan, 2002)."""

from typing import Annotated

import numpy as np

from rlrun.tasks.exact import TargetPolicy
from rlrun.tasks.model import END, Model, indicator
from rlrun.tasks.task import Discount, PredictionTask
from rlrun.values import Array, Probability, Range


def _unit_rows(features: Array) -> Array:
    return features / np.linalg.norm(features, axis=1, keepdims=True)


def random_walk(
    size: Annotated[int, Range(2, 2000)] = 5, pi_right: Probability = 0.6, gamma: Discount = 1.0
) -> PredictionTask:
    outcomes = [(0, 0, 1, END, -1), (size - 1, 1, 1, END, 1)]
    outcomes += [(state + 1, 0, 1, state, 0) for state in range(size - 1)]
    outcomes += [(state, 1, 1, state + 1, 0) for state in range(size - 1)]
    model = Model(size, ("left", "right"), indicator(size, size // 2), outcomes)
    lag = np.arange(size)[:, None] - np.arange((size + 1) // 2)
    features = {
        "tabular": np.eye(size),
        "inverted": _unit_rows(1 - np.eye(size)),
        "dependent": _unit_rows((lag >= 0) & (lag <= size // 2)),
    }
    question = TargetPolicy(np.tile([1 - pi_right, pi_right], (size, 1)))
    return PredictionTask(model, gamma, model.uniform_policy, (question,), features)


def boyan(gamma: Discount = 1.0) -> PredictionTask:
    outcomes = [(state, 0, 0.5, state + jump, -3) for state in range(11) for jump in (1, 2)]
    model = Model(13, ("go",), indicator(13, 0), [*outcomes, (11, 0, 1, 12, -3), (12, 0, 1, END, -2)])
    hats = np.maximum(0, 1 - np.abs(np.arange(13)[:, None] / 4 - np.arange(4)))
    return PredictionTask(model, gamma, model.uniform_policy, (TargetPolicy(model.uniform_policy),), {"hats": hats})
