"""The training episodes. This is compiled once, for every task, exploration, target and learner."""

import math
from typing import Any, NamedTuple

import numpy as np

from rlrun.control.acting import Policy, add_noise, explore
from rlrun.control.desk import Desk
from rlrun.control.environment import Environment, reset, step
from rlrun.control.learning import Backup, learn_policy, learn_values
from rlrun.control.linear import Estimates, Rows
from rlrun.control.memory import Memory
from rlrun.exploration.rules import greatest
from rlrun.exploration.schedules import Schedule, level
from rlrun.jit import compiled, flush_subnormals, inlined
from rlrun.tasks.model import END, draw
from rlrun.values import Array

EPISODE = np.dtype(
    [(name, float) for name in ("reward", "length", "level", "noise", "head", "marked", "q_mean", "q_min", "q_max")]
)
# The trained steps and episodes leave out the warm-up. `closed` steps have had their windows closed.
PROGRESS = np.dtype([(name, np.int64) for name in ("steps", "episodes", "closed", "trained_steps", "trained_episodes")])


class Training(NamedTuple):
    gamma: float
    schedule: Schedule
    noise: Schedule
    is_actor: bool
    mask_probability: float
    replay: int
    capacity: int
    target_period: int
    warmup: int
    watches_values: bool


@compiled
def train(
    training: Training,
    backup: Backup,
    policy: Policy,
    estimates: Estimates,
    rows: Rows,
    memory: Memory,
    desk: Desk,
    environment: Environment,
    progress: Array,
    log: Array,
    rng: np.random.Generator,
    world_rng: np.random.Generator,
    halt: Array,
) -> None:
    """Go on until `log` is full of episodes, or the values diverge."""
    flush_subnormals(True)
    now, actions, continuous = progress[0], len(policy.values), len(policy.limits) > 0
    while now.episodes < len(log) and not halt[0] and not estimates.diverged[0]:
        head = int(rng.random() * policy.heads) if policy.heads > 1 else 0
        epsilon = level(training.schedule, now.trained_steps, now.trained_episodes)
        episode = log[now.episodes]
        episode.head, episode.level, episode.q_min, episode.q_max = head, epsilon, math.inf, -math.inf
        episode.noise = level(training.noise, now.trained_steps, now.trained_episodes)
        row, action, gamma, ended = reset(environment, rows, world_rng), -1, 0.0, False
        while not ended and not halt[0] and not estimates.diverged[0]:
            slot = now.steps & memory.wrap
            this = memory.steps[slot]
            if action < 0 or training.watches_values:
                explore(policy, estimates, head, rows, row, epsilon)
            if continuous:
                noisy = rng.random() < epsilon
                this.noise = noisy * level(training.noise, now.trained_steps, now.trained_episodes)
                add_noise(policy, this.noise, rng, memory.unclipped[slot], memory.taken[slot])
                for dimension in range(actions):
                    environment.ports.action[dimension] = memory.taken[slot, dimension]
            else:
                action = draw(policy.probabilities, 0, actions, rng) if action < 0 else action
                if environment.kernel:
                    environment.ports.action[0] = action
            if backup.cuts_traces and policy.values[action] < greatest(policy.values):
                gamma = 0.0
            if training.watches_values:
                _watch(episode, policy)
            if len(environment.marked) and environment.marked[row, action]:
                episode.marked = 1.0

            next_row, reward, truncated = step(environment, rows, row, action, world_rng)
            this.row, this.action, this.next_row, this.reward, this.gamma = row, action, next_row, reward, gamma
            this.gamma_next = gamma = 0.0 if next_row == END else training.gamma
            for other in range(memory.masks.shape[1]):
                memory.masks[slot, other] = rng.random() < training.mask_probability
            episode.reward += reward
            episode.length += 1
            now.steps += 1
            now.trained_steps = max(0, now.steps - training.warmup)
            ended = next_row == END or truncated or episode.length >= environment.max_steps
            epsilon = level(training.schedule, now.trained_steps, now.trained_episodes)
            row, action = next_row, -1
            if backup.needs_next_action and row != END:
                explore(policy, estimates, head, rows, row, epsilon)
                this.next_action = action = draw(policy.probabilities, 0, actions, rng)

            first = now.closed
            _close_windows(backup, memory, now, ended)
            if now.trained_steps == 0:
                continue
            for time in range(first, now.closed + (training.replay if now.closed else 0)):
                if time >= now.closed:
                    time = now.closed - 1 - int(rng.random() * min(now.closed, training.capacity))
                if training.is_actor:
                    learn_policy(policy, estimates, rows, memory, desk, time)
                    continue
                for other in range(policy.heads):
                    if not halt[0] and (not memory.masks.shape[1] or memory.masks[time & memory.wrap, other]):
                        learn_values(backup, policy, estimates, rows, memory, desk, other, time, epsilon, rng)
            if training.target_period and now.trained_steps % training.target_period == 0:
                _copy_to_target_networks(estimates, backup.frozen, desk.size)
        episode.q_mean /= episode.length
        now.episodes += not estimates.diverged[0]
        now.trained_episodes += now.trained_steps > 0
    flush_subnormals(False)


@inlined
def _close_windows(backup: Backup, memory: Memory, now: Any, ended: bool) -> None:
    if ended or now.steps - now.closed == backup.n:
        stop = now.closed + 1 if backup.sliding and not ended else now.steps
        for time in range(now.closed, stop):
            memory.steps[time & memory.wrap].window_end = now.steps - 1
        now.closed = stop


@inlined
def _watch(episode: Any, policy: Policy) -> None:
    total, count = 0.0, 0
    for summed in policy.values:
        if summed > -math.inf:
            value = summed / policy.estimators
            episode.q_min, episode.q_max = min(episode.q_min, value), max(episode.q_max, value)
            total, count = total + value, count + 1
    episode.q_mean += total / count


@inlined
def _copy_to_target_networks(estimates: Estimates, members: int, size: int) -> None:
    for member in range(members):
        for weight in range(estimates.start, estimates.start + size):
            estimates.states[members + member, weight] = estimates.states[member, weight]
