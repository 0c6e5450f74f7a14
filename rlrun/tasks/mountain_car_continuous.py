"""Mountain Car with any force from −1 to 1. A state is the car's position and velocity."""

import numpy as np

from rlrun.tasks.gym.stand_in import stand_in
from rlrun.tasks.mountain_car import LEFT_WALL, TOP_SPEED, roll, start
from rlrun.values import Array

RIGHT_WALL = 0.6
GOAL = 0.45
POWER = 0.0015


def drive(car: Array, action: Array, rng: np.random.Generator) -> tuple[Array, float, bool]:
    """Apply a force for one step."""
    force = action[0]
    moved = roll(car, POWER * force, RIGHT_WALL)
    arrived = moved[0] >= GOAL and moved[1] >= 0
    prize = 100.0 if arrived else 0.0
    return moved, prize - 0.1 * force**2, arrived


mountain_car_continuous = stand_in(
    "MountainCarContinuous-v0",
    "Drive a weak car out of a valley, with a force from −1 to 1. Force has a cost, and only the goal pays.",
    start=start,
    move=drive,
    actions=("force",),
    limits=np.array([[-1.0], [1.0]]),
    bounds=[[LEFT_WALL, RIGHT_WALL], [-TOP_SPEED, TOP_SPEED]],
    max_steps=999,
    arguments={"goal_velocity": 0.0},
)
