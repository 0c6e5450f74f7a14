"""A finite MDP, as a list of outcomes for each state and action."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rlrun.values import END, Array


class Grid(NamedTuple):
    """How to draw a grid world."""

    cells: Array  # each state's (x, y), with y upward
    moves: Array  # each state and action's (dx, dy)
    labels: dict[tuple[int, int], str]


class Table(NamedTuple):
    """A model in the form that compiled code samples from."""

    actions: int
    start_states: Array
    start_probability: Array
    first: Array  # the outcomes of (s, a) are first[i]:first[i + 1], where i = s * actions + a
    probability: Array
    next_state: Array
    reward: Array
    reward_sd: Array
    is_noisy: bool
    is_deterministic: bool


class Model:
    """`outcomes` has rows of state, action, probability, next state (or END), reward and, optionally, its sd.

    An action with no outcome does not exist in that state. Where `numbered`, files may give actions by number.
    """

    def __init__(
        self,
        states: int | Sequence[str],
        actions: Sequence[str],
        start: Array,
        outcomes: Any,
        grid: Grid | None = None,
        numbered: bool = True,
    ) -> None:
        self.states = tuple(map(str, range(states))) if isinstance(states, int) else tuple(states)
        self.actions, self.start, self.grid, self.numbered = tuple(actions), start / np.sum(start), grid, numbered
        rows = np.asarray(outcomes, dtype=float)
        rows = rows[rows[:, 2] > 0]
        rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
        self.state, self.action, self.next_state = (rows[:, column].astype(np.int64) for column in (0, 1, 3))
        self.pair = self.state * len(actions) + self.action
        self.probability = rows[:, 2] / np.bincount(self.pair, rows[:, 2])[self.pair]
        self.reward = rows[:, 4].copy()
        self.reward_sd = rows[:, 5].copy() if rows.shape[1] > 5 else np.zeros(len(rows))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.states), len(self.actions)

    def expectation(self, per_outcome: Any) -> Array:
        """The mean of a quantity, for each state and action."""
        size = len(self.states) * len(self.actions)
        return np.bincount(self.pair, self.probability * per_outcome, size).reshape(self.shape)

    @cached_property
    def allowed(self) -> Array:
        return self.expectation(1.0) > 0

    @cached_property
    def uniform_policy(self) -> Array:
        return self.allowed / np.maximum(self.allowed.sum(axis=1, keepdims=True), 1)

    def flow(self, policy: Array) -> Array:
        """The probability of each outcome, given its state."""
        return policy[self.state, self.action] * self.probability

    def transition_matrix(self, policy: Array) -> Array:
        """P(s, s'). What a row lacks of 1 is the chance that the episode ends."""
        size, goes_on = len(self.states), self.next_state != END
        cells = (self.state * size + self.next_state)[goes_on]
        return np.bincount(cells, self.flow(policy)[goes_on], size * size).reshape(size, size).astype(float, copy=False)

    def edges(self, policy: Array) -> tuple[Array, Array]:
        """The state and the next state of each outcome that a policy can meet, and that does not end the episode."""
        used = (self.flow(policy) > 0) & (self.next_state != END)
        return self.state[used], self.next_state[used]

    def reachable(self, sources: Array, policy: Array, backward: bool = False) -> Array:
        """The states that a policy can lead to from the sources, or with `backward`, that lead to them."""
        if sources.all() or not sources.any():
            return sources.copy()
        tails, heads = self.edges(policy)
        if backward:
            order = np.argsort(heads)
            tails, heads = heads[order], tails[order]
        first = np.searchsorted(tails, np.arange(len(sources) + 1)).tolist()
        pending = np.flatnonzero(sources).tolist()
        found = set(pending)
        while pending and len(found) < len(sources):
            state = pending.pop()
            new = set(heads[first[state] : first[state + 1]].tolist()) - found
            found |= new
            pending += new
        return indicator(len(sources), list(found)) > 0

    def can_end(self, policy: Array) -> Array:
        """The states from which a policy can end the episode."""
        return self.reachable((policy * self.expectation(self.next_state == END)).sum(axis=1) > 0, policy, True)

    @cached_property
    def table(self) -> Table:
        first = np.searchsorted(self.pair, np.arange(self.allowed.size + 1))
        starts = np.flatnonzero(self.start)
        outcomes = (self.probability, self.next_state, self.reward, self.reward_sd)
        is_noisy, is_deterministic = bool(self.reward_sd.any()), bool(np.diff(first).max() == 1)
        return Table(len(self.actions), starts, self.start[starts], first, *outcomes, is_noisy, is_deterministic)


def indicator(size: int, states: Any) -> Array:
    """A start distribution that is uniform over some states."""
    start = np.zeros(size)
    start[states] = 1
    return start
