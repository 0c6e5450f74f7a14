"""Baird's counterexample (Baird, ICML 1995), and its variants.

There are six upper states and a lower one. The dashed action leads to a random upper state, and the solid action to
the lower state. The behaviour takes the solid action one time in seven, and no episode ever ends.
"""

import numpy as np

from rlrun.tasks.exact import TargetPolicy
from rlrun.tasks.features.tables import ActionTables
from rlrun.tasks.model import Model, Outcome, indicator
from rlrun.tasks.task import ControlTask, Discount, PredictionTask, World
from rlrun.values import Array, Probability

STATES = 7
UPPER_STATES = range(6)
LOWER_STATE = 6
DASHED = 0
SOLID = 1
BEHAVIOR_SOLID = 1 / 7
LARGE_FEATURE = 6  # the one whose weight starts at 10


def baird(gamma: Discount = 0.99, pi_dashed: Probability | None = None) -> PredictionTask:
    """Baird's counterexample, on which off-policy TD diverges although every reward and every value is 0.

    Args:
        gamma: The discount.
        pi_dashed: The target policy's chance of the dashed action. Unset, it is 0 and no part of a setting's id.
    """
    if pi_dashed is None:
        pi_dashed = 0.0
    return PredictionTask(
        _model(start=indicator(STATES, LOWER_STATE), dashed_reward=0),
        gamma,
        behavior=_policy(solid=BEHAVIOR_SOLID),
        target_policies=(TargetPolicy(_policy(solid=1 - pi_dashed)),),
        feature_sets={"original": _original_features()},
        initial=_baird_weights,
    )


def baird_gem(gamma: Discount = 0.99, pi_solid: Probability = 0.05) -> PredictionTask:
    """Baird's chain with a reward of 1 for the dashed action. Zhang, Liu, Yao and Whiteson, ICML 2020.

    Args:
        gamma: The discount.
        pi_solid: The target policy's chance of the solid action.
    """
    feature_sets = {
        "original": _original_features(),
        "one_hot": np.eye(STATES),
        "zero_hot": 1 - np.eye(STATES),
        "aliased": 2 * np.eye(6)[[0, 1, 2, 3, 4, 5, 5]],  # the last two states look alike
    }
    return PredictionTask(
        _model(start=np.ones(STATES), dashed_reward=1),
        gamma,
        behavior=_policy(solid=BEHAVIOR_SOLID),
        target_policies=(TargetPolicy(_policy(solid=pi_solid)),),
        feature_sets=feature_sets,
        initial=_normal_weights,
    )


def baird_control(gamma: Discount = 0.99) -> ControlTask:
    """Baird's counterexample for action values, with the discount `gamma`. Zhang and Whiteson, JMLR 23, 2022."""
    features = ActionTables({SOLID: _original_features(), DASHED: np.eye(STATES)})
    return ControlTask(
        gamma,
        World(_model(start=np.ones(STATES), dashed_reward=0)),
        feature_sets={"original": features},
        max_steps=10**6,  # it never ends, so it is cut off very late
        behavior=_policy(solid=BEHAVIOR_SOLID),
        initial=_control_weights,
    )


def _model(start: Array, dashed_reward: float) -> Model:
    outcomes = []
    for state in range(STATES):
        for upper in UPPER_STATES:
            outcomes.append(Outcome(state, DASHED, probability=1 / 6, next_state=upper, reward=dashed_reward))
        outcomes.append(Outcome(state, SOLID, probability=1, next_state=LOWER_STATE, reward=0))
    return Model(STATES, ("dashed", "solid"), start, outcomes)


def _policy(solid: float) -> Array:
    """The policy that takes the solid action with this probability in every state."""
    return np.tile([1 - solid, solid], (STATES, 1))


def _original_features() -> Array:
    """Each state has a feature of its own, and all share an eighth."""
    features = np.zeros((STATES, STATES + 1))
    for upper in UPPER_STATES:
        features[upper, upper] = 2
        features[upper, -1] = 1
    features[LOWER_STATE, LOWER_STATE] = 1
    features[LOWER_STATE, -1] = 2
    return features


def _baird_weights(n: int, rng: np.random.Generator) -> dict[str, Array]:
    """All are 1, but for the seventh."""
    is_large = np.arange(n) == LARGE_FEATURE
    return {"w": np.where(is_large, 10.0, 1.0)}


def _control_weights(n: int, rng: np.random.Generator) -> dict[str, Array]:
    """All are 1, but for the solid action's seventh. Each feature has a weight for each of the two actions."""
    is_large = np.arange(n) == 2 * LARGE_FEATURE + SOLID
    return {"w": np.where(is_large, 10.0, 1.0)}


def _normal_weights(n: int, rng: np.random.Generator) -> dict[str, Array]:
    return {name: rng.standard_normal(n) for name in ("w", "u", "k")}
