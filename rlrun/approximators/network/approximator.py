"""Values from networks. Each `Weights` field of the learner is a network, and its update is the lifted one."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rlrun.approximators.backend import CalledKernel
from rlrun.approximators.magnitude import largest_magnitude
from rlrun.approximators.network.backend import NetworkBackend
from rlrun.approximators.network.inputs import inputs_of
from rlrun.approximators.network.kernels import stage_kernel
from rlrun.approximators.network.layout import (
    NEXT,
    PRIOR,
    SPARE,
    SPARE_PRIOR,
    TARGET,
    THIS,
    ForwardPass,
    NetworkLayout,
    side_of,
)
from rlrun.approximators.network.numpy_update import NumpyUpdate
from rlrun.approximators.network.parameters import NetworkParameters
from rlrun.approximators.network.slots import NOTHING, Slots
from rlrun.approximators.shape import Features
from rlrun.compiler import Constant
from rlrun.compiler.graph.layout import aligned_zeros
from rlrun.experience.transition import Vector
from rlrun.values import Array


class _ReadyStage(NamedTuple):
    """A `Stage` with its kernel."""

    forward_passes: list[ForwardPass]
    kernel: CalledKernel | NumpyUpdate


def _ready_stages(layout: NetworkLayout, use_numpy: bool) -> list[_ReadyStage]:
    if use_numpy:
        return [_ReadyStage([], NumpyUpdate(layout))]
    stages = []
    for stage in layout.stages:
        kernel = CalledKernel(stage_kernel(layout, stage.parameter_pass))
        stages.append(_ReadyStage(stage.forward_passes, kernel))
    return stages


class Networks:
    """An approximator whose values are the outputs of networks.

    With a batch of one, it learns by `update`. Otherwise `expect` each row's states, and then for each weight set:
    `start_batch`, `add` each row, and `finish_batch`. Values that are asked for meanwhile come from whole batches.

    `initial` has some fields' starting weights if there is no hidden layer, and otherwise their outputs' offsets.
    """

    weight_sets: Constant[int]
    stride: Constant[int]  # from one weight set's arrays to the next one's
    arrays: Constant[dict[str, int]]  # where each begins among a weight set's
    w_size: Constant[int]
    scalar_count: Constant[int]
    sample_width: Constant[int]
    point_offsets: Constant[dict[str, int]]  # where each point's weights lie in a sample
    point_sides: Constant[dict[str, int]]

    def __init__(
        self,
        networks: NetworkBackend,
        features: Mapping[str, Features],
        setting: Array,
        rng: np.random.Generator,
        initial: Mapping[str, Array],
    ) -> None:
        backend = networks.backend
        layout = networks.layout(features, setting)
        self.shape = networks.shape
        self.weight_sets = networks.shape.weight_sets
        self.numbers = backend.numbers
        self.setting = setting.copy()

        # The learner's state.
        self.parameters = NetworkParameters(layout, self.weight_sets)
        self.parameters.initialise(rng, initial, networks.prior_scale)
        self.memory = self.parameters.memory
        self.stride = layout.weight_set_size
        self.arrays = layout.arrays
        self.w_size = layout.architecture("w").size
        self.heads = tuple(name for name in layout.networks if layout.is_head(name))
        self.layout = backend.layout(dict.fromkeys(backend.update.feature_sets, 0))  # of the scalars
        self.scalar_count = max(1, len(layout.numbers))
        self.scalars = np.zeros(self.weight_sets * self.scalar_count)

        # Forward passes.
        inputs = inputs_of({name: features[name] for name in backend.update.feature_sets})
        self.single = Slots(layout, 1, inputs, self.memory, backend.use_numpy)
        self.batched: Slots | None = None
        if layout.batch > 1:
            self.batched = Slots(layout, layout.batch, inputs, self.memory, backend.use_numpy)

        # The batch that is being filled, and the kernels that learn from it.
        self.sample_width = layout.samples.width
        self.samples = np.zeros(layout.batch * layout.samples.width)
        self.point_offsets = layout.samples.points
        self.point_sides = {name: side_of(name) for name in layout.samples.points}
        self.states = np.zeros((2, layout.batch), np.int64)  # by side and row
        self.learning_set = 0
        self.row = layout.batch  # the next one to fill
        self.work = aligned_zeros(layout.work.size + 1, dtype=np.float32)
        self.stages = _ready_stages(layout, backend.use_numpy)

    def state(self, weight_set: int) -> Array:
        """The memory from a weight set's scalars on."""
        return self.scalars[weight_set * self.scalar_count :]

    def values(self, weight_set: int, state: int, field: str = "") -> Array:
        """The value of each action in a state, by the acting field's network or by that of `field`."""
        network = field or self.shape.acting
        if self.batched is not None:
            slot, row = self.batched.find(state, self.row)
            if row != NOTHING:
                return self._values(self.batched, slot, row, weight_set, network)
        return self._values(self.single, self.single.slot_of(state), 0, weight_set, network)

    def _values(self, slots: Slots, slot: int, row: int, weight_set: int, network: str) -> Array:
        """Only the weight set that is learning uses the places that an update reads. The others use the spare ones."""
        is_learning = weight_set == self.learning_set
        start = weight_set * self.stride
        array = self.arrays[network]
        if TARGET in self.arrays and weight_set >= self.weight_sets:  # a target lies among its own set's arrays
            start -= self.weight_sets * self.stride
            array = self.arrays[TARGET]
        place = slots.places[network] if is_learning else slots.places[SPARE]
        self._forward(slots, slot, network, start, array, place)
        values = slots.values(slot, place, row)
        if PRIOR in self.arrays and network == "w":
            prior_place = slots.places[PRIOR] if is_learning else slots.places[SPARE_PRIOR]
            slots.forward(slot, PRIOR, start + self.arrays[PRIOR], prior_place)
            return values + slots.values(slot, prior_place, row)
        return values

    def _forward(self, slots: Slots, slot: int, network: str, start: int, array: int, place: int) -> None:
        """Run the network whose weights lie `array` after the `start` of a weight set. A head needs w's pass first."""
        if network in self.heads:
            slots.forward(slot, "w", start + self.arrays["w"], slots.places["w"])
        slots.forward(slot, network, start + array, place)

    def update(self, weight_set: int, numbers: Array, vectors: Mapping[str, Vector]) -> None:
        """Apply the learner to one transition. `numbers` are those named in `self.numbers`."""
        self.expect(0, vectors["x"].state, vectors["x"].state)
        self._write_sample(0, 1.0, numbers, vectors)
        this_slot = self.single.slot_of(self.states[THIS, 0])
        next_slot = self.single.slot_of(self.states[NEXT, 0])
        self._learn(weight_set, self.single, (this_slot, next_slot))

    def expect(self, row: int, state: int, next_state: int) -> None:
        """Say which states a row of the next batch will have. A wrong guess costs only time."""
        self.states[THIS, row] = state
        self.states[NEXT, row] = next_state

    def start_batch(self, weight_set: int) -> None:
        """Begin a batch for one weight set."""
        self.learning_set = weight_set
        self.row = 0
        self._hold_batch()

    def add(self, numbers: Array, vectors: Mapping[str, Vector], counts: bool = True) -> None:
        """Add a transition as the batch's next row. Unless it `counts`, it is masked out."""
        assert self.batched is not None
        share = float(counts) / self.batched.batch
        self._write_sample(self.row, share, numbers, vectors)
        self.row += 1

    def finish_batch(self) -> None:
        """Apply the mean of the batch's updates."""
        assert self.batched is not None
        self._hold_batch()
        self._learn(self.learning_set, self.batched, (THIS, NEXT))

    def _hold_batch(self) -> None:
        assert self.batched is not None
        for side in THIS, NEXT:
            self.batched.hold(side, self.states[side])

    def _write_sample(self, row: int, share: float, numbers: Array, vectors: Mapping[str, Vector]) -> None:
        """Fill a row as `Samples` lays it out, and note the transition's states."""
        sample = self.samples[row * self.sample_width :]
        count = len(self.numbers)
        sample[:count] = numbers[:count]
        sample[count] = share
        for name, vector in vectors.items():
            if name in self.point_offsets:
                weights = sample[self.point_offsets[name] :][: self.single.outputs]
                weights[:] = 0.0
                for term in range(vector.terms):
                    if vector.weight(term) != 0:  # otherwise its state may be none at all
                        weights[vector.action(term)] = vector.weight(term)
                        self.states[self.point_sides[name], row] = vector.state

    def _learn(self, weight_set: int, slots: Slots, slot_by_side: tuple[int, int]) -> None:
        start = weight_set * self.stride
        this = slots.contents(slot_by_side[THIS])
        following = slots.contents(slot_by_side[NEXT])
        scalars = self.state(weight_set)
        for stage in self.stages:
            for needed in stage.forward_passes:
                network = needed.network
                slot = slot_by_side[needed.side]
                self._forward(slots, slot, network, start, self.arrays[network], slots.places[network])
            stage.kernel(self.memory[start:], this, following, self.work, scalars, self.setting, self.samples)
        self._forget_passes()

    def _forget_passes(self) -> None:
        self.single.forget_passes()
        if self.batched is not None:
            self.batched.forget_passes()

    def _w_shaped(self, weight_set: int, array: str) -> Array:
        return self.memory[weight_set * self.stride + self.arrays[array] :][: self.w_size]

    def copy_to_targets(self) -> None:
        """Copy each weight set's w to its target."""
        for weight_set in range(self.weight_sets):
            self._w_shaped(weight_set, TARGET)[:] = self._w_shaped(weight_set, "w")
        self._forget_passes()

    def largest_weight(self) -> float:
        """The largest absolute value in any weight set's w, or inf if one is NaN."""
        largest = 0.0
        for weight_set in range(self.weight_sets):
            largest = largest_magnitude(self._w_shaped(weight_set, "w"), largest)
        return largest

    def fields(self) -> dict[str, Array]:
        """Copies of the learner's fields, with a row for each weight set.

        A network, or a trace of one, is each layer's weights and then its biases. w's traces go by their own names, and
        those of another field by names such as `z of v`.
        """
        roles = self.layout.update.own_roles
        scalars = self.scalars.reshape(self.weight_sets, -1)
        fields = {name: scalars[:, self.layout.offset(name)].copy() for name, role in roles.items() if role.rank == 0}
        for array in self.arrays:
            field, _, _ = array.partition(" of ")
            if field in roles:
                fields[array.removesuffix(" of w")] = self.parameters.flat(array)
        return fields

    def weight_places(self, field: str) -> Array:
        """Where in `memory` a network lies, as weight sets × parameters. With no hidden layer, as in `Linear`."""
        numbered = NetworkParameters(self.parameters.layout, self.weight_sets)
        numbered.memory = np.arange(len(self.memory), dtype=np.int32)
        places = numbered.flat(field) if numbered.layout.network.hidden else numbered.linear_weights(field)
        return places.astype(np.int32)
