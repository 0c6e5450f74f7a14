"""Learners, explorations and targets that are passed to `rlrun.run` as functions."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

import rlrun
from rlrun.config.files import Catalog
from rlrun.config.options import Options
from rlrun.learners.td import td
from tests.helpers import curve, run
from tests.notebook import Notebook

WALK = {"task": "random_walk19", "runs": 2, "episodes": 3}
CLIFF = {"task": "cliff", "runs": 2, "episodes": 3, "metrics": ["return"], "task.max_steps": 60}

LEARNER = """
from typing import NamedTuple
from rlrun.learners import Weights, td_error

class State(NamedTuple):
    w: Weights

SCALE = 1.0

def step_size(p):
    return SCALE * p.alpha

def mine(s: State, t, p):
    return State(s.w + step_size(p) * (td_error(s.w, t) + p.shift) * t.x)
"""

EXPLORATION = """
from types import SimpleNamespace
import numpy as np
from rlrun.exploration.probabilities import greedy_policy

options = SimpleNamespace(scale=1.0)

class Counts:
    def __init__(self, states, actions):
        self.n = np.zeros((states, actions))

    def observe(self, step):
        self.n[step.state, step.action] += 1

def scaled(factor):
    def scale(x):
        return factor * x
    return scale

first, second = scaled(1.0), scaled(1.0)

def curious(q, state, memory: Counts, c=8.0):
    return greedy_policy(q + first(second(options.scale * c)) / (1 + memory.n[state]))
"""

TARGET = """
from rlrun.targets.returns import ActionReturn, discounted

def my_sarsa(rewards, discounts, next_action) -> ActionReturn:
    reward, discount = discounted(rewards, discounts)
    return ActionReturn(reward, discount, action=next_action, steps=len(rewards))
"""


@pytest.fixture
def notebook(monkeypatch):
    return Notebook(monkeypatch)


def scores(**keys):
    return run(**keys).runs.auc.tolist()


@pytest.mark.parametrize("name", ["td", "gtd", "tdrc", "gemetd", "etdlb", "actor_critic"])
def test_a_learners_function_tells_what_its_file_does(name):
    options = Options(Catalog())
    filed = options.get("learner", name)
    found = options.get("learner", options.code.function(filed.choice.function))
    assert found.keys.keys() <= filed.keys.keys() and found.choice.step_sizes == filed.choice.step_sizes


def test_a_learner_competes_with_others_in_prediction_and_control(notebook):
    mine = notebook.cell(LEARNER).mine
    for task in (CLIFF | {"engine": "numpy"}, WALK):
        table = run(learner=["td", mine], alpha=[0.1, 0.2], lmbda=0, shift=[0, -1], **task).summary
        own, usual = table.query("learner == 'mine'"), table.query("learner == 'td'")
        assert own.query("shift == 0").auc.tolist() == pytest.approx(usual.auc.tolist(), rel=1e-12)
    assert own.auc.nunique() == 4


def test_a_target_has_a_window(notebook):
    keys = CLIFF | {"target.n": 3, "engine": "numpy"}
    assert scores(target=notebook.cell(TARGET).my_sarsa, **keys) == scores(target="sarsa", **keys)


@pytest.mark.parametrize(
    ("cell", "engine"), [("SCALE = 0.5", "auto"), ("def step_size(p):\n    return p.alpha / 2", "numpy")]
)
def test_a_learner_is_run_anew_when_a_cell_changes_what_it_uses(notebook, capsys, cell, engine):
    keys = WALK | {"alpha": 0.2, "shift": 0, "engine": engine, "out": "out"}
    run(learner=notebook.cell(LEARNER).mine, **keys)
    run(learner=notebook.cell(LEARNER).mine, **keys)
    assert "2 of 2 runs are already" in capsys.readouterr().err
    found = scores(learner=notebook.cell(cell).mine, **keys)
    assert found == pytest.approx(scores(learner="td", alpha=0.1, lmbda=0, **WALK), rel=1e-12)


METHOD = "def observe(self, step):\n    self.n[step.state, step.action] += 0.001\nCounts.observe = observe"
AUTORELOAD = "def other(self, step):\n    self.n[step.state, 0] += 1\nCounts.observe.__code__ = other.__code__"


@pytest.mark.parametrize(
    ("cells", "engine"),
    [
        ([METHOD, AUTORELOAD], "auto"),
        ([EXPLORATION.replace("+= 1", "+= 0.001"), "options.scale = 0.0", "options.scale = 1e4"], "numpy"),
        (["second = scaled(0.0)"], "numpy"),
    ],
    ids=["in place", "class and attribute", "closure"],
)
def test_an_exploration_is_run_anew_when_a_cell_changes_what_it_uses(notebook, cells, engine):
    before = scores(exploration=notebook.cell(EXPLORATION).curious, out="out", engine=engine, **CLIFF)
    for cell in cells:
        changed = notebook.cell(cell).curious
        after = scores(exploration=changed, out="out", engine=engine, **CLIFF)
        assert before != after == scores(exploration=changed, engine="numpy", **CLIFF)
        before = after


def test_a_modules_function_counts_as_it_was_imported(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    keys = WALK | {"alpha": 0.2, "shift": 0, "engine": "numpy", "out": "out"}
    Path("imported_early.py").write_text(LEARNER)
    module = importlib.import_module("imported_early")
    before = scores(learner=module.mine, **keys)
    Path("imported_early.py").write_text(LEARNER.replace("SCALE = 1.0", "SCALE = 0.5"))
    assert scores(learner=module.mine, **keys) == before
    assert scores(learner=importlib.reload(module).mine, **keys) != before


def test_a_learner_that_branches_runs_in_numpy(notebook):
    mine = notebook.cell(
        LEARNER.replace("    return State(", "    if t.reward > p.big:\n        return s\n    return State(")
    ).mine
    keys = WALK | {"learner": mine, "big": 9, "shift": 0, "alpha": 0.1}
    with pytest.raises(rlrun.InputError, match=r"(?s)Use where.*if t.reward > p.big"):
        run(**keys)
    np.testing.assert_allclose(curve(engine="numpy", **keys), curve(learner="td", alpha=0.1, lmbda=0, **WALK))


def test_mistakes_are_named(notebook):
    names = notebook.cell(LEARNER + EXPLORATION)
    for keys, message in [
        ({"learner": names.mine, "alpha": 0.1}, "shift has no default"),
        ({"learner": names.mine, "alpha": 0.1, "shift": 0, "lmbda": 0.5}, "learner=mine has no lmbda"),
        ({"learner": names.mine, "alpha": -1, "shift": 0}, "alpha must be a number of at least 0"),
        ({"learner": names.step_size}, r"must take \(state, transition, parameters\)"),
        ({"learner": ["td", td]}, "two choices called td"),
        ({"exploration": lambda q: q}, "written with def"),
        ({"exploration": names.curious, "hydra/launcher": "joblib", "out": "out"}, "define it in a file"),
    ]:
        with pytest.raises(rlrun.InputError, match=message):
            run(**keys, **CLIFF)
