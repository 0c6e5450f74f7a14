"""What compiled control leaves out or does at once must change nothing. The NumPy engine takes no such shortcut."""

import numpy as np
import pytest

import rlrun
from rlrun.targets import ActionReturn, Greedy
from tests.helpers import assert_near, detail, run


def by_rounded_values(rewards, discounts, q_next) -> ActionReturn:
    """Its actions often tie though their values differ. At first, the rounded values are the values themselves."""
    return ActionReturn(rewards[0], discounts[0], action=Greedy(np.floor(q_next[0])))


def by_all_actions(rewards, discounts, q_next) -> ActionReturn:
    """It gives the same share to each action that the next state has."""
    exists = q_next[0] > -1e200
    return ActionReturn(rewards[0], discounts[0], action=exists / exists.sum())


def own_q_learning(rewards, discounts, q_next) -> ActionReturn:
    return ActionReturn(rewards[0], discounts[0], action=Greedy(q_next[0]))


SEA = {"task": "deep_sea", "task.size": 3, "alpha": 0.3, "agent.replay": 2, "steps": 30}
CLIFF = {"task": "cliff", "alpha": 0.25, "episodes": 3, "task.max_steps": 50}
CAR = {"task": "mountain_car", "episodes": 2, "task.max_steps": 20}
AGENTS = {
    "heads that fill their lanes": SEA | {"exploration.heads": 8},
    "heads left over": SEA | {"exploration.heads": 11, "target": "expected_sarsa"},
    "heads with masks": SEA | {"exploration.mask_probability": 0.5},
    "heads with targets": SEA | {"exploration.heads": 5, "agent.target_period": 4},
    "heads of a user's target": SEA | {"exploration.heads": 9, "target": own_q_learning},
    "heads that need x', with ties": SEA | {"learner": "gtd", "exploration.heads": 4, "exploration.prior_scale": 0},
    "heads on tiles": CAR | {"exploration": "bootstrapped", "exploration.heads": 4},
    "Double Q": CLIFF | {"target": "double_q"},
    "ties that matter only at times": CLIFF | {"target": by_rounded_values},
    "a trace": CLIFF | {"target": "sarsa", "lmbda": 0.5},
    "n steps on tiles": CAR | {"target.n": 3},
    "absent actions": {"task": "max_bias", "target": by_all_actions, "steps": 100},
}


@pytest.mark.parametrize("name", AGENTS)
def test_both_engines_learn_the_same_weights(name):
    keys = AGENTS[name] | {"runs": 1, "metrics": ["return"]}
    compiled = detail(**keys)["weights"]
    assert not np.array_equal(compiled[0, 0], compiled[0, -1])
    np.testing.assert_allclose(compiled, detail(engine="numpy", **keys)["weights"], rtol=1e-9, atol=1e-12)


def tied_actions_numbers(rewards, discounts) -> ActionReturn:
    """Actions 0, 2 and 3 tie, and the return is the number of the one that wins."""
    return ActionReturn(0.0, 1.0, action=Greedy(np.array([1.0, 0.0, 1.0, 1.0])), values=np.array([0.0, 1.0, 2.0, 3.0]))


def test_ties_are_broken_evenly_and_anew_for_each_head_update_and_run():
    """At α = 0.5, a weight after two updates is a quarter of the first winner's number and half of the second's."""
    one_state = rlrun.MDP(np.ones((1, 4, 1)), np.zeros((1, 4)), 0.5, [1])
    keys = {"exploration": "bootstrapped", "exploration.heads": 1000, "exploration.prior_scale": 0}
    keys |= {"task": one_state, "target": tied_actions_numbers, "alpha": 0.5, "agent.replay": 1}
    keys |= {"episodes": 1, "task.max_steps": 1}
    weights = detail(runs=2, metrics=["return"], **keys)["weights"][:, -1].sum(axis=(2, 3))
    outcomes = [first / 4 + second / 2 for first in (0, 2, 3) for second in (0, 2, 3)]
    assert set(weights.ravel()) == set(outcomes)
    for outcome in set(outcomes):
        assert_near(weights.ravel() == outcome, outcomes.count(outcome) / 9)
    assert abs(np.corrcoef(weights)[0, 1]) < 4 / np.sqrt(1000)
    assert abs(np.corrcoef(weights[0, 1:], weights[0, :-1])[0, 1]) < 4 / np.sqrt(1000)


@pytest.mark.parametrize("target", ["one_step_q", own_q_learning])
def test_heads_that_diverge_in_replay_are_noticed(target):
    results = run(**SEA | {"alpha": [0.5, 1e100], "target": target, "runs": 2, "metrics": ["return"]})
    assert results.summary.diverged.tolist() == [0, 2]
