"""network.normalize in prediction, where a run's observations are all made before any setting learns from them."""

from rlrun.tasks.features.observations import Observations
from rlrun.tasks.features.running import RunningStatistics
from rlrun.values import END


class StandardizedInputs:
    """One predictor's inputs. It meets the `raw` observations in their order, as an agent would.

    The first `measured` slots hold the states that errors are measured on. The others are a ring for the trajectory's
    latest observations, with room for those of `n` steps.
    """

    def __init__(self, raw: Observations, measured: int, n: int) -> None:
        self.raw = raw
        self.measured = measured
        self.ring_size = 2 * n + 3  # an episode's last step fills two slots
        self.features = Observations(raw.width, slots=measured + self.ring_size)
        self.features.standardize(RunningStatistics(raw.width), first_counted=measured)
        self.unseen = measured  # the first of the trajectory's states that has not been met

    def slot_of(self, state: int) -> int:
        """Go on to one of the trajectory's states, if it is new, and return the slot that holds it."""
        if state == END:
            return END
        while self.unseen <= state:
            self._copy(self.unseen, self._ring_slot(self.unseen))
            self.unseen += 1
        return self._ring_slot(state)

    def refresh_measured(self) -> None:
        """Standardise the measured states by the statistics as they are now."""
        for state in range(self.measured):
            self._copy(state, slot=state)

    def _ring_slot(self, state: int) -> int:
        return self.measured + state % self.ring_size

    def _copy(self, state: int, slot: int) -> None:
        observation = self.raw.rows[state][: self.raw.width].astype(float)
        self.features.store(slot, observation)
