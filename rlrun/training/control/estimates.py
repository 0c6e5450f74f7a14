"""An agent's action values, or its actor's outputs: those of each head, and what the heads say together.

Most agents have one *head*. Bootstrapped exploration has several, and one of them acts in each episode. A head has one
*estimator*, or two with Double Q. Each estimator of each head is one *weight set* of the approximator.
"""

import numpy as np

from rlrun.approximators.linear.sparse import Linear
from rlrun.approximators.network.approximator import Networks
from rlrun.compiler import Constant
from rlrun.experience.transition import Vector, plus_value
from rlrun.exploration.probabilities import ABSENT, greedy_policy
from rlrun.tasks.state_facts import StateFacts
from rlrun.values import Array


class Estimates:
    """Reads an approximator's values, and notes in `diverged` when one of them has passed the `limit`."""

    actions: Constant[int]
    heads: Constant[int]
    estimators: Constant[int]

    def __init__(
        self, approximator: Linear | Networks, heads: int, estimators: int, facts: StateFacts, limit: float
    ) -> None:
        self.approximator = approximator
        self.actions = approximator.shape.actions
        self.heads = heads
        self.estimators = estimators
        self.facts = facts
        self.limit = limit
        self.diverged = False

    @property
    def networks(self) -> Networks:
        """The approximator, for code that learns in batches, as only networks do."""
        assert isinstance(self.approximator, Networks)
        return self.approximator

    def allowed(self, state: int) -> Array:
        """Return which actions a state has."""
        if self.facts.available is None:
            return np.ones(self.actions, bool)
        return self.facts.available[state].copy()

    def of_weight_set(self, weight_set: int, state: int) -> Array:
        """Return one weight set's values in a state, with ABSENT for the actions that the state lacks."""
        return self._masked(self._checked(weight_set, state), state)

    def unguarded(self, weight_set: int, state: int) -> Array:
        """Return the same with no test of the limit, for code that NaN does no harm. Acting on them will test them."""
        return self._masked(self.approximator.values(weight_set, state), state)

    def value(self, weight_set: int, vector: Vector) -> float:
        """Return the value that one weight set's w gives a vector, as a learner would work it out."""
        if isinstance(self.approximator, Linear):
            return self.approximator.value(weight_set, vector)
        return plus_value(0.0, 1.0, vector, self.approximator.values(weight_set, vector.state))

    def of_head(self, head: int, state: int) -> Array:
        """Return the values that a head acts on. With Double Q they are the sum of its two estimators."""
        if self.estimators == 1:
            return self.of_weight_set(head, state)
        both = self._checked(2 * head, state) + self._checked(2 * head + 1, state)
        return self._masked(both, state)

    def mean(self, state: int) -> Array:
        """Return a state's values, averaged over the heads and their estimators."""
        total = np.zeros(self.actions)
        for head in range(self.heads):
            total += self.of_head(head, state) / (self.heads * self.estimators)
        return total

    def plurality(self, state: int) -> Array:
        """Return whether each action has the most votes of the heads. A head splits its vote on a tie."""
        votes = np.zeros(self.actions)
        for head in range(self.heads):
            votes += greedy_policy(self.of_head(head, state))
        return votes == votes.max()

    def _checked(self, weight_set: int, state: int) -> Array:
        """A value past the limit ends the run, and reads as 0 until then, so that no exploration ever meets a NaN."""
        values = self.approximator.values(weight_set, state)
        is_within = np.abs(values) < self.limit
        self.diverged |= not is_within.all()
        return np.where(is_within, values, 0.0)

    def _masked(self, values: Array, state: int) -> Array:
        if self.facts.available is None:
            return values
        return np.where(self.facts.available[state], values, ABSENT)
