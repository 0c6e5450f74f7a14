"""Runs whose worlds differ only in their effects share a block, and still each act in their own world."""

import numpy as np
import pytest

from rlrun.seeds import Run
from rlrun.training.training import Watch
from tests.helpers import planned

RUNS = [Run(0, number) for number in range(5)]


def trainings(part, runs):
    for training in part.problem.start(part.settings, runs, Watch(), np.zeros(1, bool)):
        training.advance_to(training.course.length)
        yield training


@pytest.mark.parametrize(
    ("keys", "blocks"),
    [
        ({"metrics": ["return", "off_diagonal", "evaluation_return"]}, 1),
        ({"metrics": ["return"], "exploration": "greedy", "agent.initial_value": 1}, 1),
        ({"metrics": ["return", "greedy_value"]}, len(RUNS)),
    ],
)
def test_runs_together_give_the_curves_of_each_alone(keys, blocks):
    part = planned(**{"task": "deep_sea", "task.size": 4, "episodes": 40} | keys)
    together = list(trainings(part, RUNS))
    alone = [next(trainings(part, [run])) for run in RUNS]
    assert len(together) == blocks
    for name in keys["metrics"]:
        expected = np.vstack([training.scores(name).curve for training in alone])
        assert len(np.unique(expected, axis=0)) > 1
        np.testing.assert_array_equal(np.vstack([training.scores(name).curve for training in together]), expected)
