"""Learning on continuing tasks: the reward rate, centred errors, and what is refused."""

from typing import NamedTuple

import numpy as np
import pytest

import rlrun
from rlrun import InputError
from rlrun.learners import LearnedScalar, Scalar, Weights, td_error
from tests.docs.pages import save_files_of
from tests.figure_checks import drawn_texts
from tests.helpers import ROOT, assert_near, planned, run, scores_of

ERRANDS = {"task": "file", "task.path": "mine/errands.yaml"}
ERRANDS_CONTROL = ERRANDS | {"target": "one_step_q"}
NETWORK = {"network": "mlp", "network.hidden": [8]}


@pytest.fixture(autouse=True)
def manual_files(in_empty_folder):
    save_files_of((ROOT / "docs" / "continuing.md").read_text(encoding="utf-8"))


def cycle(**keys):
    """Two states that take turns, and pay 11 and 9."""
    only_action = np.ones((2, 1))
    policies = {"behavior_policy": only_action, "target_policy": only_action}
    return rlrun.MDP([[[0, 1]], [[1, 0]]], [[11], [9]], start=[1, 0], **policies, **keys)


def means(results, metric):
    return results.curves[results.curves.metric == metric]["mean"].to_numpy()


def finals(results, metric):
    return results.runs[results.runs.metric == metric].final


@pytest.mark.parametrize(("target", "earned", "learned"), [("one_step_q", 2.633, 2.744), ("sarsa", 2.638, 2.640)])
def test_access_control_meets_a_separate_simulation(target, earned, learned):
    results = run(task="access_control", target=target, metrics=["reward_rate", "average_reward"])
    assert_near(finals(results, "reward_rate"), earned, source_runs=20)
    assert_near(finals(results, "average_reward"), learned, source_runs=20)


def test_off_policy_prediction_learns_the_target_policys_rate():
    results = run(**ERRANDS, runs=10, steps=100_000, alpha=2**-8, final_share=0.5)
    assert results.best.metric[0] == "centered_rmsve"
    assert results.best.final[0] < 0.01  # it starts above 1
    assert_near(finals(results, "average_reward"), 13 / 14)


@pytest.mark.parametrize(
    ("keys", "rate"),
    [
        ({"agent.replay": 2, "target": "one_step_q"}, 1),
        ({"target": "expected_sarsa", "target.policy": "task", "exploration": "behavior"}, 13 / 14),
    ],
)
def test_control_learns_the_true_rate_and_values(keys, rate):
    scores = scores_of(**ERRANDS | keys, steps=5000, metrics=["centered_rmsve", "average_reward"])
    assert scores["centered_rmsve"].final[0] < 1e-6
    assert scores["average_reward"].final[0] == pytest.approx(rate)


def test_a_network_with_batches_learns_the_best_rate():
    scores = scores_of(**ERRANDS_CONTROL, **NETWORK, steps=8000, agent__batch=4, agent__target_period=10)
    assert scores["average_reward"].final[0] == pytest.approx(1, abs=0.02)


class Centring(NamedTuple):
    w: Weights
    mean_reward: Scalar


def simple_centring(s: Centring, t, p) -> Centring:
    surprise = td_error(s.w, t) - s.mean_reward
    return Centring(s.w + p.alpha * surprise * t.x, (1 - p.eta) * s.mean_reward + p.eta * t.reward)


def test_centred_values_are_scored_by_their_differences():
    """Its values end near ±1/1.9, and the true ones are 100 more. The mean reward swings by η/2, which costs ~0.001."""
    keys = {"learner": simple_centring, "alpha": 0.1, "eta": 0.005, "steps": 10_000}
    scores = scores_of(task=cycle(gamma=0.9), **keys, metrics=["centered_rmsve", "rmsve"])
    assert scores["centered_rmsve"].final[0] == pytest.approx(0.005 / (2 - 0.005) / 1.9, rel=0.01)
    assert scores["rmsve"].final[0] == pytest.approx(100, abs=0.01)


def centred_by_hand(values, true_values, state_weights):
    errors = values - true_values
    return np.sqrt(np.sum(state_weights * (errors - np.sum(state_weights * errors)) ** 2))


