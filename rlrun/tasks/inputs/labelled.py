"""Arrays of numbers from what users have. The labels of a pandas Series or DataFrame decide its order.

pandas is imported only where it is used. It takes a third of the start-up of a process that only runs chunks.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.inputs.text import first_few
from rlrun.values import Array

if TYPE_CHECKING:
    import pandas as pd

_LISTED_LABELS = 5  # in a message


class Axis:
    """The states or the actions of an MDP.

    Args:
        argument: The argument that names them: "states" or "actions".
        given: The user's value for it, if any.
        count: How many there are.
    """

    def __init__(self, argument: str, given: Sequence[object] | None, count: int) -> None:
        if isinstance(given, set | frozenset):
            raise InputError(f"{argument} must be a list, in the order of transitions. A set has no order.")
        if isinstance(given, Mapping) and list(given.values()) != list(range(count)):
            raise InputError(f"{argument} must be a list of names, in the order of transitions.")
        self.argument = argument
        self._is_named = given is not None
        if given is None:
            given = range(count)
        self.names = tuple(str(name) for name in given)
        if len(self.names) != count or len(set(self.names)) != count:
            raise InputError(f"{argument} must be {count} different names, one for each in transitions.")
        self._first_labels: tuple[str, ...] | None = None  # of an axis with no names, which all arguments must share

    def order(self, index: "pd.Index", what: str) -> list[int]:
        """For each name, its position in a pandas index. `what` is the argument that has this index."""
        import pandas as pd

        labels = tuple(str(label) for label in index)
        in_place = list(range(len(index)))
        if len(labels) != len(self.names):
            return in_place  # it will get the message about shapes
        if labels == self.names:
            return in_place

        counts_from_0 = list(index) == in_place
        if set(labels) == set(self.names):
            if counts_from_0 and isinstance(index, pd.RangeIndex):
                raise InputError(
                    f"{what} has pandas' default labels, which could be positions or the names in {self.argument}. "
                    "Label it with the names as text, or pass its to_numpy()."
                )
            positions = {label: position for position, label in enumerate(labels)}
            return [positions[name] for name in self.names]

        if not counts_from_0:
            self._accept_other_labels(index, labels, what)
        return in_place

    def _accept_other_labels(self, index: "pd.Index", labels: tuple[str, ...], what: str) -> None:
        """Labels that are not the names are read by position, but only where nothing casts doubt on their order."""
        import pandas as pd

        is_shuffled = pd.api.types.is_numeric_dtype(index) and not index.is_monotonic_increasing
        differs_from_others = self._first_labels is not None and self._first_labels != labels
        if self._is_named or is_shuffled or index.has_duplicates or differs_from_others:
            expected = self._first_labels or self.names
            raise InputError(
                f"{what} has the labels {first_few(labels, _LISTED_LABELS)}, but the {self.argument} are "
                f"{first_few(expected, _LISTED_LABELS)}. Give {self.argument}=[...] with those labels in the "
                "order of transitions, or pass its to_numpy() if it is in that order."
            )
        self._first_labels = labels


def as_floats(name: str, values: object, axes: Sequence[Axis] = ()) -> Array:
    """A copy of the argument `name` as an array of floats, with any labelled axis in the order of `axes`."""
    aligned = _aligned(name, values, axes)
    try:
        if np.ma.is_masked(aligned) or np.iscomplexobj(aligned):
            raise ValueError("it is masked or complex")
        return np.array(aligned, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers ({error}).") from error


def _aligned(name: str, values: Any, axes: Sequence[Axis]) -> Any:
    """The values, with each pandas object among them put in order. They may be anything, for NumPy to judge."""
    import pandas as pd

    if isinstance(values, pd.Series | pd.DataFrame):
        for number, index in enumerate(values.axes[: len(axes)]):
            values = values.take(axes[number].order(index, name), axis=number)
        return values
    if isinstance(values, list | tuple) and len(axes) > 1:
        return [_aligned(name, part, axes[1:]) for part in values]
    return values
