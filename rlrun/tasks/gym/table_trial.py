"""A trial of whether an environment behaves as its table says."""

from __future__ import annotations

import math
import random
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rlrun.tasks.gym.actions import ActionSpace
from rlrun.tasks.gym.observations import ObservationSpace
from rlrun.tasks.gym.returned import read_allowed, read_reset, read_step
from rlrun.tasks.model import Model
from rlrun.values import END

if TYPE_CHECKING:
    from gymnasium import Env

SAMPLED_STEPS = 20_000
_SAMPLED_STEPS_OF_GYMNASIUM = 500  # its own `step` is known to draw from P
_FALSE_ALARM = 1e-9  # about the chance that one true probability is taken for false


class _Pair(NamedTuple):
    state: int
    action: int


_RESET = _Pair(END, 0)  # a reset is counted like a step that leads to the first state


class _Result(NamedTuple):
    next_state: int
    reward: float


class _Disagreement(Exception):
    """The environment did what its table rules out."""


def agrees_with_samples(model: Model, environment: Env, id: str, has_mask: bool) -> bool:
    """Whether resets and steps give only what the model allows, and about as often as it says.

    If the environment `has_mask`, each mask must also allow just the actions that the model has there.
    """
    inner = environment.unwrapped
    is_gymnasiums_own = type(inner).__module__.startswith("gymnasium.envs.toy_text.")
    steps = _SAMPLED_STEPS_OF_GYMNASIUM if is_gymnasiums_own else SAMPLED_STEPS
    trial = _Trial(model, inner, id, has_mask)
    try:
        for _ in range(steps // 10):
            trial.reset()
        trial.explore(steps)
        trial.linger(steps // 2)
    except _Disagreement:
        return False
    return trial.frequencies_fit()


class _Trial:
    """Steps an environment, and counts the results of each state and action."""

    def __init__(self, model: Model, environment: Env, id: str, has_mask: bool) -> None:
        self._model = model
        self._environment = environment
        self._id = id
        self._observations = ObservationSpace(environment.observation_space, id)
        self._actions = ActionSpace(environment.action_space, id, has_mask)
        self._first_state = self._observations.discrete_values()[0].start
        self._random = random.Random(0)
        self._counts: dict[_Pair, Counter[_Result]] = defaultdict(Counter)
        starts = {_Result(int(state), 0.0): model.start[state] for state in model.table.start_states}
        self._chances = {_RESET: starts}  # of each result, as the table has them, for the pairs that were tried

    def reset(self) -> int:
        """Start an episode, and return its first state."""
        returned = self._environment.reset()
        state = self._state(read_reset(returned, self._id))
        self._count(_RESET, _Result(state, 0.0))
        self._check_mask(returned, state)
        return state

    def step(self, state: int, action: int) -> int:
        """Take an action, and return the next state, which after an episode's end is the start of another."""
        returned = self._environment.step(self._actions.for_environment((action,)))
        observation, reward, terminated, truncated = read_step(returned, self._id)
        if truncated and not terminated:
            raise _Disagreement
        next_state = END if terminated else self._state(observation)
        self._count(_Pair(state, action), _Result(next_state, reward))
        if terminated:
            return self.reset()
        self._check_mask(returned, next_state)
        return next_state

    def explore(self, steps: int) -> None:
        """Head for the least tried actions, as real-time A* does. A random walk would miss far states."""
        costs = np.where(self._model.allowed, 0, np.inf).tolist()
        state = self.reset()
        for _ in range(steps):
            action = self._cheapest(costs[state])
            next_state = self.step(state, action)
            costs[state][action] = 1 + max(costs[state][action], min(costs[next_state]))
            state = next_state

    def linger(self, steps: int) -> None:
        """Put off the episode's end, so that a clock inside the environment shows."""
        model = self._model
        end_probability = model.expectation(model.next_state == END)
        costs = np.where(model.allowed, end_probability, np.inf).tolist()
        state = self.reset()
        for _ in range(steps):
            action = self._cheapest(costs[state])
            state = self.step(state, action)

    def frequencies_fit(self) -> bool:
        """Whether each result came about as often as it should: alone, and pooled with all of the same probability."""
        pooled_hits: Counter[float] = Counter()
        pooled_tries: Counter[float] = Counter()
        for pair, counts in self._counts.items():
            tries = counts.total()
            for result, chance in self._chances[pair].items():
                if not _is_plausible(counts[result], tries, chance):
                    return False
                pooled_hits[chance] += counts[result]
                pooled_tries[chance] += tries
        return all(_is_plausible(pooled_hits[chance], tries, chance) for chance, tries in pooled_tries.items())

    def _cheapest(self, costs: list[float]) -> int:
        """The action with the least cost, with ties broken at random."""
        least = min(costs)
        return self._random.choice([action for action, cost in enumerate(costs) if cost == least])

    def _state(self, observation: object) -> int:
        (value,) = self._observations.flatten(observation)
        return int(value) - self._first_state

    def _check_mask(self, returned: object, state: int) -> None:
        if self._actions.has_mask:
            stated = self._model.allowed[state]
            if (read_allowed(returned, len(stated), self._id) != stated).any():
                raise _Disagreement

    def _count(self, pair: _Pair, seen: _Result) -> None:
        if pair not in self._chances:
            self._chances[pair] = self._stated_chances(pair)
        if seen not in self._chances[pair]:
            seen = _before_rounding(seen, self._chances[pair])
        self._counts[pair][seen] += 1

    def _stated_chances(self, pair: _Pair) -> dict[_Result, float]:
        table = self._model.table
        index = pair.state * table.actions + pair.action
        chances: dict[_Result, float] = {}
        for outcome in range(table.first[index], table.first[index + 1]):
            result = _Result(int(table.next_state[outcome]), float(table.reward[outcome]))
            chances[result] = chances.get(result, 0.0) + table.probability[outcome]
        return chances


def _before_rounding(seen: _Result, possible: dict[_Result, float]) -> _Result:
    """The possible result that was seen with its reward rounded to a float32. If there is none, the table is wrong."""
    for result in possible:
        if result.next_state == seen.next_state and math.isclose(result.reward, seen.reward, rel_tol=1e-6):
            return result
    raise _Disagreement


def _is_plausible(hits: int, tries: int, chance: float) -> bool:
    """Whether an event of this chance can happen so often, by Chernoff's bound on a binomial distribution's tails."""
    misses = tries - hits
    surprise = 0.0
    if hits > 0:
        surprise += hits * math.log(hits / (tries * chance))
    if misses > 0:
        surprise += misses * math.log(misses / (tries * (1 - chance)))
    return surprise < -math.log(_FALSE_ALARM)
