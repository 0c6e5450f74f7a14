"""Forward passes that are kept until their states or their weights change, so that an update can reuse them."""

from typing import Any

import numpy as np

from rlrun.approximators.backend import CalledKernel
from rlrun.approximators.network.inputs import Inputs
from rlrun.approximators.network.kernels import forward_kernel
from rlrun.approximators.network.layout import NEXT, THIS, NetworkLayout
from rlrun.approximators.network.numpy_passes import NumpyForward
from rlrun.compiler import Constant
from rlrun.values import Array

NOTHING = -1
_CACHE_LINE = 64


def aligned_floats(count: int) -> Array:
    memory = np.zeros(4 * count + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + 4 * count].view(np.float32)


class Slots:
    """Two slots, each with a batch of states. A network is named by where its weights begin in `parameters`.

    A row's digits do not depend on its batch, so what is kept changes only the speed.
    """

    batch: Constant[int]
    size: Constant[int]
    width: Constant[int]
    places: Constant[dict[str, int]]  # the number of each network's activations
    passes: Constant[tuple[int, int]]  # where those begin, and the size of each
    outputs: Constant[tuple[int, int, int]]  # where the outputs begin in them, their stride, and their count

    def __init__(self, plan: NetworkLayout, batch: int, inputs: Inputs, parameters: Array, use_numpy: bool) -> None:
        slot = plan.slot_of(batch)
        self.batch, self.size, self.width, self.inputs, self.parameters = (
            batch,
            slot.size,
            slot.width,
            inputs,
            parameters,
        )
        self.places = {name: index for index, name in enumerate(slot.passes)}
        self.passes = slot.first_pass, slot.activations.size
        self.outputs = slot.activations.units[-1], slot.output_stride, plan.outputs
        self.kernels: dict[str, Any] = {
            name: NumpyForward(plan, name, slot) if use_numpy else CalledKernel(forward_kernel(plan, name, slot))
            for name in plan.networks
        }
        self.memory = aligned_floats(2 * slot.size)
        self.keys, self.owners = np.full((2, batch), NOTHING), np.full((2, len(self.places)), NOTHING)
        self.latest = 0

    def contents(self, slot: int) -> Array:
        return self.memory[slot * self.size :]

    def hold(self, slot: int, states: Array) -> None:
        has_changed = False
        for row in range(self.batch):
            if self.keys[slot, row] != self.inputs.keys[states[row]]:
                self.keys[slot, row], has_changed = self.inputs.keys[states[row]], True
                self.contents(slot)[row * self.width :][: self.width] = self.inputs.rows[states[row]]
        if has_changed:
            self.owners[slot] = NOTHING

    def slot_of(self, state: int) -> int:
        """For batches of one. A new state takes the slot that was not used last."""
        if self.keys[self.latest, 0] != self.inputs.keys[state]:
            self.latest = 1 - self.latest
            self.hold(self.latest, np.array([state]))
        return self.latest

    def find(self, state: int, first_row: int) -> tuple[int, int]:
        """A slot and a row, if the state is held from `first_row` on."""
        for row in range(first_row, self.batch):
            for slot in NEXT, THIS:
                if self.keys[slot, row] == self.inputs.keys[state]:
                    return slot, row
        return NOTHING, NOTHING

    def forward(self, slot: int, network: str, weights: int, place: int) -> None:
        if self.owners[slot, place] != weights:
            self.kernels[network](self.parameters[weights:], self.contents(slot), self._activations(slot, place))
            self.owners[slot, place] = weights

    def values(self, slot: int, place: int, row: int) -> Array:
        first, stride, count = self.outputs
        return self._activations(slot, place)[first + row * stride :][:count].astype(float)

    def _activations(self, slot: int, place: int) -> Array:
        first, size = self.passes
        return self.contents(slot)[first + place * size :]

    def forget_passes(self) -> None:
        self.owners[THIS], self.owners[NEXT] = NOTHING, NOTHING
