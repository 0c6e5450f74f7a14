"""What an exploration can read in control."""

from typing import Any, NamedTuple

from rlrun.exploration.probabilities import softmax_policy
from rlrun.values import Array


class Situation(NamedTuple):
    """`outputs` are the state's action values, or the actor's preferences, or its mean action."""

    state: int
    outputs: Array
    allowed: Array
    world: Any  # the run's `ModelWorld` or `SimulatedWorld`

    @property
    def q(self) -> Array:
        return self.outputs.copy()

    @property
    def mean(self) -> Array:
        return self.outputs.copy()

    @property
    def greedy(self) -> Array:
        return self.outputs == self.outputs.max()

    @property
    def actor(self) -> Array:
        return softmax_policy(self.outputs)

    @property
    def behavior(self) -> Array:
        return self.world.behavior[self.state].copy()

    @property
    def scale(self) -> Array:
        return self.world.scale.copy()
