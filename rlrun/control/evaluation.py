"""The evaluation episodes. They learn nothing, and have their own environment and random numbers."""

import math
from typing import NamedTuple

import numpy as np

from rlrun.control.acting import Policy, add_noise, explore, mean_values, vote
from rlrun.control.environment import Environment, reset, step
from rlrun.control.linear import Estimates, Rows
from rlrun.jit import compiled
from rlrun.tasks.model import END, draw
from rlrun.values import Array


class Evaluation(NamedTuple):
    episodes: int
    epsilon: float
    samples: bool  # follow an actor's own distribution
    noise: float


@compiled
def evaluate(
    evaluation: Evaluation,
    policy: Policy,
    estimates: Estimates,
    rows: Rows,
    environment: Environment,
    trail: Array,
    rng: np.random.Generator,
    halt: Array,
) -> float:
    """The mean return. As far as it has room, `trail` takes each step's action, and then its values."""
    total, actions = 0.0, len(policy.values)
    for _ in range(evaluation.episodes):
        row, action = reset(environment, rows, rng), 0
        for time in range(environment.max_steps):
            if halt[0]:
                return math.nan
            if evaluation.samples or len(policy.limits):
                explore(policy, estimates, 0, rows, row, 1.0)
            else:
                vote(policy, estimates, rows, row, evaluation.epsilon)
            if len(policy.limits):
                noisy = evaluation.samples or rng.random() < evaluation.epsilon
                add_noise(policy, noisy * evaluation.noise, rng, policy.spare, environment.ports.action)
            else:
                action = draw(policy.probabilities, 0, actions, rng)
                if environment.kernel:
                    environment.ports.action[0] = action
            if time < len(trail):
                trail[time, 0] = action
                mean_values(policy, estimates, rows, row, trail[time, 1:])
            row, reward, truncated = step(environment, rows, row, action, rng)
            total += reward
            if row == END or truncated:
                break
    return total / evaluation.episodes
