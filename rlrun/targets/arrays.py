"""Each built-in target as a function on a trajectory's arrays. The agent's own window and targets do the work."""

from numpy.typing import ArrayLike

from rlrun.errors import InputError
from rlrun.targets import action_values, mixed_returns, state_values
from rlrun.targets.contract import WindowKind
from rlrun.targets.trajectory import ArrayTrajectory, checked_numbers
from rlrun.values import Array


def one_step_q(rewards: ArrayLike, discounts: ArrayLike, q_next: ArrayLike) -> Array:
    """Return Q-learning's target for each step: r + γ max Q(s', ·).

    Args:
        rewards: Each step's reward.
        discounts: Each step's γ, with 0 at termination, or one number for all steps.
        q_next: A row for each step, with the action values of the state that it arrives in.

    Examples:
        >>> one_step_q([1, 2], 0.5, q_next=[[0, 4], [8, 2]])
        array([3., 6.])
    """
    return ArrayTrajectory(rewards, discounts, q_next).returns(action_values.one_step_q, n=1)


def sarsa(
    rewards: ArrayLike,
    discounts: ArrayLike,
    q_next: ArrayLike,
    next_actions: ArrayLike,
    *,
    n: int = 1,
    window: WindowKind = "sliding",
    truncated: ArrayLike = False,
) -> Array:
    """Return n-step Sarsa's target for each step: n rewards, and then Q(s', a') of the action that was taken.

    Args:
        rewards: Each step's reward.
        discounts: Each step's γ, with 0 at termination, or one number for all steps.
        q_next: A row for each step, with the action values of the state that it arrives in.
        next_actions: The action a' that was taken after each step.
        n: The most rewards in one return.
        window: With "sliding", each step looks n steps ahead. With "rollout", each n steps bootstrap from their last.
        truncated: Whether each step met a time limit. A return stops there, and bootstraps.

    Examples:
        >>> sarsa([1, 2], 0.5, q_next=[[0, 4], [8, 2]], next_actions=[0, 1])
        array([1., 3.])
    """
    trajectory = ArrayTrajectory(rewards, discounts, q_next, truncated, next_actions)
    return trajectory.returns(action_values.sarsa, n, window)


def expected_sarsa(rewards: ArrayLike, discounts: ArrayLike, q_next: ArrayLike, probabilities: ArrayLike) -> Array:
    """Return Expected Sarsa's target for each step: r + γ Σ π(a'|s') Q(s', a').

    Args:
        rewards: Each step's reward.
        discounts: Each step's γ, with 0 at termination, or one number for all steps.
        q_next: A row for each step, with the action values of the state that it arrives in.
        probabilities: The target policy's π(·|s'), as a row for each step or one row for all.

    Examples:
        >>> expected_sarsa([1, 2], 0.5, q_next=[[0, 4], [8, 2]], probabilities=[0.5, 0.5])
        array([2. , 4.5])
    """
    trajectory = ArrayTrajectory(rewards, discounts, q_next)
    trajectory.policy = trajectory.checked_probabilities("probabilities", probabilities)
    return trajectory.returns(action_values.expected_sarsa, n=1)


def double_q(rewards: ArrayLike, discounts: ArrayLike, q_select: ArrayLike, q_value: ArrayLike) -> Array:
    """Return Double Q-learning's target for each step: one estimator picks the next action, and the other values it.

    Args:
        rewards: Each step's reward.
        discounts: Each step's γ, with 0 at termination, or one number for all steps.
        q_select: The next states' action values that pick the action, with a row for each step. The first wins a tie.
        q_value: The next states' action values that value that action.

    Examples:
        >>> double_q([1], 0.5, q_select=[[0, 4]], q_value=[[8, 2]])
        array([2.])
    """
    trajectory = ArrayTrajectory(rewards, discounts, q_select, name="q_select")
    trajectory.other_values = trajectory.checked_values("q_value", q_value, trajectory.values.shape)
    return trajectory.returns(action_values.double_q, n=1)


def double_dqn(rewards: ArrayLike, discounts: ArrayLike, q_next: ArrayLike, q_next_online: ArrayLike) -> Array:
    """Return Double DQN's target for each step: the online network picks the action, and the target network values it.

    Args:
        rewards: Each step's reward.
        discounts: Each step's γ, with 0 at termination, or one number for all steps.
        q_next: The target network's action values of the next states, with a row for each step.
        q_next_online: The online network's action values of the same states. The first action wins a tie.

    Examples:
        >>> double_dqn([1], 0.5, q_next=[[8, 2]], q_next_online=[[0, 4]])
        array([2.])
    """
    trajectory = ArrayTrajectory(rewards, discounts, q_next)
    trajectory.other_values = trajectory.checked_values("q_next_online", q_next_online, trajectory.values.shape)
    return trajectory.returns(action_values.double_dqn, n=1)


def n_step_q(
    rewards: ArrayLike,
    discounts: ArrayLike,
    q_next: ArrayLike,
    *,
    n: int | None = None,
    window: WindowKind = "rollout",
    truncated: ArrayLike = False,
    next_actions: ArrayLike | None = None,
) -> Array:
    """Return n-step Q-learning's target for each step: G = r + γG', starting from max Q at the window's end.

    Args:
        rewards: Each step's reward.
        discounts: Each step's γ, with 0 at termination, or one number for all steps.
        q_next: A row for each step, with the action values of the state that it arrives in.
        n: The most rewards in one return. By default there is no limit.
        window: With "sliding", each step looks n steps ahead. With "rollout", each n steps bootstrap from their last.
        truncated: Whether each step met a time limit. A return stops there, and bootstraps.
        next_actions: The action that was taken after each step. If given, a return stops before one that is not greedy.

    Examples:
        >>> n_step_q([1, 2], 0.5, q_next=[[0, 4], [8, 2]])
        array([4., 6.])
    """
    trajectory = ArrayTrajectory(rewards, discounts, q_next, truncated, next_actions)
    if next_actions is not None:
        is_not_greedy = trajectory.of_next_actions(trajectory.values) < trajectory.values.max(axis=1)
        trajectory.steps["ended"] |= is_not_greedy
    return trajectory.returns(action_values.n_step_q, n, window)


