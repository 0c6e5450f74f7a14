"""Samples for an exploration and its memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rlrun.compiler import Constant
from rlrun.experience.step import Step, step_type
from rlrun.exploration.behavior import Behavior
from rlrun.exploration.contract import Exploration
from rlrun.exploration.probabilities import ABSENT, greedy_policy, softmax_policy
from rlrun.modes import Mode
from rlrun.training.crosscheck.compare import SAMPLES, Arguments, compare_compiled
from rlrun.values import END, Array

VISITED_STATES = 3  # so few that a memory sees each of them many times


class Situation(NamedTuple):
    """Made-up values for all the inputs that any exploration can read of a state."""

    state: int
    observation: Array
    q: Array
    greedy: Array
    allowed: Array
    actor: Array
    behavior: Array
    mean: Array
    scale: Array


class Sample:
    """A step for the memory to observe, and then the inputs of the state that it leads to. The first has no step."""

    vectors: Constant[dict[str, Array]]

    def __init__(self, steps: Array, state: int, vectors: dict[str, Array]) -> None:
        self.steps = steps
        self.state = state
        self.vectors = vectors


def check_exploration(exploration: Exploration, mode: Mode, states: int, actions: int, allowed: Array | None) -> None:
    """Refuse a user's exploration that does something else when it is compiled.

    `states` is 0 on a simulator. `allowed` says which actions each state has, or is None if all have all.
    """
    if exploration.is_users:
        call = _continuous if mode is Mode.CONTINUOUS_ACTOR else _discrete
        compare_compiled(exploration.function, call, _samples(exploration, mode, states, actions, allowed))


def _discrete(out: Array, behavior: Behavior, sample: Sample) -> None:
    out[0] = behavior.probabilities(_after_step(behavior, sample))


def _continuous(out: Array, behavior: Behavior, sample: Sample) -> None:
    action = behavior.action(_after_step(behavior, sample))
    out[0] = action.value
    out[1] = action.sd


def _after_step(behavior: Behavior, sample: Sample) -> Situation:
    if len(sample.steps) > 0:
        step = sample.steps[0]
        behavior.advance(step)
        if behavior.gives_bonus:
            step.reward = behavior.bonus(step)
    copies = {name: vector.copy() for name, vector in sample.vectors.items()}
    return Situation(sample.state, **copies)


def _samples(
    exploration: Exploration, mode: Mode, states: int, actions: int, allowed: Array | None
) -> Iterator[Arguments]:
    rng = np.random.default_rng(0)
    behavior = Behavior(exploration, states, actions, np.random.default_rng(1))
    if allowed is None:
        rows = states if states > 0 else VISITED_STATES
        allowed = np.ones((rows, actions), bool)
    visited = rng.choice(np.flatnonzero(allowed.any(axis=1)), VISITED_STATES)
    dimensions = actions if mode is Mode.CONTINUOUS_ACTOR else 0
    steps = np.zeros(0, step_type(dimensions, observation_size=exploration.observed_in_steps))
    state = int(visited[0])
    size = max(1, exploration.observation_size)
    observations = {int(one): rng.uniform(-1, 1, size) for one in visited}
    for _ in range(SAMPLES):
        vectors = _vectors(mode, allowed[state], rng) | {"observation": observations[state].copy()}
        yield np.zeros((2, actions)), behavior, Sample(steps, state, vectors)
        next_state = int(rng.choice(visited))
        steps = np.zeros(1, steps.dtype)
        _fill_step(steps[0], state, next_state, allowed[state], rng)
        if exploration.observed_in_steps:
            steps["observation"] = observations[state]
            steps["next_observation"] = 0.0 if steps[0].ended else observations[next_state]
        state = next_state


def _vectors(mode: Mode, allowed: Array, rng: np.random.Generator) -> dict[str, Array]:
    values = rng.normal(0, 2, len(allowed))
    if rng.random() < 0.3:
        values = values.round()  # with ties
    q = np.where(allowed, values, ABSENT)
    return {
        "q": q,
        "greedy": greedy_policy(q) if mode is Mode.PREDICTION else q == q.max(),
        "allowed": allowed.copy(),
        "actor": softmax_policy(q),
        "behavior": softmax_policy(q, temperature=4),
        "mean": values / 4,
        "scale": rng.uniform(0.5, 2, len(allowed)),
    }


def _fill_step(step: Step, state: int, next_state: int, allowed: Array, rng: np.random.Generator) -> None:
    step.state = state
    step.action = rng.choice(np.flatnonzero(allowed))
    step.pi = rng.uniform(0.1, 1)
    step.mu = rng.uniform(0.1, 1)
    step.reward = rng.normal()
    step.ended = rng.random() < 0.15
    step.next_state = END if step.ended else next_state
    step.restart = next_state
    step.gamma = 0.9
    step.gamma_next = 0.0 if step.ended else 0.9
