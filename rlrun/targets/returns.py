"""What a target returns: the rewards, and where to bootstrap. The learner adds the value there itself."""

from typing import Any, NamedTuple

import numpy as np

from rlrun.experience.transition import Mixture, OneAction, Vector
from rlrun.values import Array


class Return(NamedTuple):
    """G = reward + discount · V(the state after so many steps), with the weight `rho`."""

    reward: float
    discount: float
    steps: int = 1
    rho: float = 1.0


class Greedy(NamedTuple):
    """An action with the greatest of these values. A tie is broken at random."""

    values: Array


class ActionReturn(NamedTuple):
    """G = reward + discount · Q(the state after so many steps, action)."""

    reward: float
    discount: float
    action: Any  # a number, `Greedy`, or a probability for each action
    steps: int = 1
    values: Array | None = None  # to take Q from, in place of the learner's own

    def bootstrap(self, state: int, scale: float, uniform: float) -> Vector:
        """The features to bootstrap from. `uniform` is the random number that breaks a tie."""
        if isinstance(self.action, Greedy):
            return OneAction(state, _among_ties(self.action.values, uniform), scale)
        if isinstance(self.action, np.ndarray):
            return Mixture(state, scale * self.action)
        return OneAction(state, self.action, scale)


def _among_ties(values: Array, uniform: float) -> int:
    best = values == values.max()
    to_skip = int(uniform * best.sum()) if best.sum() > 1 else 0
    for action in range(len(values) - 1):
        if best[action] and to_skip == 0:
            return action
        to_skip -= int(best[action])
    return len(values) - 1


def discounted(rewards: Array, discounts: Array) -> tuple[float, float]:
    """The discounted sum of some steps' rewards, and the discount of whatever follows them."""
    reward, discount = rewards[-1], discounts[-1]
    for t in reversed(range(len(rewards) - 1)):
        reward, discount = rewards[t] + discounts[t] * reward, discounts[t] * discount
    return reward, discount
