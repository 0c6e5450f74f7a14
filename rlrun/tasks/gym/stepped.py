"""One instance of a Gymnasium environment, which compiled code calls back in Python."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlrun.compiler import Constant, in_python
from rlrun.errors import InputError
from rlrun.tasks.gym.copying import copy_state
from rlrun.tasks.gym.make import first_reset, global_state_of, import_gymnasium, layers
from rlrun.tasks.gym.spaces import Actions, Observations, read_reset, read_step
from rlrun.values import Array

_NOT_STATE = ("spec", "_cached_spec", "_saved_kwargs")  # these only say how a layer was made


class Stepped:
    observation: Constant[Array]

    def __init__(self, environment: Any, id: str, observations: Observations, actions: Actions, seed: int) -> None:
        self._environment, self._id, self._observations, self._actions = environment, id, observations, actions
        self._seed: int | None = seed  # only the first reset is seeded
        self._global_state = global_state_of(id)
        self.layers = list(layers(environment))
        self._meter = _install_meter(self.layers)
        self.observation, self.result = np.zeros(observations.size), np.zeros(4)

    @in_python
    def reset(self) -> None:
        if self._seed is None:
            returned = self._environment.reset()
        else:
            returned = first_reset(self._environment, self._seed)
            self._seed = None
        self.observation[:] = self._observations.flatten(read_reset(returned, self._id))

    def step(self, action: Any) -> tuple[float, bool, bool]:
        self._step(*(action if isinstance(action, np.ndarray) else (action,)))
        return self.result[0], self.result[1] > 0, self.result[2] > 0

    def own_reward(self, reward: float) -> float:
        return self.result[3]

    @in_python
    def _step(self, *action: float) -> None:
        if self._meter is not None:
            self._meter.total = 0.0
        returned = self._environment.step(self._actions.read(action))
        observation, reward, terminated, truncated = read_step(returned, self._id)
        own_reward = reward if self._meter is None else self._meter.total
        self.result[:] = reward, terminated, truncated, own_reward
        try:
            self.observation[:] = self._observations.flatten(observation, is_used=not terminated)
        except InputError:
            if not terminated:  # nothing is learned from a terminal observation, and many are placeholders
                raise

    def take_state_of(self, other: "Stepped", depth: int, rng: np.random.Generator | None) -> list[str]:
        """Copy its `depth` outermost layers. The result names the attributes that could not be copied."""
        pairs = list(zip(other.layers, self.layers, strict=True))
        if self._meter is not None:
            pairs.append((other._meter, self._meter))
        for generator in self._global_state.generators():
            pairs.append((generator, generator))  # both instances go on sharing it
        if depth == len(self.layers):
            self._seed = other._seed  # a seeded reset might draw a new task, or set a clock back
        return copy_state(pairs, depth, _NOT_STATE, rng)

    def freeze_statistics(self, depth: int) -> None:
        """Of the `depth` outermost layers, as is usual in evaluation."""
        for layer in self.layers[:depth]:
            if hasattr(layer, "update_running_mean"):
                layer.update_running_mean = False


class _Meter:
    """Stands in for a layer's `step`, and adds up its rewards. A wrapper that skips frames calls it several times."""

    def __init__(self, step: Callable[[Any], Any]) -> None:
        self._step, self.total = step, 0.0

    def __call__(self, action: Any) -> Any:
        returned = self._step(action)
        self.total += read_step(returned, "The environment")[1]
        return returned


def _install_meter(all_layers: list[Any]) -> _Meter | None:
    """The environment's own rewards are those that go into the innermost wrapper that normalises or records them."""
    wrappers = import_gymnasium().wrappers
    for layer in reversed(all_layers):
        if isinstance(layer, wrappers.NormalizeReward | wrappers.RecordEpisodeStatistics):
            meter = _Meter(layer.env.step)
            layer.env.step = meter
            return meter
    return None
