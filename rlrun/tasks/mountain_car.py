"""Mountain Car. Sutton and Barto, second edition, Example 10.1."""

import math
from functools import partial

import numpy as np

from rlrun.tasks.features.tiles import TileCount, tile_coder
from rlrun.tasks.simulator import Simulator, compiled_simulator
from rlrun.tasks.task import ControlTask, Discount, MeasuredStates, SimulatedPrediction
from rlrun.values import Array, Probability

LEFT_WALL, GOAL, TOP_SPEED = -1.2, 0.5, 0.07


def start(rng: np.random.Generator) -> Array:
    return np.array([-0.6 + 0.2 * rng.random(), 0.0])


def drive(car: Array, action: int, rng: np.random.Generator) -> tuple[Array, float, bool]:
    velocity = min(max(car[1] + 0.001 * (action - 1) - 0.0025 * math.cos(3 * car[0]), -TOP_SPEED), TOP_SPEED)
    position = min(max(car[0] + velocity, LEFT_WALL), GOAL)
    return np.array([position, 0.0 if position == LEFT_WALL else velocity]), -1.0, position == GOAL


def _simulator(tilings: int, tiles: int) -> Simulator:
    ranges = np.array([[LEFT_WALL, GOAL], [-TOP_SPEED, TOP_SPEED]])
    return compiled_simulator(
        start, drive, partial(tile_coder, ranges, tilings, tiles), ("reverse", "coast", "forward")
    )


def mountain_car(gamma: Discount = 1.0, tilings: TileCount = 8, tiles: TileCount = 8) -> ControlTask:
    return ControlTask(gamma, _simulator(tilings, tiles))


def with_the_velocity(car: Array) -> Array:
    return 1.0 * np.array([car[1] < 0, car[1] == 0, car[1] > 0])


def mountain_car_prediction(
    gamma: Discount = 0.99,
    tilings: TileCount = 8,
    tiles: TileCount = 8,
    behavior_epsilon: Probability = 0.1,
    measured_states: MeasuredStates = 1000,
) -> SimulatedPrediction:
    """π pushes in the direction of the velocity, and coasts at rest."""
    return SimulatedPrediction(
        _simulator(tilings, tiles),
        gamma,
        with_the_velocity,
        behavior_epsilon=behavior_epsilon,
        measured_states=measured_states,
    )
