"""The settings of a job. An array of them has a row for each setting, and a column for each parameter."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from rlrun.values import Array, Values


@dataclass(frozen=True)
class Grid:
    """The values of a learner's parameters that one sweep asks for."""

    crossed: dict[str, list[float]] = field(default_factory=dict)  # these multiply
    coupled: dict[str, list[float]] = field(default_factory=dict)  # these vary together, so they have equal lengths
    formulas: Values = field(default_factory=dict)  # the keys that follow others or are drawn, as they were written

    @classmethod
    def listing(cls, parameters: Sequence[str], settings: Array) -> Self:
        """The grid of just these settings, of which there must be at least one."""
        return cls(coupled=dict(zip(parameters, settings.T.tolist(), strict=True)))

    def values_of(self, parameter: str) -> list[float]:
        """The values that one parameter takes, each once."""
        return list(dict.fromkeys((self.crossed | self.coupled)[parameter]))

    def settings(self, parameters: Sequence[str]) -> Array:
        """All its settings, with the columns in the order of `parameters`."""
        rows = np.empty((1, 0))
        if self.coupled:
            rows = np.array(list(self.coupled.values()), float).T
        for values in self.crossed.values():
            repeated = np.repeat(rows, len(values), axis=0)
            rows = np.column_stack([repeated, np.tile(values, len(rows))])
        names = [*self.coupled, *self.crossed]
        return rows[:, [names.index(name) for name in parameters]]


def row_keys(settings: Array) -> Array:
    """Each row as one value, which NumPy can sort and search for."""
    padded = np.column_stack([settings, np.ones(len(settings))])  # so that a learner with no parameters has a key too
    return np.ascontiguousarray(padded).view(f"S{padded.shape[1] * 8}").ravel()


def distinct(settings: Array) -> Array:
    """The settings without repeats, in ascending order."""
    _, firsts = np.unique(row_keys(settings), return_index=True)
    kept = settings[firsts]
    last_column_first = [np.zeros(len(kept)), *kept.T[::-1]]
    return kept[np.lexsort(last_column_first)]
