"""A finite MDP, as a list of outcomes for each state and action.

A *policy* is an array of states × actions that holds probabilities. A set of states is a *mask* of True and False.
"""

import copy
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rlrun.compiler import Constant
from rlrun.values import END, Array, read_only

Point = tuple[int, int]  # (x, y) in a grid world, with y upward


class Outcome(NamedTuple):
    """One thing that can happen when an action is taken in a state."""

    state: int
    action: int
    probability: float
    next_state: int  # or END
    reward: float
    reward_sd: float = 0.0  # the standard deviation of normal noise on the reward


# The columns of an array that has an `Outcome` in each row. The last one may be left out.
STATE, ACTION, PROBABILITY, NEXT_STATE, REWARD, REWARD_SD = range(6)


class Grid(NamedTuple):
    """How to draw a grid world."""

    cells: Array  # each state's (x, y)
    moves: Array  # each state and action's (dx, dy)
    labels: dict[Point, str]


def cells_from_top_left(rows: int, columns: int) -> list[Point]:
    """The cells of a rectangle, row by row."""
    cells = []
    for y in reversed(range(rows)):
        for x in range(columns):
            cells.append((x, y))
    return cells


def regular_grid(cells: Sequence[Point], moves: Iterable[Point], labels: dict[Point, str]) -> Grid:
    """The drawing of a grid world in which each action points the same way in every state."""
    moves_by_state = np.tile(list(moves), (len(cells), 1, 1))
    return Grid(np.array(cells), moves_by_state, labels)


class Table(NamedTuple):
    """A model in the form that compiled code samples from."""

    actions: Constant[int]
    start_states: Array
    start_probability: Array
    first: Array  # the outcomes of (s, a) are first[i]:first[i + 1], where i = s * actions + a
    probability: Array
    next_state: Array
    reward: Array
    reward_sd: Array
    is_noisy: bool
    is_deterministic: bool
    has_one_start: bool  # with these flags, a loop that draws nothing from the model needs no generator for it


