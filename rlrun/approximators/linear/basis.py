"""Sparse features times actions. Feature f of action a has the weight f · actions + a."""

from typing import Any

import numpy as np

from rlrun.compiler import Constant
from rlrun.compiler.graph.inputs import vector_input
from rlrun.compiler.graph.layout import ROW, Layout
from rlrun.experience.transition import Vector
from rlrun.tasks.features.tables import ActionTables
from rlrun.values import Array


class Basis:
    actions: Constant[int]

    def __init__(self, features: Any, actions: int) -> None:
        self.features, self.actions, self.size = features, actions, features.size * actions
        self.owners = features.owners if isinstance(features, ActionTables) else None

    def _is_used(self, feature: int, action: int) -> bool:
        return True if self.owners is None else self.owners[feature] == action

    def values(self, weights: Array, state: int) -> Array:
        features, values = self.features, np.zeros(self.actions)
        for k in range(features.count(state)):
            feature, entry = features.column(state, k), features.entry(state, k)
            for action in range(self.actions):
                if self._is_used(feature, action):
                    values[action] += entry * weights[feature * self.actions + action]
        return values

    def entry(self, vector: Vector, term: int, k: int) -> tuple[int, float]:
        """The index and the value of a vector's entry for its state's kth feature. Past the active ones, it is 0."""
        feature, action = self.features.column(vector.state, k), vector.action(term)
        value = vector.weight(term) * self.features.entry(vector.state, k) if self._is_used(feature, action) else 0.0
        return feature * self.actions + action, value

    def entries(self, vector: Vector) -> tuple[Array, Array]:
        """The indices and the values of a vector's entries that may not be 0."""
        features, count = self.features, 0
        indices, values = np.empty(vector.terms * features.width, int), np.empty(vector.terms * features.width)
        for term in range(vector.terms):
            if vector.weight(term) != 0:
                for k in range(features.count(vector.state)):
                    indices[count], values[count] = self.entry(vector, term, k)
                    count += 1
        return indices[:count], values[:count]


def vector_offsets(layout: Layout, features: str, read: Any) -> dict[str, int]:
    """Where each vector that a learner may `read` begins, if the next state's row follows the first one's."""
    places = {name: layout.places[vector_input(name, features)] for name in layout.update.vectors if read(name)}
    return {name: place.offset + (0 if place.address == ROW else layout.row_size) for name, place in places.items()}
