"""Memory does not grow with the number of jobs, and the limits count all the work."""

import tracemalloc

import pytest

import rlrun
from rlrun.problems import cache
from rlrun.problems.build import Builder
from tests.helpers import assert_same_numbers, run

# A matrix must dwarf the small objects that wait for the garbage collector, about 0.3 MB for each job.
MDPS = {"task": "random_mdp", "task.states": 500, "learner": "td", "runs": 1, "steps": 20, "threads": 1}


def peak(jobs):
    tracemalloc.start()
    try:
        run(task__seed=range(jobs), **MDPS)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_jobs(monkeypatch):
    expected = run(task__seed=range(3), **MDPS)
    monkeypatch.setattr(cache, "MAX_BYTES", 0)
    assert_same_numbers(run(task__seed=range(3), **MDPS), expected)
    one_matrix = 8 * MDPS["task.states"] ** 2
    assert peak(9) - peak(3) < 3 * one_matrix  # six jobs that stayed would hold one each


def test_running_out_of_memory_in_planning_gives_a_message(cli, monkeypatch):
    def too_large(*arguments):
        raise MemoryError

    monkeypatch.setattr(Builder, "new_problem", too_large)
    assert "not enough memory" in cli("learner=td", status=2)


@pytest.mark.parametrize(
    "keys",
    [
        {"learner": "td", "fresh_runs": 10**6, "steps": 10**6},
        {"learner": "td", "task": "random_mdp", "task.feature_count": 5000, "seed": range(3), "steps": 500_000},
    ],
    ids=["fresh runs", "weights"],
)
def test_the_winners_reruns_and_weights_count(keys):
    with pytest.raises(rlrun.InputError, match="GB to store"):
        run(runs=1, every=1, **keys)


def test_the_folders_other_settings_count_when_runs_are_added(cli):
    run(learner="td", alpha="2**-70..2**-3", runs=1, steps=10, out="out")
    assert "scores" in cli("--dry-run", "learner=td", "runs=1000000", "steps=10", "out=out", status=2)
