"""Whole runs on networks. Single updates are in test_network_updates.py."""

from pathlib import Path

import numpy as np
import pytest

import rlrun
from tests.helpers import assert_same_numbers, curve, run

SMALL = {"network": "mlp", "network.hidden": [8], "runs": 4, "steps": 400, "every": 100}
AGENTS = {
    "prediction": {"task": "collision", "learner": "gemetd"},
    "Double DQN": {"task": "cartpole", "target": "double_dqn"},
    "Bootstrapped GEM-ETD": {"task": "deep_sea", "learner": "gemetd", "exploration.heads": 3},
    "A2C": {"task": "catch", "learner": "actor_critic", "agent.batch": 4},
    "continuous": {
        "task": "pendulum",
        "task.max_steps": 100,
        "learner": "actor_critic",
        "agent.evaluation_episodes": 1,
    },
}


@pytest.mark.parametrize("name", AGENTS)
def test_no_digit_depends_on_the_threads_or_on_resuming(name):
    keys = SMALL | AGENTS[name]
    run(**keys | {"runs": 2}, alpha=0.001, threads=1, out="out")
    resumed = run(**keys, alpha=[0.001, 0.01], threads=1, out="out")
    assert_same_numbers(resumed, run(**keys, alpha=[0.001, 0.01], threads=3))


@pytest.mark.parametrize("name", ["prediction", "continuous"])
def test_a_run_on_a_network_is_drawn(name):
    run(**SMALL | AGENTS[name], plots="auto", out="out")
    assert "<img" in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["prediction", "Double DQN", "A2C"])
def test_the_numpy_form_takes_the_same_steps(name):
    keys = SMALL | AGENTS[name] | {"runs": 1, "steps": 120, "every": 60}
    both = [run(**keys, engine=engine) for engine in ("auto", "numpy")]
    compiled, plain = (rlrun.replay(one, one.best.setting_id[0]).states["w"][0] for one in both)
    assert np.abs(compiled[-1] - compiled[0]).max() > 1e-3
    np.testing.assert_allclose(compiled, plain, atol=1e-4)


def test_an_actors_batch_is_the_mean_of_its_steps():
    """With steps this small the policy stands still, so both take the same actions."""
    keys = {"task": "catch", "network": "mlp", "network.hidden": [], "learner": "actor_critic", "target.n": 1}
    keys |= {"step_rule": "constant", "runs": 1, "episodes": 4, "alpha": 1e-6, "actor_alpha": 1e-6}
    both = [run(**keys, agent__batch=batch) for batch in (1, 9)]
    single, batched = (rlrun.replay(one, one.best.setting_id[0]).states["theta"][0, -1] for one in both)
    assert np.abs(single).max() > 1e-7
    np.testing.assert_allclose(9 * batched, single, atol=1e-10)


def test_a_sparse_start_keeps_a_tenth_of_each_units_weights_and_at_least_one():
    keys = SMALL | {"task": "cartpole", "network.hidden": [128, 30], "network.init": "sparse", "runs": 1}
    results = run(**keys, alpha=0, agent__replay=0, agent__batch=None, metrics=["return"])
    parameters = rlrun.agent(results, results.best.setting_id[0]).parameters
    for layer, kept in (1, 1), (2, 12), (3, 3):
        weights = parameters[f"weights_{layer}"]
        assert set(np.count_nonzero(weights, axis=0)) == {kept}
        assert np.abs(weights).max() <= len(weights) ** -0.5
        assert not parameters[f"biases_{layer}"].any()
    first = parameters["weights_1"]
    assert first.any(axis=1).all()  # the units do not all keep the same input
    assert first.min() < -0.4 and first.max() > 0.4


def test_the_defaults_learn():
    """A random paddle gets −0.6, and a random cart about 22. Linear TD stays above 0.3 on Collision."""
    assert curve(task="catch", network="mlp", runs=2, every=200)[0, -1] > 0.6
    assert curve(task="cartpole", network="mlp", runs=2, steps=50_000, every=10_000)[0, -1] > 100
    assert curve(task="collision", network="mlp", runs=2)[0, -1] < 0.2
    assert run(task="deep_sea", network="mlp", runs=2, metrics=["episodes_to_solve"]).best.final[0] < 300


def test_a_network_that_blows_up_has_diverged():
    summary = run(**SMALL, task="cartpole", step_rule="constant", alpha=[1e-4, 1e3], metrics=["return"]).summary
    assert summary.diverged.tolist() == [0, 4]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"network.hidden": [4096, 4096]}, "parameters, and the limit is 10,000,000"),
        ({"network.hidden": [2] * 101}, "101 layers"),
        ({"network.hidden": [3000, 3000], "exploration": "bootstrapped"}, "the limit is 400,000,000"),
        ({"lmbda": 0.9, "agent.replay": 1}, "agent.replay=0"),
    ],
)
def test_what_is_too_large_or_unsound_is_refused(cli, keys, message):
    assert message in cli("task=cartpole", "network=mlp", *(f"{key}={value}" for key, value in keys.items()), status=2)
