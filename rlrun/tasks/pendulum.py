"""A uniform rod of mass and length 1, to be swung up by a weak motor. A state is (θ, θ̇), with θ = 0 upright."""

import math

import numpy as np

from rlrun.tasks.gym.stand_in import stand_in
from rlrun.values import Array

GRAVITY = 10.0
TIME_STEP = 0.05
TOP_SPEED = 8.0
MAX_TORQUE = 2.0


def start(rng: np.random.Generator) -> Array:
    """The rod has any angle, and turns slowly."""
    angle = rng.uniform(-math.pi, math.pi)
    speed = rng.uniform(-1.0, 1.0)
    return np.array([angle, speed])


def turn(state: Array, action: Array, rng: np.random.Generator) -> tuple[Array, float, bool]:
    """Apply a torque, for one step of the semi-implicit Euler method. θ stays within ±π."""
    angle = state[0]
    speed = state[1]
    torque = action[0]
    cost = angle**2 + 0.1 * speed**2 + 0.001 * torque**2

    acceleration = 1.5 * GRAVITY * math.sin(angle) + 3 * torque
    speed = min(max(speed + TIME_STEP * acceleration, -TOP_SPEED), TOP_SPEED)
    angle += TIME_STEP * speed
    if abs(angle) > math.pi:
        angle -= 2 * math.pi * np.sign(angle)
    return np.array([angle, speed]), -cost, False


def observe(state: Array) -> Array:
    """The cosine and sine of the angle, and the speed."""
    return np.array([math.cos(state[0]), math.sin(state[0]), state[1]])


pendulum = stand_in(
    "Pendulum-v1",
    "Swing a pendulum up and hold it there, with a torque from −2 to 2. Its angle, speed and torque all have a cost.",
    start=start,
    move=turn,
    observe=observe,
    actions=("torque",),
    limits=np.array([[-MAX_TORQUE], [MAX_TORQUE]]),
    bounds=[[-1, 1], [-1, 1], [-TOP_SPEED, TOP_SPEED]],
    max_steps=200,
    arguments={"g": GRAVITY},
)
