"""Both spaces of a stepped environment, for a trained agent to act in."""

from dataclasses import dataclass

import numpy as np

from rlrun.tasks.gym.actions import ActionSpace
from rlrun.tasks.gym.observations import ObservationSpace
from rlrun.tasks.simulator import Action
from rlrun.values import Array


@dataclass(frozen=True)
class GymSpaces:
    """The `Spaces` of a Gymnasium environment that is stepped."""

    observations: ObservationSpace
    actions: ActionSpace
    normalizing_wrapper: str | None  # the name of one that scales the observations by their running statistics

    def read(self, observation: object) -> Array:
        return np.array(self.observations.flatten(observation, is_used=False), float)

    def for_environment(self, action: Action) -> Action:
        return self.actions.for_environment(tuple(np.ravel(action)))
