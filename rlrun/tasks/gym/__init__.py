"""Gymnasium's environments as tasks. Gymnasium itself is imported only once an environment is needed.

task                    `task=gym`, which takes one of the two ways below
make                    Finds, makes and seeds an environment
observations, actions   Its spaces, as flat vectors
spaces                  Both of those, for a trained agent to act in
returned                The checks on what its `reset` and `step` return

table, table_trial      The first way: its table `P` becomes a model, if a trial bears the table out
simulator, stepped      The second way: it is stepped in Python
copying, copy_trial     For evaluation, a second instance takes on the state of the stepped one

stand_in                A built-in task that is compiled in place of one of Gymnasium's
"""

from rlrun.tasks.gym.task import gym

__all__ = ["gym"]
