"""Before any work, a user's function is called as Python and as machine code, on the same made-up inputs.

`compare.py` decides what counts as a difference. Each other file makes the inputs for one kind of function, with a
generator and objects of its own, so no run is touched. Built-in functions are left to the tests.
"""

from rlrun.training.crosscheck.exploration import check_exploration
from rlrun.training.crosscheck.learner import check_learner
from rlrun.training.crosscheck.simulator import check_simulator
from rlrun.training.crosscheck.target import check_target

__all__ = ["check_exploration", "check_learner", "check_simulator", "check_target"]
