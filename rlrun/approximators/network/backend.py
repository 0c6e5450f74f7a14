"""What all runs of a learner on networks share: its layouts, its limits and its notices."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from rlrun.approximators.backend import Backend
from rlrun.approximators.network.architecture import Architecture
from rlrun.approximators.network.inputs import parts_of
from rlrun.approximators.network.layout import NetworkLayout, can_be_head
from rlrun.approximators.network.options import Network
from rlrun.approximators.shape import Features, Shape
from rlrun.compiler.graph.inputs import MAIN, vector_input
from rlrun.compiler.graph.program import Program
from rlrun.errors import Conflict, InputError
from rlrun.tasks.features.observations import Observations
from rlrun.values import Array

MAX_DEPTH = 100
MAX_PARAMETERS = 10_000_000  # of one network
MAX_FLOATS = 400_000_000  # in all of an agent's networks, with their traces and activations: 1.6 GB


class NetworkBackend:
    """A learner on a kind of network, ready for any setting and any run's features."""

    def __init__(
        self, backend: Backend, network: Network, shape: Shape, batch: int = 1, prior_scale: float = 0
    ) -> None:
        self.backend = backend
        self.network = network
        self.shape = shape
        self.batch = batch
        self.prior_scale = prior_scale if network.hidden else 0.0  # a linear prior is among the starting weights
        self._layouts: dict[object, NetworkLayout] = {}

    @cached_property
    def _program(self) -> Program:
        """The learner's graph before its step rule adapts the steps."""
        update = self.backend.update
        if update.adapted:
            update = replace(update, step_sizes={})
        unused = []
        if not self.shape.has_x_next:
            unused = [vector_input("x_next", name) for name in update.feature_sets]
        return Program.trace(update).given_zero(unused)

    def layout(self, features: Mapping[str, Features], setting: Array) -> NetworkLayout:
        """The lifted learner for a setting. Settings with the same parameters at 0 share one."""
        update = self.backend.update
        parts = parts_of({name: features[name] for name in update.feature_sets})
        zeros = update.zeros(setting)
        key = (zeros, *parts.values())
        if key not in self._layouts:
            self._layouts[key] = NetworkLayout(
                update,
                self._program.given_zero(zeros),
                self.backend.numbers,
                self.network,
                parts,
                outputs=self.shape.actions,
                batch=self.batch,
                has_prior=self.prior_scale > 0,
                has_target=self.shape.has_targets,
            )
        return self._layouts[key]

    def notices(self, learner: str, has_start: bool) -> list[str]:
        """Messages about what has no effect. `has_start` says whether the task gives starting weights."""
        notices = []
        if not self.network.hidden:
            for key, usual in vars(Network(hidden=[])).items():
                if key != "normalize" and getattr(self.network, key) != usual:
                    notices.append(f"network.{key} has no effect without a hidden layer.")
            return notices
        if has_start:
            notices.append("A network starts from its own random weights, and not from the task's.")
        update = self.backend.update
        if self.network.secondary == "head" and not any(can_be_head(update, name) for name in update.weight_fields):
            notices.append(f"network.secondary has no effect: learner={learner} has no other weights on w's features.")
        return notices

    def parameter_count(self, features: Mapping[str, Features]) -> int:
        """How many weights and biases one network on the main features has."""
        return Architecture(self.network, parts_of(features)[MAIN], self.shape.actions).parameter_count

    def cost(self, features: Mapping[str, Features], transitions: float) -> int:
        """Roughly how many linear updates take as long as learning from so many transitions."""
        return 1 + int(self.parameter_count(features) * (2 + transitions) / 500)

    def check(self, features: Mapping[str, Features], settings: Array) -> None:
        """Refuse inputs that cannot be standardised, a learner that cannot be lifted, and too large a network."""
        inputs = features[MAIN]
        if self.network.normalize and (not isinstance(inputs, Observations) or inputs.is_discrete.all()):
            raise Conflict(
                "network.normalize is for the numbers that a simulator observes, and this task's states are discrete.",
                "network.normalize=false",
                [["network.normalize"]],
            )
        if len(self.network.hidden) > MAX_DEPTH:
            raise InputError(f"network.hidden has {len(self.network.hidden)} layers, and the limit is {MAX_DEPTH}.")
        for layout in {self.layout(features, setting) for setting in settings}:
            count = max(layout.architecture(field).parameter_count for field in layout.fields)
            if count > MAX_PARAMETERS:
                raise InputError(
                    f"This network would have {count:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
                    "Use a smaller network.hidden, or fewer features."
                )
            floats = self.shape.weight_sets * layout.weight_set_size + 2 * layout.slot.size + layout.work.size
            if floats > MAX_FLOATS:
                raise InputError(
                    f"These networks would hold {floats:,} numbers, and the limit is {MAX_FLOATS:,}. "
                    "Use a smaller network.hidden or batch, or fewer heads."
                )
