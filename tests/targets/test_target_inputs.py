"""What a target reads and returns in an agent: indices, probabilities, and the online and the target network."""

import numpy as np
import pytest

import rlrun
from rlrun.seeds import Run
from rlrun.targets import ActionReturn, Greedy
from rlrun.training.training import Watch
from tests.helpers import curve, planned, run

CLIFF = {"task": "cliff", "task.max_steps": 30, "episodes": 3, "runs": 1, "metrics": ["q_mean"]}


def counts_from_the_end(rewards, discounts, actions, q_next) -> ActionReturn:
    return ActionReturn(rewards[0] + 0.5 * q_next[-1, actions[0] - 4], discounts[0], action=Greedy(q_next[0]))


def counts_from_the_start(rewards, discounts, actions, q_next) -> ActionReturn:
    return ActionReturn(rewards[0] + 0.5 * q_next[0][actions[0]], discounts[0], action=Greedy(q_next[0]))


def looks_too_far(rewards, discounts, actions, q_next, offset: int = 4) -> ActionReturn:
    return ActionReturn(rewards[0] + q_next[0, actions[0] + offset], discounts[0], action=0)


def mixes(rewards, discounts, q_next, first=1.0, second=1.0) -> ActionReturn:
    return ActionReturn(rewards[0], discounts[0], action=np.array([first, second, 0.0, 0.0]))


def test_a_negative_index_counts_from_the_end():
    expected = curve(target=counts_from_the_start, engine="numpy", **CLIFF)
    assert curve(target=counts_from_the_end, **CLIFF) == pytest.approx(expected)


@pytest.mark.parametrize("engine", ["auto", "numpy"])
@pytest.mark.parametrize("offset", [4, 10**8, -8])
def test_an_index_past_the_end_is_an_error(offset, engine):
    with pytest.raises((rlrun.InputError, rlrun.JobsFailed), match=r"test_target_inputs.py, line \d+"):
        run(target=looks_too_far, target__offset=offset, engine=engine, **CLIFF)


@pytest.mark.parametrize("engine", ["auto", "numpy"])
@pytest.mark.parametrize(("first", "second"), [(1, 1), (0, 0), (2, -1)])
def test_probabilities_must_be_probabilities(first, second, engine):
    with pytest.raises((rlrun.InputError, rlrun.JobsFailed), match="negative or do not sum to 1"):
        run(target=mixes, target__first=first, target__second=second, engine=engine, **CLIFF)


def test_double_dqn_with_one_action_moves_as_dqn_does():
    """Before the eleventh episode the value has taken ten steps of 0.1 toward 1."""
    task = rlrun.MDP(np.eye(2, k=1)[:, None], [[1], [0]], 0.9, [1, 0], terminal=[1])
    keys = {"network": "mlp", "network.hidden": [], "step_rule": "constant", "agent.warmup": 0, "alpha": 0.1}
    found = curve(task=task, target="double_dqn", metrics=["q_max"], episodes=11, runs=1, **keys)
    assert found[0, -1] == pytest.approx(1 - 0.9**10, abs=1e-6)


def frozen_gap(rewards, discounts, q, q_frozen) -> ActionReturn:
    return ActionReturn(rewards[0] + q_frozen[0].max() - q[0].min(), 0.0, action=0)


def by_hand(steps, target, period):
    """A table that learns from some steps, at α = 0.5 and γ = 0.9."""
    online, frozen = np.zeros((2, 4, 3))
    for time, step in enumerate(steps, 1):
        if target == "double_dqn":
            G = step.reward + 0.9 * frozen[step.next_state, online[step.next_state].argmax()]
        elif target == "one_step_q":
            G = step.reward + 0.9 * frozen[step.next_state].max()
        else:
            G = step.reward + frozen[step.state].max() - online[step.state].min()
        online[step.state, step.action] += 0.5 * (G - online[step.state, step.action])
        if time % period == 0:
            frozen = online.copy()
    return online


@pytest.mark.parametrize("target", ["double_dqn", frozen_gap])
def test_the_online_and_the_target_values_are_those_of_a_hand_computation(target):
    """Rewards are positive and differ, so actions tie only while a state's online and target values are all 0."""
    rng = np.random.default_rng(0)
    task = rlrun.MDP(rng.dirichlet(np.ones(4), (4, 3)), rng.uniform(1, 2, (4, 3)), 0.9, [1, 0, 0, 0])
    keys = {"task": task, "target": target, "steps": 200, "alpha": 0.5, "agent.target_period": 25}
    keys |= {"exploration": "epsilon_greedy", "exploration.epsilon": 1}
    problem = planned(**keys).problem
    trainings = problem.start(np.array([[0.5, 0.0]]), [Run(0, 0)], Watch(), np.zeros(1, bool))
    training = next(trainings)
    steps = []
    for time in range(200):
        training.advance_to(time + 1)
        steps.append(training.trial.agent.window[time].copy())
    learned = training.snapshot(0, 0).fields["w"][0]
    assert learned == pytest.approx(by_hand(steps, target, period=25), rel=1e-12)
    assert learned != pytest.approx(by_hand(steps, "one_step_q", period=25), rel=1e-3)


def test_double_dqn_on_batches_of_a_network():
    keys = {"task": "cartpole", "network": "mlp", "network.hidden": [8], "steps": 300, "runs": 1, "alpha": 0.01}
    keys |= {"metrics": ["td_error"], "agent.warmup": 0, "agent.batch": 4}
    double, single = (curve(target=target, **keys) for target in ("double_dqn", "one_step_q"))
    assert double != pytest.approx(single, rel=1e-3)
    # A target network that is copied at every step is the online one.
    keys["agent.target_period"] = 1
    assert curve(target="double_dqn", **keys).tolist() == curve(target="one_step_q", **keys).tolist()


def compares_neighbours(rewards, discounts, q, q_frozen, q_next, q_next_online, n=3, most_gap=1e9) -> ActionReturn:
    """A step's next state is the following step's own, so each network must give it the same values both ways."""
    for t in range(1, len(rewards)):
        assert np.abs(q_frozen[t] - q_next[t - 1]).max() < 1e-5
        assert np.abs(q[t] - q_next_online[t - 1]).max() < 1e-5
        assert np.abs(q[t] - q_frozen[t]).max() < most_gap, "the networks differ"
    return ActionReturn(rewards[0], discounts[0], action=Greedy(q_next_online[0]))


@pytest.mark.parametrize(
    "more", [{"engine": "numpy"}, {"network": "mlp", "network.hidden": [8], "agent.batch": 4}], ids=["tiles", "network"]
)
def test_both_networks_values_hold_with_heads_priors_replay_and_n_steps(more):
    keys = {"task": "cartpole", "target": compares_neighbours, "steps": 70, "runs": 1}
    keys |= {"exploration": "bootstrapped", "exploration.heads": 3, "alpha": 0.01, "metrics": ["td_error"]}
    keys |= {"agent.replay": 2, "agent.target_period": 30, "agent.warmup": 0} | more
    assert np.isfinite(run(**keys).summary.auc).all()
    with pytest.raises((rlrun.InputError, rlrun.JobsFailed), match="the networks differ"):
        run(target__most_gap=1e-3, **keys)


@pytest.mark.parametrize(("target", "name"), [("double_dqn", "q_next_online"), (frozen_gap, "q_frozen")])
def test_a_target_that_tells_the_networks_apart_has_a_notice_if_there_is_only_one(target, name):
    assert f"reads {name}, which with no target network" in planned(task="cliff", target=target).notices[0]
    assert planned(task="cliff", target=target, agent__target_period=10).notices == []
