"""`task.action_mask`: an action that an environment's mask rules out is one that the state lacks."""

import pickle
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import rlrun
from rlrun.targets import ActionReturn
from rlrun.tasks.gym import gym
from rlrun.tasks.task import World
from tests.docs.pages import save_files_of
from tests.helpers import ROOT, planned, run, scores_of

MASKS = np.array([[1, 0, 1], [0, 1, 1], [1, 1, 0], [0, 0, 1], [0, 0, 0]])


def move(state, action):
    """Masked actions would pay the most."""
    next_state = min(4, state + 1 + action // 2)
    return next_state, float(state - action) if MASKS[state, action] else 99.0, next_state == 4


class Ladder(gymnasium.Env):
    """`info` makes the info dict from the state."""

    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(3)

    def __init__(self, info=lambda state: {"action_mask": MASKS[state]}):
        self.info = info

    def reset(self, seed=None, options=None):
        self.state = 0
        return 0, self.info(0)

    def step(self, action):
        assert self.info(self.state)["action_mask"][action]
        self.state, reward, terminated = move(self.state, action)
        return self.state, reward, terminated, False, {} if terminated else self.info(self.state)


def with_table(environment, action_mask=MASKS.__getitem__):
    environment.P = [[[(1.0, *move(state, action))] for action in range(3)] for state in range(5)]
    environment.initial_state_distrib = np.eye(5)[0]
    environment.action_mask = action_mask
    return environment


@pytest.fixture
def own():
    def register(make):
        gymnasium.registry.pop("Own-v0", None)
        gymnasium.register("Own-v0", make)
        return {"task": "gym", "task.id": "Own-v0", "task.action_mask": True, "runs": 1, "episodes": 20}

    yield register
    gymnasium.registry.pop("Own-v0", None)


def has_table(id="Own-v0"):
    return isinstance(gym(id, action_mask=True)[0].world, World)


PLAIN = {"engine": "numpy"}
OPTIMISTIC = {"agent.initial_value": 50, "exploration.epsilon": 0.5}  # so that a masked action would be the best
NETWORK = {"network": "mlp", "network.hidden": [8], "agent.warmup": 0, "agent.batch": 4, "alpha": 0.01}
AGENTS = {
    "Q-learning": OPTIMISTIC,
    "Sarsa, cut off": OPTIMISTIC | PLAIN | {"target": "sarsa", "task.max_steps": 2},
    "Double Q": OPTIMISTIC | PLAIN | {"target": "double_q"},
    "replay that wraps around": OPTIMISTIC
    | PLAIN
    | {"target": "retrace", "agent.replay": 2, "agent.replay_capacity": 4},
    "heads": PLAIN | {"exploration": "bootstrapped", "exploration.heads": 3},
    "actor": PLAIN | {"learner": "actor_critic", "exploration.evaluation": "sample"},
    "network": OPTIMISTIC | NETWORK | {"target": "expected_sarsa", "agent.target_period": 5},
}


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_a_stepped_environment_gives_the_numbers_of_the_model_that_lacks_those_actions(own, agent):
    agent = agent | {"metrics": ["return", "td_error", "evaluation_return"], "alpha": agent.get("alpha", 0.25)}
    keys = own(lambda: with_table(Ladder()))
    assert has_table()
    expected = scores_of(**keys | agent | PLAIN)
    own(Ladder)
    assert not has_table()
    for name, scores in scores_of(**keys | agent).items():
        assert np.isfinite(scores.auc).all()
        assert scores.auc == pytest.approx(expected[name].auc, rel=1e-4)


def averages_all(rewards, discounts) -> ActionReturn:
    return ActionReturn(rewards[0], discounts[0], action=np.ones(3) / 3)


@pytest.mark.parametrize("engine", ["auto", "numpy"])
def test_a_users_target_cannot_bootstrap_from_a_masked_action(own, engine):
    with pytest.raises((rlrun.InputError, rlrun.JobsFailed), match="from an action that the state lacks"):
        run(target=averages_all, engine=engine, metrics=["return"], **own(Ladder))


@pytest.mark.parametrize("action_mask", [None, lambda: MASKS[0], lambda state: MASKS[0], lambda state: [1, 1, 1]])
def test_a_table_is_not_used_unless_it_states_the_true_masks(own, action_mask):
    own(lambda: with_table(Ladder(), action_mask))
    assert not has_table()


def test_taxis_table_lacks_the_masked_actions():
    taxi = gymnasium.make("Taxi-v4").unwrapped
    control, _ = gym("Taxi-v4", action_mask=True)
    assert control.world.model.allowed.tolist() == [(taxi.action_mask(state) > 0).tolist() for state in range(500)]
    assert gym("Taxi-v4")[0].world.model.allowed.all()


def test_a_random_taxi_never_pays_for_an_illegal_pickup_even_where_it_is_stepped():
    keys = {"task": "taxi", "task.kwargs.fickle_passenger": True, "task.max_steps": 5, "exploration.epsilon": 1}
    keys |= {"episodes": 20, "metrics": ["return"]} | PLAIN
    assert scores_of(task__action_mask=True, **keys)["return"].auc == -5
    assert scores_of(**keys)["return"].auc < -5


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ({}, r'needs info\["action_mask"\]'),
        (None, r'needs info\["action_mask"\]'),
        ({"action_mask": None}, "a 0 or a 1 for each of the 3 actions"),
        ({"action_mask": [1, 1]}, r"for each of the 3 actions, but is \[1, 1\]"),
        ({"action_mask": [0, 1, 2]}, "a 0 or a 1"),
        ({"action_mask": np.zeros(3, bool)}, "allows no action"),
    ],
)
def test_a_wrong_mask_is_refused_before_any_work_or_stops_the_job(own, info, message):
    with pytest.raises(rlrun.InputError, match=message):
        planned(**own(lambda: Ladder(lambda state: info)))
    keys = own(lambda: Ladder(lambda state: info if state else {"action_mask": MASKS[0]}))
    with pytest.raises((rlrun.InputError, rlrun.JobsFailed), match=message):
        run(**keys, **PLAIN)


