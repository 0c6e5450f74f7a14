"""Copies of an approximator's acting weights, which learn no more. They run in NumPy, and can be pickled."""

from collections.abc import Mapping

import numpy as np

from rlrun.approximators.linear.basis import Basis
from rlrun.approximators.linear.sparse import Linear
from rlrun.approximators.network.approximator import Networks
from rlrun.approximators.network.inputs import inputs_of
from rlrun.approximators.network.layout import PRIOR
from rlrun.approximators.network.numpy_passes import dense_inputs, hidden_layers, last_layer
from rlrun.approximators.shape import Features
from rlrun.tasks.features.observations import Observations
from rlrun.values import Array


class FrozenLinear:
    """Linear weights. `features` are the task's sets, by their names."""

    def __init__(self, linear: Linear, features: Mapping[str, Features]) -> None:
        acting = linear.shape.acting
        own_features = features[linear.layout.update.features_of(acting)]
        assert not isinstance(own_features, Observations)
        self._basis = Basis(own_features, linear.shape.actions)
        self._weights = np.ascontiguousarray(linear.memory[linear.weight_places(acting)])

    def values(self, state: int) -> Array:
        """Return a state's values, as weight sets × actions."""
        return np.array([self._basis.values(weights.ravel(), state) for weights in self._weights])

    def parameters(self) -> dict[str, Array]:
        """Return the weights, as weight sets × features × actions."""
        return {"weights": self._weights}


class FrozenNetworks:
    """Each weight set's network, with its prior if it has one. `features` are the task's sets, by their names."""

    def __init__(self, networks: Networks, features: Mapping[str, Features]) -> None:
        acting = networks.shape.acting
        layout = networks.parameters.layout
        self._architecture = layout.architecture(acting)
        self._inputs = inputs_of({name: features[name] for name in layout.update.feature_sets})
        self._slot = layout.slot_of(batch=1)
        self._networks = networks.parameters.array(acting).copy()  # with a row for each weight set
        self._priors = networks.parameters.array(PRIOR).copy() if layout.adds_prior(acting) else None

    def values(self, state: int) -> Array:
        """Return a state's values, as weight sets × actions."""
        inputs = dense_inputs(self._architecture, self._slot, self._inputs.rows[state])
        values = self._outputs(self._networks, inputs)
        if self._priors is not None:
            values += self._outputs(self._priors, inputs)
        return values

    def parameters(self) -> dict[str, Array]:
        """Return each layer's weights and biases, with the weight sets as their first axis."""
        parameters = self._layers(self._networks)
        if self._priors is not None:
            for name, array in self._layers(self._priors).items():
                parameters[f"prior_{name}"] = array
        return parameters

    def _outputs(self, networks: Array, inputs: Array) -> Array:
        rows = []
        for network in networks:
            hidden = hidden_layers(self._architecture, network, inputs)
            rows.append(last_layer(self._architecture, network, hidden)[0])
        return np.array(rows, float)

    def _layers(self, networks: Array) -> dict[str, Array]:
        layers = self._architecture.layers
        if not self._architecture.network.hidden:  # it is the linear learner
            return {"weights": np.array([layers[0].weights(network) for network in networks])}
        arrays = {}
        for number, layer in enumerate(layers, start=1):
            arrays[f"weights_{number}"] = np.array([layer.weights(network) for network in networks])
            arrays[f"biases_{number}"] = np.array([layer.biases(network) for network in networks])
        return arrays


def frozen(approximator: Linear | Networks, features: Mapping[str, Features]) -> FrozenLinear | FrozenNetworks:
    """Return a copy of the weights that choose an approximator's actions, on these features."""
    if isinstance(approximator, Linear):
        return FrozenLinear(approximator, features)
    return FrozenNetworks(approximator, features)
