"""`rlrun.agent` gives the agent that learned, and it acts in Gymnasium as it did in evaluation."""

import pickle
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import rlrun
from rlrun.seeds import Run
from rlrun.sweep import checkpoints
from rlrun.training.training import Training
from tests.helpers import assert_near, finished, planned, run

SHORT = {"steps": 300, "task.max_steps": 50, "metrics": ["return"], "threads": 1}
NETWORK = {"network": "mlp", "network.hidden": [8, 8]}
HEADS = {"exploration": "bootstrapped", "exploration.heads": 3, "exploration.prior_scale": 1}


def agent_of(results, run=0):
    return rlrun.agent(results, results.best.setting_id[0], run)


def returns_in(environment, agent, episodes):
    environment.reset(seed=0)
    returns = np.zeros(episodes)
    for episode in range(episodes):
        observation, _ = environment.reset()
        is_over = False
        while not is_over:
            action = agent.act(observation)
            assert environment.action_space.contains(action)
            observation, reward, terminated, truncated, _ = environment.step(action)
            returns[episode] += reward
            is_over = terminated or truncated
    return returns


def last_evaluation(results):
    return results.curves.query("metric == 'evaluation_return'")["mean"].iloc[-1]


def assert_same_parameters(first, second):
    np.testing.assert_equal(first.parameters, second.parameters)
    assert any(array.any() for array in first.parameters.values())


@pytest.fixture
def own():
    def register(make):
        gymnasium.register("Own-v0", make)
        return {"task": "gym", "task.id": "Own-v0", "runs": 1, "threads": 1}

    yield register
    gymnasium.registry.pop("Own-v0", None)


@pytest.fixture
def slices(monkeypatch):
    """Has an entry for each slice that any run learns."""
    calls = []
    learn = Training.learn

    def counted(training):
        calls.append(training)
        learn(training)

    monkeypatch.setattr(Training, "learn", counted)
    return calls


# Values and parameters


@pytest.mark.parametrize(
    "keys",
    [
        {"task": "deep_sea", "task.size": 4} | HEADS,
        {"task": "deep_sea", "task.size": 4} | HEADS | NETWORK,
        {"task": "max_bias", "target": "double_q"},
        {"task": "baird_control"},
        {"task": "cliff", "task.features": "by_run.npy", "alpha": 0.01},
        {"task": "cliff", "learner": "actor_critic"},
        {"task": "cliff", "network": "mlp", "network.hidden": []},
    ],
    ids=["heads", "prior networks", "double q", "features by action", "features by run", "actor", "no hidden layer"],
)
def test_on_a_finite_task_it_has_the_values_and_the_choices_of_the_compiled_agent(keys):
    np.save("by_run.npy", np.random.default_rng(0).random((48, 5, 2)))
    keys = SHORT | keys | {"runs": 2}
    agent = agent_of(run(**keys), run=1)
    job = planned(**keys)
    for training in finished(job.problem, job.settings, Run(0, 1)):
        world = training.trial.world
        estimates = training.trial.agent.estimates
        for state in world.reached:
            allowed = world.model.allowed[state]
            if allowed.any():
                expected = np.where(allowed, estimates.mean(state), -np.inf)
                assert agent.values(state) == pytest.approx(expected, abs=1e-5)
                assert estimates.plurality(state)[agent.act(state)]


@pytest.mark.parametrize(
    "keys",
    [
        {"task": "mountain_car"},
        {"task": "pendulum"},
        {"task": "cartpole", "network.activation": "tanh", "network.layer_norm": True} | NETWORK,
        {"task": "gym", "task.id": "Blackjack-v1"} | NETWORK,
    ],
    ids=["tiles", "continuous actor", "network", "one-hot"],
)
def test_on_a_simulator_it_has_the_values_of_the_compiled_agent(keys):
    keys = SHORT | keys | {"runs": 1}
    agent = agent_of(run(**keys))
    job = planned(**keys)
    for training in finished(job.problem, job.settings):
        trial = training.trial
        training.blocks[0].load(0)
        simulator = trial.environment.world
        expected = trial.agent.estimates.mean(simulator.slot)
        assert agent.values(simulator.dynamics.observation) == pytest.approx(expected, abs=1e-5)
        assert np.abs(expected).max() > 1e-3


def forward(parameters, inputs, head, prefix=""):
    units = inputs
    for layer in (1, 2, 3):
        units = units @ parameters[f"{prefix}weights_{layer}"][head] + parameters[f"{prefix}biases_{layer}"][head]
        if layer < 3:
            units = np.maximum(units, 0)
    return units


