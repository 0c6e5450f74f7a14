"""Rows that an earlier rlrun got wrong never stand beside corrected ones, or for format 1 not without a word."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import rlrun
from tests.helpers import REFERENCE, ROOT, run
from tests.provenance.test_evidence import OWN, as_format_1, project, stored, write  # noqa: F401
from tests.release import commands, observe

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


def test_a_learner_that_reads_the_probabilities_is_named_from_then_on(cli):
    shutil.rmtree("mine")
    observe.copy_files()
    shutil.copytree(observe.HERE / "folder", "out")
    assert not notes(rlrun.load("out"), PROBABILITIES)
    cli("merge", "out", "out", "out=merged", "plots=false")
    observe.run(commands.FOLDER_CONTROL.replace("alpha=", "alpha=0.125,"), out="out", plots=False)
    observe.run(commands.FOLDER_PREDICTION, out="out", plots=False)
    for folder in ("out", "merged"):
        (note,) = notes(rlrun.load(folder), PROBABILITIES)
        assert note.endswith("for: Weighted TD + Q-learning on Maximization bias.")


@pytest.mark.parametrize(("reads", "matters"), [("t.rho", False), ("t.mu", True)])
def test_the_probabilities_matter_only_to_a_learner_that_reads_them(reads, matters):
    write("mine/learner/own.py", Path("mine/learner/own.py").read_text(encoding="utf-8").replace("t.rho", reads))
    write("mine/learner/second.yaml", "update: own.py:second\nmodes: [action_values]\nalpha: 0.1\n")
    keys = BRIEF | {"config_dir": "mine", "task": "max_bias", "learner": "second"}
    run(**keys)
    as_format_1()
    assert bool(notes(run(alpha=0.2, **keys), PROBABILITIES)) == matters


@pytest.mark.parametrize(("keys", "matters"), [({}, True), ({"task.gamma": 0.9}, False)])
def test_the_cap_is_named_only_where_episodes_are_undiscounted(keys, matters):
    keys = BRIEF | {"task": "cliff", "task.max_steps": 9} | keys
    run(**keys)
    as_format_1()
    before = stored()
    assert bool(notes(run(alpha=0.01, **keys), CAPPED)) == matters
    assert before.items() < stored().items()


def test_rows_from_a_file_that_may_have_been_misread_are_computed_anew():
    shutil.copy(ROOT / "tests" / "release" / "files" / "task.yaml", ".")
    keys = OWN | {"task": "file", "task.path": "task.yaml", "learner": "td", "out": "out"}
    right = run(**keys).summary.auc.tolist()
    as_format_1()
    misreport()
    assert run(**keys).summary.auc.tolist() == right
    assert not [notice for notice in run(**keys).notices if "earlier rlrun" in notice]


def test_rows_from_a_table_that_is_not_the_environment_are_computed_anew():
    write("mine/once.py", TENFOLD)
    keys = BRIEF | {"task": "gym", "task.id": "once:Tenfold-v0", "metrics": ["return"]}
    right = run(**keys).summary.auc.item()
    as_format_1()
    misreport()
    assert run(**keys).summary.auc.item() == right


def test_a_users_learner_with_engine_numpy_is_computed_anew():
    keys = OWN | {"learner": "first", "engine": "numpy", "out": "out"}
    right = run(**keys).summary.auc.tolist()
    as_format_1()
    misreport()
    assert run(**keys).summary.auc.tolist() == right
    assert json.loads(Path("out/superseded/1/manifest.json").read_bytes())["jobs"]


OLD = REFERENCE / "before_corrections"  # format 2, with a job for each line of its commands.txt
OLD_COMMANDS = (OLD / "commands.txt").read_text(encoding="utf-8").splitlines()
OLD_KEYS = {"config_dir": OLD / "mine", "runs": 2, "threads": 1, "plots": False}
REASONS = {
    "with_trace": "t.gamma = 0",
    "exploration=warm": "compile your own exploration",
    "max_bias": "curves counted in steps",
    "Blackjack": "stepped in Python",
    "cartpole": "shorter episodes first",
    "mountain_car": "before its first update",
}


@pytest.fixture
def old_folder():
    """With every score too high by 1, so that a row that was not computed again shows."""
    shutil.copytree(OLD / "folder", "out")
    misreport()
    return rlrun.load("out").summary.set_index("setting_id").auc


def test_an_old_folder_opens_whole_and_says_what_may_be_wrong(old_folder):
    assert len(old_folder) == len(OLD_COMMANDS)
    results = rlrun.load("out")
    assert all(notes(results, reason) for reason in REASONS.values())
    assert not notes(results, "unfinished")


@pytest.mark.parametrize("command", OLD_COMMANDS)
def test_only_a_corrected_job_is_computed_again_and_no_other_stays_beside_it(command, old_folder, capsys):
    results = run(*command.split(), out="out", **OLD_KEYS)
    said = capsys.readouterr().err
    scores = results.summary.set_index("setting_id").auc
    as_before = results.summary[(scores == old_folder.reindex(scores.index)).to_numpy()]
    assert sorted(zip(as_before.task, as_before.learner, as_before.exploration, strict=True)) == [
        ("cliff", "no_trace", "epsilon_greedy"),
        ("cliff", "td", "epsilon_greedy"),
        ("collision", "td", "behavior"),
    ]
    reasons = [reason for name, reason in REASONS.items() if name in command]
    assert len(scores) == len(as_before) + len(reasons)
    for reason in reasons:
        assert any(reason in line and "computed anew" in line for line in said.splitlines())
    assert not notes(results, "what may be wrong")
    assert len(rlrun.load("out/superseded/1").summary) == len(REASONS)


def test_a_users_learner_with_a_target_network_is_in_doubt(old_folder):
    assert not notes(rlrun.load("out"), "right only inside the TD error")
    manifest = json.loads(Path("out/manifest.json").read_bytes())
    for job in manifest["jobs"]:
        if job["config"]["task"] == "cliff" and job["config"]["learner"] != "with_trace":
            job["config"]["agent.target_period"] = 5
    Path("out/manifest.json").write_text(json.dumps(manifest))
    (note,) = notes(rlrun.load("out"), "right only inside the TD error")
    assert "no_trace" in note
    assert "TD +" not in note


def test_corrected_rows_merge_only_with_old_ones(old_folder, cli):
    run(*OLD_COMMANDS[0].split(), alpha=0.001, out="new", **OLD_KEYS)
    assert "Repeat its command with out=out first" in cli("merge", "new", "out", "out=both", status=2)
    assert "what may be wrong" in cli("merge", "out", "out", "out=old", "plots=false")
    run(*OLD_COMMANDS[0].split(), out="out", **OLD_KEYS)
    cli("merge", "new", "out", "out=both", "plots=false")
