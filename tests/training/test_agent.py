"""The value agent's bookkeeping, on tasks small enough to follow by hand."""

from typing import NamedTuple

import numpy as np
import pytest

import rlrun
from rlrun.learners import Trace, Weights, td_error
from tests.helpers import curve, detail, run

# Three steps that pay 1, 2 and 3, with γ = 0.5.
LINE = rlrun.MDP(np.eye(4, k=1)[:, None], [[1], [2], [3], [0]], 0.5, [1, 0, 0, 0], terminal=[3])
CLIFF = {"task": "cliff", "episodes": 30, "runs": 2, "metrics": ["return"]}


def learned(**keys):
    return detail(**{"task": LINE, "alpha": 1, "episodes": 1, "runs": 1} | keys)["weights"][0, -1, 0, :3, 0].tolist()


@pytest.mark.parametrize("target", ["n_step_q", "sarsa"])
def test_returns_come_in_the_right_order(target):
    assert learned(target=target, target__n=5) == [2.75, 3.5, 3]


def test_rollouts_and_sliding_windows():
    assert learned(target="n_step_q", target__n=2) == [2, 2, 3]
    assert learned(target="n_step_q", target__n=2, target__window="sliding") == [2, 3.5, 3]


def test_a_time_limit_bootstraps_with_the_steps_really_taken():
    assert learned(target="n_step_q", task__max_steps=2, agent__initial_value=8) == [1 + 1 + 2, 2 + 4, 8]


def test_termination_wins_over_a_time_limit():
    assert learned(target="n_step_q", task__max_steps=3, agent__initial_value=8) == [2.75, 3.5, 3]


@pytest.mark.parametrize("cap", [2, 3])
def test_no_trace_crosses_an_episodes_end(cap):
    once, twice = (learned(target="sarsa", lmbda=1, task__max_steps=cap, episodes=count) for count in (1, 2))
    assert once == twice == ([2.75, 3.5, 3] if cap == 3 else [2, 2, 0])


def test_a_target_network_holds_its_values_until_it_is_copied():
    assert learned(episodes=2) == [2, 3.5, 3]
    assert learned(episodes=2, agent__target_period=100) == [1, 2, 3]
    assert learned(episodes=2, agent__target_period=3) == [2, 3.5, 3]


def test_nothing_is_learned_in_the_warm_up():
    assert learned(agent__warmup=2) == [0, 0, 3]


def test_replay_spreads_a_reward_within_one_episode():
    assert learned(agent__replay=50) == [2.75, 3.5, 3]


def test_watkins_trace_is_cut_by_an_exploratory_action():
    """Each of two steps has a good action and a bad one, which costs 1. Q(λ) must not charge it to the first step."""
    chances = np.repeat(np.eye(3, k=1)[:, None], 2, axis=1)
    task = rlrun.MDP(chances, [[0, 0], [0, -1], [0, 0]], 1, [1, 0, 0], terminal=[2])
    keys = {"task": task, "lmbda": 1, "alpha": 0.01, "exploration.epsilon": 1, "episodes": 5000, "runs": 1}
    assert detail(target="one_step_q", **keys)["weights"][0, -1, 0, 0] == pytest.approx([0, 0], abs=1e-6)
    assert detail(target="sarsa", **keys)["weights"][0, -1, 0, 0] == pytest.approx([-0.5, -0.5], abs=0.15)


class TraceState(NamedTuple):
    w: Weights
    z: Trace


def naive_q(s: TraceState, t, p) -> TraceState:
    z = t.gamma * p.lmbda * s.z + t.x
    return TraceState(w=s.w + p.alpha * td_error(s.w, t) * z, z=z)


def watkins_q(s: TraceState, t, p) -> TraceState:
    z = t.gamma * p.lmbda * (t.pi > 0) * s.z + t.x
    return TraceState(w=s.w + p.alpha * td_error(s.w, t) * z, z=z)


def test_a_learner_makes_its_own_cut():
    keys = CLIFF | {"target": "one_step_q", "alpha": 0.1, "lmbda": 0.9, "episodes": 10, "task.max_steps": 100}
    built_in = curve(learner="td", **keys)
    assert curve(learner=watkins_q, **keys) == pytest.approx(built_in)
    assert curve(learner=naive_q, **keys) != pytest.approx(built_in)


def test_a_mask_hides_a_transition_from_some_heads():
    keys = {"exploration": "bootstrapped", "exploration.heads": 400, "exploration.prior_scale": 0}
    weights = detail(task=LINE, alpha=1, episodes=1, runs=1, exploration__mask_probability=0.25, **keys)["weights"]
    assert (weights[0, -1, :, 2, 0] == 3).mean() == pytest.approx(0.25, abs=4 * np.sqrt(0.25 * 0.75 / 400))


def test_evaluation_follows_the_plurality_of_the_heads():
    found = detail(task="cliff", exploration="bootstrapped", exploration__heads=5, alpha=0, episodes=1, runs=1)
    votes = np.eye(4)[found["weights"][0, -1].argmax(axis=2)].sum(axis=0)[:36]
    assert ((found["greedy"][:36] > 0) == (votes == votes.max(axis=1, keepdims=True))).all()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"target": "n_step_q", "target.n": 1}, {"target": "one_step_q"}),
        ({"learner": "gtd", "eta": 0}, {"learner": "td"}),
        (
            {"learner": "tdrc", "tdrc_beta": 0, "eta": 0.01, "alpha": 0.25},
            {"learner": "gtd", "eta": 0.01, "alpha": 0.25},
        ),
        (
            {"exploration": "bootstrapped", "exploration.heads": 1, "exploration.prior_scale": 0},
            {"exploration": "greedy"},
        ),
        ({"exploration": "softmax", "exploration.temperature": 0}, {"exploration": "greedy"}),
        ({"engine": "numpy", "episodes": 3}, {"episodes": 3}),
        ({"metrics": ["return", "evaluation_return", "q_mean"], "agent.evaluate_every": 1}, {}),
    ],
    ids=str,
)
def test_identity(first, second):
    assert curve(**CLIFF | first).tolist() == curve(**CLIFF | second).tolist()


def test_an_evaluation_epsilon_of_0_is_not_taken_as_unset():
    keys = CLIFF | {"episodes": 500, "runs": 10, "exploration.epsilon": 0.5, "metrics": ["evaluation_return"]}
    assert curve(exploration__evaluation_epsilon=0, **keys)[0, -1] == -13
    assert curve(exploration__evaluation_epsilon=0.5, **keys)[0, -1] < -30


def test_an_agent_that_never_reaches_the_goal_is_cut_off():
    keys = {"task": "mountain_car", "alpha": 0, "episodes": 2, "runs": 2, "task.max_steps": 50}
    assert run(agent__evaluation_steps=30, **keys).summary.auc.tolist() == [50, -30]


def test_a_diverged_agent_gets_the_worst_score():
    results = run(**CLIFF | {"alpha": [0.5, 50]})
    assert results.summary.diverged.tolist() == [0, 2]
    assert results.summary.auc[1] == -np.inf
    assert results.best.alpha.item() == 0.5
