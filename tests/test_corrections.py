"""Rows that the rlrun of format 1 got wrong never stand beside corrected ones without a word."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import rlrun
from tests.helpers import ROOT, run
from tests.release import commands, observe
from tests.test_evidence import OWN, as_format_1, project, stored, write  # noqa: F401

PROBABILITIES, CAPPED = "t.pi = t.mu = 1", "cut greedy_value and policy_value off"
BRIEF = {"runs": 1, "episodes": 2, "metrics": ["greedy_value"], "out": "out"}
TENFOLD = """
import gymnasium as gym
from gymnasium.envs.toy_text import FrozenLakeEnv

class Tenfold(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 10 * reward + 1, *rest

gym.register("Tenfold-v0", entry_point=Tenfold, max_episode_steps=5)
"""


def notes(results, text):
    return [notice for notice in results.notices if text in notice]


def misreport():
    """Give the stored runs other scores, as a wrong rlrun would have."""
    for path in stored():
        with np.load(path) as archive:
            arrays = {name: archive[name] + 1 if name.endswith(".auc") else archive[name] for name in archive}
        np.savez(path, **arrays)


def test_a_learner_that_reads_the_probabilities_is_named_from_then_on(monkeypatch, cli):
    monkeypatch.setattr("rlrun.cli.folders.publish", lambda *arguments, **keys: None)
    shutil.rmtree("mine")
    observe.copy_files()
    shutil.copytree(observe.HERE / "folder", "out")
    assert not notes(rlrun.load("out"), PROBABILITIES)
    cli("merge", "out", "out", "out=merged")
    observe.run(commands.FOLDER_CONTROL.replace("alpha=", "alpha=0.125,"), out="out")
    observe.run(commands.FOLDER_PREDICTION, out="out")
    for folder in ("out", "merged"):
        (note,) = notes(rlrun.load(folder), PROBABILITIES)
        assert note.endswith("for: Weighted TD + Q-learning on Maximization bias.")


@pytest.mark.parametrize(("reads", "matters"), [("t.rho", False), ("t.mu", True)])
def test_the_probabilities_matter_only_to_a_learner_that_reads_them(reads, matters):
    write("mine/learner/own.py", Path("mine/learner/own.py").read_text().replace("t.rho", reads))
    write("mine/learner/second.yaml", "update: own.py:second\nmodes: [action_values]\nalpha: 0.1\n")
    keys = BRIEF | {"config_dir": "mine", "task": "max_bias", "learner": "second"}
    run(**keys)
    as_format_1()
    assert bool(notes(run(alpha=0.2, **keys), PROBABILITIES)) == matters


@pytest.mark.parametrize(
    ("keys", "matters"),
    [
        ({"task": "cliff", "task.max_steps": 9}, True),
        ({"task": "cliff", "task.max_steps": 9, "task.gamma": 0.9}, False),
        ({"task": "max_bias"}, False),
        ({"task": "max_bias", "task.max_steps": 1}, True),
    ],
)
def test_the_cap_matters_only_where_an_undiscounted_episode_can_outlast_it(keys, matters):
    run(**BRIEF | keys)
    as_format_1()
    before = stored()
    assert bool(notes(run(**BRIEF | keys | {"alpha": 0.01}), CAPPED)) == matters
    assert before.items() < stored().items()


def test_rows_from_a_misread_file_are_refused():
    shutil.copy(ROOT / "tests" / "release" / "files" / "task.yaml", ".")
    keys = OWN | {"task": "file", "task.path": "task.yaml", "learner": "td"}
    run(out="out", **keys)
    as_format_1()
    shutil.copytree("out", "sound")
    assert not [notice for notice in run(out="sound", **keys).notices if "earlier rlrun" in notice]
    misreport()
    with pytest.raises(rlrun.InputError, match="a stored run does not come out the same"):
        run(out="out", **keys)


def test_rows_from_a_table_that_is_not_the_environment_are_refused():
    write("mine/once.py", TENFOLD)
    keys = BRIEF | {"task": "gym", "task.id": "once:Tenfold-v0", "metrics": ["return"]}
    run(**keys)
    as_format_1()
    with pytest.raises(rlrun.InputError, match="used its table P"):
        run(**keys)


def test_a_users_learner_with_engine_numpy_is_judged_by_a_stored_run():
    keys = OWN | {"learner": "first", "engine": "numpy", "out": "out"}
    right = run(**keys).summary.auc.tolist()
    as_format_1()
    misreport()
    assert run(**keys).summary.auc.tolist() == right
    assert json.loads(Path("out/superseded/1/manifest.json").read_bytes())["jobs"]
