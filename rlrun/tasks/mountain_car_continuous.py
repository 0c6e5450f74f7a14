"""Mountain Car with any force from −1 to 1. Force has a cost, and only the goal pays."""

import math
from functools import partial

import numpy as np

from rlrun.tasks.gym.stand_in import stand_in
from rlrun.tasks.mountain_car import LEFT_WALL, TOP_SPEED, start
from rlrun.tasks.simulator import compiled_simulator
from rlrun.values import Array

RIGHT_WALL, GOAL, POWER = 0.6, 0.45, 0.0015


def drive(car: Array, action: Array, rng: np.random.Generator) -> tuple[Array, float, bool]:
    force = action[0]
    velocity = min(max(car[1] + POWER * force - 0.0025 * math.cos(3 * car[0]), -TOP_SPEED), TOP_SPEED)
    position = min(max(car[0] + velocity, LEFT_WALL), RIGHT_WALL)
    arrived = position >= GOAL and velocity >= 0
    return np.array([position, 0.0 if position == LEFT_WALL else velocity]), 100 * arrived - 0.1 * force**2, arrived


mountain_car_continuous = stand_in(
    "MountainCarContinuous-v0",
    partial(compiled_simulator, start, drive, actions=("force",), limits=np.array([[-1.0], [1.0]])),
    bounds=[[LEFT_WALL, RIGHT_WALL], [-TOP_SPEED, TOP_SPEED]],
    max_steps=999,
    arguments={"goal_velocity": 0.0},
)
