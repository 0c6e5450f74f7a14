"""What an exploration can read in control."""

from typing import NamedTuple

from rlrun.exploration.probabilities import softmax_policy
from rlrun.training.control.estimates import Estimates
from rlrun.training.control.setup import AnyWorld, SimulatedWorld
from rlrun.values import Array


class Situation(NamedTuple):
    """The inputs of an exploration in one state. Each property returns a new vector, which it is free to change."""

    state: int
    outputs: Array  # the state's action values, or the actor's preferences, or its mean action
    estimates: Estimates
    world: AnyWorld

    @property
    def allowed(self) -> Array:
        """Which actions the state has."""
        return self.estimates.allowed(self.state)

    @property
    def observation(self) -> Array:
        """A simulator's observation, as it gave it."""
        observations = self.estimates.facts.observations
        assert observations is not None
        return observations[self.state].copy()

    @property
    def q(self) -> Array:
        """The action values."""
        return self.outputs.copy()

    @property
    def greedy(self) -> Array:
        """Which actions have the greatest value."""
        return self.outputs == self.outputs.max()

    @property
    def actor(self) -> Array:
        """A discrete actor's probabilities."""
        return softmax_policy(self.outputs)

    @property
    def behavior(self) -> Array:
        """The probabilities of the task's own behaviour policy."""
        assert self.world.behavior is not None
        return self.world.behavior[self.state].copy()

    @property
    def mean(self) -> Array:
        """A continuous actor's mean action."""
        return self.outputs.copy()

    @property
    def scale(self) -> Array:
        """Half the width of a continuous action's allowed range, in each dimension."""
        assert isinstance(self.world, SimulatedWorld)
        return self.world.scale.copy()
