"""Baird's counterexample (Baird, ICML 1995), and its variant in Zhang, Liu, Yao and Whiteson, ICML 2020."""

import numpy as np

from rlrun.tasks.exact import TargetPolicy
from rlrun.tasks.features.tables import ActionTables
from rlrun.tasks.model import Model, indicator
from rlrun.tasks.task import ControlTask, Discount, PredictionTask, World
from rlrun.values import Array, Probability

DASHED, SOLID = 0, 1


def _chain(start: Array, dashed_reward: float) -> Model:
    outcomes = [(state, DASHED, 1 / 6, upper, dashed_reward) for state in range(7) for upper in range(6)]
    return Model(7, ("dashed", "solid"), start, outcomes + [(state, SOLID, 1, 6, 0) for state in range(7)])


def _policy(solid: float) -> Array:
    return np.tile([1 - solid, solid], (7, 1))


def _original_features() -> Array:
    return np.column_stack([np.diag([2.0] * 6 + [1]), [1.0] * 6 + [2]])


def _baird_weights(n: int, rng: np.random.Generator) -> dict[str, Array]:
    return {"w": np.where(np.arange(n) == 6, 10.0, 1.0)}


def _normal_weights(n: int, rng: np.random.Generator) -> dict[str, Array]:
    return {name: rng.standard_normal(n) for name in ("w", "u", "k")}


def baird(gamma: Discount = 0.99, pi_dashed: Probability | None = None) -> PredictionTask:
    """Unset, `pi_dashed` is 0 and no part of a setting's id."""
    model, features = _chain(indicator(7, 6), dashed_reward=0), {"original": _original_features()}
    question = TargetPolicy(_policy(1 - (pi_dashed or 0)))
    return PredictionTask(model, gamma, _policy(1 / 7), (question,), features, initial=_baird_weights)


def baird_gem(gamma: Discount = 0.99, pi_solid: Probability = 0.05) -> PredictionTask:
    features = {
        "original": _original_features(),
        "one_hot": np.eye(7),
        "zero_hot": 1 - np.eye(7),
        "aliased": 2 * np.eye(6)[[0, 1, 2, 3, 4, 5, 5]],
    }
    model, question = _chain(np.ones(7), dashed_reward=1), TargetPolicy(_policy(pi_solid))
    return PredictionTask(model, gamma, _policy(1 / 7), (question,), features, initial=_normal_weights)


def _control_weights(n: int, rng: np.random.Generator) -> dict[str, Array]:
    """All are 1, but for the solid action's seventh."""
    return {"w": np.where(np.arange(n) == 6 * 2 + SOLID, 10.0, 1.0)}


def baird_control(gamma: Discount = 0.99) -> ControlTask:
    """Zhang and Whiteson, JMLR 23, 2022. It never ends, so it is cut off only after a million steps."""
    world = World(_chain(np.ones(7), dashed_reward=0))
    features = ActionTables({SOLID: _original_features(), DASHED: np.eye(7)})
    return ControlTask(
        gamma, world, {"original": features}, max_steps=10**6, behavior=_policy(1 / 7), initial=_control_weights
    )
