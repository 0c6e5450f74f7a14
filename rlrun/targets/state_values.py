"""Targets that bootstrap from a state's value."""

from rlrun.targets.returns import Return, discounted
from rlrun.values import Array


def n_step(rewards: Array, discounts: Array, rho: Array) -> Return:
    """The window's rewards, weighted by the product of its ratios."""
    reward, discount = discounted(rewards, discounts)
    return Return(reward, discount, steps=len(rewards), rho=rho.prod())


def advantage(rewards: Array, discounts: Array) -> Return:
    """The critic's TD error toward this return is the advantage G − V(s)."""
    reward, discount = discounted(rewards, discounts)
    return Return(reward, discount, steps=len(rewards))
