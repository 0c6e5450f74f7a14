"""The tutorial in docs/own-learner.md, followed to the letter."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import rlrun
from tests.docs.pages import save_files_of
from tests.helpers import ROOT, assert_same_numbers, curve, detail, planned, shell, transitions

PAGE = (ROOT / "docs" / "own-learner.md").read_text(encoding="utf-8")
SOURCE = Path("mine/learner/true_online.py")
KEYS = {"config_dir": "mine", "learner": "true_online", "task": "random_walk19", "runs": 2, "plots": False}


@pytest.fixture(autouse=True)
def tutorial_files(in_empty_folder):
    save_files_of(PAGE)


def edit(old, new):
    text = SOURCE.read_text(encoding="utf-8")
    assert old in text
    SOURCE.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize("line", re.findall(r"^rlrun (.*true_online.*)$", PAGE, re.MULTILINE))
def test_the_tutorials_commands_run(cli, line):
    assert "true_online" in cli(*shlex.split(line, comments=True), "plots=false")


@pytest.mark.parametrize("line", re.findall(r"^rlrun (.*bounded_td.*)$", PAGE, re.MULTILINE))
def test_the_learner_that_sets_its_own_step_learns(cli, line):
    cli(*shlex.split(line), "plots=false", "out=out")
    curves = rlrun.load("out").curves
    metric = curves.metric[0]
    first, *_, last = curves[curves.metric == metric]["mean"].dropna()
    assert last > 5 * first if metric == "return" else last < first / 2


def test_true_online_td_equals_the_online_lambda_return_algorithm():
    alpha, lmbda, X = 0.4, 0.8, np.eye(19)
    steps = transitions(planned(task="random_walk19", learner="td", episodes=1).problem)
    weights = [np.zeros(19)]
    for horizon in range(1, len(steps) + 1):
        returns, later = [], None
        for t in reversed(range(horizon)):
            value = weights[t] @ X[steps[t]["next_state"]]
            later = value if later is None else (1 - lmbda) * value + lmbda * later
            returns.insert(0, later := steps[t]["reward"] + steps[t]["gamma_next"] * later)
        w = np.zeros(19)
        for x, target in zip(X[steps["state"]], returns, strict=False):
            w = w + alpha * (target - w @ x) * x
        weights.append(w)
    assert detail(alpha=alpha, lmbda=lmbda, episodes=1, **KEYS)["weights"][0, -1, 0] == pytest.approx(weights[-1])


def test_it_runs_in_lanes_and_on_numpy_alike():
    assert curve(engine="lanes", **KEYS) == pytest.approx(curve(engine="numpy", **KEYS), rel=1e-10)


def test_an_edit_takes_effect_in_the_cache_and_in_a_resumed_folder():
    before = rlrun.run(out="out", **KEYS).summary.auc.item()
    edit("return State(w=w,", "return State(w=0.5 * w,")
    after = rlrun.run(out="out", **KEYS)
    assert after.summary.auc.item() != before
    assert_same_numbers(after, rlrun.run(**KEYS))


def test_it_runs_on_a_launcher():
    words = ("learner=true_online", "task=random_walk19", "runs=2")
    assert shell("-cd", "mine", *words, "hydra/launcher=joblib", "plots=false", "out=out").returncode == 0
    assert_same_numbers(rlrun.load("out"), rlrun.run(**KEYS))


def test_a_debugger_stops_in_it_and_sees_numbers():
    edit("    return State", "    breakpoint()\n    return State")
    words = ("-cd", "mine", "learner=true_online", "task=random_walk19", "engine=numpy")
    assert "<class 'numpy.ndarray'> (19,)" in shell(*words, input="print(type(z), z.shape)\nquit\n").stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("p.lmbda", "p.lambda_", "Did you mean lmbda?"),
        ("t.reward", "t.rewrd", "rewrd"),
        ("t.reward", "(1 if t.reward > 0 else 0)", "Use where("),
        ("t.reward", "t.x[0]", "whole vectors"),
        ("t.reward", "t.reward +* 1", "invalid syntax"),
    ],
)
def test_a_mistake_points_at_the_users_line(cli, old, new, message):
    edit(old, new)
    line = next(number for number, text in enumerate(SOURCE.read_text(encoding="utf-8").splitlines(), 1) if new in text)
    found = cli("-cd", "mine", "learner=true_online", status=2)
    assert f"true_online.py, line {line}:" in found
    assert message in found


def test_a_users_file_comes_before_the_packages():
    Path("mine/learner/td.yaml").write_text("update: rlrun.learners.td.td\nalpha: 0.123\nlmbda: 0\n")
    assert rlrun.run(config_dir="mine", learner="td", steps=10, runs=1).summary.alpha.item() == 0.123
