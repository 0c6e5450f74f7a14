"""An agent's action values, or its actor's outputs: those of each head, and what the heads say together."""

from typing import Any

import numpy as np

from rlrun.compiler import Constant
from rlrun.exploration.probabilities import ABSENT, greedy_policy
from rlrun.values import Array


class Estimates:
    """`available` says which actions each state has, or is None if all have all."""

    actions: Constant[int]
    heads: Constant[int]
    estimators: Constant[int]

    def __init__(self, approximator: Any, heads: int, estimators: int, available: Array | None, limit: float) -> None:
        self.approximator, self.actions = approximator, approximator.shape.actions
        self.heads, self.estimators, self.available = heads, estimators, available
        self.limit, self.diverged = limit, False

    def allowed(self, state: int) -> Array:
        return np.ones(self.actions, bool) if self.available is None else self.available[state].copy()

    def _checked(self, member: int, state: int) -> Array:
        """A value past the limit ends the run, and reads as 0 until then, so that no exploration ever meets a NaN."""
        values: Array = self.approximator.values(member, state)
        if not (np.abs(values) < self.limit).all():
            self.diverged = True
            values[:] = np.where(np.abs(values) < self.limit, values, 0.0)
        return values

    def _masked(self, values: Array, state: int) -> Array:
        return values if self.available is None else np.where(self.available[state], values, ABSENT)

    def of_member(self, member: int, state: int) -> Array:
        return self._masked(self._checked(member, state), state)

    def of_head(self, head: int, state: int) -> Array:
        """Double Q acts on the sum of its two estimators."""
        if self.estimators == 1:
            return self.of_member(head, state)
        return self._masked(self._checked(2 * head, state) + self._checked(2 * head + 1, state), state)

    def mean(self, state: int) -> Array:
        """Over the heads and their estimators."""
        total = np.zeros(self.actions)
        for head in range(self.heads):
            total += self.of_head(head, state) / (self.heads * self.estimators)
        return total

    def plurality(self, state: int) -> Array:
        """Whether each action has the most votes of the heads. A head splits its vote on a tie."""
        votes = np.zeros(self.actions)
        for head in range(self.heads):
            votes += greedy_policy(self.of_head(head, state))
        return votes == votes.max()

    def check_weights(self) -> None:
        """The loop sees only the values that it acts on. A critic's, or the very last update's, show up here."""
        if not self.approximator.largest_weight() < self.limit:
            self.diverged = True
