"""What an exploration is written with.

An exploration is one function that returns a probability for each action. Its arguments' names say what it reads, such
as `q` for the action values, and any other argument becomes a config key:

    def warm(q, temperature=0.5):
        return softmax_policy(q, temperature)

For continuous actions it reads `mean`, and returns an `Action`. docs/own-exploration.md lists all the inputs.
"""

from rlrun.exploration.probabilities import Action, greedy_policy, softmax_policy

__all__ = ["Action", "greedy_policy", "softmax_policy"]
