"""The memory of a run's networks: their starting values, and views of them for Python to look at."""

from collections.abc import Mapping

import numpy as np

from rlrun.approximators.network.layout import PRIOR, TARGET, NetworkLayout
from rlrun.compiler.graph.layout import aligned_zeros
from rlrun.values import Array


class NetworkParameters:
    """Holds the arrays of a `NetworkLayout` for each weight set, one set after another."""

    def __init__(self, layout: NetworkLayout, weight_sets: int) -> None:
        self.layout = layout
        self.weight_sets = weight_sets
        self.memory = aligned_zeros(weight_sets * layout.weight_set_size, dtype=np.float32)

    def array(self, name: str) -> Array:
        """A view of an array, with a row for each weight set."""
        start = self.layout.arrays[name]
        end = start + self.layout.architecture(name).size
        return self.memory.reshape(self.weight_sets, -1)[:, start:end]

    def initialise(self, rng: np.random.Generator, initial: Mapping[str, Array], prior_scale: float) -> None:
        """Give every network its starting values.

        `initial` has some fields' starting weights if there is no hidden layer, and otherwise their outputs' offsets.
        w is drawn first, so that all learners start from the same values in the same run.
        """
        self._initialise("w", rng, initial.get("w", 0), last_scale=1)
        if prior_scale:
            self._initialise(PRIOR, rng, 0, last_scale=prior_scale)
        for field in self.layout.fields:
            if field != "w":
                self._initialise(field, rng, initial.get(field, 0), last_scale=0)
        if TARGET in self.layout.arrays:
            self.array(TARGET)[:] = self.array("w")

    def _initialise(self, name: str, rng: np.random.Generator, start: Array | float, last_scale: float) -> None:
        architecture = self.layout.architecture(name)
        last = architecture.layers[-1]
        for weight_set, parameters in enumerate(self.array(name)):
            if architecture.network.hidden:
                architecture.initialise(parameters, rng, last_scale)
                started = last.biases(parameters)
            else:
                started = last.weights(parameters)
            started += np.broadcast_to(start, (self.weight_sets, *started.shape))[weight_set]

    def layers(self, name: str, weight_set: int = 0) -> list[tuple[Array, Array]]:
        """Views of each layer's weights, as inputs × units, and of its biases."""
        parameters = self.array(name)[weight_set]
        layers = self.layout.architecture(name).layers
        return [(layer.weights(parameters), layer.biases(parameters)) for layer in layers]

    def flat(self, name: str) -> Array:
        """A float64 copy of an array, with a row for each weight set: each layer's weights, and then its biases."""
        rows = []
        for weight_set in range(self.weight_sets):
            parts = []
            for weights, biases in self.layers(name, weight_set):
                parts += [weights.ravel(), biases]
            rows.append(np.concatenate(parts))
        return np.array(rows, float)

    def linear_weights(self, name: str) -> Array:
        """For a network with no hidden layer, a float64 copy as weight sets × features × actions."""
        [layer] = self.layout.architecture(name).layers
        return np.array([layer.weights(parameters) for parameters in self.array(name)], float)
