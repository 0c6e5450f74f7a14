"""One instance of a Gymnasium environment, which compiled code calls back in Python."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from rlrun.compiler import Constant, in_python
from rlrun.errors import InputError
from rlrun.tasks.gym.actions import ActionSpace
from rlrun.tasks.gym.copying import Pair, copy_state
from rlrun.tasks.gym.make import first_reset, global_state_of, layers
from rlrun.tasks.gym.observations import ObservationSpace
from rlrun.tasks.gym.returned import read_allowed, read_reset, read_step
from rlrun.tasks.simulator import Action
from rlrun.values import Array

if TYPE_CHECKING:
    from gymnasium import Env

_NOT_STATE = ("spec", "_cached_spec", "_saved_kwargs")  # these attributes only say how a layer was made
_REWARD, _TERMINATED, _TRUNCATED, _OWN_REWARD = range(4)  # the entries of `Stepped.result`


class Stepped:
    """An environment as `Dynamics`.

    A method that runs `in_python` takes only numbers and returns nothing. So it leaves what it found in the arrays
    `observation`, `allowed` and `result`, where compiled code reads it.
    """

    observation: Constant[Array]
    allowed: Constant[Array | None]

    def __init__(
        self, environment: "Env", id: str, observations: ObservationSpace, actions: ActionSpace, seed: int
    ) -> None:
        self._environment = environment
        self._id = id
        self._observations = observations
        self._actions = actions
        self._seed: int | None = seed  # only the first reset is seeded
        self._global_state = global_state_of(id)
        self.layers = layers(environment)
        self._meter = _install_meter(self.layers)
        self.observation = np.zeros(observations.size)
        self.allowed = np.ones(len(actions.names), bool) if actions.has_mask else None
        self.result = np.zeros(4)

    @in_python
    def reset(self) -> None:
        returned: object
        if self._seed is None:
            returned = self._environment.reset()
        else:
            returned = first_reset(self._environment, self._seed)
            self._seed = None
        observation = read_reset(returned, self._id)
        self.observation[:] = self._observations.flatten(observation)
        self._read_mask(returned)

    def step(self, action: Action) -> tuple[float, bool, bool]:
        if isinstance(action, np.ndarray):
            self._step(*action)
        else:
            self._step(action)
        return self.result[_REWARD], self.result[_TERMINATED] > 0, self.result[_TRUNCATED] > 0

    def own_reward(self, reward: float) -> float:
        return self.result[_OWN_REWARD]

    @in_python
    def _step(self, *action: float) -> None:
        if self._meter is not None:
            self._meter.total = 0.0
        returned = self._environment.step(self._actions.for_environment(action))
        observation, reward, terminated, truncated = read_step(returned, self._id)
        own_reward = reward if self._meter is None else self._meter.total
        self.result[:] = (reward, terminated, truncated, own_reward)
        try:
            self.observation[:] = self._observations.flatten(observation, is_used=not terminated)
        except InputError:
            if not terminated:  # nothing is learned from a terminal observation, and many are placeholders
                raise
        if not terminated:
            self._read_mask(returned)

    def _read_mask(self, returned: object) -> None:
        if self.allowed is not None:
            self.allowed[:] = read_allowed(returned, len(self.allowed), self._id)

    def take_state_of(self, other: "Stepped", depth: int, rng: np.random.Generator | None) -> list[str]:
        """Copy another instance's `depth` outermost layers, and return the names of what could not be copied.

        With `rng`, the copies of its generators are seeded anew.
        """
        layer_pairs = [Pair(original, twin) for original, twin in zip(other.layers, self.layers, strict=True)]
        linked = layer_pairs[depth:]
        if self._meter is not None:
            linked.append(Pair(other._meter, self._meter))
        for generator in self._global_state.generators():
            linked.append(Pair(generator, generator))  # both instances go on sharing it
        if depth == len(self.layers):
            self._seed = other._seed  # a seeded reset might draw a new task, or set a clock back
        return copy_state(layer_pairs[:depth], linked, _NOT_STATE, rng)

    def freeze_statistics(self, depth: int) -> None:
        """Stop the running means of the `depth` outermost layers from moving, as is usual in evaluation."""
        for layer in self.layers[:depth]:
            if hasattr(layer, "update_running_mean"):
                layer.update_running_mean = False


class _Meter:
    """Stands in for a layer's `step`, and adds up its rewards. A wrapper that skips frames calls it several times."""

    def __init__(self, step: Callable[[object], object]) -> None:
        self._step = step
        self.total = 0.0

    def __call__(self, action: object) -> object:
        returned = self._step(action)
        _, reward, _, _ = read_step(returned, "The environment")
        self.total += reward
        return returned


def _install_meter(all_layers: "list[Env]") -> _Meter | None:
    """Meter the environment's own rewards: those that go into the innermost wrapper that normalises or records them."""
    from gymnasium.wrappers import NormalizeReward, RecordEpisodeStatistics

    for layer in reversed(all_layers):
        if isinstance(layer, NormalizeReward | RecordEpisodeStatistics):
            meter = _Meter(layer.env.step)
            layer.env.step = meter  # type: ignore[method-assign, assignment]
            return meter
    return None
