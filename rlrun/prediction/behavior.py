"""The behaviour policy in prediction, and the trajectories that it gives."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.exploration.schedules import Schedule, constant, level
from rlrun.inputs.log import read_log
from rlrun.jit import compiled
from rlrun.problem import MOST_STEPS
from rlrun.tasks.exact import stationary_distribution
from rlrun.tasks.model import END, Table, draw, sample_start, sample_step
from rlrun.tasks.task import PredictionTask
from rlrun.values import Array

# How far past its end a run looks for the place where a question's stream resumes.
MOST_LOOKAHEAD = 1_000_000


class Trajectory(NamedTuple):
    state: Array
    action: Array
    next_state: Array
    truncated: Array
    reward: Array
    mu: Array


class Behavior:
    """μ_t = (1 − ε_t) base + ε_t uniform. The base is the task's own μ, with ε = 0, or else the target policy."""

    def __init__(self, task: PredictionTask, schedule: Schedule | None) -> None:
        self.task, self.is_own = task, schedule is None
        self.schedule = constant(0) if schedule is None else schedule
        self.members = np.array([question.members() for question in task.questions])
        targets = sum(question.policy * question.members()[:, None] for question in task.questions)
        self.base = task.behavior if self.is_own else targets / np.maximum(self.members.sum(axis=0), 1)[:, None]

    def policy(self, epsilon: float) -> Array:
        return (1 - epsilon) * self.base + epsilon * self.task.model.uniform_policy

    @cached_property
    def d(self) -> Array | None:
        """The state distribution, if there is one: not while ε changes, nor if runs get stuck in different places."""
        if self.is_own:
            return self.task.d
        try:
            policy = self.policy(self.schedule.values[0])
            return stationary_distribution(self.task.model, policy, "") if self.schedule.is_constant else None
        except InputError:
            return None

    @cached_property
    def xi(self) -> tuple[float, float]:
        if self.is_own and self.task.xi:
            return self.task.xi
        policies = [self.policy(epsilon) for epsilon in self.schedule.values]
        larger = np.concatenate(
            [np.maximum(q.policy, mu)[q.members()[:, None] & (mu > 0)] for q in self.task.questions for mu in policies]
        )
        return 1 / larger.max(), 1 / larger.min()

    def sample(self, rng: np.random.Generator, steps: int | None, episodes: int | None, n: int) -> Trajectory:
        """The run's steps, and enough more that each question's stream goes on for n steps after them."""
        model = self.task.model
        policies = (self.base, model.uniform_policy, self.schedule)
        position = np.array([END, 0, 0])  # state, steps, episodes

        def more(count: int) -> Trajectory:
            block = Trajectory._make([*np.empty((3, count), np.int64), np.zeros(count, bool), *np.empty((2, count))])
            _walk(model.table, *policies, rng, position, block, np.empty(len(model.actions)))
            return block

        blocks = [more(steps + n + 256 * (len(self.members) - 1) if steps else 256)]
        while episodes and position[2] < episodes:
            if position[1] > MOST_STEPS:
                raise InputError(f"{episodes:,} episodes take more than the limit of {MOST_STEPS:,} steps.")
            blocks.append(more(int(position[1]) // 2))
        visits = self.members[:, blocks[0].state[steps:]].sum(axis=1) if steps else np.zeros(1)
        end = int(position[1])
        while visits.min() < n and position[1] - end < MOST_LOOKAHEAD:
            blocks.append(more(int(position[1]) - end + 256))
            visits = visits + self.members[:, blocks[-1].state].sum(axis=1)
        return blocks[0] if len(blocks) == 1 else Trajectory(*map(np.concatenate, zip(*blocks, strict=True)))

    def read(self, path: Path) -> Trajectory:
        model = self.task.model
        log = read_log(path, model)
        epsilon = np.empty(len(log.state))
        _levels(self.schedule, log.next_state, log.truncated, epsilon)
        mu = (1 - epsilon) * self.base[log.state, log.action] + epsilon * model.uniform_policy[log.state, log.action]
        if (mu == 0).any():
            row = int(np.argmax(mu == 0))
            raise InputError(
                f"{path}, line {log.line[row]}: the behaviour policy never takes action "
                f"{model.actions[log.action[row]]} in state {model.states[log.state[row]]}."
            )
        return Trajectory(log.state, log.action, log.next_state, log.truncated, log.reward, mu)


@compiled
def _walk(
    table: Table,
    base: Array,
    uniform: Array,
    schedule: Schedule,
    rng: np.random.Generator,
    position: Array,
    out: Trajectory,
    mu: Array,
) -> None:
    state, steps, episodes = position[0], position[1], position[2]
    for t in range(len(out.state)):
        if state == END:
            state = sample_start(table, rng)
        epsilon = level(schedule, steps + t, episodes)
        for action in range(len(mu)):
            mu[action] = (1 - epsilon) * base[state, action] + epsilon * uniform[state, action]
        action = draw(mu, 0, len(mu), rng)
        out.state[t], out.action[t], out.mu[t] = state, action, mu[action]
        state, out.reward[t] = sample_step(table, state, action, rng)
        out.next_state[t] = state
        episodes += state == END
    position[0], position[1], position[2] = state, steps + len(out.state), episodes


@compiled
def _levels(schedule: Schedule, next_state: Array, truncated: Array, out: Array) -> None:
    episodes = 0
    for t in range(len(out)):
        out[t] = level(schedule, t, episodes)
        episodes += next_state[t] == END or truncated[t]
