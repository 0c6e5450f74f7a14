"""Commands that a user of Hydra or a reader of the textbook would type, and that must simply run."""

import os
from pathlib import Path

import pytest
import yaml

import rlrun
from tests.helpers import assert_same_numbers, run, shell

SHORT = {"steps": 300, "runs": 2}


@pytest.mark.parametrize(
    ("asked", "spelt_out", "withdrawn"),
    [
        ("task=acrobot lmbda=0.9", "target.n=1", "target.n=8"),
        ("task=acrobot learner=etd", "target.n=1", "target.n=8"),
        ("task=cartpole agent.replay=1", "target=one_step_q", "target=sarsa"),
        ("task=deep_sea lmbda=0.5", "agent.replay=0 exploration=epsilon_greedy", "exploration=bootstrapped"),
        ("task=cartpole network=mlp lmbda=0.8", "agent.replay=0 agent.batch=null agent.target_period=0", "replay=1"),
    ],
)
def test_a_default_gives_way_to_what_was_asked_for(asked, spelt_out, withdrawn):
    results = run(*asked.split(), **SHORT)
    assert_same_numbers(results, run(*asked.split(), *spelt_out.split(), **SHORT))
    (notice,) = [notice for notice in results.notices if "runs without these defaults" in notice]
    assert withdrawn in notice


def test_a_default_gives_way_only_for_the_learner_that_needs_it(cli):
    configs = yaml.safe_load_all(cli("-m", "task=acrobot", "learner=td,etd", "--cfg", "job"))
    assert {config["learner"]: config["target.n"] for config in configs} == {"td": 8, "etd": 1}


def test_a_default_trace_gives_way_to_replay(cli):
    Path("mine/task").mkdir(parents=True)
    Path("mine/task/traced.yaml").write_text("defaults: [cliff]\nprotocol: {lmbda: 0.9}")
    config = yaml.safe_load(cli("-cd", "mine", "task=traced", "agent.replay=2", "--cfg", "job"))
    assert (config["lmbda"], config["agent.replay"]) == ([0], 2)


@pytest.mark.parametrize(
    "words",
    [
        "task=acrobot lmbda=0.9 target.n=8",
        "task=cliff target=n_step_q lmbda=0.5",
        "task=cartpole network=mlp lmbda=0.8 agent.batch=16",
        "task=deep_sea lmbda=0.5 exploration.heads=5",
    ],
)
def test_what_was_asked_for_never_gives_way(words):
    with pytest.raises(rlrun.InputError, match="carries a trace"):
        run(*words.split(), **SHORT)


@pytest.mark.parametrize("start", ["# My baseline\n", "\ufeff"])
def test_a_package_line_that_hydra_would_ignore_is_named(cli, start):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/late.yaml").write_text(f"{start}# @package _global_\nruns: 2\n", encoding="utf-8")
    assert "must be the first line" in cli("-cd", "mine", "experiment=late", status=2)


def test_hydras_logging_can_be_turned_off_but_not_on():
    assert not run("hydra/job_logging=disabled", "hydra/hydra_logging=none", learner="td", **SHORT).notices
    (notice,) = run("hydra/job_logging=stdout", learner="td", **SHORT).notices
    assert notice.startswith("hydra/job_logging has no effect")


def test_the_override_dirname_follows_its_options(cli):
    options = ["exclude_keys=[threads]", "kv_sep=_", "item_sep=-"]
    words = [f"hydra.job.config.override_dirname.{option}" for option in options]
    words += ["threads=1", "runs=2", "learner=td", "hydra/job_logging=none", "out=${hydra.job.override_dirname}"]
    assert yaml.safe_load(cli(*words, "--cfg", "job", "--resolve"))["out"] == "learner_td-runs_2"


@pytest.mark.parametrize(
    ("sweep", "values"),
    [
        ("sort(range(0.1,0.4,0.1),reverse=true)", [0.3, 0.2, 0.1]),
        ("sort(range(0,10,3),reverse=true)", [9, 6, 3, 0]),
        ("sort(range(0.5,0,-0.2))", [0.1, 0.3, 0.5]),
        ("float(range(1,3))", [1, 2]),
    ],
)
def test_a_function_of_a_range_keeps_its_values(cli, sweep, values):
    assert yaml.safe_load(cli("-m", f"alpha={sweep}", "--cfg", "job"))["alpha"] == values


def test_a_mistyped_cpu_gets_a_message():
    done = shell("runs=1", "steps=10", env=os.environ | {"RLRUN_CPU": "hasswell"})
    assert (done.returncode, done.stderr) == (2, "rlrun: RLRUN_CPU=hasswell is not known. Did you mean haswell?\n")
