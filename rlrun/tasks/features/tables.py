"""A finite task's features, as the active ones of each state. A feature is *active* where it is not 0."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from rlrun.compiler import Constant
from rlrun.values import Array, read_only


def unit_rows(table: Array) -> Array:
    """A table of features, with each state's row scaled to a length of 1."""
    return table / np.linalg.norm(table, axis=1, keepdims=True)


class SparseFeatures(Protocol):
    """Features that list each state's active ones, so that a step need not visit the others."""

    size: int  # the number of all features
    width: int  # the most that are active at once
    tilings: int  # what step sizes are divided by

    def count(self, state: int) -> int:
        """How many features are active in a state."""

    def column(self, state: int, k: int) -> int:
        """Which feature is a state's k-th active one."""

    def entry(self, state: int, k: int) -> float:
        """The value of a state's k-th active feature."""

    def unit_weights(self, states: Array) -> Array:
        """The weights that come closest to a value of 1 in these states."""


class OneHot:
    """`SparseFeatures` that are tabular: each state has one feature of its own."""

    width: Constant[int] = 1
    tilings = 1

    def __init__(self, states: int) -> None:
        self.size = states

    def count(self, state: int) -> int:
        return 1

    def column(self, state: int, k: int) -> int:
        return state

    def entry(self, state: int, k: int) -> float:
        return 1.0

    def unit_weights(self, states: Array) -> Array:
        return np.ones(self.size)


class SparseTable:
    """`SparseFeatures` from a table of states × features."""

    width: Constant[int]
    tilings = 1

    def __init__(self, table: Array) -> None:
        self.table = table
        self.size = table.shape[1]
        self.counts = read_only(np.count_nonzero(table, axis=1))
        self.width = max(1, int(self.counts.max()))
        active_first = np.argsort(table == 0, axis=1, kind="stable")
        self.columns = read_only(active_first[:, : self.width].copy())
        entries = np.take_along_axis(table, self.columns, axis=1)
        self.entries = read_only(np.ascontiguousarray(entries, float))

    def count(self, state: int) -> int:
        return int(self.counts[state])

    def column(self, state: int, k: int) -> int:
        return int(self.columns[state, k])

    def entry(self, state: int, k: int) -> float:
        return float(self.entries[state, k])

    def unit_weights(self, states: Array) -> Array:
        weights, *_ = np.linalg.lstsq(self.table[states], np.ones(len(states)))
        return weights


class ActionTables(SparseTable):
    """A table for each action, side by side. An action's value uses only the features of its own."""

    def __init__(self, tables: Mapping[int, Array]) -> None:
        super().__init__(np.hstack(list(tables.values())))
        self.parts = [SparseTable(table) for table in tables.values()]
        sizes = [part.size for part in self.parts]
        self.owners = np.repeat(list(tables), sizes)  # the action that each feature belongs to

    def unit_weights(self, states: Array) -> Array:
        return np.concatenate([part.unit_weights(states) for part in self.parts])