@pytest.mark.parametrize(("task", "message"), [("cartpole", "needs info"), ("pendulum", "needs Discrete actions")])
def test_a_compiled_task_has_no_mask(task, message):
    with pytest.raises(rlrun.InputError, match=message):
        planned(task=task, task__action_mask=True)


def test_the_manuals_agent_packs_the_best_bag(monkeypatch, request):
    save_files_of((ROOT / "docs" / "gymnasium.md").read_text(encoding="utf-8"))
    monkeypatch.syspath_prepend("mine")
    request.addfinalizer(lambda: (sys.modules.pop("knapsack"), gymnasium.registry.pop("Knapsack-v0")))
    words = "task=gym task.id=knapsack:Knapsack-v0 task.action_mask=true task.gamma=1 exploration.epsilon=1"
    results = run(*words.split(), runs=1, alpha=1, agent__initial_value=50)
    agent = pickle.loads(pickle.dumps(rlrun.agent(results, results.best.setting_id[0])))

    environment = gymnasium.make("Knapsack-v0")
    observation, info = environment.reset()
    assert agent.values(observation, info["action_mask"]).tolist() == [12, 14, 11, 14, 14]
    observation, _, _, _, info = environment.step(0)
    assert agent.values(observation, info["action_mask"]).tolist() == [-np.inf, -np.inf, 3, 4, 3]
    assert agent.act(observation, info["action_mask"]) == 3
    with pytest.raises(rlrun.InputError, match=r"learned with task\.action_mask"):
        agent.act(observation)
    with pytest.raises(rlrun.InputError, match="allows no action"):
        agent.act(observation, [0] * 5)
