"""What looks at an agent between its steps, at the times of a timetable."""

from collections.abc import Callable

import numpy as np

from rlrun.compiler.graph.update import UPDATES, total_of
from rlrun.training.control.agent import Agent
from rlrun.training.control.estimates import Estimates
from rlrun.training.measures.readings import Readings
from rlrun.training.measures.recorder import WeightRecorder
from rlrun.training.measures.records import Timetable
from rlrun.values import Array

Probe = Callable[[Agent, Array], float]  # it takes an agent and the flag `halt`, and measures the agent


class ProbeReader:
    """Reads the number that a probe gives."""

    def __init__(self, probe: Probe, points: Array, readings: Readings) -> None:
        self.probe = probe
        self.timetable = Timetable(points)
        self.readings = readings

    def look(self, agent: Agent, halt: Array) -> None:
        """A probe that is halted gives a useless number. It stays due, and is taken again when the run goes on."""
        value = self.probe(agent, halt)
        if not halt[0]:
            self.readings.add_value(0, self.timetable.due, value)
            self.timetable.tick()


class UpdateReader:
    """Reads the total of one of the learner's numbers, such as |δ|, over the updates of all weight sets."""

    def __init__(self, name: str, estimates: Estimates, points: Array, readings: Readings) -> None:
        approximator = estimates.approximator
        self.total_offset = approximator.layout.offset(total_of(name))
        self.updates_offset = approximator.layout.offset(total_of(UPDATES))
        self.weight_sets = approximator.shape.weight_sets
        self.updates_before = 0.0  # all such readers share the count, so none of them may reset it
        self.timetable = Timetable(points)
        self.readings = readings

    def look(self, agent: Agent, halt: Array) -> None:
        """Take what has added up since the last look."""
        total = 0.0
        updates = 0.0
        for weight_set in range(self.weight_sets):
            state = agent.estimates.approximator.state(weight_set)
            total += state[self.total_offset]
            updates += state[self.updates_offset]
            state[self.total_offset] = 0.0
        new_updates = updates - self.updates_before  # a batch counts by the share of it that is not masked out
        self.readings.add(0, self.timetable.due, total, new_updates, latest=np.nan)
        self.updates_before = updates
        self.timetable.tick()


class WeightReader(WeightRecorder):
    """Keeps the weights that choose the actions: those of the action values, or the actor's."""

    def look(self, agent: Agent, halt: Array) -> None:
        """Copy them."""
        self.record(agent.estimates.approximator.memory)


Observer = ProbeReader | UpdateReader | WeightReader
