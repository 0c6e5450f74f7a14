"""The weights that an agent starts a run with."""

from collections.abc import Mapping

import numpy as np

from rlrun.approximators.shape import Features
from rlrun.seeds import Purpose, Run
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.setup import AnyWorld
from rlrun.values import Array


class Start:
    """How an agent starts in one run, which has this world."""

    def __init__(self, config: AgentConfig, world: AnyWorld, features: Mapping[str, Features], run: Run) -> None:
        self._config = config
        self._world = world
        self._features = features
        self._run = run

    def outputs(self) -> dict[str, Array]:
        """Return what is added to the outputs of networks with a hidden layer."""
        options = self._config.options
        preferences = np.log(options.initial_policy) if options.initial_policy else np.array(0.0)
        return {"w": np.array(options.initial_value), "theta": preferences}

    def weights(self) -> dict[str, Array]:
        """Return the linear weights that do not start at 0, by field."""
        options = self._config.options
        initial = self._tasks_weights()
        if options.initial_value:
            initial["w"] = initial.get("w", 0) + options.initial_value * self._unit_weights("w")[:, None]
        if options.initial_policy:
            initial["theta"] = np.outer(self._unit_weights("theta"), np.log(options.initial_policy))
        if self._config.exploration.prior_scale:
            # A fixed linear prior added to weights that start at 0 is the same function as weights that start at it.
            initial["w"] = initial.get("w", 0) + self._priors()
        return initial

    def _tasks_weights(self) -> dict[str, Array]:
        make_weights = self._config.setup.task.initial
        if make_weights is None:
            return {}
        actions = len(self._world.actions)
        by_field = make_weights(self._features_of("w").size * actions, self._run.generator(Purpose.WEIGHTS))
        fields = self._config.backend.update.weight_fields
        return {name: weights.reshape(-1, actions) for name, weights in by_field.items() if name in fields}

    def _unit_weights(self, field: str) -> Array:
        """The weights that come closest to a value of 1 in every state."""
        return self._features_of(field).unit_weights(self._world.reached)

    def _priors(self) -> Array:
        features = self._features_of("w")
        sd = self._config.exploration.prior_scale / np.sqrt(features.tilings)
        shape = (self._config.weight_sets, features.size, len(self._world.actions))
        return self._run.generator(Purpose.WEIGHTS).normal(0, sd, shape)

    def _features_of(self, field: str) -> Features:
        return self._features[self._config.backend.update.features_of(field)]
