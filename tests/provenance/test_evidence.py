"""A stored result is reused only for the model, the environment and the code that made it."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import rlrun
from rlrun.problems.build import Builder
from rlrun.provenance.revisions import REVISIONS
from rlrun.results.manifest import Manifest
from rlrun.results.store import Store
from tests.helpers import REFERENCE, assert_same_numbers, run

TASK = """
from pathlib import Path
import numpy as np
import rlrun
{top}

def paid():
    transitions = np.zeros((2, 1, 2))
    transitions[0, 0, 1] = 1
    return rlrun.MDP(transitions, [[{reward}], [0]], gamma=0.9, start=[1, 0], terminal=[1]).build()
"""
LEARNERS = """
from typing import NamedTuple
from rlrun.learners import Parameters, Transition, Weights, td_error
import payment

class State(NamedTuple):
    w: Weights

def first(s: State, t: Transition, p: Parameters) -> State:
    return State(s.w + payment.REWARD * p.alpha * t.rho * td_error(s.w, t) * t.x)

def second(s: State, t: Transition, p: Parameters) -> State:
    return State(s.w + p.alpha * t.rho * td_error(s.w, t) * t.x)
"""
ENVIRONMENT = """
from pathlib import Path
import gymnasium as gym
import payment

class Once(gym.Env):
    action_space, observation_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def __init__(self):
        self.bonus = float(Path("reward.txt").read_text())

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, payment.REWARD + self.bonus, True, False, {}

