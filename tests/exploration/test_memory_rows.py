"""Runs are copies of one template, but never share what a user's memory has drawn for itself."""

import numpy as np

from tests.helpers import run


class Favourite:
    def __init__(self, actions):
        self.weights = np.random.default_rng().random(actions)


def by_taste(q, allowed, memory: Favourite):
    return memory.weights * allowed / (memory.weights * allowed).sum()


def test_each_run_has_its_own_random_memory():
    results = run(task="max_bias", exploration=by_taste, runs=4, episodes=1, metrics=["policy_value"])
    assert results.runs.auc.nunique() == 4
