"""An environment's table `P` as a model, where the environment behaves as the table says."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from rlrun.tasks.gym.make import import_gymnasium, layers
from rlrun.tasks.gym.spaces import Observations, read_reset, read_step
from rlrun.tasks.model import END, Grid, Model, Table

SAMPLED_STEPS = 20_000
_SAMPLED_STEPS_OF_GYMNASIUM = 500  # its own `step` is known to draw from P
_FALSE_ALARM = 1e-9  # about the chance that one true probability is taken for false
_LAKE_MOVES = {"left": (-1, 0), "down": (0, -1), "right": (1, 0), "up": (0, 1)}
_LAKE_LABELS = {b"S": "start", b"H": "hole", b"G": "goal"}


def stated_model(environment: Any) -> Model | None:
    """None without a table of the usual form, or where other code stands between it and the agent."""
    inner = environment.unwrapped
    if not all(hasattr(inner, name) for name in ("P", "initial_state_distrib")) or _is_altered(environment):
        return None
    observations, actions = environment.observation_space, environment.action_space
    if not all(isinstance(space, import_gymnasium().spaces.Discrete) for space in (observations, actions)):
        return None
    start = np.zeros(observations.n)
    try:
        for state, probability in _numbered(inner.initial_state_distrib, observations):
            start[state] = probability
        outcomes = [
            (state, action, probability, END if ends else _index(arrival, observations), np.asarray(reward).item())
            for state, by_action in _numbered(inner.P, observations)
            for action, listed in _numbered(by_action, actions)
            for probability, arrival, reward, ends in listed
        ]
        rows = np.array(outcomes, float).reshape(-1, 5)
    except (TypeError, ValueError):
        return None
    if not np.isfinite(rows).all() or not start.sum() > 0:
        return None
    if type(inner).__name__ == "FrozenLakeEnv" and hasattr(inner, "desc"):
        model = Model(_names(observations), list(_LAKE_MOVES), start, rows, _lake_grid(inner))
    else:
        model = Model(_names(observations), _names(actions), start, rows, numbered=bool(actions.start == 0))
    reached = model.reachable(model.start > 0, model.uniform_policy)
    return model if model.allowed[reached].any(axis=1).all() else None


def _is_altered(environment: Any) -> bool:
    gymnasium = import_gymnasium()
    known = gymnasium.wrappers
    passive = (gymnasium.Wrapper, known.OrderEnforcing, known.PassiveEnvChecker, known.RecordEpisodeStatistics)
    *wrappers, inner = layers(environment)
    for method in ("step", "reset"):
        harmless = [getattr(kind, method) for kind in (*passive, known.TimeLimit)]
        if any(getattr(type(wrapper), method) not in harmless for wrapper in wrappers):
            return True
        authors = [kind for kind in type(inner).__mro__ if method in vars(kind) and kind is not gymnasium.Env]
        if len(authors) > 1 or any(method in vars(layer) for layer in (*wrappers, inner)):
            return True
    return bool(getattr(inner, "fickle_passenger", False))  # Taxi's `step` then leaves the table now and then


def _names(space: Any) -> list[str]:
    return [str(space.start + index) for index in range(space.n)]


def _index(value: Any, space: Any) -> int:
    if value != int(value) or not 0 <= value - space.start < space.n:
        raise ValueError(f"{value} is not in {space}")
    return int(value - space.start)


def _numbered(entries: Any, space: Any) -> Iterator[tuple[int, Any]]:
    """A dict is keyed by a space's values. A list has one entry for each, perhaps after unused ones from 0."""
    if isinstance(entries, Mapping):
        return ((_index(value, space), entry) for value, entry in entries.items())
    if len(entries) not in (space.n, space.start + space.n):
        raise ValueError(f"{len(entries)} entries do not fit {space}")
    return enumerate(entries[-space.n :])


def _lake_grid(lake: Any) -> Grid:
    cells = [(x, y) for y in reversed(range(lake.nrow)) for x in range(lake.ncol)]
    letters = zip(cells, lake.desc.ravel(), strict=True)
    labels = {cell: _LAKE_LABELS[letter] for cell, letter in letters if letter in _LAKE_LABELS}
    return Grid(np.array(cells), np.tile(list(_LAKE_MOVES.values()), (len(cells), 1, 1)), labels)


def same_tables(first: Model, second: Model) -> bool:
    return all(np.array_equal(getattr(first.table, name), getattr(second.table, name)) for name in Table._fields)


class _Result(NamedTuple):
    arrival: int
    reward: float


class _Disagreement(Exception):
    """The environment did what its table rules out."""


