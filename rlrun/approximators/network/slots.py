"""Forward passes that are kept until their states or their weights change, so that an update can reuse them."""

import numpy as np

from rlrun.approximators.backend import CalledKernel
from rlrun.approximators.network.inputs import Inputs
from rlrun.approximators.network.kernels import forward_kernel
from rlrun.approximators.network.layout import NEXT, THIS, NetworkLayout
from rlrun.approximators.network.numpy_passes import NumpyForward
from rlrun.compiler import Constant
from rlrun.compiler.graph.layout import aligned_zeros
from rlrun.values import Array

NOTHING = -1


class Slots:
    """Two slots, each with a batch of states and with several *places* for a network's activations at them.

    A network's `weights` are given as the position where they begin in `parameters`.
    A row's digits do not depend on its batch, so what is kept changes only the speed.
    """

    batch: Constant[int]
    size: Constant[int]  # of a slot
    width: Constant[int]  # of a state's row
    places: Constant[dict[str, int]]  # the number of each network's place
    first_place: Constant[int]  # where the places begin in a slot
    place_size: Constant[int]
    first_output: Constant[int]  # where the outputs begin in a place
    output_stride: Constant[int]
    outputs: Constant[int]

    def __init__(self, layout: NetworkLayout, batch: int, inputs: Inputs, parameters: Array, use_numpy: bool) -> None:
        slot = layout.slot_of(batch)
        self.batch = batch
        self.size = slot.size
        self.width = slot.width
        self.places = {name: index for index, name in enumerate(slot.passes)}
        self.first_place = slot.first_pass
        self.place_size = slot.activations.size
        self.first_output = slot.activations.units[-1]
        self.output_stride = slot.output_stride
        self.outputs = layout.outputs
        self.inputs = inputs
        self.parameters = parameters
        self.kernels: dict[str, NumpyForward | CalledKernel] = {}
        for name in layout.networks:
            if use_numpy:
                self.kernels[name] = NumpyForward(layout, name, slot)
            else:
                self.kernels[name] = CalledKernel(forward_kernel(layout, name, slot))
        self.memory = aligned_zeros(2 * slot.size, dtype=np.float32)
        self.keys = np.full((2, batch), NOTHING)  # of the state in each row
        self.owners = np.full((2, len(self.places)), NOTHING)  # the weights whose activations are in each place
        self.latest = 0  # the slot that `slot_of` gave last

    def contents(self, slot: int) -> Array:
        """The memory from a slot on."""
        return self.memory[slot * self.size :]

    def hold(self, slot: int, states: Array) -> None:
        """Put a batch of states into a slot. If any of them is new there, the slot's activations are forgotten."""
        has_changed = False
        for row in range(self.batch):
            key = self.inputs.keys[states[row]]
            if self.keys[slot, row] != key:
                has_changed = True
                self.keys[slot, row] = key
                self.contents(slot)[row * self.width :][: self.width] = self.inputs.rows[states[row]]
        if has_changed:
            self.owners[slot] = NOTHING

    def slot_of(self, state: int) -> int:
        """For batches of one, the slot that holds a state. A new state takes the slot that was not used last."""
        if self.keys[self.latest, 0] != self.inputs.keys[state]:
            self.latest = 1 - self.latest
            self.hold(self.latest, np.array([state]))
        return self.latest

    def find(self, state: int, first_row: int) -> tuple[int, int]:
        """The slot and the row that hold a state, from `first_row` on. Both are NOTHING if there are none."""
        for row in range(first_row, self.batch):
            for slot in NEXT, THIS:
                if self.keys[slot, row] == self.inputs.keys[state]:
                    return slot, row
        return NOTHING, NOTHING

    def forward(self, slot: int, network: str, weights: int, place: int) -> None:
        """Run a network on a slot's states, unless the place already has its activations."""
        if self.owners[slot, place] != weights:
            self.kernels[network](self.parameters[weights:], self.contents(slot), self._activations(slot, place))
            self.owners[slot, place] = weights

    def values(self, slot: int, place: int, row: int) -> Array:
        """The outputs that a forward pass has left for one state, as float64."""
        activations = self._activations(slot, place)
        return activations[self.first_output + row * self.output_stride :][: self.outputs].astype(float)

    def _activations(self, slot: int, place: int) -> Array:
        return self.contents(slot)[self.first_place + place * self.place_size :]

    def forget_passes(self) -> None:
        """Forget all activations, because weights have changed."""
        self.owners[THIS] = NOTHING
        self.owners[NEXT] = NOTHING
