"""What a target returns: the rewards, and where to bootstrap. The learner adds the value there itself."""

from typing import NamedTuple

import numpy as np

from rlrun.experience.step import RandomSource
from rlrun.experience.transition import Mixture, OneAction, Vector
from rlrun.values import Array


class Return(NamedTuple):
    """The return G = reward + discount · V(s), where s is the state after `steps` steps.

    A target for prediction, or for an actor's critic, returns this. The learner adds the value of s itself.

    Attributes:
        reward: The part of G that needs no estimate, such as the discounted sum of the window's rewards.
        discount: The factor on V(s). It is 0 after termination.
        steps: How many steps of the window lead to s.
        rho: The weight of the update. If the target reads none of `rho`, `pi` and `mu`, rlrun multiplies this by the
            importance ratios of those steps.
    """

    reward: float
    discount: float
    steps: int = 1
    rho: float = 1.0


class Greedy(NamedTuple):
    """The action with the greatest of some values, as in `ActionReturn(..., action=Greedy(q_next[0]))`.

    Attributes:
        values: A value for each action. A tie is broken at random, where `argmax` would always take the first.
    """

    values: Array


class ActionReturn(NamedTuple):
    """The return G = reward + discount · Q(s, action), where s is the state after `steps` steps.

    A target for action values returns this. The learner adds the value Q itself.

    Attributes:
        reward: The part of G that needs no estimate, such as the discounted sum of the window's rewards.
        discount: The factor on Q. It is 0 after termination.
        action: An action's number, `Greedy(values)`, or a probability for each action, which gives the expected Q.
        steps: How many steps of the window lead to s.
        values: The action values of s to take Q from. By default they are the learner's, or its target network's.
    """

    reward: float
    discount: float
    action: int | Greedy | Array
    steps: int = 1
    values: Array | None = None

    def bootstrap(self, state: int, scale: float, rng: RandomSource | None) -> Vector:
        """Return the features to bootstrap from, times `scale`. `rng` breaks a tie, or else the first action wins."""
        if isinstance(self.action, Greedy):
            return OneAction(state, _greedy_action(self.action.values, rng), scale)
        if isinstance(self.action, np.ndarray):
            return Mixture(state, scale * self.action)
        return OneAction(state, self.action, scale)


def _greedy_action(values: Array, rng: RandomSource | None) -> int:
    is_best = values == values.max()
    ties = is_best.sum()
    to_skip = 0
    if rng is not None and ties > 1:
        to_skip = int(rng.random() * ties)
    # Counting the actions before the winner needs no branch, which the CPU could not predict in replay.
    earlier_actions = 0
    best_so_far = 0
    for action in range(len(values) - 1):
        best_so_far += int(is_best[action])
        earlier_actions += int(best_so_far <= to_skip)
    return earlier_actions


def discounted(rewards: Array, discounts: Array) -> tuple[float, float]:
    """Return the discounted sum of some steps' rewards, and the discount of whatever follows them.

    Args:
        rewards: Each step's reward.
        discounts: Each step's γ, with 0 at termination.

    Returns:
        The first two fields of an n-step `Return`.

    Examples:
        >>> discounted([1, 2], [0.5, 0.5])  # 1 + 0.5 · 2, and 0.5 · 0.5
        (2.0, 0.25)
    """
    reward = rewards[-1]
    discount = discounts[-1]
    for t in reversed(range(len(rewards) - 1)):
        reward = rewards[t] + discounts[t] * reward
        discount = discounts[t] * discount
    return reward, discount
