"""Targets that mix returns of all lengths: G = r + γ'(V̄' + c'(G' − Q(s', a'))), and r + γ'V̄' at the window's end.

A prime marks the next step, V̄ is the mean of Q under the target policy, and c says how much of the later steps'
errors gets through. Each target gives the learner γ'V̄' to bootstrap from, and the rest as the reward.
"""

import numpy as np

from rlrun.targets.returns import ActionReturn, Greedy
from rlrun.values import Array, Probability


def lambda_return(rewards: Array, discounts: Array, q_next: Array, lmbda: Probability = 0.9) -> ActionReturn:
    """Peng's Q(λ): c = λ, with the greatest Q for V̄' and Q(s', a'). Peng and Williams, Machine Learning 22, 1996."""
    correction = 0.0
    for t in reversed(range(1, len(rewards))):
        G = rewards[t] + discounts[t] * (q_next[t].max() + correction)
        correction = lmbda * (G - q_next[t - 1].max())
    return ActionReturn(rewards[0] + discounts[0] * correction, discounts[0], action=Greedy(q_next[0]))


def tree_backup(
    rewards: Array, discounts: Array, actions: Array, pi: Array, q_next: Array, pi_next: Array, lmbda: Probability = 0.9
) -> ActionReturn:
    """Tree Backup(λ): c = λπ. Precup, Sutton and Singh, ICML 2000."""
    return _corrected(rewards, discounts, actions, q_next, pi_next, c=lmbda * pi)


def retrace(
    rewards: Array,
    discounts: Array,
    actions: Array,
    pi: Array,
    mu: Array,
    q_next: Array,
    pi_next: Array,
    lmbda: Probability = 0.9,
) -> ActionReturn:
    """Retrace(λ): c = λ min(1, π/μ). Munos et al., NeurIPS 2016."""
    return _corrected(rewards, discounts, actions, q_next, pi_next, c=lmbda * np.minimum(1, pi / mu))


def _corrected(
    rewards: Array, discounts: Array, actions: Array, q_next: Array, pi_next: Array, c: Array
) -> ActionReturn:
    correction = 0.0
    for t in reversed(range(1, len(rewards))):
        G = rewards[t] + discounts[t] * (pi_next[t] @ q_next[t] + correction)
        correction = c[t] * (G - q_next[t - 1][actions[t]])
    return ActionReturn(rewards[0] + discounts[0] * correction, discounts[0], action=pi_next[0])
