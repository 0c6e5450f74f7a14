"""The counterexample to the semi-gradient. Imani, Graves and White, arXiv 1811.09013."""

import numpy as np

from rlrun.tasks.model import Model, Outcome, indicator
from rlrun.tasks.task import ControlTask, Discount, World
from rlrun.values import END

S0, S1, S2 = range(3)
A0, A1 = range(2)


def three_state(gamma: Discount = 1.0) -> ControlTask:
    """An episode of two steps, from S0 through S1 or S2, with the discount `gamma`.

    S1 and S2 look alike but reward opposite actions. The behaviour mostly goes to S2, which pays less.
    """
    outcomes = [
        Outcome(S0, A0, probability=1, next_state=S1, reward=0),
        Outcome(S0, A1, probability=1, next_state=S2, reward=0),
        Outcome(S1, A0, probability=1, next_state=END, reward=2),
        Outcome(S1, A1, probability=1, next_state=END, reward=0),
        Outcome(S2, A0, probability=1, next_state=END, reward=0),
        Outcome(S2, A1, probability=1, next_state=END, reward=1),
    ]
    model = Model(("S0", "S1", "S2"), ("A0", "A1"), indicator(3, S0), outcomes)
    features = np.array([[1.0, 0.0], [0.0, 1.0], [0.0, 1.0]])
    behavior = np.tile([0.25, 0.75], (3, 1))
    return ControlTask(gamma, World(model), feature_sets={"aliased": features}, needs_actor=True, behavior=behavior)
