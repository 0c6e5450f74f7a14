"""The counterexample to the semi-gradient. Imani, Graves and White, arXiv 1811.09013."""

import numpy as np

from rlrun.tasks.model import END, Model, indicator
from rlrun.tasks.task import ControlTask, Discount, World


def three_state(gamma: Discount = 1.0) -> ControlTask:
    """S1 and S2 look alike but reward opposite actions. The behaviour mostly goes to S2, which pays less."""
    outcomes = [(0, 0, 1, 1, 0), (0, 1, 1, 2, 0)]
    outcomes += [(1, 0, 1, END, 2), (1, 1, 1, END, 0), (2, 0, 1, END, 0), (2, 1, 1, END, 1)]
    world = World(Model(("S0", "S1", "S2"), ("A0", "A1"), indicator(3, 0), outcomes))
    features = {"aliased": np.eye(2)[[0, 1, 1]]}
    return ControlTask(gamma, world, features, needs_actor=True, behavior=np.tile([0.25, 0.75], (3, 1)))
