"""Arrays of numbers from what users have. The labels of a pandas Series or DataFrame decide its order."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rlrun.errors import InputError
from rlrun.values import Array


class Axis:
    """The states or the actions. `argument` is the one that names them."""

    def __init__(self, argument: str, given: Sequence[object] | None, count: int) -> None:
        if isinstance(given, set | frozenset):
            raise InputError(f"{argument} must be a list, in the order of transitions. A set has no order.")
        if isinstance(given, Mapping) and list(given.values()) != list(range(count)):
            raise InputError(f"{argument} must be a list of names, in the order of transitions.")
        self.argument, self.names = argument, tuple(map(str, range(count) if given is None else given))
        if len(self.names) != count or len(set(self.names)) != count:
            raise InputError(f"{argument} must be {count} different names, one for each in transitions.")
        self._is_named = given is not None
        self._first_labels: tuple[str, ...] | None = None  # of an axis with no names, which all arguments must share

    def order(self, index: pd.Index, what: str) -> list[int]:
        """For each name, its position in the index."""
        labels, in_place = tuple(map(str, index)), list(range(len(index)))
        if len(labels) != len(self.names) or labels == self.names:
            return in_place  # a wrong length gets the message about shapes
        is_default = isinstance(index, pd.RangeIndex) and list(index) == in_place
        if set(labels) == set(self.names):
            if is_default:
                raise InputError(
                    f"{what} has pandas' default labels, which could be positions or the names in {self.argument}. "
                    "Label it with the names as text, or pass its to_numpy()."
                )
            positions = {label: position for position, label in enumerate(labels)}
            return [positions[name] for name in self.names]
        if list(index) == in_place:
            return in_place
        is_shuffled = pd.api.types.is_numeric_dtype(index) and not index.is_monotonic_increasing
        if self._is_named or is_shuffled or index.has_duplicates or self._first_labels not in (None, labels):
            raise InputError(
                f"{what} has the labels {_some(labels)}, but the {self.argument} are "
                f"{_some(self._first_labels or self.names)}. Give {self.argument}=[...] with those labels in the "
                "order of transitions, or pass its to_numpy() if it is in that order."
            )
        self._first_labels = labels
        return in_place


def numbers(name: str, values: Any, axes: Sequence[Axis] = ()) -> Array:
    """A copy, with any labelled axis in the order of `axes`."""
    values = _aligned(name, values, axes)
    try:
        if np.ma.is_masked(values) or np.iscomplexobj(values):
            raise ValueError("it is masked or complex")
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers ({error}).") from error


def _aligned(name: str, values: Any, axes: Sequence[Axis]) -> Any:
    if isinstance(values, pd.Series | pd.DataFrame):
        for number, (axis, index) in enumerate(zip(axes, values.axes, strict=False)):
            values = values.take(axis.order(index, name), axis=number)
    elif isinstance(values, list | tuple) and len(axes) > 1:
        return [_aligned(name, part, axes[1:]) for part in values]
    return values


def _some(names: Sequence[str]) -> str:
    return ", ".join([*names[:5], "..."] if len(names) > 5 else names)
