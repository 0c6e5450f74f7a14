"""A finite task's features, as the active ones of each state."""

from collections.abc import Mapping

import numpy as np

from rlrun.compiler import Constant
from rlrun.values import Array


class OneHot:
    width: Constant[int] = 1  # the most features that are active at once
    tilings = 1  # what step sizes are divided by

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
    width: Constant[int]
    tilings = 1

    def __init__(self, table: Array) -> None:
        self.table, self.size = table, table.shape[1]
        self.counts = np.count_nonzero(table, axis=1)
        self.width = max(1, int(self.counts.max()))
        self.columns = np.argsort(table == 0, axis=1, kind="stable")[:, : self.width].copy()
        self.entries = np.ascontiguousarray(np.take_along_axis(table, self.columns, axis=1), float)

    def count(self, state: int) -> int:
        return int(self.counts[state])

    def column(self, state: int, k: int) -> int:
        return int(self.columns[state, k])

    def entry(self, state: int, k: int) -> float:
        return float(self.entries[state, k])

    def unit_weights(self, states: Array) -> Array:
        """The weights that come closest to a value of 1 in these states."""
        return np.linalg.lstsq(self.table[states], np.ones(len(states)))[0]


class ActionTables(SparseTable):
    """A table for each action, side by side. An action's value uses only the features of its own."""

    def __init__(self, tables: Mapping[int, Array]) -> None:
        super().__init__(np.hstack(list(tables.values())))
        self.parts = [SparseTable(table) for table in tables.values()]
        self.owners = np.repeat(list(tables), [part.size for part in self.parts])

    def unit_weights(self, states: Array) -> Array:
        return np.concatenate([part.unit_weights(states) for part in self.parts])
