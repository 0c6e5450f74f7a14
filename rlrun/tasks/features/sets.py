"""The features of a finite task that a key such as `task.features` chooses: a built-in set or a file."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.seeds import Purpose, Run
from rlrun.tasks.features.tables import ActionTables, OneHot, SparseTable
from rlrun.tasks.inputs.feature_table import read_features
from rlrun.values import Array

# A table, a function where each run draws its own, or for action values a table for each action.
FeatureSet = Array | Callable[[np.random.Generator], Array] | ActionTables


class FeatureChoice:
    def __init__(self, key: str, choice: str | None, sets: Mapping[str, FeatureSet], states: Sequence[str]) -> None:
        choice = choice or next(iter(sets), "tabular")
        self.is_tabular, self._states = choice == "tabular", len(states)
        self._source: FeatureSet | None = None
        if choice in sets:
            self._source = sets[choice]
        elif Path(choice).suffix:
            self._source = read_features(Path(choice), states)
        elif not self.is_tabular:
            raise InputError(
                f"{key}={choice} is neither a built-in set nor a .csv or .npy file. "
                + nearest(choice, [*sets, "tabular"])
            )
        self.stored_sets = (
            self._source.shape[2] if isinstance(self._source, np.ndarray) and self._source.ndim == 3 else 0
        )
        self.vary = callable(self._source) or self.stored_sets > 1
        self.count = self._states if self.is_tabular else self.of(Run(0, 0)).shape[1]

    def of(self, run: Run) -> Array:
        """A row for each state. A file's sets are used in turn, and again from the first once they run out."""
        if self._source is None:
            return np.eye(self._states)
        if isinstance(self._source, ActionTables):
            return self._source.table
        if callable(self._source):
            return self._source(run.generator(Purpose.FEATURES))
        return self._source[:, :, run.number % self.stored_sets] if self.stored_sets else self._source

    def sparse(self, run: Run) -> OneHot | SparseTable:
        if isinstance(self._source, ActionTables):
            return self._source
        return OneHot(self._states) if self.is_tabular else SparseTable(self.of(run))