def lambda_return(rewards: ArrayLike, discounts: ArrayLike, q_next: ArrayLike, lmbda: float) -> Array:
    """Return Peng's λ-return for each step: G = r + γ((1 − λ) max Q(s', ·) + λG').

    Args:
        rewards: Each step's reward.
        discounts: Each step's γ, with 0 at termination, or one number for all steps.
        q_next: A row for each step, with the action values of the state that it arrives in.
        lmbda: λ, from 0 for one-step targets to 1 for whole returns.

    Examples:
        >>> lambda_return([1, 2], 0.5, q_next=[[0, 4], [8, 2]], lmbda=0.5)
        array([3.5, 6. ])
    """
    return ArrayTrajectory(rewards, discounts, q_next).returns(mixed_returns.lambda_return, lmbda=lmbda)


def tree_backup(
    rewards: ArrayLike,
    discounts: ArrayLike,
    q_next: ArrayLike,
    next_actions: ArrayLike,
    probabilities: ArrayLike,
    lmbda: float,
) -> Array:
    """Return Tree Backup(λ)'s target for each step: G = r + γ(Σ π(a|s') Q(s', a) + λπ(a'|s')(G' − Q(s', a'))).

    Args:
        rewards: Each step's reward.
        discounts: Each step's γ, with 0 at termination, or one number for all steps.
        q_next: A row for each step, with the action values of the state that it arrives in.
        next_actions: The action a' that was taken after each step.
        probabilities: The target policy's π(·|s'), as a row for each step or one row for all.
        lmbda: λ, from 0 to 1. At 0 this is Expected Sarsa.

    Examples:
        >>> tree_backup([1, 2], 0.5, q_next=[[0, 4], [8, 2]], next_actions=[0, 1], probabilities=[0.5, 0.5], lmbda=1)
        array([3.125, 4.5  ])
    """
    trajectory = ArrayTrajectory(rewards, discounts, q_next, next_actions=next_actions)
    trajectory.policy = trajectory.checked_probabilities("probabilities", probabilities)
    return trajectory.returns(mixed_returns.tree_backup, lmbda=lmbda)


def retrace(
    rewards: ArrayLike,
    discounts: ArrayLike,
    q_next: ArrayLike,
    next_actions: ArrayLike,
    probabilities: ArrayLike,
    behavior_probabilities: ArrayLike,
    lmbda: float,
) -> Array:
    """Return Retrace(λ)'s target for each step, which is `tree_backup` with λ min(1, π/μ) in place of λπ.

    Args:
        rewards: Each step's reward.
        discounts: Each step's γ, with 0 at termination, or one number for all steps.
        q_next: A row for each step, with the action values of the state that it arrives in.
        next_actions: The action a' that was taken after each step.
        probabilities: The target policy's π(·|s'), as a row for each step or one row for all.
        behavior_probabilities: The behaviour's μ(·|s'), as a row for each step or one row for all.
        lmbda: λ, from 0 to 1. At 0 this is Expected Sarsa.

    Examples:
        >>> retrace([1, 2], 0.5, [[0, 4], [8, 2]], [0, 1], [0.5, 0.5], behavior_probabilities=[0.25, 0.75], lmbda=1)
        array([4.25, 4.5 ])
    """
    trajectory = ArrayTrajectory(rewards, discounts, q_next, next_actions=next_actions)
    trajectory.policy = trajectory.checked_probabilities("probabilities", probabilities)
    behavior = trajectory.checked_probabilities("behavior_probabilities", behavior_probabilities)
    mu_next = trajectory.of_next_actions(behavior)
    goes_on = ~trajectory.steps["ended"]
    if (mu_next[goes_on] == 0).any():
        raise InputError("behavior_probabilities is 0 for one of next_actions, so it cannot have been taken.")
    trajectory.steps["mu"][1:] = mu_next[:-1]
    return trajectory.returns(mixed_returns.retrace, lmbda=lmbda)


def advantage(
    rewards: ArrayLike,
    discounts: ArrayLike,
    v: ArrayLike,
    v_next: ArrayLike,
    *,
    n: int | None = None,
    window: WindowKind = "rollout",
    truncated: ArrayLike = False,
) -> Array:
    """Return each step's advantage G − V(s), where G = r + γG' starts from V at the window's end.

    Args:
        rewards: Each step's reward.
        discounts: Each step's γ, with 0 at termination, or one number for all steps.
        v: The value of each step's state.
        v_next: The value of the state that each step arrives in.
        n: The most rewards in one return. By default there is no limit.
        window: With "sliding", each step looks n steps ahead. With "rollout", each n steps bootstrap from their last.
        truncated: Whether each step met a time limit. A return stops there, and bootstraps.

    Examples:
        >>> advantage([1, 2], 0.5, v=[1, 4], v_next=[4, 8])
        array([3., 2.])
    """
    shape = checked_numbers("rewards", rewards).shape[:1]
    as_one_action = checked_numbers("v_next", v_next, shape)[:, None]
    trajectory = ArrayTrajectory(rewards, discounts, as_one_action, truncated, name="v_next")
    returns = trajectory.returns(state_values.advantage, n, window)
    return returns - checked_numbers("v", v, shape, ())
