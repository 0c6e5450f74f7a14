"""Maximization bias. Sutton and Barto, second edition, Example 6.7."""

from typing import Annotated

import numpy as np

from rlrun.tasks.model import Model, Outcome, indicator
from rlrun.tasks.task import ControlTask, Discount, Measure, World
from rlrun.values import END, Range

A = 0
B = 1
LEFT = 0
RIGHT = 1


def max_bias(gamma: Discount = 1.0, actions: Annotated[int, Range(1, 1000)] = 10) -> ControlTask:
    """From state A, right ends the episode and left leads to B. B's noisy bets lose on average, but some look good.

    Args:
        gamma: The discount.
        actions: The number of B's bets, which all end the episode with a reward from N(−0.1, 1).
    """
    names = ["left", "right"]
    outcomes = [
        Outcome(A, LEFT, probability=1, next_state=B, reward=0),
        Outcome(A, RIGHT, probability=1, next_state=END, reward=0),
    ]
    for bet in range(1, actions + 1):
        names.append(f"bet {bet}")
        outcomes.append(Outcome(B, RIGHT + bet, probability=1, next_state=END, reward=-0.1, reward_sd=1))
    model = Model(["A", "B"], names, indicator(2, A), outcomes)

    marked = np.zeros(model.shape, bool)
    marked[A, LEFT] = True
    return ControlTask(gamma, World(model, marked), measures={"left": Measure("Share of left from A")}, max_steps=2)
