"""The Collision task. Ghiassian and Sutton, arXiv 2106.00922."""

import numpy as np

from rlrun.tasks.exact import TargetPolicy
from rlrun.tasks.model import END, Model, indicator
from rlrun.tasks.task import Discount, PredictionTask
from rlrun.values import Array

FORWARD, TURN = 0, 1


def _three_of_six(rng: np.random.Generator) -> Array:
    return rng.permuted(np.tile([1.0, 1, 1, 0, 0, 0], (8, 1)), axis=1)


def collision(gamma: Discount = 0.9) -> PredictionTask:
    outcomes = [(state, FORWARD, 1, state + 1, 0) for state in range(7)] + [(7, FORWARD, 1, END, 1)]
    outcomes += [(state, TURN, 1, END, 0) for state in range(4, 8)]
    model = Model(8, ("forward", "turn"), indicator(8, range(4)), outcomes)
    always_forward = TargetPolicy(np.tile([1.0, 0], (8, 1)))
    return PredictionTask(model, gamma, model.uniform_policy, (always_forward,), {"random": _three_of_six})