def test_a_forward_pass_over_the_parameters_gives_the_values():
    agent = agent_of(run(task="deep_sea", task__size=4, runs=1, **SHORT, **HEADS, **NETWORK))
    parameters = agent.parameters
    inputs = np.eye(parameters["weights_1"].shape[1])[2]
    by_head = [forward(parameters, inputs, head) + forward(parameters, inputs, head, "prior_") for head in range(3)]
    assert agent.values(2) == pytest.approx(np.mean(by_head, axis=0), abs=1e-5)
    assert len(parameters) == 12


def test_a_tables_parameters_are_its_values_and_cannot_be_changed():
    agent = agent_of(run(task="cliff", runs=1, **SHORT))
    weights = agent.parameters["weights"]
    np.testing.assert_equal(weights[:12], [agent.values(state) for state in range(12)])
    with pytest.raises(ValueError, match="read-only"):
        weights[0] = 1


# Acting


@pytest.mark.parametrize(
    ("id", "limit", "keys"),
    [
        ("CartPole-v1", 500, {"task": "cartpole", "episodes": 60}),
        ("Acrobot-v1", 200, {"task": "acrobot", "episodes": 500}),
        ("MountainCar-v0", 200, {"task": "mountain_car", "episodes": 300, "agent.evaluation_steps": 200}),
        ("Pendulum-v1", 200, {"task": "pendulum", "episodes": 1500}),
        ("MountainCarContinuous-v0", 999, {"task": "mountain_car_continuous", "episodes": 100}),
        ("FrozenLake-v1", 100, {"task": "frozen_lake", "episodes": 5000}),
        ("CliffWalking-v1", 100, {"task": "gym", "task.id": "CliffWalking-v1", "episodes": 500}),
    ],
)
def test_its_return_in_gymnasium_is_that_of_its_last_evaluation(id, limit, keys):
    evaluated = {"agent.evaluate_every": keys["episodes"], "agent.evaluation_episodes": 200, "task.max_steps": limit}
    results = run(runs=1, threads=1, metrics=["evaluation_return"], **keys, **evaluated)
    returns = returns_in(gymnasium.make(id, max_episode_steps=limit), agent_of(results), episodes=30)
    print("XX", id, returns.mean(), returns.std(), last_evaluation(results))
    assert_near(returns, last_evaluation(results), source_runs=200)


class Matching(gymnasium.Env):
    """Shows one of two observations, and pays 1 for the action 5 after the first, or 6 after the second."""

    def __init__(self, space, observations):
        self.observation_space = space
        self.action_space = spaces.Discrete(2, start=5)
        self.observations = observations

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = int(self.np_random.integers(2))
        return self.observations[self.shown], {}

    def step(self, action):
        return self.observations[self.shown], float(action == 5 + self.shown), True, False, {}


class MatchingTable(Matching):
    def __init__(self):
        super().__init__(spaces.Discrete(2, start=-1), [-1, 0])
        self.initial_state_distrib = {-1: 0.5, 0: 0.5}
        self.P = {
            -1: {5: [(1.0, -1, 1.0, True)], 6: [(1.0, -1, 0.0, True)]},
            0: {5: [(1.0, 0, 0.0, True)], 6: [(1.0, 0, 1.0, True)]},
        }


def nested():
    space = spaces.Dict(board=spaces.Box(0, 1, (2, 1)), rest=spaces.Tuple([spaces.Discrete(2, start=3)]))
    board = np.full((2, 1), 0.5, np.float32)
    return Matching(space, [{"rest": (3,), "board": board}, {"rest": (4,), "board": board}])


@pytest.mark.parametrize("keys", [{}, NETWORK | {"alpha": 0.01}], ids=["tiles", "network"])
def test_it_acts_in_the_spaces_of_a_stepped_environment(own, keys):
    agent = agent_of(run(steps=500, metrics=["return"], **own(nested), **keys))
    assert returns_in(nested(), pickle.loads(pickle.dumps(agent)), episodes=20).min() == 1
    with pytest.raises(rlrun.InputError, match="not in its space"):
        agent.act({"rest": (5,), "board": np.zeros((2, 1))})


def test_a_tables_states_and_actions_need_not_count_from_0(own):
    results = run(steps=500, metrics=["greedy_value"], **own(MatchingTable))
    assert [agent_of(results).act(state) for state in (-1, 0)] == [5, 6]


class Aiming(Matching):
    """Pays more for larger actions."""

    def __init__(self):
        super().__init__(spaces.Discrete(2), [0, 1])
        self.action_space = spaces.Box(18, 26, (2, 2))

    def step(self, action):
        return 0, float(action.mean() - 22), True, False, {}


def test_a_continuous_action_has_the_shape_and_the_limits_of_its_box(own):
    results = run(steps=500, metrics=["evaluation_return"], agent__evaluation_episodes=100, **own(Aiming))
    returns = returns_in(Aiming(), agent_of(results), episodes=100)
    assert_near(returns, last_evaluation(results), source_runs=100, precision=1e-5)
    assert returns.min() > 0


