"""Prediction without a finite model, on Mountain Car and on a user's simulator."""

import re
import runpy

import numpy as np
import pytest

import rlrun
from rlrun.provenance.objects import task_digest
from tests.docs.pages import save_files_of
from tests.helpers import ROOT, assert_near, curve, detail, planned, run, shell

CAR = {"task": "mountain_car_prediction", "runs": 6}
SAMPLE_SD = 0.57  # of the starting error on 1,000 states


def test_mountain_cars_true_values_are_those_of_a_plain_rollout():
    observations, error = planned(**CAR).problem.setup.sample
    (x, v), values, going = observations.T, 0, True
    for step in range(400):
        values -= going * 0.99**step
        v = np.clip(v + 0.001 * np.sign(v) - 0.0025 * np.cos(3 * x), -0.07, 0.07)
        x = np.maximum(x + v, -1.2)
        v, going = np.where(x == -1.2, 0, v), going & (x < 0.5)
    assert error.true == pytest.approx(values)
    assert np.sqrt(np.mean(values**2)) == pytest.approx(47.7, abs=3 * np.sqrt(2) * SAMPLE_SD)


def test_td_learns_mountain_cars_values_and_etd_only_on_policy():
    """The separate simulation measured on 1,000 states, which gives its scores a standard error of 0.18."""
    keys, precision = CAR | {"task.measured_states": 20_000}, 3 * 0.18
    td = run(**keys).runs
    assert_near(td.auc, 14.2, precision=precision)
    assert_near(td.final, 6.6, precision=precision)
    assert run(**CAR, learner="etd", alpha=2**-8).summary.diverged.item() > 0
    assert_near(run(**keys, learner="etd", alpha=2**-6, task__behavior_epsilon=0).runs.auc, 12.1, precision=precision)


def start(rng):
    return np.array([0.5])


def walk(state, action, rng):
    """Four cells in a row, with a reward at the right end."""
    place = state[0] + (1 if action == 1 else -1)
    return np.array([place]), place > 4, place < 0 or place > 4


def even(state):
    return np.array([0.5, 0.5])


def right(state):
    return np.array([0, 1])


def corridor(move=walk, **keys):
    usual = {"ranges": [[0, 4]], "actions": ["left", "right"], "gamma": 1, "tilings": 1, "tiles": 4}
    return rlrun.Simulation(start, move, **usual | {"target_policy": even, "measured_states": 200} | keys)


def test_random_returns_are_averaged_and_their_error_is_reported():
    results = run(task=corridor(rollouts=400), learner="td", alpha=0.002, steps=100_000, measure_every=500, runs=2)
    floor = float(re.search(r"RMSVE of about ([\d.]+\d)", results.notices[0])[1])
    observations, error = planned(task=corridor(rollouts=400)).problem.setup.sample
    exact = (observations[:, 0] + 0.5) / 5
    assert np.sqrt(np.mean((error.true - exact) ** 2)) == pytest.approx(floor, rel=0.25)
    assert results.summary.final.item() < 2 * floor


def test_a_deterministic_target_has_exact_values_that_are_learned_off_policy():
    task = corridor(target_policy=right, behavior_policy=even, gamma=0.9, measured_states=8)
    keys = {"task": task, "learner": "td", "alpha": 0.4, "steps": 1000, "measure_every": 100, "runs": 1}
    assert set(detail(**keys)["true_values"][0].round(9)) <= {1, 0.9, 0.81, 0.729}
    assert curve(**keys)[0, -1] < 1e-6
    assert curve(**keys, engine="numpy") == pytest.approx(curve(**keys))


def test_without_a_policy_it_is_a_control_task():
    assert run(task=corridor(target_policy=None), episodes=200, runs=2).best.final.item() > 0.4


def test_a_folder_reruns_a_simulation_and_tells_two_apart(tmp_path):
    keys = {"learner": "td", "steps": 100, "runs": 1, "out": tmp_path / "a"}
    run(task=corridor(), **keys)
    other = corridor(target_policy=right, behavior_policy=even)
    assert task_digest(corridor()) == task_digest(corridor()) != task_digest(other)
    assert shell("rerun", tmp_path / "a", f"out={tmp_path / 'b'}", "plots=false", cwd=tmp_path).returncode == 0
    assert "has the same scores" in rlrun.load(tmp_path / "b").notices[0]


def test_the_manuals_simulator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_files_of((ROOT / "docs" / "own-task.md").read_text(encoding="utf-8"))
    results = runpy.run_path("mine/drift.py")["results"]
    assert set(results.summary.task) == {"simulation"} and results.summary.final.max() < 0.06


def leaking(state):
    return np.array([0.5, 0.5 if state[0] < 2 else 0.4])


def exploding(state, action, rng):
    return state * 1e200, 0.0, False


def circling(state, action, rng):
    return state, 1.0, False


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ranges": [0, 4]}, "ranges needs"),
        ({"actions": 3}, "array of 3 probabilities"),
        ({"gamma": 2}, "gamma must be"),
        ({"move": lambda state, action, rng: (state, 0.0)}, "move must return"),
        ({"target_policy": leaking}, "sum to 1"),
        ({"behavior_policy": right}, "never does"),
        ({"move": exploding, "gamma": 0.5}, "not finite"),
        ({"move": circling}, "not settled"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(rlrun.InputError, match=message):
        planned(task=corridor(**keys))
