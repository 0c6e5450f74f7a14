"""rlrun's agent beside the Python loops that it replaces. Their random numbers differ, so their means are compared."""

import math
import random
from functools import partial

import gymnasium
import numpy as np

from tests.benchmarks.timing import engine_run, medians
from tests.helpers import part_of


def cliff_q_learning(seed, episodes, table=np.zeros):
    """The usual loop keeps Q in an array. Python's lists are faster at this size, so those are timed too."""
    environment, rng, q, steps = gymnasium.make("CliffWalking-v1"), random.Random(seed), table((48, 4)), 0
    for _ in range(episodes):
        (state, _), done = environment.reset(), False
        while not done:
            values = q[state]
            best = max(values)
            greedy = [action for action in range(4) if values[action] == best]
            action = rng.randrange(4) if rng.random() < 0.1 else rng.choice(greedy)
            state, reward, done, _, _ = environment.step(action)
            values[action] += 0.5 * (reward + (not done) * max(q[state]) - values[action])
            steps += 1
    return steps / episodes


def mountain_car_sarsa(seed, episodes):
    rng, w, steps = np.random.default_rng(seed), np.zeros((8 * 81, 3)), 0
    shifts, first = np.outer(np.arange(8), [1, 3]) % 8 / 8, np.arange(8) * 81

    def act(x, v):
        tiles = first + (shifts + ((x + 1.2) * 8 / 1.7, (v + 0.07) * 8 / 0.14)).astype(int) @ (9, 1)  # noqa: RUF005
        values = w[tiles].sum(axis=0)
        best = np.flatnonzero(values == values.max())
        return tiles, best[0] if len(best) == 1 else rng.choice(best)

    for _ in range(episodes):
        x, v = rng.uniform(-0.6, -0.4), 0.0
        pair = act(x, v)
        while x < 0.5:
            v = min(max(v + 0.001 * (pair[1] - 1) - 0.0025 * math.cos(3 * x), -0.07), 0.07)
            x = min(max(x + v, -1.2), 0.5)
            v = 0.0 if x == -1.2 else v
            following = act(x, v)
            w[pair] += 0.5 / 8 * (-1 + (x < 0.5) * w[following].sum() - w[pair].sum())
            pair, steps = following, steps + 1
    return steps / episodes


def _lists(shape):
    return np.zeros(shape).tolist()


CASES = {
    "cliff, Q-learning, against a loop over Gymnasium": (cliff_q_learning, "cliff", 500, 400),
    "the same, with the loop's table in lists": (partial(cliff_q_learning, table=_lists), "cliff", 500, 400),
    "Mountain Car, Sarsa, against a NumPy tile coder": (mountain_car_sarsa, "mountain_car", 200, 100),
}
BASELINE_RUNS = 10


def measure(name):
    baseline, task, episodes, runs = CASES[name]
    part = part_of(task=task, episodes=episodes, runs=runs, metrics=["length"])
    works = (
        lambda: engine_run(part, 1, "length")[0],
        lambda: np.array([baseline(seed, episodes) for seed in range(BASELINE_RUNS)]),
    )
    ours, theirs = (work() for work in works)
    seconds, their_seconds = medians(*works)
    if abs(ours.mean() - theirs.mean()) > 4 * ours.std() * math.sqrt(1 / runs + 1 / BASELINE_RUNS):
        raise AssertionError(f"{name}: episodes take {ours.mean():.2f} steps here, and {theirs.mean():.2f} there.")
    own, other = (
        1e9 * time / (lengths.sum() * episodes) for time, lengths in ((seconds, ours), (their_seconds, theirs))
    )
    return {
        "work": name,
        "ns a step, one core": f"{own:.0f}",
        "baseline": f"{other:,.0f}",
        "ratio": f"{other / own:.0f}",
    }