class Model:
    """A finite MDP. It keeps an array for each field of `Outcome`, with the outcomes sorted by state and action.

    Args:
        states: How many there are, or their names.
        actions: Their names. An action with no outcome in a state does not exist there.
        start: Each state's weight as the start of an episode. The weights are scaled to sum to 1.
        outcomes: A list of `Outcome`s, or an array with one in each row.
        grid: How to draw the states, if they form a grid world.
        numbered: Whether a log may give actions by number as well as by name.
    """

    def __init__(
        self,
        states: int | Sequence[str],
        actions: Sequence[str],
        start: Array,
        outcomes: ArrayLike,
        grid: Grid | None = None,
        numbered: bool = True,
    ) -> None:
        self.states = numbers_as_names(states) if isinstance(states, int) else tuple(states)
        self.actions = tuple(actions)
        self.start = start / np.sum(start)
        self.grid = grid
        self.numbered = numbered

        rows = np.asarray(outcomes, dtype=float)
        rows = rows[rows[:, PROBABILITY] > 0]
        rows = rows[np.lexsort((rows[:, ACTION], rows[:, STATE]))]
        self.state = rows[:, STATE].astype(np.int64)
        self.action = rows[:, ACTION].astype(np.int64)
        self.next_state = rows[:, NEXT_STATE].astype(np.int64)
        self.pair = self.state * len(actions) + self.action  # the state and the action, as one number
        total_by_pair = np.bincount(self.pair, rows[:, PROBABILITY])
        self.probability = rows[:, PROBABILITY] / total_by_pair[self.pair]
        self.reward = rows[:, REWARD].copy()
        has_noise = rows.shape[1] > REWARD_SD
        self.reward_sd = rows[:, REWARD_SD].copy() if has_noise else np.zeros(len(rows))

    def with_effects(self, next_state: Array, reward: Array, grid: Grid | None) -> "Model":
        """The same model but for where each outcome leads and what it pays. It costs far less than a new one."""
        table = self.table._replace(next_state=read_only(next_state), reward=read_only(reward))
        model = copy.copy(self)
        model.next_state = next_state
        model.reward = reward
        model.grid = grid
        model.table = table
        return model

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of states and actions."""
        return len(self.states), len(self.actions)

    def expectation(self, per_outcome: Array | float) -> Array:
        """For each state and action, the mean of a quantity that has a value for each outcome."""
        pairs = len(self.states) * len(self.actions)
        means = np.bincount(self.pair, self.probability * per_outcome, minlength=pairs)
        return means.reshape(self.shape)

    def policy_expectation(self, policy: Array, per_outcome: Array) -> Array:
        """For each state, the mean of such a quantity when the policy chooses the action."""
        return (policy * self.expectation(per_outcome)).sum(axis=1)

    @cached_property
    def allowed(self) -> Array:
        """For each state and action, whether that action exists there."""
        return self.expectation(1.0) > 0

    def has_action(self) -> Array:
        """For each state, whether any action exists there."""
        return self.allowed.sum(axis=1) > 0

    @cached_property
    def uniform_policy(self) -> Array:
        """The policy that takes each of a state's actions equally often."""
        return uniform_over(self.allowed)

    def flow(self, policy: Array) -> Array:
        """The probability of each outcome under a policy, given its state."""
        return policy[self.state, self.action] * self.probability

    def transition_matrix(self, policy: Array) -> Array:
        """P(s, s') under a policy. What a row lacks of 1 is the chance that the episode ends."""
        size = len(self.states)
        goes_on = self.next_state != END
        cells = (self.state * size + self.next_state)[goes_on]
        P = np.bincount(cells, self.flow(policy)[goes_on], minlength=size * size)
        return P.reshape(size, size).astype(float, copy=False)  # with no cells, bincount gives whole numbers

    def edges(self, policy: Array) -> tuple[Array, Array]:
        """The state and the next state of each outcome that a policy can meet, and that does not end the episode."""
        used = (self.flow(policy) > 0) & (self.next_state != END)
        return self.state[used], self.next_state[used]

    def reachable(self, sources: Array, policy: Array, backward: bool = False) -> Array:
        """The states that a policy can lead to from the sources, or with `backward`, that lead to them."""
        if sources.all() or not sources.any():
            return sources.copy()
        if backward:
            destinations, origins = self.edges(policy)
            order = np.argsort(origins)
            return _search(sources, origins[order], destinations[order])
        origins, destinations = self.edges(policy)
        return _search(sources, origins, destinations)

    def visited(self, policy: Array) -> Array:
        """The states that a policy can visit in an episode."""
        return self.reachable(self.start > 0, policy)

    def dead_ends(self) -> Array:
        """The states that an episode can get to, but that have no action. A valid model has none."""
        return self.visited(self.uniform_policy) & ~self.has_action()

    def can_end(self, policy: Array) -> Array:
        """The states from which a policy can end the episode, in any number of steps."""
        in_one_step = self.policy_expectation(policy, self.next_state == END) > 0
        return self.reachable(in_one_step, policy, backward=True)

    @cached_property
    def table(self) -> Table:
        """The model in the form that compiled code samples from."""
        first = np.searchsorted(self.pair, np.arange(self.allowed.size + 1))
        most_outcomes = np.diff(first).max()
        start_states = np.flatnonzero(self.start)
        return Table(
            actions=len(self.actions),
            start_states=read_only(start_states),
            start_probability=read_only(self.start[start_states]),
            first=read_only(first),
            probability=read_only(self.probability),
            next_state=read_only(self.next_state),
            reward=read_only(self.reward),
            reward_sd=read_only(self.reward_sd),
            is_noisy=bool(self.reward_sd.any()),
            is_deterministic=bool(most_outcomes == 1),
            has_one_start=len(start_states) == 1,
        )


def _search(sources: Array, origins: Array, destinations: Array) -> Array:
    """The states that edges lead to from the sources. The edges are sorted by their origins."""
    size = len(sources)
    first_edge = np.searchsorted(origins, np.arange(size + 1)).tolist()
    pending = np.flatnonzero(sources).tolist()
    found = set(pending)
    while pending and len(found) < size:
        state = pending.pop()
        neighbours = destinations[first_edge[state] : first_edge[state + 1]]
        new = set(neighbours.tolist()) - found
        found |= new
        pending += new
    return indicator(size, list(found)) > 0


def indicator(size: int, states: int | Sequence[int]) -> Array:
    """A vector that is 1 at these states and 0 elsewhere. As a model's `start`, it is uniform over them."""
    vector = np.zeros(size)
    vector[states] = 1
    return vector


def uniform_over(chosen: Array) -> Array:
    """The policy that is uniform over each state's chosen actions. A state with none has a row of zeros."""
    counts = chosen.sum(axis=1, keepdims=True)
    return chosen / np.maximum(counts, 1)


def numbers_as_names(count: int) -> tuple[str, ...]:
    """The names "0", "1" and so on, for states or actions that have no others."""
    return tuple(str(number) for number in range(count))
