"""What the prediction models say exactly, against closed forms and published values."""

import numpy as np
import pytest

from rlrun.config.files import Catalog
from rlrun.tasks.chains import boyan, random_walk
from rlrun.tasks.collision import collision
from rlrun.tasks.rooms import rooms
from tests.helpers import curve, detail, planned, run


def test_collision_distribution_values_and_emphasis():
    task = collision()
    (answer,) = task.exact_values
    assert task.d == pytest.approx(np.array([2, 4, 6, 8, 8, 4, 2, 1]) / 35)
    assert answer.v == pytest.approx(0.9 ** np.arange(7, -1, -1))
    assert answer.emphasis(task.d) == pytest.approx([1, 1.45, 1.87, 2.26225, 3.036025, 6.464845, 12.636721, 23.746098])


def test_chains_have_their_textbook_values():
    assert random_walk(19, 0.5).exact_values[0].v == pytest.approx(np.arange(-9, 10) / 10)
    left = np.arange(12, -1, -1)
    assert boyan().exact_values[0].v == pytest.approx(-2 - 2 * left - 2 / 3 * (1 - (-0.5) ** left))


def test_a_rooms_value_is_gamma_to_the_steps_before_the_goal():
    answers = rooms().exact_values
    assert len(answers) == 8
    for answer in answers:
        steps = np.log(answer.v) / np.log(0.9)
        assert steps == pytest.approx(np.round(steps), abs=1e-9)
        assert answer.v.max() == pytest.approx(1)


@pytest.mark.parametrize(("task", "error"), [("collision", 0.689078), ("rooms", 0.722944), ("hv_rooms", 0.709272)])
def test_starting_error(task, error):
    assert curve(task=task, steps=10, runs=2)[0, 0] == pytest.approx(error, abs=1e-6)


@pytest.mark.parametrize(("task", "levels"), [("rooms", [0.075, 0.227, 0.081]), ("hv_rooms", [0.072, 0.269, 0.077])])
def test_exact_levels(task, levels):
    assert detail(task=task, learner="td", steps=10, runs=1)["levels"] == pytest.approx(levels, abs=0.0005)


@pytest.mark.parametrize("task", sorted(set(Catalog().names("task")) - {"file", "gym"}))
def test_every_shipped_task_runs_the_same_on_any_number_of_threads(task):
    length = {"steps": 300}
    job = planned(task=task).job
    if job.purpose == "control" and "reward_rate" not in job.metrics:
        length["task.max_steps"] = 100  # so that episodes end
    if task == "series":
        length["network"] = "mlp"  # a linear learner has only one run there
    first, second = (run(task=task, runs=3, threads=threads, **length).runs for threads in (1, 3))
    assert np.isfinite(first.auc).all()
    assert first.equals(second)
