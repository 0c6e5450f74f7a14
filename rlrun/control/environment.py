"""A model or a simulator, behind the two calls that the agent makes."""

from typing import NamedTuple

import numpy as np

from rlrun.control.linear import Rows
from rlrun.jit import call_kernel, inlined
from rlrun.tasks.model import END, Model, Table, sample_start, sample_step
from rlrun.tasks.task import RESET, STEP, Ports, World
from rlrun.tasks.tiles import Tiles, active_tile, tile_coder
from rlrun.values import Array


class Environment(NamedTuple):
    """Either half is filled with placeholders, so that one compiled loop serves both."""

    max_steps: int
    table: Table
    marked: Array
    kernel: int  # 0 for a model
    ports: Ports
    tiles: Tiles
    ring: Array  # the first of the rows that a simulator writes, their number, and how many it has written


_NO_TABLE = Model(1, ["none"], np.ones(1), [(0, 0, 1, END, 0)]).table
_NO_MARKS = np.zeros((0, 0), bool)
_NO_SIMULATOR = (0, Ports.of(0, 0), tile_coder(np.array([[0, 1]]), 1, 1), np.zeros(3, np.int64))


def model_environment(world: World, max_steps: int) -> Environment:
    marked = _NO_MARKS if world.marked is None else np.ascontiguousarray(world.marked, bool)
    return Environment(max_steps, world.model.table, marked, *_NO_SIMULATOR)


def simulated_environment(kernel: int, ports: Ports, tiles: Tiles, rows: range, max_steps: int) -> Environment:
    return Environment(max_steps, _NO_TABLE, _NO_MARKS, kernel, ports, tiles, np.array([rows.start, len(rows), 0]))


@inlined
def reset(environment: Environment, rows: Rows, rng: np.random.Generator) -> int:
    if not environment.kernel:
        return sample_start(environment.table, rng)
    environment.ports.uniform[0] = rng.random()
    _simulate(environment.kernel, environment.ports, RESET)
    return _encode(environment.tiles, environment.ports.observation, environment.ring, rows)


@inlined
def step(
    environment: Environment, rows: Rows, row: int, action: int, rng: np.random.Generator
) -> tuple[int, float, bool]:
    """The next row or END, the reward, and whether time is up. A simulator reads its action from its port."""
    if not environment.kernel:
        next_row, reward = sample_step(environment.table, row, action, rng)
        return next_row, reward, False
    ports = environment.ports
    _simulate(environment.kernel, ports, STEP)
    if ports.result[1]:
        return END, ports.result[0], False
    return _encode(environment.tiles, ports.observation, environment.ring, rows), ports.result[0], ports.result[2] != 0


@inlined
def _simulate(kernel: int, ports: Ports, command: int) -> None:
    observation, action, result, uniform = ports
    call_kernel(
        kernel, observation.ctypes.data, action.ctypes.data, result.ctypes.data, uniform.ctypes.data, 0, command
    )


@inlined
def _encode(tiles: Tiles, observation: Array, ring: Array, rows: Rows) -> int:
    row = ring[0] + ring[2] % ring[1]
    ring[2] += 1
    rows.active[row] = len(tiles.shifts)
    for tiling in range(len(tiles.shifts)):
        rows.columns[row, tiling] = active_tile(tiles, observation, tiling)
        rows.entries[row, tiling] = 1.0
    return row