@pytest.mark.parametrize(
    "keys",
    [
        {"task": "collision", "learner": "td"},
        {"task": "random_walk19", "learner": "td", "engine": "arrays"},
        {"task": "rooms", "learner": "td"} | NETWORK,
        {"task": "access_control", "agent.evaluate_every": 100},
    ],
    ids=["lanes", "table", "network", "control"],
)
def test_the_centred_error_is_its_definition(keys):
    results = run(**keys, runs=1, steps=300, every=100, metrics=["centered_rmsve", centred_by_hand])
    assert means(results, "centered_rmsve") == pytest.approx(means(results, "centred_by_hand"), rel=1e-6)


@pytest.mark.parametrize(
    ("keys", "tolerance"),
    [
        (ERRANDS | {"engine": "lanes", "step_rule": "adam"}, 1e-9),
        (ERRANDS | {"engine": "arrays", "step_rule": "decay"}, 1e-9),
        (ERRANDS | NETWORK, 1e-4),
        (ERRANDS | {"target": "double_q", "agent.replay": 2, "agent.target_period": 7}, 1e-9),
        (ERRANDS_CONTROL | NETWORK | {"agent.batch": 4, "agent.warmup": 10}, 1e-4),
    ],
    ids=["lanes", "arrays", "network", "replay", "batches"],
)
def test_a_learned_scalar_is_the_same_in_numpy(keys, tolerance):
    keys = keys | {"steps": 100, "metrics": ["average_reward", "centered_rmsve"]}
    expected = scores_of(**keys | {"engine": "numpy"})
    assert expected["average_reward"].final[0] > 0
    for name, scores in scores_of(**keys).items():
        assert scores.curve == pytest.approx(expected[name].curve, rel=tolerance, nan_ok=True)


def imbalance(w, average_reward):
    return average_reward - 0.125 * w.sum()


def test_in_a_table_the_rate_is_eta_times_the_sum_of_the_values():
    results = run(**ERRANDS_CONTROL, agent__replay=2, runs=1, steps=500, metrics=[imbalance, "average_reward"])
    assert means(results, "average_reward")[-1] > 0.5
    assert means(results, "imbalance") == pytest.approx(0, abs=1e-12)


class Averaging(NamedTuple):
    w: Weights
    mean_reward: LearnedScalar


def averaging(s: Averaging, t, p) -> Averaging:
    return Averaging(s.w + p.alpha * td_error(s.w, t) * t.x, s.mean_reward + p.beta * (t.reward - s.mean_reward))


def test_neither_tilings_nor_adam_rescale_a_learned_scalars_step():
    keys = {"learner": averaging, "alpha": 0.01, "beta": 0.25, "step_rule": "adam", "target": "one_step_q"}
    scores = scores_of(task="mountain_car", **keys, steps=4, metrics=["mean_reward"])
    assert scores["mean_reward"].curve[0] == pytest.approx(0.75 ** np.arange(1, 5) - 1)


def test_a_continuing_task_is_never_cut_off():
    """A cut at 10,000 steps would go back to the start, which pays."""
    once = rlrun.MDP([[[0, 1]], [[0, 1]]], [[1], [0]], gamma=0.9, start=[1, 0], continuing=True)
    scores = scores_of(task=once, steps=30_000, every=10_000)
    assert scores["reward_rate"].curve[0].tolist() == [1 / 10_000, 0, 0]


def test_the_reward_rate_of_episodes_is_their_return_over_their_length():
    scores = scores_of(task="cliff", episodes=12, every=4, metrics=["reward_rate", "return", "length"])
    assert scores["reward_rate"].curve == pytest.approx(scores["return"].curve / scores["length"].curve)
    assert scores["reward_rate"].auc == pytest.approx(scores["return"].auc / scores["length"].auc)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"learner": "td"}, "learner=td learns no reward rate"),
        ({"learner": "actor_critic"}, "learner=actor_critic learns no reward rate"),
        ({"episodes": 5}, "no episodes to count"),
        ({"task.max_steps": 5}, "task.max_steps"),
        ({"exploration.final_epsilon": 0, "exploration.decay_episodes": 5}, "decay_episodes"),
        ({"exploration": "bootstrapped"}, "exploration=bootstrapped draws"),
        ({"agent.evaluation_episodes": 5}, "agent.evaluation_episodes"),
        ({"agent.scale_rewards": True}, "agent.scale_rewards"),
        ({"target": "n_step_q", "target.n": 3}, "one-step targets"),
        ({"metrics": ["return"]}, "no return here: this task is continuing"),
        ({"metrics": ["evaluation_return"]}, "no evaluation_return here"),
        ({"metrics": ["greedy_value"]}, "add up without end"),
        ({"metrics": ["rmsve"]}, "up to a constant"),
        (ERRANDS | {"metrics": ["rmsve"]}, "up to a constant"),
        (ERRANDS | {"learner": "gemetd"}, "learner=gemetd learns no reward rate"),
        (ERRANDS | {"episodes": 5}, "no episodes to count"),
    ],
)
def test_refusals(keys, complaint):
    with pytest.raises(InputError, match=complaint):
        planned(**{"task": "access_control"} | keys)


