"""Targets that sum up rewards, and then bootstrap from an action's value."""

from rlrun.targets.returns import ActionReturn, Greedy, discounted
from rlrun.values import Array


def one_step_q(rewards: Array, discounts: Array, q_next: Array) -> ActionReturn:
    """Q-learning: bootstrap from the next state's greatest action value. Watkins, 1989."""
    return ActionReturn(rewards[0], discounts[0], action=Greedy(q_next[0]))


def double_q(rewards: Array, discounts: Array, q_next: Array, q_other: Array) -> ActionReturn:
    """One estimator picks the action, and the other values it. Van Hasselt, NeurIPS 2010."""
    return ActionReturn(rewards[0], discounts[0], action=Greedy(q_next[0]), values=q_other[0])


def double_dqn(rewards: Array, discounts: Array, q_next_online: Array) -> ActionReturn:
    """The online network picks the action, and the target network values it, as it does for every target.

    Van Hasselt, Guez and Silver, AAAI 2016.
    """
    return ActionReturn(rewards[0], discounts[0], action=Greedy(q_next_online[0]))


def expected_sarsa(rewards: Array, discounts: Array, pi_next: Array) -> ActionReturn:
    """Expected Sarsa: bootstrap from the mean action value under the target policy. Van Seijen et al., ADPRL 2009."""
    return ActionReturn(rewards[0], discounts[0], action=pi_next[0])


def sarsa(rewards: Array, discounts: Array, next_action: int) -> ActionReturn:
    """Sarsa: sum the window's rewards, and bootstrap from the action taken next. Rummery and Niranjan, 1994."""
    reward, discount = discounted(rewards, discounts)
    return ActionReturn(reward, discount, action=next_action, steps=len(rewards))


def n_step_q(
    rewards: Array, discounts: Array, actions: Array, q: Array, q_next: Array, cut: bool = False
) -> ActionReturn:
    """n-step Q-learning: sum the window's rewards, and bootstrap from the greatest value. Mnih et al., ICML 2016.

    With `cut`, the return stops before the first action that is not greedy.
    """
    steps = len(rewards)
    if cut:
        steps = 1
        while steps < len(rewards) and q[steps][actions[steps]] == q[steps].max():
            steps += 1
    reward, discount = discounted(rewards[:steps], discounts[:steps])
    return ActionReturn(reward, discount, action=Greedy(q_next[steps - 1]), steps=steps)
