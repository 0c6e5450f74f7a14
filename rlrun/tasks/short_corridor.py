"""The short corridor with switched actions. Sutton and Barto, second edition, Example 13.1."""

import numpy as np

from rlrun.tasks.model import END, Model, indicator
from rlrun.tasks.task import ControlTask, Discount, World


def short_corridor(gamma: Discount = 1.0) -> ControlTask:
    arrivals = [(0, 1), (2, 0), (1, END)]  # of left and right, from each state
    outcomes = [(state, action, 1, arrivals[state][action], -1) for state in range(3) for action in range(2)]
    world = World(Model(3, ("left", "right"), indicator(3, 0), outcomes))
    return ControlTask(gamma, world, {"aliased": np.ones((3, 1))}, needs_actor=True)
