"""Mountain Car. Sutton and Barto, second edition, Example 10.1."""

import math
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from rlrun.jit import plug_in
from rlrun.tasks.task import RESET, ControlTask, Discount, Ports, Simulator
from rlrun.tasks.tiles import TileCount, tile_coder
from rlrun.values import Array

LEFT_WALL, GOAL, TOP_SPEED = -1.2, 0.5, 0.07
_KERNEL = f"void({'CPointer(float64), ' * 4}int64, int64)"


def mountain_car(gamma: Discount = 1.0, tilings: TileCount = 8, tiles: TileCount = 8) -> ControlTask:
    coder = tile_coder(np.array([[LEFT_WALL, GOAL], [-TOP_SPEED, TOP_SPEED]]), tilings, tiles)
    return ControlTask(gamma, Simulator(_open, coder, ("reverse", "coast", "forward")))


def _open(ports: Ports, rng: np.random.Generator, halt: Array) -> AbstractContextManager[int]:
    return nullcontext(plug_in(drive, _KERNEL).address)


def drive(car: Array, action: Array, result: Array, uniform: Array, unused: int, command: int) -> None:
    if command == RESET:
        car[0], car[1] = -0.6 + 0.2 * uniform[0], 0.0
        return
    velocity = min(max(car[1] + 0.001 * (action[0] - 1) - 0.0025 * math.cos(3 * car[0]), -TOP_SPEED), TOP_SPEED)
    car[0] = min(max(car[0] + velocity, LEFT_WALL), GOAL)
    car[1] = 0.0 if car[0] == LEFT_WALL else velocity
    result[0], result[1], result[2] = -1.0, car[0] == GOAL, 0.0
