"""A winner has learned something, wins in the right direction, and is shown with all that sets it apart."""

import numpy as np
import pytest

import rlrun
from tests.helpers import run


def one_step(reward):
    return rlrun.MDP([[[0, 1]], [[0, 0]]], rewards=[[reward], [0]], gamma=0.9, start=[1, 0], terminal=[1])


def origin(rng):
    return np.zeros(1)


def simulated_step(reward):
    def move(state, action, rng):
        return state, reward, True

    return rlrun.Simulation(origin, move, ranges=[[0, 1]], actions=["go"], gamma=0.9)


def weight_sum(w):
    return w.sum()


def my_epsilon_greedy(greedy, allowed, epsilon=0.1):
    return epsilon * allowed / allowed.sum() + (1 - epsilon) * greedy / greedy.sum()


@pytest.mark.parametrize("kind", [one_step, simulated_step])
def test_each_task_object_of_a_sweep_has_its_own_rows(kind):
    results = run(task=[kind(1.0), kind(5.0)], episodes=4, runs=2, metrics=["return"])
    assert results.best.final.tolist() == [1, 5]
    assert results.best.task.is_unique


def test_an_array_of_functions_with_one_name_is_refused():
    def with_epsilon(epsilon):
        def explore(greedy, allowed):
            return my_epsilon_greedy(greedy, allowed, epsilon)

        return explore

    with pytest.raises(rlrun.InputError, match="two choices called explore"):
        run(task="cliff", exploration=np.array([with_epsilon(0.1), with_epsilon(1.0)]))


def test_a_folder_of_task_objects_resumes_and_replays_each():
    keys = {"episodes": 4, "metrics": ["return"], "out": "tasks", "plots": False}
    run(task=[one_step(1), one_step(5)], runs=2, **keys)
    assert run(task=[one_step(1), one_step(5)], runs=3, **keys).summary.final.tolist() == [1, 5]
    loaded = rlrun.load("tasks")
    assert set(rlrun.replay(loaded, loaded.summary.setting_id[1]).curves.value) == {5}
    with pytest.raises(rlrun.InputError):
        run(task=[one_step(5), one_step(1)], runs=3, **keys)


def test_a_default_that_only_one_method_gets_is_in_the_tables():
    results = run(task="frozen_lake", exploration=["epsilon_greedy", my_epsilon_greedy], episodes=4, runs=2)
    keys = results.best.filter(like="exploration.").rename(columns=lambda name: name.partition(".")[2])
    assert keys.iloc[0].to_dict() == {"epsilon": 1, "final_epsilon": 0.1, "decay_episodes": 10_000}
    assert keys.iloc[1].dropna().to_dict() == {"epsilon": 0.1}
    assert r"decay\_episodes~=~10,000" in results.latex()


def test_a_targets_default_and_a_learners_are_in_the_tables(cli):
    printed = cli("-m", "task=cartpole", "target=sarsa,one_step_q", "episodes=2", "runs=2", "plots=false")
    assert "target.n=8" in printed
    table = run(task="cliff", learner=["td", "tdrc"], episodes=2, runs=2, metrics=["return"]).latex()
    assert r"$\alpha$~=~0.5" in table
    assert r"$\alpha$~=~0.25" in table


def test_length_ranks_each_task_in_its_own_direction():
    keys = {"episodes": 100, "runs": 2, "task.max_steps": 500, "metrics": ["length"]}
    best = run(task=["cartpole", "cliff"], alpha=[0, 0.1], **keys).best
    assert best.alpha.tolist() == [0.1, 0.1]
    assert best.better.tolist() == ["higher", "lower"]


def test_the_command_says_which_way_is_better(cli):
    printed = cli("task=cartpole", "episodes=2", "runs=2", "metrics=[length]", "plots=false")
    assert "(higher is better)" in printed


def test_a_diverged_agent_has_the_worst_length():
    summary = run(task="cartpole", alpha=1e6, episodes=20, runs=2, metrics=["length"]).summary
    assert (summary.diverged.item(), summary.auc.item()) == (2, -np.inf)


def stay_or_leave(stay, leave):
    chances, axes = [[[1, 0], [0, 1]], [[0, 0], [0, 0]]], ("state", "action", "next_state")
    return rlrun.MDP(chances, [[stay, leave], [0, 0]], 0.9, [1, 0], terminal=[1], axes=axes)


@pytest.mark.parametrize(
    ("stay", "leave", "better"), [(1, 0, "higher"), (0, -1, "higher"), (-1, 0, "lower"), (0, 1, "lower")]
)
def test_the_rewards_decide_whether_long_episodes_are_good(stay, leave, better):
    keys = {"episodes": 2, "runs": 1, "task.max_steps": 5, "metrics": ["length"]}
    assert run(task=stay_or_leave(stay, leave), **keys).best.better.item() == better


def test_length_cannot_rank_where_a_short_episode_may_be_good_or_bad():
    keys = {"task": "frozen_lake", "episodes": 2, "runs": 1, "metrics": ["length", "return"]}
    with pytest.raises(rlrun.InputError, match="length cannot rank"):
        run(alpha=[0, 0.1], **keys)
    assert run(**keys).best.better.item() == "neither"


@pytest.mark.parametrize(
    "keys",
    [
        {"steps": 2000, "agent.warmup": 50_000},
        {"steps": 2000, "agent.warmup": 2000},
        {"episodes": 4, "agent.warmup": 2000},
        {"steps": 2000, "agent.warmup": 1000, "agent.train_every": 1001},
        {"steps": 2000, "learner": "actor_critic", "agent.batch": 2001},
    ],
)
def test_a_run_that_could_never_learn_is_refused(keys):
    with pytest.raises(rlrun.InputError, match="Nothing would be learned"):
        run(task="cartpole", network="mlp", **keys)


def test_a_run_that_turns_out_to_learn_nothing_wins_nothing():
    """Ten episodes of one step. The cap on an episode's steps does not show that."""
    keys = {"task": one_step(1), "alpha": [0.1, 0.5], "episodes": 10, "runs": 2, "metrics": ["return"]}
    results = run(agent__warmup=10, **keys)
    assert results.best.empty
    assert results.comparisons.empty
    assert "learned nothing" in " ".join(results.notices)
    assert (results.curves["mean"] == 1).all()
    assert run(agent__warmup=10, **keys | {"metrics": [weight_sum]}).best.empty
    assert run(agent__warmup=[10, 9], **keys).best["agent.warmup"].tolist() == [9]


@pytest.mark.parametrize(("task", "parameters"), [("cartpole", 130), ("mountain_car_prediction", 105)])
def test_a_networks_weights_are_all_its_parameters(task, parameters):
    """4 or 2 inputs, two layers of 8, and 2 outputs or 1, all with biases."""
    keys = {"task.measured_states": 5, "measure_every": 50} if "prediction" in task else {"metrics": ["return"]}
    results = run("network.hidden=[8,8]", task=task, network="mlp", learner="td", runs=1, steps=200, **keys)
    setting_id = results.best.setting_id.item()
    weights = results.detail(setting_id)["weights"]
    assert weights.shape[2:] == (1, parameters)
    np.testing.assert_array_equal(weights, rlrun.replay(results, setting_id).states["w"])