def test_ties_are_broken_at_random_and_in_the_same_way_each_time():
    results = run(task="cliff", runs=1, steps=1, metrics=["greedy_value"], threads=1)
    first, second = agent_of(results), agent_of(results)
    actions = [first.act(20) for _ in range(40)]
    assert set(actions) == {0, 1, 2, 3}
    assert actions == [second.act(20) for _ in range(40)]


# Where the weights come from


def test_the_weights_that_were_kept_are_those_of_the_run_played_again(slices):
    keys = {"task": "deep_sea", "task.size": 4, "runs": 2} | SHORT | HEADS | NETWORK
    sweep = run(alpha=[0.001, 0.002], **keys)
    loser = sweep.summary[sweep.summary.setting_id != sweep.best.setting_id[0]].iloc[0]
    alone = run(alpha=loser.alpha, **keys)
    slices.clear()
    kept = agent_of(alone, run=1)
    assert not slices
    played = rlrun.agent(sweep, loser.setting_id, run=1)
    assert slices
    assert_same_parameters(kept, played)


def test_a_stepped_run_is_not_learned_again(own, slices):
    results = run(steps=500, metrics=["return"], **own(nested))
    slices.clear()
    agent_of(results)
    assert not slices


def test_a_slow_run_comes_from_its_saved_state(monkeypatch, slices):
    keys = {"task": "mountain_car", "runs": 2, "alpha": [0.25, 0.5]} | SHORT
    unsaved = run(**keys)
    (loser,) = set(unsaved.summary.setting_id) - set(unsaved.best.setting_id)
    played = rlrun.agent(unsaved, loser, run=1)
    monkeypatch.setattr(checkpoints, "KEPT_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "KEPT_BYTES_PER_SECOND", np.inf)
    saved = run(out="out", **keys)
    slices.clear()
    assert_same_parameters(rlrun.agent(saved, loser, run=1), played)
    assert not slices


SIMULATION = """
import numpy as np
import rlrun

def start(rng):
    return np.array([0.5])

def move(state, action, rng):
    x = state[0] + 0.1 * (2 * action - 1)
    return np.array([x]), float(x > 1), x < 0 or x > 1

task = rlrun.Simulation(start, move, ranges=[[0, 1]], actions=2, gamma=0.9)
"""


def test_loaded_results_give_an_agent_that_needs_none_of_their_code(monkeypatch):
    Path("my_corridor.py").write_text(SIMULATION)
    monkeypatch.syspath_prepend(".")
    results = run(task=__import__("my_corridor").task, runs=1, episodes=200, threads=1, out="out")
    in_memory = agent_of(results)
    Path("my_corridor.py").unlink()
    del sys.modules["my_corridor"]
    loaded = agent_of(rlrun.load("out"))
    assert_same_parameters(loaded, in_memory)
    assert loaded.act([0.9]) == 1


# Refusals


def test_a_wrong_id_or_run_is_refused():
    results = run(task="cliff", runs=2, **SHORT)
    with pytest.raises(rlrun.InputError, match="No setting has the id"):
        rlrun.agent(results, "nonsense")
    for number in (2, -1, 0.5, [0]):
        with pytest.raises(rlrun.InputError, match="from 0 to 1"):
            agent_of(results, number)


def test_a_diverged_run_and_prediction_have_no_agent():
    diverged = run(task="cliff", runs=1, alpha=1000, **SHORT)
    with pytest.raises(rlrun.InputError, match="diverged"):
        rlrun.agent(diverged, diverged.summary.setting_id[0])
    with pytest.raises(rlrun.InputError, match=r"rlrun\.replay"):
        agent_of(run(task="collision", learner="td", runs=1, steps=10, threads=1))


def test_an_agent_behind_running_statistics_is_refused(own):
    def normalized():
        return wrappers.NormalizeObservation(Matching(spaces.Box(0, 1, (1,)), np.float32([[0], [1]])))

    results = run(steps=200, metrics=["return"], **own(normalized), **NETWORK)
    with pytest.raises(rlrun.InputError, match="NormalizeObservation scaled by running statistics"):
        agent_of(results)


def test_a_wrong_observation_is_refused():
    table = agent_of(run(task="cliff", runs=1, **SHORT))
    for observation in (-1, 1000, 1.5, np.nan, "3", [1, 2], (3, {}), None):
        with pytest.raises(rlrun.InputError, match="a state's number, from 0 to"):
            table.act(observation)
    with pytest.raises(rlrun.InputError, match="has no actions"):
        table.act(int(np.argmin([table.values(state).max() for state in range(48)])))
    tiles = agent_of(run(task="mountain_car", runs=1, **SHORT))
    for observation in (0, [0, 0, 0], [0, np.inf], [0, np.nan], np.zeros((2, 2)), (np.zeros(2), {})):
        with pytest.raises(rlrun.InputError, match="a finite vector of length 2"):
            tiles.values(observation)
