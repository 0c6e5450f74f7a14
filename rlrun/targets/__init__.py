"""What a target is written with, and the built-in targets as pure functions on a trajectory's arrays.

A target is one function that gets a window of steps, and says what the first of them should be moved toward. Its
arguments' names say what it reads, and it returns a `Return` or an `ActionReturn`:

    def n_step(rewards, discounts) -> Return:
        reward, discount = discounted(rewards, discounts)
        return Return(reward, discount, steps=len(rewards))

docs/own-target.md lists all the inputs.

The other functions here, such as `one_step_q` and `retrace`, take the arrays of a whole trajectory and return the
target of every step. They count by position, whatever index an array has. In action values, −inf marks an action that
a state lacks.
"""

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
