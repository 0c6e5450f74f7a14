"""What a target is written with, and the built-in targets as pure functions on a trajectory's arrays."""

from rlrun.targets.arrays import (
    advantage,
    double_dqn,
    double_q,
    expected_sarsa,
    lambda_return,
    n_step_q,
    one_step_q,
    retrace,
    sarsa,
    tree_backup,
)
from rlrun.targets.returns import ActionReturn, Greedy, Return, discounted

__all__ = [
    "ActionReturn",
    "Greedy",
    "Return",
    "advantage",
    "discounted",
    "double_dqn",
    "double_q",
    "expected_sarsa",
    "lambda_return",
    "n_step_q",
    "one_step_q",
    "retrace",
    "sarsa",
    "tree_backup",
]