@pytest.mark.parametrize(
    ("keys", "metrics"),
    [
        ({}, ["centered_rmsve", "rmsve", "emphasis_error"]),
        ({"target": "sarsa"}, ["reward_rate", "centered_rmsve"]),
        ({"learner": "actor_critic"}, ["reward_rate"]),
        ({"learner": "offpac"}, ["objective"]),
    ],
)
def test_the_defaults_with_a_discount(keys, metrics):
    problem = planned(**ERRANDS, **keys, task__gamma=0.9).problem
    assert problem.unit == "step"
    assert list(problem.metrics) == metrics


def test_separate_parts_leave_control_its_rate_but_stop_prediction():
    transitions = np.array([np.eye(3), np.roll(np.eye(3), 1, axis=1)])  # stay, or move on
    arrays = {"transitions": transitions, "axes": ("action", "state", "next_state"), "rewards": [[1, 0]] * 3}
    policies = {"behavior_policy": np.full((3, 2), 0.5), "target_policy": [[1, 0]] * 3}
    task = rlrun.MDP(**arrays, **policies, gamma=1, start=[1, 0, 0], continuing=True)
    assert list(planned(task=task, target="sarsa").problem.metrics) == ["reward_rate", "average_reward"]
    with pytest.raises(InputError, match="target policy never leads from state 1 to state 0"):
        planned(task=task)


def test_analyze_gives_the_exact_rates(cli):
    assert "Optimal  2.74764" in cli("analyze", "task=access_control")
    errands = ["analyze", "task=file", "task.path=mine/errands.yaml"]
    rates = "Optimal 1 Uniform 0.8 Behaviour 0.8 Target 0.928571"
    assert rates in " ".join(cli(*errands).split())
    with_discount = " ".join(cli(*errands, "task.gamma=0.9").split())
    assert rates in with_discount
    assert "TD(0) fixed point" in with_discount
    assert "lmbda has no effect" in cli(*errands, "lmbda=0.5", status=2)
    assert "task=cliff is for control" in cli("analyze", "task=cliff", status=2)


def level_of(results, metric):
    _, level = rlrun.plots.curves(results, metric=metric, levels=True).axes[0].lines
    return level.get_ydata()[0]


def test_a_rate_of_scaled_rewards_is_not_drawn_beside_the_exact_one():
    keys = {"task.gamma": 0.9, "learner": "differential_td", "agent.scale_rewards": True}
    results = run(**ERRANDS_CONTROL | keys, runs=1, steps=100)
    assert level_of(results, "reward_rate") == pytest.approx(1)
    with pytest.raises(rlrun.InputError, match="no exact level"):
        rlrun.plots.curves(results, metric="average_reward", levels=True)


def test_the_figures_compare_what_can_be_compared():
    results = run(task=cycle(gamma=1, continuing=True), runs=1, steps=5000, alpha=0.1)
    true, *_, learned = rlrun.plots.values(results).axes[0].lines
    assert true.get_ydata() == pytest.approx([0.5, -0.5])
    assert learned.get_ydata() == pytest.approx([0.5, -0.5])  # the weights themselves are about 40
    assert level_of(results, "average_reward") == pytest.approx(10)

    results = run(**ERRANDS_CONTROL, runs=1, steps=100)
    assert level_of(results, "reward_rate") == pytest.approx(1)
    figure = rlrun.plots.action_values(results)
    assert {"home", "market", "greedy"} <= {text.get_text() for text in drawn_texts(figure)}
