"""Targets that bootstrap from a state's value."""

from rlrun.targets.returns import Return, discounted
from rlrun.values import Array


def n_step(rewards: Array, discounts: Array, rho: Array) -> Return:
    """Sum the window's rewards, and weight the update by the product of its importance ratios."""
    reward, discount = discounted(rewards, discounts)
    return Return(reward, discount, steps=len(rewards), rho=rho.prod())


def advantage(rewards: Array, discounts: Array) -> Return:
    """Sum the window's rewards. The critic's TD error toward this return is the advantage G − V(s)."""
    reward, discount = discounted(rewards, discounts)
    return Return(reward, discount, steps=len(rewards))
