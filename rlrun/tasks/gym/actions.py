"""A Gymnasium environment's action space, as the numbers that an agent works with."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.model import numbers_as_names
from rlrun.tasks.simulator import Action
from rlrun.values import Array

if TYPE_CHECKING:
    from gymnasium import Space


class ActionSpace:
    """A Discrete space, whose actions an agent counts from 0, or a bounded Box, which it sees as a flat vector.

    `names`, `limits` and `has_mask` are as in `Simulator`. `id` is the environment's, for messages.
    """

    def __init__(self, space: Space, id: str, has_mask: bool) -> None:
        from gymnasium import spaces

        if has_mask and not isinstance(space, spaces.Discrete):
            raise InputError(f"task.action_mask needs Discrete actions, and {id} takes them from {space}.")
        self.has_mask = has_mask
        self.limits: Array | None = None
        if isinstance(space, spaces.Discrete):
            self.first = int(space.start)  # what the environment calls action 0
            self.names = tuple(str(space.start + action) for action in range(space.n))
        elif isinstance(space, spaces.Box) and space.is_bounded() and np.issubdtype(space.dtype, np.floating):
            self._dtype = space.dtype
            self._shape = space.shape
            self.limits = np.array([space.low.ravel(), space.high.ravel()], float)
            self.names = numbers_as_names(space.low.size)
        else:
            raise InputError(
                f"{id} takes actions from {space}, and rlrun needs a Discrete space or a bounded Box of floats. "
                "Register a wrapper that gives it one."
            )

    def for_environment(self, numbers: tuple[float, ...]) -> Action:
        """An agent's action in the form that the environment takes."""
        if self.limits is None:
            return int(numbers[0]) + self.first
        return np.array(numbers, self._dtype).reshape(self._shape)
