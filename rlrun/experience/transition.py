"""A transition on its way to a learner: its numbers, and its vectors as states with weights on their actions.

A vector such as x is not written out here. It is a sum of *terms*, each a weight times the features φ(state, action) of
one action, and the approximator looks those features up.
"""

from typing import NamedTuple

import numpy as np

from rlrun.values import Array


class Numbers(NamedTuple):
    """The numbers of a transition. `rlrun.learners.Transition` says what each one means."""

    reward: float
    gamma: float
    gamma_next: float
    rho: float
    pi: float
    mu: float
    rho_in: float
    pi_in: float
    interest: float = 1.0
    interest_next: float = 1.0
    exact_emphasis: float = 1.0
    xi_zero: float = 1.0
    xi_max: float = 1.0

    def only(self, names: tuple[str, ...]) -> Array:
        """Return the ones that a learner reads, in its kernel's order. Compiled code never works out the others."""
        if len(names) == 0:
            return np.array([0.0])  # the kernel still takes an address
        return np.array([float(getattr(self, name)) for name in names])


class OneAction(NamedTuple):
    """The vector scale · φ(state, action). With state values, the action is 0."""

    state: int
    chosen: int
    scale: float = 1.0

    @property
    def terms(self) -> int:
        """The number of terms, which is one."""
        return 1

    def action(self, term: int) -> int:
        """Return the action of a term."""
        return self.chosen

    def weight(self, term: int) -> float:
        """Return the weight of a term."""
        return self.scale


class Mixture(NamedTuple):
    """The vector Σ weights[a] φ(state, a)."""

    state: int
    weights: Array

    @property
    def terms(self) -> int:
        """The number of terms, which is one for each action."""
        return len(self.weights)

    def action(self, term: int) -> int:
        """Return the action of a term."""
        return term

    def weight(self, term: int) -> float:
        """Return the weight of a term."""
        return self.weights[term]


Vector = OneAction | Mixture


def plus_value(total: float, factor: float, vector: Vector, values: Array) -> float:
    """Return `total` plus `factor` times the vector's value, given its state's action values."""
    for term in range(vector.terms):
        if vector.weight(term) != 0:
            total += factor * vector.weight(term) * values[vector.action(term)]
    return total
