"""A part of a training as plain arrays, from which another process can go on with the same digits."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from rlrun.compiler.machine import package_digest, simd_width
from rlrun.compiler.python.block import Block
from rlrun.training.training import Training
from rlrun.values import Array

State = Mapping[str, Array]

OTHER_CODE = "they were saved by another version of rlrun, or on another kind of CPU"
OTHER_TIMES = "a run of this length is measured at times that they have passed without a measurement"


def state_of(training: Training, part: int) -> dict[str, Array]:
    """Return all that one part has learned and measured so far."""
    state = {"maker": np.array(_maker())}
    for name, record in training.records.items():
        state |= _prefixed(f"record {name}/", training.in_row(record, part).saved())
    for number, block in enumerate(_blocks(training)):
        state |= _prefixed(f"block {number}/", block.saved(part))
    return state


def why_not_restored(training: Training, state: State) -> str | None:
    """Return the reason why a training cannot go on from a state, or None if it can."""
    if state["maker"] != _maker():
        return OTHER_CODE
    for name, record in training.records.items():
        saved = _section(f"record {name}/", state)
        if not saved:
            return "they did not keep the weights that the plots now need"
        if not record.can_restore(saved):
            return OTHER_TIMES
    for number, block in enumerate(_blocks(training)):
        if not block.can_restore(_section(f"block {number}/", state)):
            return OTHER_CODE
    return None


def restore(training: Training, part: int, state: State) -> None:
    """Let a part that has not yet run go on from a state, which may be that of a shorter run."""
    for name, record in training.records.items():
        training.in_row(record, part).restore(_section(f"record {name}/", state))
    for number, block in enumerate(_blocks(training)):
        block.restore(part, _section(f"block {number}/", state))


def _blocks(training: Training) -> list[Block]:
    return [block for block in training.blocks if isinstance(block, Block)]


@cache
def _maker() -> str:
    """Where things lie in a state follows from rlrun's code, and for a network from the CPU's SIMD width."""
    return f"{package_digest()} {simd_width()}"


def _prefixed(prefix: str, arrays: State) -> dict[str, Array]:
    return {prefix + name: array for name, array in arrays.items()}


def _section(prefix: str, state: State) -> dict[str, Array]:
    return {name.removeprefix(prefix): array for name, array in state.items() if name.startswith(prefix)}
