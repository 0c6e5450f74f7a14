"""Files as people save them give the clean file's result, and wrong ones a message with the file and the place."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml

import rlrun
from tests.helpers import REFERENCE, curve, detail

LOG = "\n".join((REFERENCE / "collision_log.csv").read_text(encoding="utf-8").splitlines()[:200]) + "\n"
FEATURES = (REFERENCE / "collision_features.csv").read_text(encoding="utf-8")
TASK = """gamma: 0.9
start: {a: 1.0}
transitions:
  - [a, go, 1.0, b, 0]
  - [a, quit, 1.0, end, 0]
  - [b, go, 0.8, end, 1]
  - [b, go, 0.2, a, 0]
behavior_policy: {a: {go: 0.5, quit: 0.5}, b: {go: 1.0}}
target_policy: {a: {go: 1.0}, b: {go: 1.0}}
features: {a: [1, 0], b: [1, 1]}
interest: {a: 1, b: 0.5}
"""
SAVED = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", ", "),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "upper case": str.upper,
    "TRUE and FALSE": lambda text: text.replace(",1\n", ",TRUE\n").replace(",0\n", ",FALSE\n"),
}


def write(name, text):
    Path(name).write_bytes(text.encode())
    return name


def logged(log=LOG, features=FEATURES):
    return curve(task__log=write("log.csv", log), task__features=write("features.csv", features)).tolist()


def own(text=TASK, name="task.yaml", **keys):
    return {"task": "file", "task.path": write(name, text), "runs": 2, "steps": 500} | keys


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_log_and_features_as_people_save_them(save):
    assert logged(save(LOG), save(FEATURES)) == logged()


def test_a_logs_unused_column_is_named_in_the_results(cli):
    log = write("log.csv", "state,action,next_state,reward,weight\n0,0,1,0,0.5\n")
    assert "log.csv: these columns are not used: weight." in cli(f"task.log={log}", "--dry-run")
    assert any("not used: weight" in notice for notice in rlrun.run(f"task.log={log}").notices)


def test_a_log_written_by_numpy():
    header, *rows = LOG.splitlines()
    np.savetxt("saved.csv", np.genfromtxt(rows, delimiter=",", filling_values=0), delimiter=",", header=header)
    assert logged(Path("saved.csv").read_text(encoding="utf-8")) == logged()


def test_features_with_a_header_or_as_an_array():
    clean = logged()
    assert logged(features="a,b,c,d,e,f\n" + FEATURES) == clean
    np.save("features.npy", np.loadtxt(FEATURES.splitlines(), delimiter=","))
    assert curve(task__log="log.csv", task__features="features.npy").tolist() == clean


def test_each_run_takes_its_own_set_from_an_array_with_a_run_axis():
    np.save("sets.npy", np.stack([np.eye(8), np.zeros((8, 8))], axis=2))
    weights = detail(task__features="sets.npy", learner="td", runs=2, steps=200)["weights"]
    assert weights[0].any()
    assert not weights[1].any()


def test_a_truncated_row_bootstraps_and_then_cuts_the_trace():
    log = "state,action,next_state,reward,truncated\n3,0,4,1,1\n2,0,3,0,1\n"
    keys = {"learner": "td", "alpha": 1, "lmbda": 1, "task.features": "tabular"}
    weights = detail(task__log=write("log.csv", log), **keys)["weights"]
    assert weights[0, -1, 0, 2:4] == pytest.approx([0.9, 1])


def test_a_task_file_has_its_closed_form_values_and_weights_errors_by_interest():
    b = 0.8 / (1 - 0.2 * 0.81)
    assert detail(**own())["true_values"][0] == pytest.approx([0.9 * b, b])
    assert curve(**own())[0, 0] == pytest.approx(np.sqrt(0.8 * (0.9 * b) ** 2 + 0.2 * b**2))


def test_yaml_json_and_arrays_give_the_same_task():
    chances = [[[0, 1, 0], [0, 0, 1]], [[0.2, 0, 0.8], [0, 0, 0]], np.zeros((2, 3))]
    rewards = np.zeros((3, 2, 3))
    rewards[1, 0, 2] = 1
    policies = {"behavior_policy": [[0.5, 0.5], [1, 0], [1, 0]], "target_policy": [[1, 0]] * 3}
    arrays = rlrun.MDP(chances, rewards, 0.9, [1, 0, 0], terminal=[2], interest=[1, 0.5, 0], **policies)
    clean = curve(**own())
    assert curve(**own(json.dumps(yaml.safe_load(TASK)), "task.json")).tolist() == clean.tolist()
    assert curve(**own("\ufeff" + TASK.replace("\n", "\r\n"))).tolist() == clean.tolist()
    assert curve(task=arrays, runs=2, steps=500)[0, 0] == pytest.approx(clean[0, 0])


def test_a_task_file_serves_control_too():
    keys = own(steps=None, target="one_step_q", metrics=["greedy_value"])
    assert curve(**keys)[0, -1] == pytest.approx(0.72 / (1 - 0.2 * 0.81))


@pytest.mark.parametrize("names", [("on", "no"), ("1", "01"), ("null_", "1.0")])
def test_states_keep_the_names_that_were_typed(names):
    text = (
        f"gamma: 0.5\nstart: {names[0]}\ntransitions: [[{names[0]}, x, 1, {names[1]}, 1], [{names[1]}, x, 1, end, 0]]\n"
    )
    assert tuple(detail(**own(text + "behavior_policy: {}\ntarget_policy: {}\n"))["states"]) == names


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.8, end", "0.7, end", "line 6: the probabilities in transitions for state b and action go sum to 0.9"),
        ("1.0, b, 0", "1.0, c, 0", "line 4: the next state c"),
        ("{go: 0.5, quit: 0.5}", "{quit: 1}", "line 9: target_policy takes action go in state a, but"),
        ("[1, 1]", "[1, .nan]", "line 10: a value in features for state b"),
        ("gamma: 0.9", "gama: 0.9", "line 1: a task file has no key gama. Did you mean gamma?"),
        ("gamma: 0.9", "gamma: !!python/object/apply:os.mkdir [ran]", "line 1: the tag"),
    ],
)
def test_a_wrong_task_file(cli, old, new, message):
    assert f"task.yaml, {message}" in cli(
        "task=file", f"task.path={write('task.yaml', TASK.replace(old, new))}", status=2
    )
    assert not Path("ran").exists()


def test_an_undiscounted_task_must_end(cli):
    write("task.yaml", "gamma: 1\nstart: a\ntransitions: [[a, go, 1, a, 1]]")
    assert "task.yaml, line 1: gamma is 1, but from state a" in cli("task=file", "task.path=task.yaml", status=2)


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("log", "state,action,next_state\n0,0,1\n1,0,5\n", "line 3: in this task, action 0 in state 1 cannot lead"),
        ("log", "state,action,next_state\n0,0,1\n9,0,5\n", "line 3: state is 9"),
        ("log", "state,action,next_state\n0,0,1\n2,0,3\n", "line 3: the state is 2, but the row before arrived in 1"),
        ("log", "state,action\n0,0\n", "line 1: the header has no column next_state"),
        ("features", "1,0\n" * 7 + "1,nan\n", "line 8: column 2 is nan"),
        ("features", "1,0\n" * 7, "has 7 rows of features, but the task has 8 states"),
        ("features", "".join(f"{state},1\n" for state in range(8)), "could be the state or a feature"),
    ],
)
def test_a_wrong_table(cli, key, text, message):
    found = cli(f"task.{key}={write('mine.csv', text)}", status=2)
    assert found.startswith("rlrun: mine.csv")
    assert message in found


def test_a_pickled_array_is_refused(cli):
    np.save("features.npy", np.full((8, 2), None))
    assert "plain numbers" in cli("task.features=features.npy", status=2)


def test_an_oversized_file_is_refused_unread(cli):
    with Path("log.csv").open("wb") as file:
        file.truncate(101_000_000)
    assert "The limit is 100 MB" in cli("task.log=log.csv", status=2)
