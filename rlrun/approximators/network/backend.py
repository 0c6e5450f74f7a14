"""Values from networks. Each `Weights` field of the learner is a network, and its update is the lifted one."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from rlrun.approximators.backend import Backend
from rlrun.approximators.network.architecture import Architecture
from rlrun.approximators.network.inputs import parts_of
from rlrun.approximators.network.layout import (
    NetworkLayout,
    can_be_head,
)
from rlrun.approximators.network.options import Network
from rlrun.approximators.shape import Shape
from rlrun.compiler.graph.inputs import MAIN, vector_input
from rlrun.compiler.graph.program import Program
from rlrun.errors import InputError
from rlrun.learners.contract import Role
from rlrun.values import Array

MAX_DEPTH = 100
MAX_PARAMETERS = 10_000_000  # of one network
MAX_FLOATS = 400_000_000  # in all of an agent's networks, with their traces and activations: 1.6 GB


class NetworkBackend:
    """A learner on a kind of network, ready for any setting and any run's features."""

    def __init__(
        self, backend: Backend, network: Network, shape: Shape, batch: int = 1, prior_scale: float = 0
    ) -> None:
        self.backend, self.network, self.shape, self.batch = backend, network, shape, batch
        self.prior_scale = prior_scale if network.hidden else 0.0  # a linear prior is among the starting weights
        self._plans: dict[object, NetworkLayout] = {}

    @cached_property
    def _program(self) -> Program:
        update = self.backend.update
        unused = [] if self.shape.has_x_next else [vector_input("x_next", name) for name in update.feature_sets]
        return Program.trace(replace(update, step_sizes={}) if update.adapted else update).given_zero(unused)

    def plan(self, features: Mapping[str, Any], setting: Array) -> NetworkLayout:
        update, shape = self.backend.update, self.shape
        parts, zeros = parts_of({name: features[name] for name in update.feature_sets}), update.zeros(setting)
        if (key := (zeros, *parts.values())) not in self._plans:
            self._plans[key] = NetworkLayout(
                update,
                self._program.given_zero(zeros),
                self.backend.numbers,
                self.network,
                parts,
                outputs=shape.actions,
                batch=self.batch,
                has_prior=self.prior_scale > 0,
                has_target=shape.has_targets,
            )
        return self._plans[key]

    def notices(self, learner: str, has_start: bool) -> list[str]:
        """What has no effect. `has_start` says whether the task gives starting weights."""
        network, update = self.network, self.backend.update
        if not network.hidden:
            changed = [key for key, usual in vars(Network([])).items() if getattr(network, key) != usual]
            return [f"network.{key} has no effect without a hidden layer." for key in changed]
        notices = ["A network starts from its own random weights, and not from the task's."] if has_start else []
        fields = [name for name, role in update.own_roles.items() if role is Role.WEIGHTS]
        if network.secondary == "head" and not any(can_be_head(update, name) for name in fields):
            notices.append(f"network.secondary has no effect: learner={learner} has no other weights on w's features.")
        return notices

    def parameter_count(self, features: Mapping[str, Any]) -> int:
        return Architecture(self.network, parts_of(features)[MAIN], self.shape.actions).parameter_count

    def cost(self, features: Mapping[str, Any], transitions: float) -> int:
        """Roughly how many linear updates take as long as learning from so many transitions."""
        return 1 + int(self.parameter_count(features) * (2 + transitions) / 500)

    def check(self, features: Mapping[str, Any], settings: Array) -> None:
        """Refuse a learner that cannot be lifted, and networks that are too large."""
        if len(self.network.hidden) > MAX_DEPTH:
            raise InputError(f"network.hidden has {len(self.network.hidden)} layers, and the limit is {MAX_DEPTH}.")
        for plan in {self.plan(features, setting) for setting in settings}:
            if (count := max(plan.architecture(field).parameter_count for field in plan.fields)) > MAX_PARAMETERS:
                raise InputError(
                    f"This network would have {count:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
                    "Use a smaller network.hidden, or fewer features."
                )
            if (
                floats := self.shape.weight_sets * plan.weight_set_size + 2 * plan.slot.size + plan.work.size
            ) > MAX_FLOATS:
                raise InputError(
                    f"These networks would hold {floats:,} numbers, and the limit is {MAX_FLOATS:,}. "
                    "Use a smaller network.hidden or batch, or fewer heads."
                )
