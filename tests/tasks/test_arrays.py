"""rlrun.MDP takes arrays as users have them, and never reads one in another order than was meant."""

import numpy as np
import pandas as pd
import pytest

import rlrun

STATES, ACTIONS = ["home", "park", "goal"], ["go", "quit"]
CHANCES = np.array([[[0, 1, 0], [0, 0, 1]], [[0.2, 0, 0.8], [1, 0, 0]], np.zeros((2, 3))])
CLEAN = {
    "transitions": CHANCES,
    "rewards": [[1, 2], [3, 4], [0, 0]],
    "gamma": 0.9,
    "start": [0.75, 0.25, 0],
    "terminal": [2],
    "behavior_policy": [[0.5, 0.5], [0.75, 0.25], [1, 0]],
    "target_policy": [[1, 0], [0.25, 0.75], [1, 0]],
    "features": [[1, 0], [2, 3], [0, 0]],
    "interest": [1, 0.5, 0],
    "states": STATES,
    "actions": ACTIONS,
}


def digest(**changed):
    return rlrun.MDP(**CLEAN | changed).digest


def backwards(name):
    if np.ndim(CLEAN[name]) == 1:
        return pd.Series(CLEAN[name], STATES)[::-1]
    return pd.DataFrame(CLEAN[name], STATES, ACTIONS).iloc[::-1, ::-1]


@pytest.mark.parametrize(
    "changed",
    [
        *({name: backwards(name)} for name in ("start", "interest", "rewards", "behavior_policy", "target_policy")),
        {"features": pd.DataFrame(CLEAN["features"], STATES)[::-1]},
        {"rewards": pd.DataFrame(CLEAN["rewards"])},
        {"terminal": [False, False, True]},
        {"terminal": np.arange(3) == 2},
        {"terminal": pd.Series([True, False, False], STATES[::-1])},
        {"terminal": "goal"},
        {"transitions": CHANCES.swapaxes(0, 1), "axes": ("action", "state", "next_state")},
        {"transitions": CHANCES.transpose(2, 0, 1), "axes": ("next_state", "state", "action")},
        {
            "transitions": [pd.DataFrame(one, STATES, STATES).iloc[::-1, ::-1] for one in CHANCES.swapaxes(0, 1)],
            "axes": ("action", "state", "next_state"),
        },
    ],
)
def test_other_forms_give_the_same_task(changed):
    assert digest(**changed) == digest()


def test_numbered_states_follow_a_sorted_index():
    assert digest(states=None, start=pd.Series(CLEAN["start"]).sort_values()) == digest(states=None)


def test_rewards_by_next_state_have_the_axes_of_the_transitions():
    rewards = np.arange(18).reshape(3, 2, 3)
    swapped = {"transitions": CHANCES.swapaxes(0, 1), "rewards": rewards.swapaxes(0, 1)}
    assert digest(**swapped, axes=("action", "state", "next_state")) == digest(rewards=rewards)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"transitions": CHANCES.swapaxes(0, 1)}, "pymdptoolbox, give axes="),
        ({"axes": ("state", "action")}, "in some order"),
        ({"rewards": np.ones((2, 3))}, "states × actions"),
        ({"start": pd.Series(CLEAN["start"], ["home", "shop", "goal"])}, "start has the labels home, shop, goal"),
        ({"states": None, "start": backwards("start")[::-1], "interest": backwards("interest")}, "interest has the"),
        ({"states": [2, 1, 0], "terminal": ["0"], "start": pd.Series(CLEAN["start"])}, "default labels"),
        ({"features": pd.DataFrame({"state": [2, 0, 1], "f1": [1, 2, 3]})}, "set_index"),
        ({"terminal": [0, 0, 1]}, "could be a mask"),
        ({"terminal": [False, True]}, "terminal has shape"),
        ({"terminal": {"home": False, "goal": True}}, "must list states"),
        ({"states": [1, 2, 3], "terminal": [2]}, "one state's name and another's number"),
        ({"states": set(STATES)}, "no order"),
        ({"start": [0.5, 0, 0.5]}, "terminal state"),
        ({"interest": np.ma.masked_equal([1, 9, 0], 9)}, "masked"),
    ],
)
def test_what_could_be_misread_is_refused(changed, message):
    with pytest.raises(rlrun.InputError, match=message):
        digest(**changed)


def test_equal_counts_of_states_and_actions_need_the_order():
    by_state = np.array([[[1, 0], [0, 1]], [[1, 0], [1, 0]]])
    others = (np.ones((2, 2)), 0.9, [1, 0])
    with pytest.raises(rlrun.InputError, match="as many states as actions"):
        rlrun.MDP(by_state, *others)
    state_first = rlrun.MDP(by_state, *others, axes=("state", "action", "next_state"))
    action_first = rlrun.MDP(by_state.swapaxes(0, 1), *others, axes=("action", "state", "next_state"))
    assert state_first.digest == action_first.digest


def test_a_reward_for_being_in_a_terminal_state_is_refused():
    with pytest.raises(rlrun.InputError, match="never paid"):
        digest(rewards=[[0, 0], [0, 0], [1, 1]])
