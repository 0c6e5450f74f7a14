"""A transition on its way to a learner: its numbers, and its vectors as states with weights on their actions."""

from typing import NamedTuple

import numpy as np

from rlrun.values import Array


class Numbers(NamedTuple):
    """Those of `rlrun.learners.Transition`."""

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
        """The ones that a learner reads, in its kernel's order. Compiled code never works out the others."""
        return np.array([float(getattr(self, name)) for name in names] or [0.0])


class OneAction(NamedTuple):
    """The vector scale · φ(state, action). With state values, the action is 0."""

    state: int
    chosen: int
    scale: float = 1.0

    @property
    def terms(self) -> int:
        return 1

    def action(self, term: int) -> int:
        return self.chosen

    def weight(self, term: int) -> float:
        return self.scale


class Mixture(NamedTuple):
    """The vector Σ weights[a] φ(state, a)."""

    state: int
    weights: Array

    @property
    def terms(self) -> int:
        return len(self.weights)

    def action(self, term: int) -> int:
        return term

    def weight(self, term: int) -> float:
        return self.weights[term]


Vector = OneAction | Mixture


def plus_value(total: float, factor: float, vector: Vector, values: Array) -> float:
    """`total` plus `factor` times the vector's value, given its state's action values."""
    for term in range(vector.terms):
        if vector.weight(term) != 0:
            total += factor * vector.weight(term) * values[vector.action(term)]
    return total
