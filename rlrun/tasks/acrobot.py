"""The two-link swing of Sutton and Barto, first edition, Section 11.3. A state is (θ₁, θ₂, θ̇₁, θ̇₂).

Each link has a mass, a length and a moment of inertia of 1, and its centre of mass in the middle.
"""

import math
from functools import partial

import numpy as np

from rlrun.tasks.gym.stand_in import stand_in
from rlrun.tasks.simulator import compiled_simulator
from rlrun.values import Array

GRAVITY, TIME_STEP = 9.8, 0.2
TOP_SPEED_1, TOP_SPEED_2 = 4 * math.pi, 9 * math.pi


def start(rng: np.random.Generator) -> Array:
    return rng.uniform(-0.1, 0.1, 4)


def _derivative(state: Array, torque: float) -> Array:
    """Solves M θ̈ = F, where M is the mass matrix, and F holds the torque, gravity and the Coriolis terms."""
    angle_1, angle_2, speed_1, speed_2 = state[0], state[1], state[2], state[3]
    sin, cos = math.sin(angle_2), math.cos(angle_2)
    m_11, m_12, m_22 = 3.5 + cos, 1.25 + 0.5 * cos, 1.25
    weight_2 = 0.5 * GRAVITY * math.sin(angle_1 + angle_2)
    f_1 = 0.5 * sin * speed_2 * (speed_2 + 2 * speed_1) - 1.5 * GRAVITY * math.sin(angle_1) - weight_2
    f_2 = torque - 0.5 * sin * speed_1**2 - weight_2
    determinant = m_11 * m_22 - m_12**2
    return np.array(
        [speed_1, speed_2, (m_22 * f_1 - m_12 * f_2) / determinant, (m_11 * f_2 - m_12 * f_1) / determinant]
    )


def swing(state: Array, action: int, rng: np.random.Generator) -> tuple[Array, float, bool]:
    """One step of the classic Runge-Kutta method. The episode ends once the tip is a link's length above the joint."""
    torque = action - 1.0
    k_1 = _derivative(state, torque)
    k_2 = _derivative(state + TIME_STEP / 2 * k_1, torque)
    k_3 = _derivative(state + TIME_STEP / 2 * k_2, torque)
    k_4 = _derivative(state + TIME_STEP * k_3, torque)
    moved = state + TIME_STEP / 6 * (k_1 + 2 * k_2 + 2 * k_3 + k_4)
    moved[2] = min(max(moved[2], -TOP_SPEED_1), TOP_SPEED_1)
    moved[3] = min(max(moved[3], -TOP_SPEED_2), TOP_SPEED_2)
    is_up = -math.cos(moved[0]) - math.cos(moved[0] + moved[1]) > 1
    return moved, 0.0 if is_up else -1.0, is_up


def observe(state: Array) -> Array:
    return np.array(
        [math.cos(state[0]), math.sin(state[0]), math.cos(state[1]), math.sin(state[1]), state[2], state[3]]
    )


acrobot = stand_in(
    "Acrobot-v1",
    partial(compiled_simulator, start, swing, actions=("back", "rest", "forward"), observe=observe),
    bounds=[[-1, 1], [-1, 1], [-1, 1], [-1, 1], [-TOP_SPEED_1, TOP_SPEED_1], [-TOP_SPEED_2, TOP_SPEED_2]],
    max_steps=500,
)
