"""What the networks read of each state: one float32 row, with a part for each set of features."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rlrun.compiler.graph.inputs import MAIN
from rlrun.tasks.features.observations import Observations, has_sparse_rows
from rlrun.tasks.features.tables import OneHot, SparseTable
from rlrun.values import Array


class Part(NamedTuple):
    """A dense part has every entry. A sparse one has `active` entries, and then their columns."""

    size: int
    active: int | None
    first: int

    @property
    def end(self) -> int:
        return self.first + (self.size if self.active is None else 2 * self.active)


class Table:
    """A finite task's states, in the form that `Observations` has."""

    def __init__(self, features: Mapping[str, OneHot | SparseTable]) -> None:
        parts = parts_of(features)
        self.rows = np.ascontiguousarray(np.hstack([_rows(features[name], parts[name]) for name in parts]), np.float32)
        self.keys = np.arange(len(self.rows))


Inputs = Table | Observations


def inputs_of(features: Mapping[str, Any]) -> Inputs:
    main = features[MAIN]
    return main if isinstance(main, Observations) else Table(features)


def parts_of(features: Mapping[str, Any]) -> dict[str, Part]:
    parts, first = {}, 0
    for name, one in features.items():
        parts[name] = Part(one.size, one.width if has_sparse_rows(one.width, one.size) else None, first)
        first = parts[name].end
    return parts


def _rows(features: OneHot | SparseTable, part: Part) -> Array:
    if part.active is None:
        return np.eye(part.size) if isinstance(features, OneHot) else features.table
    if isinstance(features, OneHot):
        return np.column_stack([np.ones(part.size), np.arange(part.size)])
    return np.hstack([features.entries, features.columns])
