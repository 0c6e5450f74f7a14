"""A uniform rod of mass and length 1, to be swung up by a weak motor. A state is (θ, θ̇), with θ = 0 upright."""

import math
from functools import partial

import numpy as np

from rlrun.tasks.gym.stand_in import stand_in
from rlrun.tasks.simulator import compiled_simulator
from rlrun.values import Array

GRAVITY, TIME_STEP, TOP_SPEED, MAX_TORQUE = 10.0, 0.05, 8.0, 2.0


def start(rng: np.random.Generator) -> Array:
    return np.array([rng.uniform(-math.pi, math.pi), rng.uniform(-1.0, 1.0)])


def turn(state: Array, action: Array, rng: np.random.Generator) -> tuple[Array, float, bool]:
    """One step of the semi-implicit Euler method. θ stays within ±π."""
    angle, speed, torque = state[0], state[1], action[0]
    cost = angle**2 + 0.1 * speed**2 + 0.001 * torque**2
    speed = min(max(speed + TIME_STEP * (1.5 * GRAVITY * math.sin(angle) + 3 * torque), -TOP_SPEED), TOP_SPEED)
    angle += TIME_STEP * speed
    if abs(angle) > math.pi:
        angle -= 2 * math.pi * np.sign(angle)
    return np.array([angle, speed]), -cost, False


def observe(state: Array) -> Array:
    return np.array([math.cos(state[0]), math.sin(state[0]), state[1]])


_LIMITS = np.array([[-MAX_TORQUE], [MAX_TORQUE]])
pendulum = stand_in(
    "Pendulum-v1",
    partial(compiled_simulator, start, turn, actions=("torque",), limits=_LIMITS, observe=observe),
    bounds=[[-1, 1], [-1, 1], [-TOP_SPEED, TOP_SPEED]],
    max_steps=200,
    arguments={"g": GRAVITY},
)
