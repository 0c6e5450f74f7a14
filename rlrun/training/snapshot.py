"""A look at one trial between two of its steps."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from rlrun.values import Array


class Truth(NamedTuple):
    """What learned values are measured against. Both are 0 for a state or an action that is not measured."""

    true_values: Array
    state_weights: Array  # how much each counts in RMSVE. They sum to 1


VALUE_INPUTS = ("values", *Truth._fields)


class Snapshot:
    """What a user's metric can read. Each array has a row for each target policy or weight set.

    The three functions are called only if their part is read.
    """

    def __init__(
        self, fields: Callable[[], dict[str, Array]], values: Callable[[], Array], truth: Callable[[], Truth]
    ) -> None:
        self._fields = fields
        self._values = values
        self._truth = truth

    @cached_property
    def fields(self) -> dict[str, Array]:
        """The fields of the learner's state."""
        return self._fields()

    @cached_property
    def values(self) -> Array:
        """The learned value of each state, or in control of each state and action."""
        return self._values()

    @property
    def true_values(self) -> Array:
        """The true values, in the same shape."""
        return self._truth().true_values

    @property
    def state_weights(self) -> Array:
        """How much each value counts in RMSVE."""
        return self._truth().state_weights
