"""Return targets, as pure functions on arrays with a row for each step of a trajectory."""

from rlrun.targets.arrays import advantage, double_q, expected_sarsa, n_step_q, one_step_q, sarsa

__all__ = ["advantage", "double_q", "expected_sarsa", "n_step_q", "one_step_q", "sarsa"]
