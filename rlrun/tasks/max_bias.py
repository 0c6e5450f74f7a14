"""Maximization bias. Sutton and Barto, second edition, Example 6.7."""

from typing import Annotated

import numpy as np

from rlrun.tasks.model import END, Model, indicator
from rlrun.tasks.task import ControlTask, Discount, Measure, World
from rlrun.values import Range

A, B = 0, 1
LEFT, RIGHT = 0, 1


def max_bias(gamma: Discount = 1.0, actions: Annotated[int, Range(1, 1000)] = 10) -> ControlTask:
    """`actions` is the number of B's, which all end with a reward from N(−0.1, 1)."""
    names = ["left", "right", *(f"bet {number + 1}" for number in range(actions))]
    outcomes = [(A, LEFT, 1, B, 0, 0), (A, RIGHT, 1, END, 0, 0)]
    outcomes_of_b = [(B, action, 1, END, -0.1, 1) for action in range(2, len(names))]
    model = Model(["A", "B"], names, indicator(2, A), [*outcomes, *outcomes_of_b])
    marked = np.zeros(model.shape, bool)
    marked[A, LEFT] = True
    return ControlTask(gamma, World(model, marked), measures={"left": Measure("Share of left from A")}, max_steps=2)
