"""The short corridor with switched actions. Sutton and Barto, second edition, Example 13.1."""

import numpy as np

from rlrun.tasks.model import Model, Outcome, indicator
from rlrun.tasks.task import ControlTask, Discount, World
from rlrun.values import END

LEFT = 0
RIGHT = 1


def short_corridor(gamma: Discount = 1.0) -> ControlTask:
    """A corridor of three states that all look alike, with the discount `gamma`. Each step pays −1.

    In the middle state the actions are switched, so the best policy that cannot tell the states apart is random.
    """
    outcomes = [
        Outcome(0, LEFT, probability=1, next_state=0, reward=-1),
        Outcome(0, RIGHT, probability=1, next_state=1, reward=-1),
        Outcome(1, LEFT, probability=1, next_state=2, reward=-1),
        Outcome(1, RIGHT, probability=1, next_state=0, reward=-1),
        Outcome(2, LEFT, probability=1, next_state=1, reward=-1),
        Outcome(2, RIGHT, probability=1, next_state=END, reward=-1),
    ]
    model = Model(3, ("left", "right"), indicator(3, 0), outcomes)
    return ControlTask(gamma, World(model), feature_sets={"aliased": np.ones((3, 1))}, needs_actor=True)
