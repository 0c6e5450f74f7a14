"""The pole on a cart of Barto, Sutton and Anderson (1983), without friction. A state is (x, ẋ, θ, θ̇)."""

import math

import numpy as np

from rlrun.tasks.gym.stand_in import stand_in
from rlrun.values import Array

GRAVITY = 9.8
CART_MASS = 1.0
POLE_MASS = 0.1
HALF_LENGTH = 0.5  # of the pole
FORCE = 10.0
TIME_STEP = 0.02
MAX_POSITION = 2.4
MAX_ANGLE = math.radians(12)


def start(rng: np.random.Generator) -> Array:
    """The cart is near the middle and the pole nearly upright, both almost at rest."""
    return rng.uniform(-0.05, 0.05, 4)


def push(state: Array, action: int, rng: np.random.Generator) -> tuple[Array, float, bool]:
    """Push the cart left or right, for one step of Euler's method."""
    velocity = state[1]
    angle = state[2]
    spin = state[3]
    sin = math.sin(angle)
    cos = math.cos(angle)
    mass = CART_MASS + POLE_MASS

    direction = 2 * action - 1
    thrust = FORCE * direction + POLE_MASS * HALF_LENGTH * spin**2 * sin
    pole_acceleration = (mass * GRAVITY * sin - thrust * cos) / (HALF_LENGTH * (4 / 3 * mass - POLE_MASS * cos**2))
    cart_acceleration = (thrust - POLE_MASS * HALF_LENGTH * pole_acceleration * cos) / mass
    moved = state + TIME_STEP * np.array([velocity, cart_acceleration, spin, pole_acceleration])

    has_failed = abs(moved[0]) > MAX_POSITION or abs(moved[2]) > MAX_ANGLE
    return moved, 1.0, has_failed


cartpole = stand_in(
    "CartPole-v1",
    "Balance a pole on a cart. Each step pays 1, until the pole tilts by 12° or the cart leaves its track.",
    start=start,
    move=push,
    actions=("left", "right"),
    bounds=[[-4.8, 4.8], [-math.inf, math.inf], [-2 * MAX_ANGLE, 2 * MAX_ANGLE], [-math.inf, math.inf]],
    max_steps=500,
    arguments={"sutton_barto_reward": False},
)
