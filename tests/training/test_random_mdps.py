"""Seeded properties: on random MDPs, what is solved for is what a simulation finds."""

import numpy as np
import pytest

from rlrun.tasks.exact import optimal_action_values
from rlrun.tasks.random_mdp import random_mdp
from tests.helpers import assert_near, planned, run, transitions

pytestmark = pytest.mark.parametrize("seed", range(4))


def keys(seed, **more):
    return {"task": "random_mdp", "task.seed": seed, "task.states": 5 + 2 * seed, "task.gamma": 0.7, **more}


def test_distribution_and_emphasis_are_the_means_of_visits_and_the_follow_on_trace(seed):
    problem = planned(**keys(seed, steps=5000)).problem
    task, shares, follow_ons = problem.setup.task, [], []
    for number in range(30):
        steps, F, rho, traces = transitions(problem, number), 0.0, 0.0, []
        for gamma, next_rho in steps[["gamma", "rho"]].tolist():
            F, rho = gamma * rho * F + 1, next_rho
            traces.append(F)
        shares.append(np.bincount(steps["state"], minlength=len(task.d)) / len(steps))
        follow_ons.append(np.bincount(steps["state"], traces, len(task.d)) / len(steps))
    for state, (d, m) in enumerate(zip(task.d, problem.setup.emphasis[0], strict=True)):
        assert_near(np.array(shares)[:, state], d)
        assert_near(np.array(follow_ons)[:, state], d * m)


def test_true_values_are_mean_returns(seed):
    task, rng = random_mdp(states=6, gamma=0.7, seed=seed)[0], np.random.default_rng(seed)
    model = task.model
    chances = (model.state == np.arange(6)[:, None]) * model.flow(task.target_policies[0].policy)
    states, returns, alive = np.repeat(np.arange(6), 2000), 0.0, True
    for step in range(40):
        outcome = (chances.cumsum(axis=1)[states] < rng.random((len(states), 1))).sum(axis=1)
        returns = returns + 0.7**step * alive * model.reward[outcome]
        states = model.next_state[outcome]
        alive = alive & (states >= 0)
    for sampled, value in zip(returns.reshape(6, -1), task.exact_values[0].v, strict=True):
        assert_near(sampled, value)


@pytest.mark.parametrize(
    ("learner", "level"),
    [
        ({"learner": "lstd", "lmbda": 0.5}, "TD(0.5)"),
        ({"learner": "lsetd", "lmbda": 0.5, "beta": 0.7}, "ETD(0.5)"),
        ({"learner": "gemetd", "alpha": 0.0005, "gem_alpha": 0.005, "gem_beta": 0.01}, "GEM-ETD(gem_beta=0.01)"),
    ],
)
def test_learners_settle_at_their_exact_fixed_points(seed, learner, level):
    results = run(**keys(seed, task__feature_count=3, steps=500_000, runs=4, metrics=["rmsve"], **learner))
    found = results.detail(results.best.setting_id[0])
    levels = dict(zip(found["level_names"], found["levels"], strict=True))
    assert results.summary.final.item() == pytest.approx(levels[f"{level} fixed point"], abs=0.01)
    assert results.curves["mean"].min() >= levels["least possible"]


def test_q_learning_finds_the_optimal_values(seed):
    results = run(**keys(seed, target="one_step_q", exploration__epsilon=1, alpha=0.003, episodes=5000, runs=2))
    model = random_mdp(states=5 + 2 * seed, gamma=0.7, seed=seed)[0].model
    learned = results.detail(results.best.setting_id[0])["weights"][0, -1, 0]
    assert learned == pytest.approx(optimal_action_values(model, 0.7), abs=0.06)