def agrees_with_samples(model: Model, environment: Any, id: str) -> bool:
    """Whether resets and steps give only what the model allows, and about as often as it says."""
    inner = environment.unwrapped
    is_own = type(inner).__module__.startswith("gymnasium.envs.toy_text.")
    steps = _SAMPLED_STEPS_OF_GYMNASIUM if is_own else SAMPLED_STEPS
    trial = _Trial(model, inner, id)
    try:
        for _ in range(steps // 10):
            trial.reset()
        trial.explore(steps)
        trial.linger(steps // 2)
    except _Disagreement:
        return False
    return trial.frequencies_fit()


class _Trial:
    """Steps an environment, and counts the results of each state and action. The pair (END, 0) is a reset."""

    def __init__(self, model: Model, environment: Any, id: str) -> None:
        self._model, self._environment, self._id = model, environment, id
        self._observations = Observations(environment.observation_space, id)
        self._first_state = int(environment.observation_space.start)
        self._first_action = int(environment.action_space.start)
        self._chances = {(END, 0): {_Result(int(state), 0.0): model.start[state] for state in model.table.start_states}}
        self._counts: dict[tuple[int, int], Counter[_Result]] = defaultdict(Counter)
        self._random = random.Random(0)

    def reset(self) -> int:
        observation = read_reset(self._environment.reset(), self._id)
        return self._count((END, 0), _Result(self._state(observation), 0.0))

    def step(self, state: int, action: int) -> int:
        """The next state, which after an episode's end is the start of another."""
        stepped = self._environment.step(action + self._first_action)
        observation, reward, terminated, truncated = read_step(stepped, self._id)
        if truncated and not terminated:
            raise _Disagreement
        arrival = self._count((state, action), _Result(END if terminated else self._state(observation), reward))
        return self.reset() if terminated else arrival

    def explore(self, steps: int) -> None:
        """Head for the least tried actions, as real-time A* does. A random walk would miss far states."""
        distances = np.where(self._model.allowed, 0, np.inf).tolist()
        state = self.reset()
        for _ in range(steps):
            action = self._least(distances[state])
            arrival = self.step(state, action)
            distances[state][action] = 1 + max(distances[state][action], min(distances[arrival]))
            state = arrival

    def linger(self, steps: int) -> None:
        """Put off the episode's end, so that a clock inside the environment shows."""
        model = self._model
        risks = np.where(model.allowed, model.expectation(model.next_state == END), np.inf).tolist()
        state = self.reset()
        for _ in range(steps):
            state = self.step(state, self._least(risks[state]))

    def frequencies_fit(self) -> bool:
        """Each result is tested alone, and together with all those that have the same probability."""
        tests = []
        pooled: dict[float, list[int]] = defaultdict(lambda: [0, 0])
        for pair, counts in self._counts.items():
            tries = counts.total()
            for result, chance in self._chances[pair].items():
                tests.append((counts[result], tries, chance))
                pooled[chance][0] += counts[result]
                pooled[chance][1] += tries
        tests += [(hits, tries, chance) for chance, (hits, tries) in pooled.items()]
        return all(_is_plausible(*test) for test in tests)

    def _least(self, values: list[float]) -> int:
        least = min(values)
        return self._random.choice([index for index, value in enumerate(values) if value == least])

    def _state(self, observation: Any) -> int:
        return int(self._observations.flatten(observation)[0]) - self._first_state

    def _count(self, pair: tuple[int, int], seen: _Result) -> int:
        if pair not in self._chances:
            table, index = self._model.table, pair[0] * len(self._model.actions) + pair[1]
            chances: dict[_Result, float] = defaultdict(float)
            for row in range(table.first[index], table.first[index + 1]):
                chances[_Result(int(table.next_state[row]), float(table.reward[row]))] += table.probability[row]
            self._chances[pair] = dict(chances)
        if seen not in self._chances[pair]:  # perhaps only rounded to a float32
            alike = (one for one in self._chances[pair] if one.arrival == seen.arrival)
            close = [one for one in alike if math.isclose(one.reward, seen.reward, rel_tol=1e-6)]
            if not close:
                raise _Disagreement
            seen = close[0]
        self._counts[pair][seen] += 1
        return seen.arrival


def _is_plausible(hits: int, tries: int, chance: float) -> bool:
    """By Chernoff's bound on the tails of a binomial distribution."""
    sides = ((hits, tries * chance), (tries - hits, tries * (1 - chance)))
    surprise = sum(seen * math.log(seen / expected) for seen, expected in sides if seen > 0)
    return surprise < -math.log(_FALSE_ALARM)
