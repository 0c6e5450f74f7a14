"""The emphasis that a learner has in each state, late in its run. The plots show it beside the true one."""

from collections.abc import Sequence

import numpy as np

from rlrun.training.measures.records import NEVER, Record, Saved
from rlrun.values import Array


class LateEmphasis(Record):
    """For so many settings, the emphasis summed by state over one stream's transitions from the one at `first` on.

    By default it sums nothing.
    """

    array_names = ("sums",)

    def __init__(self, first: int = NEVER, transitions: int = 0, states: int = 0, settings: int = 0) -> None:
        self.first = first
        self.transitions = transitions
        self.settings = settings
        self.sums = np.zeros(states * settings)

    def add(self, state: int, setting: int, emphasis: float) -> None:
        """Add one setting's emphasis at a transition."""
        self.sums[state * self.settings + setting] += emphasis

    def means(self, stream: Array, setting: int) -> Array:
        """Return one setting's mean emphasis in each state."""
        sums = self.sums.reshape(-1, self.settings)[:, setting]
        return sums / np.bincount(stream["state"][self.first :], minlength=len(sums))

    def saved(self) -> Saved:
        return {"first": np.array(self.first), "transitions": np.array(self.transitions), "sums": self.sums}

    def can_restore(self, saved: Saved) -> bool:
        return bool(saved["first"] == self.first or saved["transitions"] <= self.first)

    def restore(self, saved: Saved) -> None:
        if saved["first"] == self.first:
            self.sums[:] = saved["sums"]


def in_last_tenth(streams: Sequence[Array], states: int, settings: int) -> list[LateEmphasis]:
    """Return each stream's record, for the last tenth of all the streams' transitions together."""
    steps = np.concatenate([stream["step"] for stream in streams])
    is_early = np.zeros(len(steps), bool)
    is_early[np.argsort(steps, kind="stable")[: len(steps) * 9 // 10]] = True
    records = []
    start = 0
    for stream in streams:
        first = int(is_early[start : start + len(stream)].sum())
        records.append(LateEmphasis(first, len(stream), states, settings))
        start += len(stream)
    return records
