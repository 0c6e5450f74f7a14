"""From a remembered step and its window to the learner's transition."""

import math
from typing import NamedTuple

import numpy as np

from rlrun.control.acting import Policy, explore, noise_sd
from rlrun.control.desk import Desk, touch, update, vector_length
from rlrun.control.linear import Estimates, Rows, action_values
from rlrun.control.memory import Memory, window_return
from rlrun.control.plug_ins import call_rule
from rlrun.engine.layout import ACTOR_VECTORS
from rlrun.exploration.rules import greatest
from rlrun.jit import inlined, natural
from rlrun.values import Array

_SCORE, _ENTROPY, _TOWARD = (1 + ACTOR_VECTORS.index(name) for name in ("score", "entropy_gradient", "toward_action"))


class Backup(NamedTuple):
    """The target, as the loop takes it."""

    rule: int  # the address of its weighting of the next actions
    n: int
    sliding: bool
    cut: bool
    cuts_traces: bool
    needs_next_action: bool
    needs_probabilities: bool
    frozen: int  # how far after its own state a member's target network lies; 0 for none


@inlined
def learn_values(
    backup: Backup,
    policy: Policy,
    estimates: Estimates,
    rows: Rows,
    memory: Memory,
    desk: Desk,
    head: int,
    time: int,
    level: float,
    rng: np.random.Generator,
) -> None:
    """x is φ(s, a), and x' the features that the target bootstraps from."""
    values, weights, actions = policy.values, policy.spare, len(policy.values)
    member = valuer = head * policy.estimators
    if policy.estimators == 2:
        coin = int(rng.random() < 0.5)
        member, valuer = member + coin, member + 1 - coin
    step = memory.steps[time & memory.wrap]
    end = _greedy_until(estimates, member, rows, memory, time, values) if backup.cut else step.window_end
    reward, discount = window_return(memory, time, end)
    touched = _lay(desk, desk.row, rows, step.row, actions, step.action, 1.0, 0)
    if discount > 0:
        last = memory.steps[end & memory.wrap]
        action_values(estimates, member + (backup.frozen if valuer == member else 0), rows, last.next_row, values)
        if backup.needs_probabilities:
            call_rule(policy.rule, (values, level, policy.probabilities))
        call_rule(backup.rule, (values, policy.probabilities, last.next_action, rng.random(), weights))
        if valuer != member:
            action_values(estimates, valuer + backup.frozen, rows, last.next_row, values)
        # A learner has only its own weights, so a value that other weights give has to be part of the reward.
        folds = valuer != member or backup.frozen > 0
        for action in range(actions):
            if weights[action] > 0 and folds:
                reward += discount * weights[action] * values[action]
            elif weights[action] > 0:
                touched = _lay(desk, desk.next_row, rows, last.next_row, actions, action, weights[action], touched)
        discount *= not folds
    update(desk, estimates.states, member, touched, reward, step.gamma, discount)


@inlined
def learn_policy(policy: Policy, estimates: Estimates, rows: Rows, memory: Memory, desk: Desk, time: int) -> None:
    """The critic uses the weights of action 0 in its own vector, which is as long as the actor's."""
    slot, actions = time & memory.wrap, len(policy.values)
    step = memory.steps[slot]
    reward, discount = window_return(memory, time, step.window_end)
    touched = 0
    for action in range(actions):
        touched = _lay(desk, desk.row, rows, step.row, actions, action, 1.0 * (action == 0), touched)
    if discount > 0:
        next_row = memory.steps[step.window_end & memory.wrap].next_row
        touched = _lay(desk, desk.next_row, rows, next_row, actions, 0, 1.0, touched)
    explore(policy, estimates, 0, rows, step.row, 1.0)
    entropy, n = 0.0 if len(policy.limits) else _entropy(policy.probabilities), vector_length(desk, touched)
    for action in range(actions):
        score = entropy_gradient = toward = 0.0
        if not len(policy.limits):
            pi = policy.probabilities[action]
            score = (action == step.action) - pi
            entropy_gradient = -pi * (math.log(pi) + entropy) if pi > 0 else 0.0
        elif step.noise > 0:
            mean, sd = policy.values[action], noise_sd(policy.limits, action, step.noise)
            score, toward = (memory.unclipped[slot, action] - mean) / sd**2, memory.taken[slot, action] - mean
        for k in range(rows.active[step.row]):
            place, entry = (
                touch(desk, rows.columns[step.row, k] * actions + action, touched)[0],
                rows.entries[step.row, k],
            )
            desk.row[place + _SCORE * n] = score * entry
            desk.row[place + _ENTROPY * n] = entropy_gradient * entry
            desk.row[place + _TOWARD * n] = toward * entry
    update(desk, estimates.states, 0, touched, reward, step.gamma, discount)


@inlined
def _lay(desk: Desk, vector: Array, rows: Rows, row: int, actions: int, action: int, scale: float, touched: int) -> int:
    row = natural(row)
    for k in range(rows.active[row]):
        place, touched = touch(desk, rows.columns[row, k] * actions + action, touched)
        vector[place] = scale * rows.entries[row, k]
    return touched


@inlined
def _greedy_until(estimates: Estimates, member: int, rows: Rows, memory: Memory, first: int, values: Array) -> int:
    """The window's last step before an action that this member does not find greedy."""
    end = memory.steps[first & memory.wrap].window_end
    for time in range(first + 1, end + 1):
        step = memory.steps[time & memory.wrap]
        action_values(estimates, member, rows, step.row, values)
        if values[step.action] < greatest(values):
            return time - 1
    return end


@inlined
def _entropy(probabilities: Array) -> float:
    entropy = 0.0
    for pi in probabilities:
        entropy -= pi * math.log(pi) if pi > 0 else 0.0
    return entropy
