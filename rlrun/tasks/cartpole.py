"""The pole on a cart of Barto, Sutton and Anderson (1983), without friction. A state is (x, ẋ, θ, θ̇)."""

import math
from functools import partial

import numpy as np

from rlrun.tasks.gym.stand_in import stand_in
from rlrun.tasks.simulator import compiled_simulator
from rlrun.values import Array

GRAVITY, CART_MASS, POLE_MASS, HALF_LENGTH, FORCE, TIME_STEP = 9.8, 1.0, 0.1, 0.5, 10.0, 0.02
MAX_POSITION, MAX_ANGLE = 2.4, math.radians(12)


def start(rng: np.random.Generator) -> Array:
    return rng.uniform(-0.05, 0.05, 4)


def push(state: Array, action: int, rng: np.random.Generator) -> tuple[Array, float, bool]:
    """One step of Euler's method."""
    velocity, angle, spin = state[1], state[2], state[3]
    sin, cos, mass = math.sin(angle), math.cos(angle), CART_MASS + POLE_MASS
    thrust = FORCE * (2 * action - 1) + POLE_MASS * HALF_LENGTH * spin**2 * sin
    pole_acceleration = (mass * GRAVITY * sin - thrust * cos) / (HALF_LENGTH * (4 / 3 * mass - POLE_MASS * cos**2))
    cart_acceleration = (thrust - POLE_MASS * HALF_LENGTH * pole_acceleration * cos) / mass
    moved = state + TIME_STEP * np.array([velocity, cart_acceleration, spin, pole_acceleration])
    return moved, 1.0, abs(moved[0]) > MAX_POSITION or abs(moved[2]) > MAX_ANGLE


cartpole = stand_in(
    "CartPole-v1",
    partial(compiled_simulator, start, push, actions=("left", "right")),
    bounds=[[-4.8, 4.8], [-math.inf, math.inf], [-2 * MAX_ANGLE, 2 * MAX_ANGLE], [-math.inf, math.inf]],
    max_steps=500,
    arguments={"sutton_barto_reward": False},
)
