"""What the networks read of each state: one float32 row, with a part for each set of features."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rlrun.approximators.shape import Features
from rlrun.compiler.graph.inputs import MAIN
from rlrun.tasks.features.observations import Observations, has_sparse_rows
from rlrun.tasks.features.tables import OneHot, SparseTable
from rlrun.values import Array, read_only


class Part(NamedTuple):
    """One set of `size` features in a row, from the position `first` on.

    A dense part has every entry. A sparse one has `active` entries, and then their columns.
    """

    size: int
    active: int | None
    first: int

    @property
    def end(self) -> int:
        """The position just after it."""
        length = self.size if self.active is None else 2 * self.active
        return self.first + length


class Table:
    """A finite task's states, in the form that `Observations` has: a row and a key for each."""

    def __init__(self, features: Mapping[str, Features]) -> None:
        columns = [_rows(features[name], part) for name, part in parts_of(features).items()]
        self.rows = read_only(np.ascontiguousarray(np.hstack(columns), np.float32))
        self.keys = read_only(np.arange(len(self.rows)))


Inputs = Table | Observations


def inputs_of(features: Mapping[str, Features]) -> Inputs:
    """The rows that networks read for these sets of features."""
    main = features[MAIN]
    return main if isinstance(main, Observations) else Table(features)


def parts_of(features: Mapping[str, Features]) -> dict[str, Part]:
    """The part of a row that each set of features takes."""
    parts = {}
    first = 0
    for name, one in features.items():
        active = one.width if has_sparse_rows(one.width, one.size) else None
        parts[name] = Part(one.size, active, first)
        first = parts[name].end
    return parts


def _rows(features: Features, part: Part) -> Array:
    """One part of every state's row."""
    if isinstance(features, OneHot):
        if part.active is None:
            return np.eye(part.size)
        return np.column_stack([np.ones(part.size), np.arange(part.size)])
    assert isinstance(features, SparseTable)
    if part.active is None:
        return features.table
    return np.hstack([features.entries, features.columns])
