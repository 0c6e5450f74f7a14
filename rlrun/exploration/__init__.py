"""What an exploration is written with. It is one function, whose arguments name what it reads."""

from rlrun.exploration.probabilities import Action, greedy_policy, softmax_policy

__all__ = ["Action", "greedy_policy", "softmax_policy"]
