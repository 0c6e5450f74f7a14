"""Control results against exact values, and against independent simulations within sampling error."""

import numpy as np
import pytest

from rlrun.compiler import compiled
from rlrun.tasks.cliff import cliff
from rlrun.tasks.exact import epsilon_optimal_policy
from rlrun.tasks.short_corridor import short_corridor
from rlrun.training.measures.policy_value import PolicyValue
from tests.helpers import assert_near, run


def value(task, policy):
    found = PolicyValue(task.world.model, task.world.model.start, gamma=1.0, max_steps=10)
    found.policy[:] = policy
    return compiled(PolicyValue.__call__)(found, np.zeros(1, bool))


def test_exact_values_of_the_cliff_and_the_corridor():
    task = cliff()
    assert value(task, epsilon_optimal_policy(task.world.model, 1.0, 0.0, "")) == pytest.approx(-13)
    for right, expected in ((2 - np.sqrt(2), -11.657), (0.95, -44.21), (0.05, -82.11)):
        assert value(short_corridor(), np.tile([1 - right, right], (3, 1))) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("target", "early", "late"),
    [("sarsa", -71.0, -27.1), ("one_step_q", -80.7, -50.2), ("expected_sarsa", -56.0, -20.7)],
)
def test_cliff(target, early, late):
    keys = {"task": "cliff", "target": target, "metrics": ["return"], "final_share": 0.2}
    assert_near(run(episodes=100, **keys).runs.auc, early, source_runs=100)
    assert_near(run(**keys).runs.final, late, source_runs=100)


@pytest.mark.parametrize(("target", "share"), [("one_step_q", 0.121), ("double_q", 0.068)])
def test_maximization_bias(target, share):
    results = run(task="max_bias", target=target, metrics=["left"], final_share=0, runs=2000)
    assert_near(results.runs.final, share, source_runs=10_000)


@pytest.mark.parametrize(("n", "steps"), [(1, 283), (4, 229)])
def test_mountain_car(n, steps):
    assert_near(run(task="mountain_car", target__n=n, episodes=50, metrics=["length"]).runs.auc, steps, 100, 0.5)


def test_the_ensemble_solves_deep_sea_and_epsilon_greedy_does_not():
    keys = {"task.size": 20, "runs": 8, "episodes": 600, "metrics": ["episodes_to_solve"]}
    runs = run(task="deep_sea", exploration=["epsilon_greedy", "bootstrapped"], **keys).runs
    assert (runs.final[runs.exploration == "epsilon_greedy"] == 600).all()
    assert_near(runs.final[runs.exploration == "bootstrapped"], 326, source_runs=20)


def test_only_an_actor_nears_the_short_corridors_optimum():
    actor, values = run(task="short_corridor", learner=["actor_critic", "td"], metrics=["policy_value"]).summary.final
    assert -12 < actor < -11.656
    assert values < -44


def test_an_entropy_bonus_pulls_the_policy_toward_uniform():
    results = run(task="short_corridor", entropy=1000, runs=5, episodes=100, metrics=["policy_value"])
    assert results.summary.final.item() == pytest.approx(-12, abs=0.1)  # the uniform policy's value


@pytest.mark.parametrize("learner", ["gtd", "tdrc"])
def test_gradient_learners_find_the_cliffs_optimal_path(learner):
    assert (
        run(task="cliff", learner=learner, runs=20, episodes=1500, metrics=["greedy_value"]).runs.final.median() == -13
    )
