"""Sparse features times actions. Feature f of action a has the weight f · actions + a."""

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.compiler import Constant
from rlrun.compiler.graph.inputs import vector_input
from rlrun.compiler.graph.layout import NEXT_ROW, Layout
from rlrun.experience.transition import Vector, plus_value
from rlrun.tasks.features.tables import ActionTables, SparseFeatures
from rlrun.values import Array


class Basis:
    """Turns states and actions into the entries of vectors that are as long as the weights."""

    actions: Constant[int]

    def __init__(self, features: SparseFeatures, actions: int) -> None:
        self.features = features
        self.actions = actions
        self.size = features.size * actions
        self.owners = features.owners if isinstance(features, ActionTables) else None

    def _is_used(self, feature: int, action: int) -> bool:
        if self.owners is None:
            return True
        return self.owners[feature] == action

    def values(self, weights: Array, state: int) -> Array:
        """The value of each action in a state."""
        values = np.full(self.actions, -0.0)  # unlike 0.0, this changes no number, so adding to it costs nothing
        for k in range(self.features.count(state)):
            feature = self.features.column(state, k)
            entry = self.features.entry(state, k)
            terms = entry * weights[feature * self.actions :][: self.actions]
            if self.owners is not None:
                terms = np.where(np.arange(self.actions) == self.owners[feature], terms, 0.0)
            values += terms
        return values

    def dot(self, weights: Array, vector: Vector) -> float:
        """The dot product of some weights with a vector."""
        if vector.terms > 1:
            return plus_value(0.0, 1.0, vector, self.values(weights, vector.state))
        action = vector.action(0)
        total = -0.0
        for k in range(self.features.count(vector.state)):
            feature = self.features.column(vector.state, k)
            if self._is_used(feature, action):
                total += self.features.entry(vector.state, k) * weights[feature * self.actions + action]
        return vector.weight(0) * total

    def entry(self, vector: Vector, term: int, k: int) -> tuple[int, float]:
        """The index and the value of a vector's entry for its state's kth feature. Past the active ones, it is 0."""
        feature = self.features.column(vector.state, k)
        action = vector.action(term)
        value = 0.0
        if self._is_used(feature, action):
            value = vector.weight(term) * self.features.entry(vector.state, k)
        return feature * self.actions + action, value

    def entries(self, vector: Vector) -> tuple[Array, Array]:
        """The indices and the values of a vector's entries that may not be 0."""
        room = vector.terms * self.features.width
        indices = np.empty(room, int)
        values = np.empty(room)
        count = 0
        for term in range(vector.terms):
            if vector.weight(term) != 0:
                for k in range(self.features.count(vector.state)):
                    indices[count], values[count] = self.entry(vector, term, k)
                    count += 1
        return indices[:count], values[:count]


def vectors_read(backend: Backend, zeros: frozenset[str]) -> list[str]:
    """The names of the vectors that the learner may read, but for those that are among its `zeros`."""
    return [name for name in backend.update.vectors if backend.may_read(f"t.{name}") and f"t.{name}" not in zeros]


def vector_offsets(vectors: list[str], layout: Layout, features: str) -> dict[str, int]:
    """Where each of some vectors begins, if the next state's row follows the first one's."""
    offsets = {}
    for name in vectors:
        place = layout.places[vector_input(name, features)]
        row_start = layout.row_size if place.address == NEXT_ROW else 0
        offsets[name] = row_start + place.offset
    return offsets
