"""The features of a finite task that a key such as `task.features` chooses: a built-in set or a file."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.seeds import Purpose, Run
from rlrun.tasks.features.tables import ActionTables, OneHot, SparseTable
from rlrun.tasks.inputs.feature_table import read_features
from rlrun.values import Array

TABULAR = "tabular"  # the choice that every finite task has

# A table, a function where each run draws its own, or for action values a table for each action.
FeatureSet = Array | Callable[[np.random.Generator], Array] | ActionTables


class FeatureChoice:
    """The features that a key chooses, for any run.

    Args:
        key: The key, for messages.
        choice: Its value: the name of one of the sets, "tabular", or a file. None means the first set.
        sets: The task's own sets.
        states: The names of the task's states.

    Attributes:
        count: The number of features.
        stored_sets: How many tables an array of states × features × runs holds. It is 0 for any other choice.
        vary: Whether runs have different features.
    """

    def __init__(self, key: str, choice: str | None, sets: Mapping[str, FeatureSet], states: Sequence[str]) -> None:
        if not choice:
            choice = next(iter(sets), TABULAR)
        self.is_tabular = choice == TABULAR
        self._state_count = len(states)
        self._set = _find_set(key, choice, sets, states)

        self.stored_sets = 0
        if isinstance(self._set, np.ndarray) and self._set.ndim == 3:
            self.stored_sets = self._set.shape[2]
        self.vary = callable(self._set) or self.stored_sets > 1
        self.count = len(states) if self.is_tabular else self.of(Run(0, 0)).shape[1]

    def of(self, run: Run) -> Array:
        """A run's table of states × features. Stored sets are used in turn, and again once they run out."""
        if self._set is None:
            return np.eye(self._state_count)
        if isinstance(self._set, ActionTables):
            return self._set.table
        if callable(self._set):
            return self._set(run.generator(Purpose.FEATURES))
        if self.stored_sets > 0:
            return self._set[:, :, run.number % self.stored_sets]
        return self._set

    def sparse(self, run: Run) -> OneHot | SparseTable:
        """A run's features, as the active ones of each state."""
        if isinstance(self._set, ActionTables):
            return self._set
        if self.is_tabular:
            return OneHot(self._state_count)
        return SparseTable(self.of(run))


def _find_set(key: str, choice: str, sets: Mapping[str, FeatureSet], states: Sequence[str]) -> FeatureSet | None:
    """The chosen set, or None for tabular features, whose table is made only if it is needed."""
    if choice in sets:
        return sets[choice]
    if choice == TABULAR:
        return None
    if Path(choice).suffix:
        return read_features(Path(choice), states)
    advice = nearest(choice, [*sets, TABULAR])
    raise InputError(f"{key}={choice} is neither a built-in set nor a .csv or .npy file. {advice}")
