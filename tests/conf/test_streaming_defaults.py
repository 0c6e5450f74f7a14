"""What the streaming learners bring to network=mlp."""

from pathlib import Path

import pytest

from tests.helpers import curve, plan_of, run

PAPERS = {"step_rule": "constant", "network.activation": "leaky_relu", "network.init": "sparse"}
OFF = ("agent.replay", "agent.batch", "agent.warmup", "agent.target_period")


@pytest.mark.parametrize(
    ("task", "learner"),
    [
        *((task, "stream_td") for task in ("cartpole", "acrobot", "mountain_car", "catch", "deep_sea", "collision")),
        *((task, "stream_ac") for task in ("cartpole", "catch", "deep_sea", "pendulum", "mountain_car_continuous")),
    ],
)
def test_no_tasks_defaults_for_other_learners_reach_them(task, learner):
    plan = plan_of(task=task, network="mlp", learner=learner)
    (job,) = plan.jobs
    values = job.config | dict(zip(job.parameters, job.settings[0], strict=True))
    assert values.items() >= PAPERS.items()
    assert not any(values.get(key) for key in OFF)
    assert values["alpha"] == values.get("actor_alpha", 1) == values.get("target.n", 1) == 1
    assert values["lmbda"] == 0.8
    assert not plan.notices


def test_linear_features_need_no_notice_either():
    assert not plan_of(task="cartpole", learner="stream_td").notices


def test_a_task_that_has_no_use_for_a_default_takes_it_from_no_other():
    plan = plan_of(task="gym", task__id=["FrozenLake-v1", "CartPole-v1"], network="mlp", learner="stream_td")
    normalized = {job.config["task.id"]: bool(job.config.get("network.normalize")) for job in plan.jobs}
    assert normalized == {"FrozenLake-v1": False, "CartPole-v1": True}


def test_a_target_that_is_asked_for_keeps_its_n():
    (job,) = plan_of(task="catch", network="mlp", learner="stream_td", target="n_step_q", lmbda=0).jobs
    assert job.config["target.n"] == 5


def test_a_learner_that_inherits_the_file_has_the_same_defaults():
    Path("mine/learner").mkdir(parents=True)
    Path("mine/learner/own.yaml").write_text("defaults: [stream_td, _self_]", encoding="utf-8")
    keys = {"task": "cartpole", "network": "mlp", "steps": 2000, "runs": 1, "metrics": ["return"]}
    own, built_in = (run(config_dir="mine", learner=name, **keys) for name in ("own", "stream_td"))
    assert own.curves["mean"].equals(built_in.curves["mean"])


@pytest.mark.parametrize("learner", ["stream_td", "stream_ac"])
def test_they_learn_to_balance_the_pole(learner):
    """A random cart gets about 22, of 500."""
    keys = {"task": "cartpole", "network": "mlp", "runs": 4, "steps": 100_000, "every": 50_000, "metrics": ["return"]}
    assert curve(**keys, learner=learner)[0, -1] > 200
