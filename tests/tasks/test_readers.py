"""No column or key of a user's file is dropped, or taken for another, without a word."""

from pathlib import Path

import numpy as np
import pytest

from rlrun.errors import InputError
from rlrun.notices import collected_notices
from rlrun.tasks.file import from_file
from rlrun.tasks.inputs.document import read_document
from rlrun.tasks.inputs.feature_table import read_features
from rlrun.tasks.inputs.log import read_log
from rlrun.tasks.model import END, Model

NAMED, NUMBERED = ("home", "park", "shop"), ("0", "1", "2")
FEATURES = [[1, 0.25], [0.75, 1.5], [-0.5, 1]]


def saved(text, name="file.csv"):
    Path(name).write_text(text.replace("|", "\n"), encoding="utf-8")
    return Path(name)


@pytest.mark.parametrize(
    ("states", "text"),
    [
        (NAMED, "0,1|1.0,0.25|0.75,1.5|-0.5,1.0"),
        (NAMED, ",0,1|0,1,0.25|1,0.75,1.5|2,-0.5,1"),
        (NAMED, "f1,f2|1,1,0.25|2,0.75,1.5|3,-0.5,1"),
        (NAMED, "f1,state,f2|-0.5,shop,1|1,home,0.25|0.75,park,1.5"),
        (NAMED, ",,,|,state,f1,f2|,shop,-0.5,1|,home,1,0.25|,park,0.75,1.5"),
        (NAMED, "-0.5,1,shop|1,0.25,home|0.75,1.5,park"),
        (NAMED, ",place,f1,f2|0,shop,-0.5,1|1,home,1,0.25|2,park,0.75,1.5"),
        (NUMBERED, "state_id,f1,f2|2,-0.5,1|0,1,0.25|1,0.75,1.5"),
        (NUMBERED, "1,2,State No.|-0.5,1,2|1,0.25,0|0.75,1.5,1"),
        (NUMBERED, ",state,f1,f2|0,2,-0.5,1|1,0,1,0.25|2,1,0.75,1.5"),
        (NUMBERED, ",f1,f2|2,-0.5,1|0,1,0.25|1,0.75,1.5"),
        (NUMBERED, "# state f1 f2|2.0e+00 -0.5 1|0.0e+00 1 0.25|1.0e+00 0.75 1.5"),
    ],
)
def test_the_state_column_may_be_anywhere(states, text):
    assert read_features(saved(text), states).tolist() == FEATURES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("node,f1|0,5|1,6|2,7", "column node has a number for each state"),
        ("row,f1|1,5|2,6|3,7", "column row has a number for each state"),
        ("f1,cell,f2|5,2,5|6,0,6|7,1,7", "column cell has a number for each state"),
        (",node,f1|0,2,5|1,0,6|2,1,7", "column node has a number for each state"),
        ("5,2|6,0|7,1", "column 2 has a number for each state"),
        ("state,state_id,f1|0,0,5|1,1,6|2,2,7", "could each be the state"),
        ("0,1|1,0|1,1|0,0", "If one is a header"),
        ("f1,f2,f3|5,5,|6,6,|7,7,", "but the header has 3"),
        ("size|0,5|1,25|2,75", "one number or two"),
        ("0,5|1,05|2,75", "one number or two"),
        ("0,5;1.250|1;2|3;4", "could mean 1.2500 or 1250"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_features(saved(text), NUMBERED)


@pytest.mark.parametrize("text", ["bias,feature_position|1,0|1,1|1,2", "state,bias,position|0,1,0|1,1,1|2,1,2"])
def test_a_feature_may_count_the_states_if_the_header_says_so(text):
    assert read_features(saved(text), NUMBERED).tolist() == [[1, 0], [1, 1], [1, 2]]


def test_rows_without_names_in_a_surprising_order_are_noted():
    with collected_notices() as notices:
        read_features(saved("5|6|7"), NUMBERED)
        assert not notices
        read_features(saved("5|6|7"), ("2", "0", "1"))
    assert notices[0].endswith("in the task's order: 2, 0, 1.")


def log(text, actions=("go", "quit")):
    outcomes = [[0, 0, 0.5, 1, 3], [0, 0, 0.5, END, 4], [0, 1, 1, END, 0], [1, 0, 1, 0, 0]]
    return read_log(saved(text), Model(["a", "b"], actions, np.ones(2), outcomes))


@pytest.mark.parametrize(
    ("text", "reward", "unused"),
    [
        (",state,action,next_state,reward|0,a,go,b,7", 7, None),
        ("states,actions,next_states,rewards|a,go,b,7", 7, None),
        ("state,action,next_state,reward,mu,r|a,go,b,7,0.5,1", 7, "mu, r"),
        ("episode,t,state,action,next_state|0,0,a,go,b", 3, "episode, t"),
        ("state,action,next_state,reward,terminated,truncated,done|a,go,b,7,0,1,1", 7, "done"),
    ],
)
def test_a_logs_unused_columns_are_named(text, reward, unused):
    with collected_notices() as notices:
        steps = log(text)
    assert (steps.next_state.tolist(), steps.reward.tolist()) == ([1], [reward])
    assert notices == ([f"file.csv: these columns are not used: {unused}."] if unused else [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state,action,r,next_state|a,go,7,b", "would not be used: r[.]"),
        ("state,action,,next_state|a,go,7,b", "would not be used: number 3"),
        ("state,action,next_state,reward,truncate|a,go,b,7,1", "Did you mean truncated"),
        ("state action next_state|1 a go b", "Give every column a heading"),
        ("state,action,next_state,done,truncated|a,go,b,1,1", "both done and truncated"),
    ],
)
def test_a_log_that_could_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        log(text)


def test_actions_named_by_numbers_are_not_also_found_by_position():
    with pytest.raises(InputError, match="action is 0"):
        log("state,action,next_state|a,0,b", actions=("1", "2"))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("home, quit", []),
        ("home, GO", ["'go' and 'GO' are read as different actions."]),
        ("home, 'go '", ["'go' and 'go ' are read as different actions."]),
        ("hoem, quit", ["line 5: no episode starts in or reaches state hoem."]),
        ("Home, quit", ["'home' and 'Home' are read as different states.", "reaches state Home."]),
    ],
)
def test_a_misspelt_name_that_makes_another_task_is_noted(names, expected):
    text = f"gamma: 0.9|start: home|transitions:|- [home, go, 1, end, 0]|- [{names}, 1, end, 1]"
    with collected_notices() as notices:
        from_file(saved(text, "task.yaml"))
    assert len(notices) == len(expected)
    assert all(map(str.endswith, notices, expected))


def test_yaml_merges_and_tuples():
    text = "a: &a {x: 1, y: 1}|b: &b {y: 2, z: 2}|c: {x: 3, <<: [*a, *b]}|d: !!python/tuple [1, 2]"
    document = read_document(saved(text, "file.yaml"), 1000)
    assert (document["c"], document["d"]) == ({"x": "3", "y": "1", "z": "2"}, ["1", "2"])
