"""What an agent knows of each state beside its features: which actions it has, and its observation."""

from rlrun.tasks.simulator import Dynamics
from rlrun.values import Array


class StateFacts:
    """Tables with a row for each state of a finite task, or for each slot of a simulator.

    Args:
        available: Which actions each has, or None if all have all.
        observations: Each one's observation as the simulator gave it, or None if nothing reads those.
        steps_have_observations: Whether each step is to get its observations too, for an exploration's memory.
    """

    def __init__(
        self, available: Array | None = None, observations: Array | None = None, steps_have_observations: bool = False
    ) -> None:
        self.available = available
        self.observations = observations
        self.steps_have_observations = steps_have_observations

    def store(self, slot: int, dynamics: Dynamics) -> None:
        """Put the facts of a simulator's current state into a slot, in place of what it held."""
        if self.available is not None:
            self.available[slot] = dynamics.allowed
        if self.observations is not None:
            self.observations[slot] = dynamics.observation
