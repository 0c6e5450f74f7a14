"""Everything that one run gives to the engine. None of it depends on the setting."""

from typing import NamedTuple

import numpy as np

from rlrun.engine.layout import Layout
from rlrun.values import Array


class Tables(NamedTuple):
    """What follows from the features. A question may keep only the features that it ever sees."""

    kept: list[Array]  # for each question, the indices of its features
    rows: Array  # questions × (states + 1) × (ROW_FIELDS, then the kept features)
    triangles: Array  # questions × measures × a flattened triangle

    def triangle(self, question: int, measure: int) -> Array:
        side = len(self.kept[question]) + 1
        return self.triangles[question, measure, : side * side].reshape(side, side)


class Course(NamedTuple):
    events: Array
    tables: Tables
    initial: dict[str, Array]

    def start(self, layout: Layout) -> Array:
        """Each question's starting state, laid out for its own number of features."""
        states = np.zeros((len(self.tables.kept), layout.state_size(max(map(len, self.tables.kept)))))
        for state, kept in zip(states, self.tables.kept, strict=True):
            for name, values in self.initial.items():
                if name in layout.rule.roles and layout.field(name).rank == 1:
                    layout.field(name).view(state, len(kept))[...] = values[kept]
        return states
