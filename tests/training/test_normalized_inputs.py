"""network.normalize, against TD written out in NumPy on observations that are known in advance."""

import pickle

import numpy as np
import pytest

import rlrun
from rlrun.tasks.features.observations import Observations
from rlrun.tasks.features.running import RunningStatistics
from tests.helpers import plan_of, run

LENGTH, STEPS, GAMMA, ALPHA = 5, 23, 0.5, 0.1
EPISODE = np.array([[time, 100 + 10 * time**2] for time in range(LENGTH)], float)
TRUE_VALUES = 2 * (1 - GAMMA ** np.arange(LENGTH, 0, -1))


def start(rng):
    return np.array([0.0, 100.0])


def move(state, action, rng):
    time = state[0] + 1
    return np.array([time, 100 + 10 * time**2]), 1.0, time == LENGTH


def only_action(state):
    return np.ones(1)


TASK = rlrun.Simulation(
    start, move, ranges=[[0, 5], [0, 400]], actions=1, gamma=GAMMA, target_policy=only_action, measured_states=10
)
LINEAR = {"task": TASK, "network": "mlp", "network.hidden": [], "network.normalize": True, "runs": 1, "steps": STEPS}
LINEAR |= {"learner": "td", "step_rule": "constant", "alpha": ALPHA}
ONLINE = {"target": "one_step_q", "agent": {"replay": 0, "batch": None, "warmup": 0, "target_period": 0}}


def standardized(observations, count):
    """By the first so many observations of a run."""
    seen = np.resize(EPISODE, (count, 2))
    variance = seen.var(axis=0, ddof=1) if count > 1 else 1
    return (observations - seen.mean(axis=0)) / np.sqrt(variance + 1e-8)


def td_weights():
    """Each observation is standardised when it arrives."""
    x = [standardized(EPISODE[time % LENGTH], time + 1) for time in range(STEPS + 1)]
    w = np.zeros(2)
    for time in range(STEPS):
        next_value = 0 if (time + 1) % LENGTH == 0 else w @ x[time + 1]
        w = w + ALPHA * (1 + GAMMA * next_value - w @ x[time]) * x[time]
    return w


@pytest.mark.parametrize("engine", ["auto", "numpy"])
def test_an_agent_learns_from_standardized_inputs_and_evaluation_does_not_move_the_statistics(engine):
    results = run(**LINEAR, **ONLINE, engine=engine, metrics=["evaluation_return"], agent__evaluate_every=2)
    setting_id = results.best.setting_id[0]
    detail = results.detail(setting_id)
    values = standardized(EPISODE, STEPS + 1) @ td_weights()
    assert detail["weights"][0, -1].ravel() == pytest.approx(td_weights(), abs=1e-5)
    assert detail["episode_values"].ravel() == pytest.approx(values, abs=1e-5)

    agent = pickle.loads(pickle.dumps(rlrun.agent(results, setting_id)))
    assert [agent.values(observation)[0] for observation in EPISODE] == pytest.approx(values, abs=1e-5)
    parameters = agent.parameters
    inputs = (EPISODE - parameters["input_mean"]) / parameters["input_sd"]
    assert (inputs @ parameters["weights"]).ravel() == pytest.approx(values, abs=1e-5)


@pytest.mark.parametrize("engine", ["auto", "numpy"])
def test_prediction_learns_the_same_and_is_measured_with_the_latest_statistics(engine):
    results = run(**LINEAR, engine=engine)
    detail = results.detail(results.best.setting_id[0])
    assert detail["weights"][0, -1].ravel() == pytest.approx(td_weights(), abs=1e-5)

    times = np.abs(detail["true_values"][0, :, None] - TRUE_VALUES).argmin(axis=1)  # of the measured states
    errors = (standardized(EPISODE, STEPS + 1) @ td_weights() - TRUE_VALUES)[times]
    assert results.curves["mean"].iloc[-1] == pytest.approx(np.sqrt(np.mean(errors**2)), abs=1e-5)


def test_the_steps_of_a_long_target_keep_their_inputs():
    """Its five steps reach to the end of each episode, so it learns from the true values."""
    results = run(**LINEAR | {"steps": 4 * LENGTH}, target="n_step", target__n=LENGTH)
    w = np.zeros(2)
    for time in range(4 * LENGTH):
        x = standardized(EPISODE[time % LENGTH], time + 1)
        w = w + ALPHA * (TRUE_VALUES[time % LENGTH] - w @ x) * x
    assert results.detail(results.best.setting_id[0])["weights"][0, -1].ravel() == pytest.approx(w, abs=1e-5)


def test_a_series_is_not_standardized_twice_and_cannot_be_left_as_it_is():
    keys = {"task": "series", "network": "mlp", "network.hidden": [4], "steps": 200, "runs": 1}
    assert run(**keys, network__normalize=True).curves["mean"].equals(run(**keys).curves["mean"])
    with pytest.raises(rlrun.InputError, match="always standardised"):
        plan_of(**keys, network__normalize=False)


def test_each_run_has_statistics_of_its_own():
    results = run(**LINEAR | {"runs": 3}, **ONLINE, metrics=["return"])
    for weights in results.detail(results.best.setting_id[0])["weights"]:
        assert weights[-1].ravel() == pytest.approx(td_weights(), abs=1e-5)


def test_a_discrete_value_stays_one_hot():
    observations = Observations(width=2, slots=2, discrete={0: range(1, 4)})
    observations.standardize(RunningStatistics(2), first_counted=0)
    observations.store(0, np.array([1.0, 10.0]))
    observations.store(1, np.array([3.0, 30.0]))
    np.testing.assert_allclose(observations.rows, [[1, 0, 0, 0], [0, 0, 1, 0.5**0.5]], rtol=1e-6)


@pytest.mark.parametrize("task", [["task=catch"], ["task=collision"], ["task=gym", "task.id=Blackjack-v1"]])
def test_it_is_refused_where_the_states_are_discrete(task):
    with pytest.raises(rlrun.InputError, match=r"network\.normalize is for"):
        plan_of(*task, "network=mlp", "network.normalize=true")
