"""Linear action values over sparse features.

The agent knows a state only as a row of features. A model has a row for each state, and a simulator writes each
observation's tiles into a ring of rows. Feature f of action a has the weight f · actions + a.
"""

from typing import NamedTuple

import numpy as np

from rlrun.jit import inlined, natural
from rlrun.values import Array


class Rows(NamedTuple):
    active: Array  # how many features are not 0
    columns: Array
    entries: Array
    absent: Array  # −inf for each action that does not exist there, and 0 for the others


class Estimates(NamedTuple):
    states: Array  # a learner's state for each estimator of each head, and then for their target networks
    start: int  # where the weights that choose actions begin in a state
    limit: float
    diverged: Array  # set once a value has passed the limit


def blank_rows(rows: int, width: int, actions: int) -> Rows:
    shape = (rows, width)
    return Rows(np.zeros(rows, np.int64), np.zeros(shape, np.int64), np.zeros(shape), np.zeros((rows, actions)))


def model_rows(features: Array | None, allowed: Array) -> Rows:
    """The rows of a table of features, or with None, of tabular ones."""
    absent = np.where(allowed, 0, -np.inf)
    if features is None:
        states = len(allowed)
        return Rows(np.ones(states, np.int64), np.arange(states).reshape(-1, 1), np.ones((states, 1)), absent)
    count = np.count_nonzero(features, axis=1)
    columns = np.argsort(features == 0, axis=1, kind="stable")[:, : max(1, count.max())].copy()
    return Rows(count, columns, np.ascontiguousarray(np.take_along_axis(features, columns, axis=1), float), absent)


@inlined
def action_values(estimates: Estimates, member: int, rows: Rows, row: int, out: Array) -> None:
    """A value past the limit ends the run, and reads as 0 until then, so that no rule ever meets a NaN."""
    actions, row, member = len(out), natural(row), natural(member)
    first = natural(estimates.start + rows.columns[row, 0] * actions)
    for action in range(actions):
        value = rows.entries[row, 0] * estimates.states[member, first + action]
        for k in range(1, rows.active[row]):
            weight = natural(estimates.start + rows.columns[row, k] * actions + action)
            value += rows.entries[row, k] * estimates.states[member, weight]
        if not abs(value) < estimates.limit:
            estimates.diverged[0], value = True, 0.0
        out[action] = value + rows.absent[row, action]
