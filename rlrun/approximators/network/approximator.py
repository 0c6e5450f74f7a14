"""Values from networks. Each `Weights` field of the learner is a network, and its update is the lifted one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlrun.approximators.backend import CalledKernel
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
    side_of,
)
from rlrun.approximators.network.numpy_update import NumpyUpdate
from rlrun.approximators.network.slots import NOTHING, Slots, aligned_floats
from rlrun.compiler import Constant
from rlrun.experience.transition import Vector
from rlrun.values import Array


class Networks:
    """`initial` has some fields' starting weights if there is no hidden layer, and otherwise their outputs' offsets.

    With a batch of one, it learns by `update`. Otherwise `expect` each row's states, and then for each member:
    `start_batch`, `add` each row, and `finish_batch`. Values that are asked for meanwhile come from whole batches.
    """

    members: Constant[int]
    stride: Constant[int]
    scalar_count: Constant[int]
    sample_width: Constant[int]
    w_size: Constant[int]
    arrays: Constant[dict[str, int]]
    points: Constant[dict[str, tuple[int, int]]]  # where each one's weights lie in a sample, and its side
    stages: Constant[tuple[Any, ...]]

    def __init__(
        self,
        networks: NetworkBackend,
        features: Mapping[str, Any],
        setting: Array,
        rng: np.random.Generator,
        initial: Mapping[str, Array],
    ) -> None:
        backend, use_numpy = networks.backend, networks.backend.use_numpy
        self.plan = plan = networks.plan(features, setting)
        self.shape, self.numbers, self.parameters = networks.shape, backend.numbers, setting.copy()
        self.layout = backend.layout(dict.fromkeys(backend.update.feature_sets, 0))  # of the learner's scalars
        self.members, self.stride, self.arrays = self.shape.weight_sets, plan.weight_set_size, plan.arrays
        self.w_size, self.scalar_count = plan.architecture("w").size, max(1, len(plan.numbers))
        self.memory, self.scalars = (
            aligned_floats(self.members * self.stride),
            np.zeros(self.members * self.scalar_count),
        )
        self._start(rng, initial, networks.prior_scale)

        inputs = inputs_of({name: features[name] for name in backend.update.feature_sets})
        self.single = Slots(plan, 1, inputs, self.memory, use_numpy)
        self.batched = Slots(plan, plan.batch, inputs, self.memory, use_numpy) if plan.batch > 1 else None
        self.heads = tuple(name for name in plan.networks if plan.is_head(name))
        self.work = aligned_floats(plan.work.size + 1)
        self.sample_width, self.samples = plan.samples.width, np.zeros(plan.batch * plan.samples.width)
        self.points = {name: (first, side_of(name)) for name, first in plan.samples.points.items()}
        self.states = np.zeros((2, plan.batch), np.int64)
        self.learner, self.row = 0, plan.batch
        if use_numpy:
            self.stages = (((), NumpyUpdate(plan)),)
        else:
            self.stages = tuple(
                (tuple(map(tuple, passes)), CalledKernel(stage_kernel(plan, sweep))) for passes, sweep in plan.stages
            )

    def _array(self, name: str) -> Array:
        """A view, with a row for each member."""
        return self.memory.reshape(self.members, -1)[:, self.arrays[name] :][:, : self.plan.architecture(name).size]

    def _start(self, rng: np.random.Generator, initial: Mapping[str, Array], prior_scale: float) -> None:
        """w comes first, so that learners start from the same values in the same run."""
        for name in dict.fromkeys(["w", *([PRIOR] if prior_scale else []), *self.plan.fields]):
            architecture, rows = self.plan.architecture(name), self._array(name)
            last, has_hidden = architecture.layers[-1], bool(architecture.network.hidden)
            view, shape = (last.biases, [last.units]) if has_hidden else (last.weights, [last.inputs, last.units])
            for parameters, start in zip(rows, np.broadcast_to(initial.get(name, 0), [len(rows), *shape]), strict=True):
                if has_hidden:
                    architecture.initialise(parameters, rng, last_scale={"w": 1, PRIOR: prior_scale}.get(name, 0))
                view(parameters)[:] += start
        if TARGET in self.arrays:
            self._array(TARGET)[:] = self._array("w")

    def state(self, member: int) -> Array:
        """Its scalars."""
        return self.scalars[member * self.scalar_count :]

    def values(self, member: int, state: int, field: str = "") -> Array:
        if self.batched is not None:
            slot, row = self.batched.find(state, self.row)
            if row != NOTHING:
                return self._values(self.batched, slot, row, member, field or self.shape.acting)
        return self._values(self.single, self.single.slot_of(state), 0, member, field or self.shape.acting)

    def _values(self, slots: Slots, slot: int, row: int, member: int, field: str) -> Array:
        is_learner, first, weights = member == self.learner, member * self.stride, self.arrays[field]
        if TARGET in self.arrays and member >= self.members:
            first, weights = first - self.members * self.stride, self.arrays[TARGET]
        place = slots.places[field] if is_learner else slots.places[SPARE]
        self._forward(slots, slot, field, first, weights, place)
        values = slots.values(slot, place, row)
        if PRIOR in self.arrays and field == "w":
            prior_place = slots.places[PRIOR] if is_learner else slots.places[SPARE_PRIOR]
            slots.forward(slot, PRIOR, first + self.arrays[PRIOR], prior_place)
            return values + slots.values(slot, prior_place, row)
        return values

    def _forward(self, slots: Slots, slot: int, network: str, first: int, weights: int, place: int) -> None:
        if network in self.heads:
            slots.forward(slot, "w", first + self.arrays["w"], slots.places["w"])
        slots.forward(slot, network, first + weights, place)

    def update(self, member: int, numbers: Array, vectors: Mapping[str, Vector]) -> None:
        self.expect(0, vectors["x"].state, vectors["x"].state)
        self._write_sample(0, 1.0, numbers, vectors)
        this = self.single.slot_of(self.states[THIS, 0])
        self._learn(member, self.single, (this, self.single.slot_of(self.states[NEXT, 0])))

    def expect(self, row: int, state: int, next_state: int) -> None:
        """A wrong guess costs only time."""
        self.states[THIS, row], self.states[NEXT, row] = state, next_state

    def start_batch(self, member: int) -> None:
        self.learner, self.row = member, 0
        self._hold_batch()

    def add(self, numbers: Array, vectors: Mapping[str, Vector], counts: bool = True) -> None:
        assert self.batched is not None
        self._write_sample(self.row, counts / self.batched.batch, numbers, vectors)
        self.row += 1

    def finish_batch(self) -> None:
        assert self.batched is not None
        self._hold_batch()
        self._learn(self.learner, self.batched, (THIS, NEXT))

    def _hold_batch(self) -> None:
        assert self.batched is not None
        for side in THIS, NEXT:
            self.batched.hold(side, self.states[side])

    def _write_sample(self, row: int, share: float, numbers: Array, vectors: Mapping[str, Vector]) -> None:
        sample, count = self.samples[row * self.sample_width :], len(self.numbers)
        sample[:count], sample[count] = numbers[:count], share
        for name, vector in vectors.items():
            if name in self.points:
                first, side = self.points[name]
                sample[first:][: self.single.outputs[2]] = 0.0
                for term in range(vector.terms):
                    if vector.weight(term) != 0:  # otherwise its state may be none at all
                        sample[first + vector.action(term)], self.states[side, row] = vector.weight(term), vector.state

    def _learn(self, member: int, slots: Slots, sides: tuple[int, int]) -> None:
        first = member * self.stride
        this, following = slots.contents(sides[THIS]), slots.contents(sides[NEXT])
        for passes, kernel in self.stages:
            for network, side in passes:
                self._forward(slots, sides[side], network, first, self.arrays[network], slots.places[network])
            kernel(self.memory[first:], this, following, self.work, self.state(member), self.parameters, self.samples)
        self._forget_passes()

    def _forget_passes(self) -> None:
        self.single.forget_passes()
        if self.batched is not None:
            self.batched.forget_passes()

    def copy_to_targets(self) -> None:
        for member in range(self.members):
            own = self.memory[member * self.stride :]
            own[self.arrays[TARGET] :][: self.w_size] = own[self.arrays["w"] :][: self.w_size]
        self._forget_passes()

    def largest_weight(self) -> float:
        """Of w, or inf if one is NaN."""
        largest = 0.0
        for member in range(self.members):
            for weight in self.memory[member * self.stride + self.arrays["w"] :][: self.w_size]:
                largest = max(largest, abs(weight) if weight == weight else np.inf)
        return largest

    def layers(self, field: str, member: int = 0) -> list[tuple[Array, Array]]:
        """Views of each layer's weights, as inputs × units, and of its biases."""
        parameters = self._array(field)[member]
        return [(one.weights(parameters), one.biases(parameters)) for one in self.plan.architecture(field).layers]

    def fields(self) -> dict[str, Array]:
        """Copies, with a row for each member. A network, or a trace of one, is each layer's weights and then biases."""
        roles, scalars = self.layout.update.own_roles, self.scalars.reshape(self.members, -1)
        found = {name: scalars[:, self.layout.offset(name)].copy() for name, role in roles.items() if role.rank == 0}
        for array in self.arrays:
            name = array.removesuffix(" of w")
            if name.partition(" of ")[0] in roles:
                found[name] = np.array([self._flat(array, member) for member in range(self.members)], float)
        return found

    def _flat(self, array: str, member: int) -> Array:
        return np.concatenate([part.ravel() for layer in self.layers(array, member) for part in layer])

    def weights(self, field: str) -> Array:
        """A copy, as members × parameters. With no hidden layer it is members × features × actions, as if linear."""
        if self.plan.architecture(field).network.hidden:
            return np.array([self._flat(field, member) for member in range(self.members)], float)
        return np.array([self.layers(field, member)[0][0] for member in range(self.members)], float)
