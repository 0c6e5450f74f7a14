"""Mountain Car. Sutton and Barto, second edition, Example 10.1. A state is the car's position and velocity."""

import math
from functools import partial

import numpy as np

from rlrun.tasks.features.tiles import TileCount, tile_coder
from rlrun.tasks.simulator import Simulator, compiled_simulator
from rlrun.tasks.task import ControlTask, Discount, MeasuredStates, SimulatedPrediction
from rlrun.values import Array, Probability

LEFT_WALL = -1.2
GOAL = 0.5
TOP_SPEED = 0.07
POWER = 0.001
GRAVITY = 0.0025


def mountain_car(gamma: Discount = 1.0, tilings: TileCount = 8, tiles: TileCount = 8) -> ControlTask:
    """Drive a weak car out of a valley, by first backing up the other side. Each step pays −1.

    Args:
        gamma: The discount.
        tilings: How many shifted grids of tiles there are.
        tiles: How many tiles of a grid span the positions, and likewise the velocities.
    """
    return ControlTask(gamma, _simulator(tilings, tiles))


def mountain_car_prediction(
    gamma: Discount = 0.99,
    tilings: TileCount = 8,
    tiles: TileCount = 8,
    behavior_epsilon: Probability = 0.1,
    measured_states: MeasuredStates = 1000,
) -> SimulatedPrediction:
    """Learn the values in Mountain Car of the policy that pushes the way the car is going.

    Args:
        gamma: The discount.
        tilings: How many shifted grids of tiles there are.
        tiles: How many tiles of a grid span the positions, and likewise the velocities.
        behavior_epsilon: The chance that the behaviour takes a uniform action in place of that policy's.
        measured_states: How many of the behaviour's states RMSVE is taken over.
    """
    return SimulatedPrediction(
        _simulator(tilings, tiles),
        gamma,
        target_policy=with_the_velocity,
        behavior_epsilon=behavior_epsilon,
        measured_states=measured_states,
    )


def _simulator(tilings: int, tiles: int) -> Simulator:
    ranges = np.array([[LEFT_WALL, GOAL], [-TOP_SPEED, TOP_SPEED]])
    make_tiles = partial(tile_coder, ranges, tilings, tiles)
    return compiled_simulator(start, drive, make_tiles, actions=("reverse", "coast", "forward"))


def start(rng: np.random.Generator) -> Array:
    """The car is at rest, near the bottom of the valley."""
    position = -0.6 + 0.2 * rng.random()
    return np.array([position, 0.0])


def roll(car: Array, push: float, right_wall: float) -> Array:
    """The car's next position and velocity, under its engine's push and gravity. The left wall stops it dead."""
    velocity = car[1] + push - GRAVITY * math.cos(3 * car[0])
    velocity = min(max(velocity, -TOP_SPEED), TOP_SPEED)
    position = min(max(car[0] + velocity, LEFT_WALL), right_wall)
    if position == LEFT_WALL:
        velocity = 0.0
    return np.array([position, velocity])


def drive(car: Array, action: int, rng: np.random.Generator) -> tuple[Array, float, bool]:
    """Reverse, coast or go forward, for one step."""
    moved = roll(car, POWER * (action - 1), GOAL)
    return moved, -1.0, moved[0] == GOAL


def with_the_velocity(car: Array) -> Array:
    """The actions' probabilities under the policy that pushes in the direction of the velocity, and coasts at rest."""
    velocity = car[1]
    return np.array([velocity < 0, velocity == 0, velocity > 0], dtype=float)
