"""A stepped environment as a simulator.

Evaluation has a second instance of it, the *twin*, which takes on the state of training's instance each time.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from rlrun.notices import notify
from rlrun.tasks.features.observations import Observations
from rlrun.tasks.features.tiles import Tiles
from rlrun.tasks.global_state import GlobalState
from rlrun.tasks.gym.actions import ActionSpace
from rlrun.tasks.gym.copy_trial import CopyPlan, CopyTrials, uncopied_notice
from rlrun.tasks.gym.make import Kwargs, global_state_of, made
from rlrun.tasks.gym.observations import ObservationSpace
from rlrun.tasks.gym.stepped import Stepped
from rlrun.tasks.simulator import Dynamics, Simulator


class GymSimulator(Simulator):
    """The simulator of the environment `id`, made with `kwargs`. With its wrappers, it has `layer_count` layers."""

    def __init__(
        self,
        id: str,
        kwargs: Kwargs,
        observations: ObservationSpace,
        actions: ActionSpace,
        tiles: Callable[[], Tiles],
        layer_count: int,
    ) -> None:
        super().__init__(
            self._open,
            observations.size,
            tiles,
            actions.names,
            actions.limits,
            holds_gil=True,
            has_mask=actions.has_mask,
        )
        self._id = id
        self._kwargs = kwargs
        self._observations = observations
        self._actions = actions
        self._layer_count = layer_count

    @contextmanager
    def _open(self, rng: np.random.Generator) -> Iterator[Stepped]:
        own_rng = rng.spawn(1)[0]  # the caller may go on drawing from `rng`
        with made(self._id, self._kwargs, own_rng) as environment:
            seed = int(own_rng.integers(2**63))
            yield Stepped(environment, self._id, self._observations, self._actions, seed)

    @cached_property
    def _copy_plan(self) -> CopyPlan:
        return CopyTrials(self, self._open, self._id).plan(self._layer_count)

    def network_inputs(self, slots: int) -> Observations:
        return Observations(self.observation_size, slots, self._observations.discrete_values())

    def global_state(self) -> GlobalState:
        return global_state_of(self._id)

    def can_be_evaluated(self) -> bool:
        if self._copy_plan.notice:
            notify(self._copy_plan.notice)
        return self._copy_plan.is_separate

    def catch_up(self, twin: Dynamics, training: Dynamics, rng: np.random.Generator) -> None:
        assert isinstance(twin, Stepped) and isinstance(training, Stepped)
        depth = self._copy_plan.depth
        uncopied = twin.take_state_of(training, depth, rng)
        if uncopied:  # it may have gained such an attribute since the trials
            notify(uncopied_notice(self._id, uncopied))
        twin.freeze_statistics(depth)