gym.register("Once-v0", entry_point=Once)
"""
PAID = {
    "config_dir": "mine",
    "task": "paid",
    "runs": 2,
    "episodes": 3,
    "metrics": ["return"],
    "plots": False,
    "out": "out",
}
OWN = {"config_dir": "mine", "runs": 2, "steps": 50, "plots": False}


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def stored(folder="out"):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("store/*/*.npz")}


@pytest.fixture(autouse=True)
def project(in_empty_folder, monkeypatch):
    """Each test has its own modules."""
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path("mine").absolute())])
    write("reward.txt", "1")
    write("mine/payment.py", "REWARD = 1\n")
    write("mine/task/paid.yaml", "_target_: paid.py:paid\n")
    write("mine/learner/own.py", LEARNERS)
    for name in ("first", "second"):
        write(f"mine/learner/{name}.yaml", f"update: own.py:{name}\nalpha: 0.01\n")
    yield
    for name in ("payment", "once"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("top", "reward", "file", "text"),
    [
        ("", "float(Path('reward.txt').read_text())", "reward.txt", "100"),
        ("REWARD = np.loadtxt('reward.txt')", "REWARD", "reward.txt", "100"),
        ("from payment import REWARD", "REWARD", "mine/payment.py", "REWARD = 2\n"),
    ],
)
def test_a_task_whose_model_has_changed_is_refused(top, reward, file, text):
    write("mine/task/paid.py", TASK.format(top=top, reward=reward))
    assert run(**PAID).summary.auc.item() == 1
    write(file, text)
    for learner in ("td", "tdrc"):
        with pytest.raises(rlrun.InputError, match=r"task=paid has changed \(its .*reward"):
            run(learner=learner, **PAID)
    assert rlrun.load("out").summary.auc.item() == 1


def test_an_edit_that_leaves_the_model_as_it_is_costs_nothing():
    write("mine/task/paid.py", TASK.format(top="from payment import REWARD", reward="REWARD"))
    run(**PAID)
    before = stored()
    write("mine/payment.py", "REWARD = 2 - 1\n")
    assert not run(**PAID).notices
    assert stored() == before


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("mine/once.py", ENVIRONMENT.replace("+ self", "- self"), "the module once"),
        ("mine/payment.py", "REWARD = 2\n", "the module payment"),
        ("reward.txt", "2", "the file reward.txt"),
    ],
    ids=["code", "import", "data"],
)
def test_a_changed_environment_is_refused(file, text, message):
    keys = PAID | {"task": "gym", "task.id": "once:Once-v0"}
    write("mine/once.py", ENVIRONMENT)
    assert run(**keys).summary.auc.item() == 2
    assert "cannot know" in run(**keys).notices[0]
    write(file, text)
    with pytest.raises(rlrun.InputError, match=message):
        run(**keys)


@pytest.mark.filterwarnings("ignore:.*Overriding")
def test_an_environment_of_a_notebook_is_known_by_its_definitions():
    keys, cell = PAID | {"task": "gym", "task.id": "Once-v0"}, {"__name__": "__main__"}
    exec(ENVIRONMENT.replace("payment.REWARD", "PAY") + "PAY = 1", cell)
    run(**keys)
    exec("unrelated = 5", cell)
    run(**keys)
    exec("PAY = 2", cell)
    with pytest.raises(rlrun.InputError, match="the definition of PAY"):
        run(**keys)


def test_another_gymnasium_is_refused(monkeypatch):
    keys = {"task": "gym", "task.id": "MountainCar-v0", "runs": 1, "episodes": 1, "metrics": ["return"], "out": "out"}
    run(**keys)
    assert not run(**keys).notices
    monkeypatch.setattr("rlrun.provenance.sources._version", lambda package: "99")
    with pytest.raises(rlrun.InputError, match="the version of gymnasium"):
        run(**keys)


def test_an_edited_exploration_is_computed_anew():
    code = "import payment\nfrom rlrun.exploration import softmax_policy\n"
    code += "def own(q):\n    return softmax_policy(q, payment.REWARD / 4)\n"
    write("mine/exploration/own.py", code)
    write("mine/exploration/own.yaml", "_target_: own.py:own\n")
    keys = {"config_dir": "mine", "task": "cliff", "exploration": "own", "runs": 1, "episodes": 3}
    seen = [run(out="out", **keys).summary.auc[0]]
    for file, text in (("mine/payment.py", "REWARD = 2\n"), ("mine/exploration/own.py", code.replace("/ 4", "/ 2"))):
        write(file, text)
        assert_same_numbers(results := run(out="out", **keys), run(**keys))
        seen.append(results.summary.auc[0])
    assert len(set(seen)) == 3


@pytest.mark.parametrize("engine", ["auto", "numpy"])
def test_all_the_rows_of_an_edited_learner_are_computed_anew(engine):
    keys = OWN | {"engine": engine, "learner": "first"}
    before = run(alpha=[0.01, 0.02], out="out", **keys).summary
    write("mine/payment.py", "REWARD = 2\n")
    results = run(alpha=0.01, out="out", **keys)
    assert results.summary.auc.tolist() == run(alpha=[0.01, 0.02], **keys).summary.auc.tolist()
    assert any("superseded" in notice for notice in results.notices)
    assert rlrun.load("out/superseded/1").summary.auc.tolist() == before.auc.tolist()


def test_a_learner_that_is_out_of_reach_is_named():
    run(learner="first", out="out", **OWN)
    assert "learner=first" in run(learner="td", runs=2, steps=50, out="out").notices[0]


def test_a_built_in_is_computed_anew_only_with_a_new_revision(monkeypatch):
    run(learner="td", out="out", **OWN)
    before = stored()
    run(learner="td", out="out", **OWN)
    assert stored() == before
    monkeypatch.setitem(REVISIONS, "td", 99)
    run(learner="td", out="out", **OWN)
    assert not stored().keys() & before.keys()


@pytest.mark.parametrize(
    ("keys", "reward"), [({"runs": 500}, 1), ({"fresh_runs": 500}, 1), ({"alpha": [0.1, 0.2]}, 1), ({}, 2)]
)
def test_an_interrupted_command_leaves_finished_work_readable(keys, reward, monkeypatch):
    def put_one(store, *arguments, put=Store.put):
        put(store, *arguments)
        raise KeyboardInterrupt

    first = OWN | {"learner": "first", "fresh_runs": 2, "threads": 1, "out": "out"}
    finished = run(**first).best
    write("mine/payment.py", f"REWARD = {reward}\n")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "put", put_one)
        run(**first | keys)
    assert rlrun.load("out").runs_of(finished.setting_id[0]).auc.mean() == pytest.approx(finished.auc[0])
    if "alpha" not in keys:
        assert rlrun.load("out").best.equals(finished)
        write("mine/payment.py", "REWARD = 1\n")
        assert run(**first).best.equals(finished)


def test_a_command_that_finished_nothing_does_not_bind_the_folder(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "put", interrupt)
        run(learner="td", runs=50, steps=60, out="out")
    assert run(learner="td", runs=2, steps=50, out="out").summary.runs.item() == 2


def test_a_job_keeps_its_key_blocks_and_metrics_when_the_defaults_change(monkeypatch):
    def with_other_defaults(builder, job, new_problem=Builder.new_problem):
        problem = new_problem(builder, job.with_keys({"metrics": job.config["metrics"] or ["rmsve", "rmspbe"]}))
        problem.fingerprint, problem.runs_per_chunk = "other", 1
        return problem

    shutil.copytree(REFERENCE / "format_1", "out")
    before, rows = stored(), rlrun.load("out").summary
    monkeypatch.setattr(Builder, "new_problem", with_other_defaults)
    keys = {"learner": ["td", "gemetd"], "steps": 200, "every": 50, "runs": 3, "plots": False, "out": "out"}
    assert (
        rlrun.run(alpha=[0.03125, 8], **keys).summary.query("task == 'collision'").auc.tolist() == rows.auc[:6].tolist()
    )
    assert stored() == before
    wider = rlrun.run(alpha=0.001, **keys).summary
    assert len(wider) == len(rows) + 3
    assert len(wider.merge(rows, on=["setting_id", "metric", "auc"])) == len(rows)


def test_a_task_keeps_the_metrics_of_its_folder():
    write("mine/task/paid.py", TASK.format(top="", reward="1"))
    keys = {key: value for key, value in PAID.items() if key != "metrics"}
    for metrics in ("[return]", "[length, return]"):
        write("mine/task/paid.yaml", f"_target_: paid.py:paid\nprotocol: {{metrics: {metrics}}}\n")
        assert run(**keys).summary.metric.tolist() == ["return"]


def as_format_1(fingerprint=None):
    """Rewrite a folder of one job as format 1 had it, which recorded no more of the code than a learner's hash."""
    manifest = json.loads(Path("out/manifest.json").read_bytes())
    example = json.loads((REFERENCE / "format_1" / "manifest.json").read_bytes())
    (job,) = manifest["jobs"]
    hashes = [one["value"] for one in job["digests"] if one["kind"] == "arithmetic"]
    tds_hash = example["jobs"][0]["fingerprint"]
    job |= {
        "contents": job["inputs"],
        "fingerprint": fingerprint or (hashes[0] if hashes else tds_hash),
        "labels": {group: choice["label"] for group, choice in job["choices"].items()},
        "grids": [grid["crossed"] for grid in job["grids"]],
    }
    old = {name: job[name] for name in example["jobs"][0]}
    manifest |= {"format_version": 1, "jobs": [old]}
    write("out/manifest.json", json.dumps({name: manifest[name] for name in example}))
    Path("out/store", job["key"]).rename(Path("out/store", Manifest.read(Path("out")).jobs[0].key))


