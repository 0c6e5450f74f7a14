"""The two-link swing of Sutton and Barto, first edition, Section 11.3. A state is (θ₁, θ₂, θ̇₁, θ̇₂).

Each link has a mass, a length and a moment of inertia of 1, and its centre of mass in the middle.
"""

import math

import numpy as np

from rlrun.tasks.gym.stand_in import stand_in
from rlrun.values import Array

GRAVITY = 9.8
TIME_STEP = 0.2
TOP_SPEED_1 = 4 * math.pi
TOP_SPEED_2 = 9 * math.pi


def start(rng: np.random.Generator) -> Array:
    """Both links hang down, almost at rest."""
    return rng.uniform(-0.1, 0.1, 4)


def _derivative(state: Array, torque: float) -> Array:
    """The state's rate of change.

    It solves M θ̈ = F, where M is the mass matrix, and F holds the torque, gravity and the Coriolis terms.
    """
    angle_1 = state[0]
    angle_2 = state[1]
    speed_1 = state[2]
    speed_2 = state[3]
    sin = math.sin(angle_2)
    cos = math.cos(angle_2)

    m_11 = 3.5 + cos
    m_12 = 1.25 + 0.5 * cos
    m_22 = 1.25
    weight_2 = 0.5 * GRAVITY * math.sin(angle_1 + angle_2)
    f_1 = 0.5 * sin * speed_2 * (speed_2 + 2 * speed_1) - 1.5 * GRAVITY * math.sin(angle_1) - weight_2
    f_2 = torque - 0.5 * sin * speed_1**2 - weight_2

    determinant = m_11 * m_22 - m_12**2
    acceleration_1 = (m_22 * f_1 - m_12 * f_2) / determinant
    acceleration_2 = (m_11 * f_2 - m_12 * f_1) / determinant
    return np.array([speed_1, speed_2, acceleration_1, acceleration_2])


def swing(state: Array, action: int, rng: np.random.Generator) -> tuple[Array, float, bool]:
    """Apply a torque of −1, 0 or 1 between the links, for one step of the classic Runge-Kutta method."""
    torque = action - 1.0
    k_1 = _derivative(state, torque)
    k_2 = _derivative(state + TIME_STEP / 2 * k_1, torque)
    k_3 = _derivative(state + TIME_STEP / 2 * k_2, torque)
    k_4 = _derivative(state + TIME_STEP * k_3, torque)
    moved = state + TIME_STEP / 6 * (k_1 + 2 * k_2 + 2 * k_3 + k_4)
    moved[2] = min(max(moved[2], -TOP_SPEED_1), TOP_SPEED_1)
    moved[3] = min(max(moved[3], -TOP_SPEED_2), TOP_SPEED_2)

    tip_height = -math.cos(moved[0]) - math.cos(moved[0] + moved[1])
    is_up = tip_height > 1
    reward = 0.0 if is_up else -1.0
    return moved, reward, is_up


def observe(state: Array) -> Array:
    """The cosine and sine of each angle, and then the two speeds."""
    return np.array(
        [math.cos(state[0]), math.sin(state[0]), math.cos(state[1]), math.sin(state[1]), state[2], state[3]]
    )


acrobot = stand_in(
    "Acrobot-v1",
    "Swing two hanging links until the tip is a link's length above the pivot. Each step before that pays −1.",
    start=start,
    move=swing,
    observe=observe,
    actions=("back", "rest", "forward"),
    bounds=[[-1, 1], [-1, 1], [-1, 1], [-1, 1], [-TOP_SPEED_1, TOP_SPEED_1], [-TOP_SPEED_2, TOP_SPEED_2]],
    max_steps=500,
)
