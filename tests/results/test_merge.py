"""`rlrun merge` gives what one command would have, or refuses."""

import shutil
from pathlib import Path

import pytest

import rlrun
from tests.helpers import REFERENCE, assert_same_numbers
from tests.provenance.test_evidence import OWN, PAID, TASK, write
from tests.provenance.test_provenance import commands, contents, project  # noqa: F401


def folder(out, **keys):
    return rlrun.run(**OWN | {"learner": "first", "out": out} | keys)


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        ({"alpha": [0.01, 0.02]}, {"alpha": [0.02, 0.04]}, {"alpha": [0.01, 0.02, 0.04]}),
        ({}, {"learner": "td", "alpha": 0.01}, {"learner": ["first", "td"], "alpha": 0.01}),
        ({}, {"task": "rooms"}, {"task": ["collision", "rooms"]}),
        ({"task.gamma": 0.8}, {"task.gamma": 0.9}, {"task.gamma": [0.8, 0.9]}),
        ({}, {"runs": 4}, {"runs": 4}),
    ],
)
def test_merged_folders_equal_one_sweep(first, second, both, cli):
    folder("a", **first)
    folder("b", **second)
    before = contents("a"), contents("b")
    cli("merge", "a", "b", "out=c", "plots=false")
    assert (contents("a"), contents("b")) == before
    assert commands("c")[:-1] == [*commands("a"), *commands("b")]
    shutil.rmtree("a")
    shutil.rmtree("b")
    assert_same_numbers(rlrun.load("c"), folder(None, **both))
    assert "has the same scores" in cli("rerun", "c", "out=d", "plots=false")
    stored = contents("c/store")
    assert_same_numbers(folder("c", **both), rlrun.load("d"))
    assert contents("c/store") == stored


@pytest.mark.parametrize(
    ("keys", "reward", "message"),
    [
        ({"seed": 1}, 2, "seed is 0 in the first and 1 in the second"),
        ({"steps": 60, "learner": "td"}, 2, "steps is 50 in the first and 60 in the second"),
        ({"runs": 3, "alpha": 0.5}, 2, "Repeat the command of a with runs=3"),
        ({"alpha": 0.5}, 3, "learner=first is not the same"),
        ({"task": "rooms", "metrics": ["rmsve"]}, 3, "learner=first is not the same"),
    ],
)
def test_what_conflicts_is_refused(keys, reward, message, cli):
    folder("a")
    write("mine/payment.py", f"REWARD = {reward}\n")
    folder("b", **keys)
    assert message in cli("merge", "a", "b", "out=c", status=2)
    assert not Path("c").exists()


def test_merge_and_rerun_draw_their_folders(cli):
    folder("a")
    cli("merge", "a", "a", "out=merged")
    cli("rerun", "a", "out=again")
    assert list(Path("merged/plots").glob("*.png"))
    assert list(Path("again/plots").glob("*.png"))


def test_two_tasks_of_one_name_are_refused(cli):
    for out, learner, reward in (("a", "td", 1), ("b", "tdrc", 2)):
        write("mine/task/paid.py", TASK.format(top="", reward=reward))
        rlrun.run(learner=learner, **PAID | {"out": out})
    assert "task=paid is not the same" in cli("merge", "a", "b", "out=c", status=2)


def test_other_numbers_for_one_setting_are_refused(monkeypatch, cli):
    folder("a")
    monkeypatch.setattr("rlrun.sweep.compute.Run", lambda seed, *rest: rlrun.seeds.Run(seed + 1, *rest))
    folder("b")
    assert "other numbers for the same settings" in cli("merge", "a", "b", "out=c", status=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a", "out=c"], "two or more"),
        (["a", "b"], "two or more"),
        (["a", "b", "out=a"], "would change a"),
        (["a", "b", "out=b/inner"], "would change b"),
        (["a", "a", "out=b"], "already holds results"),
        (["a", "b", "out=mine"], "not a results folder"),
        (["a", "nowhere", "out=c"], "not a results folder"),
    ],
)
def test_a_wrong_merge_is_refused(words, message, cli):
    folder("a")
    shutil.copytree("a", "b")
    before = contents(".")
    assert message in cli("merge", *words, status=2)
    assert contents(".") == before


def test_a_folder_of_format_1_merges_with_a_new_one(cli):
    shutil.copytree(REFERENCE / "format_1", "a")
    old = rlrun.load("a").summary
    metrics = list(old.query("learner == 'td' and task == 'collision'").metric.unique())
    new = rlrun.run(learner="td", alpha=0.001, steps=200, every=50, runs=3, plots=False, out="b").summary
    assert list(new.metric) == metrics
    cli("merge", "a", "b", "out=c", "plots=false")
    merged = rlrun.load("c").summary
    assert len(merged) == len(old) + len(new)
    for part in (old, new):
        assert len(merged.merge(part, on=["setting_id", "metric", "auc"])) == len(part)