@pytest.mark.parametrize(("fingerprint", "reward"), [(None, 1), (None, 2), ("another hash", 1), ("another hash", 2)])
def test_a_users_learner_of_format_1_is_reused_only_with_the_same_hash(fingerprint, reward):
    run(learner="first", out="out", **OWN)
    as_format_1(fingerprint)
    before = stored()
    write("mine/payment.py", f"REWARD = {reward}\n")
    assert_same_numbers(run(learner="first", out="out", **OWN), run(learner="first", **OWN))
    assert (stored() == before) == (fingerprint is None and reward == 1)


@pytest.mark.parametrize("learner", ["td", "tdrc"])
def test_a_users_task_of_format_1_is_computed_anew(learner, capsys):
    write("mine/task/paid.py", TASK.format(top="", reward="float(Path('reward.txt').read_text())"))
    run(**PAID)
    as_format_1()
    write("reward.txt", "100")
    assert run(learner=learner, **PAID).summary.auc.tolist() == [100]
    assert "does not record all that task=paid was made from" in capsys.readouterr().err
    assert rlrun.load("out/superseded/1").summary.auc.item() == 1


def test_a_part_of_a_task_that_is_no_longer_listed_cannot_vouch_for_its_rows():
    write("mine/task/paid.py", TASK.format(top="", reward="1"))
    run(**PAID)
    before = stored()
    text = Path("out/manifest.json").read_text()
    write("out/manifest.json", text.replace('"name": "gamma"', '"name": "discount"'))
    assert run(**PAID).summary.auc.item() == 1
    assert not stored().keys() & before.keys()
