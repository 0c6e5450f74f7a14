"""A run that is paused, saved or made longer has the numbers of an unbroken one, and none of its work is repeated."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rlrun
from rlrun.results.store import Store
from rlrun.sweep import checkpoints, command
from rlrun.training import states
from rlrun.training.course import Pace
from rlrun.training.training import Training
from tests.helpers import assert_same_numbers, dotted, run
from tests.processes import interruptible, press_ctrl_c, wait_until


def norm(w):
    return np.linalg.norm(w)


class Furthest:
    def __init__(self):
        self.position = -1.0

    def bonus(self, step):
        gain = max(0.0, step.observation[0] - self.position)
        self.position += gain
        return gain


def curious(greedy, observation, memory: Furthest):
    weights = greedy + abs(observation[0] - memory.position)
    return weights / weights.sum()


SMALL_NETWORK = {"network": "mlp", "network.hidden": [8]}
# Each job counts 400 of its unit. Between them they have every kind of state.
CONTROL = {
    "table": {
        "task": "cliff",
        "episodes": 400,
        "runs": 3,
        "task.max_steps": 20,
        "metrics": ["return", "evaluation_return", "td_error", norm],
    },
    "heads, replay and a drawn world": {"task": "deep_sea", "task.size": 4, "exploration.heads": 3, "steps": 400},
    "tiles and traces": {"task": "mountain_car", "learner": "tdrc", "lmbda": 0.5, "steps": 400, "task.max_steps": 30},
    "memory and divergence": {"task": "cliff", "exploration": "ucb", "alpha": [0.5, 9], "steps": 400, "runs": 2}
    | {"task.max_steps": 30, "metrics": ["return", "greedy_value"]},
    "observations": {"task": "mountain_car", "exploration": curious, "steps": 400, "task.max_steps": 30}
    | {"metrics": ["q_mean"]},
    "DQN": {"task": "cartpole", "agent.warmup": 20, "agent.batch": 4, "steps": 400} | SMALL_NETWORK,
    "running statistics": {"task": "cartpole", "learner": "stream_td", "steps": 400, "runs": 2} | SMALL_NETWORK,
    "continuing": {"task": "access_control", "steps": 400, "runs": 2, "metrics": ["reward_rate", "centered_rmsve"]},
    "continuous actor": {"task": "pendulum", "exploration": "ou_noise", "steps": 400, "task.max_steps": 30},
}
PREDICTION = {
    "lanes": {"task": "collision", "learner": "etd", "steps": 400, "metrics": ["rmsve", "emphasis_error", norm]},
    "tiles of lanes": {"task": "collision", "learner": "td", "alpha": list(np.linspace(0.01, 3, 110)), "steps": 400},
    "several policies": {"task": "rooms", "learner": "td", "steps": 400},
    "episodes": {"task": "random_walk", "learner": "td", "episodes": 400, "engine": "arrays"},
    "least squares": {"task": "collision", "learner": "lstd", "steps": 400, "every": 20},
    "simulator": {
        "task": "mountain_car_prediction",
        "learner": "td",
        "task.measured_states": 20,
        "measure_every": 2,
        "steps": 400,
    },
    "running statistics of a simulator": {"task": "mountain_car_prediction", "learner": "stream_td", "steps": 400}
    | {"task.measured_states": 20, "measure_every": 2}
    | SMALL_NETWORK,
    "network": {"task": "collision", "learner": "td", "steps": 400} | SMALL_NETWORK,
    "series in lanes": {"task": "series", "alpha": [0.01, 9], "steps": 400},
    "series on a network": {"task": "series", "steps": 400} | SMALL_NETWORK,
}
JOBS = {name: {"runs": 1} | keys for name, keys in (CONTROL | PREDICTION).items()}


@pytest.fixture
def work(monkeypatch):
    """Slices of a few steps, each of which is saved. It counts the time that runs cover, and can stop them."""
    counts = SimpleNamespace(covered=0, stop_after=np.inf)
    rng = np.random.default_rng(0)

    def advance(training, until=None, advance=Training.advance):
        if counts.covered >= counts.stop_after:
            raise MemoryError
        before = training.reached.clip(0)
        advance(training, until)
        counts.covered += int((training.reached.clip(0) - before).sum())

    def note(pace, seconds, used_all_steps):
        pace.steps = rng.uniform(1, 40 + counts.covered)

    monkeypatch.setattr(Training, "advance", advance)
    monkeypatch.setattr(Pace, "note", note)
    monkeypatch.setattr(command, "text_if_long", lambda *_: None)  # its samples would be counted too
    monkeypatch.setattr(checkpoints, "KEPT_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "KEPT_BYTES_PER_SECOND", np.inf)
    return counts


def assert_same_details(first, second, exact):
    one, other = (results.detail(results.best.setting_id[0]) for results in (first, second))
    assert one.keys() == other.keys()
    for name in one:
        if exact or one[name].dtype.kind != "f":
            np.testing.assert_array_equal(one[name], other[name], name)
        else:
            np.testing.assert_allclose(one[name], other[name], rtol=1e-12, atol=1e-14, err_msg=name)


def with_length(keys, length):
    return keys | {"episodes" if "episodes" in keys else "steps": length}


@pytest.mark.parametrize("name", JOBS)
def test_a_broken_run_goes_on_from_its_checkpoints_with_the_same_digits(name, work, monkeypatch):
    keys = JOBS[name] | {"threads": 1}
    unbroken = run(**keys)
    all_work, work.covered = work.covered, 0

    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0)
    for share in (0.15, 0.4):
        work.stop_after = share * all_work
        with pytest.raises(rlrun.JobsFailed):
            run(out="out", **keys)
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 30)
    work.stop_after = np.inf
    resumed = run(out="out", **keys)

    assert_same_numbers(resumed, unbroken)
    assert_same_details(resumed, unbroken, exact=True)
    assert work.covered <= all_work


@pytest.mark.parametrize("name", JOBS)
def test_a_longer_run_goes_on_from_the_shorter_one_and_equals_a_new_one(name, work):
    keys = JOBS[name] | {"threads": 1}
    new = run(**with_length(keys, 1200))
    all_work, work.covered = work.covered, 0
    run(out="out", **keys)
    longer = run(out="out", **with_length(keys, 1200))

    if name in CONTROL and name != "table":
        assert_same_numbers(longer, new)
    for table in ("summary", "curves", "runs", "best"):  # means over updates are added up in other groups
        pd.testing.assert_frame_equal(getattr(longer, table), getattr(new, table), rtol=1e-11, atol=1e-14)
    assert_same_details(longer, new, exact=name in CONTROL)
    winner_once_more = 400 * keys["runs"] if "alpha" in keys else 0  # the shorter grid's, for its weights
    assert work.covered <= all_work + winner_once_more


def test_a_length_with_other_measurements_starts_again_and_names_the_keys_that_avoid_it(work, capsys):
    keys = {"task": "cliff", "runs": 1}
    for folder in ("plain", "spaced"):
        run(out=folder, episodes=400, **keys)
    assert_same_numbers(run(out="plain", episodes=600, **keys), run(episodes=600, **keys))
    (advice,) = re.findall(r"starts again.* add (.*) to it", capsys.readouterr().err)
    assert advice == "every=2 agent.evaluate_every=20"

    work.covered = 0
    spaced = run(*advice.split(), out="spaced", episodes=600, **keys)
    assert work.covered == 200
    assert_same_numbers(spaced, run(*advice.split(), episodes=600, **keys))


def test_a_last_measurement_out_of_step_is_not_gone_on_from(work):
    keys = {"task": "collision", "learner": "td", "runs": 1, "measure_every": 10, "every": 100}
    run(out="out", steps=205, **keys)
    assert_same_numbers(run(out="out", steps=1000, **keys), run(steps=1000, **keys))


def test_states_of_other_code_are_not_used(work, monkeypatch, capsys):
    keys = {"task": "cliff", "runs": 1, "metrics": ["return"]}
    run(out="out", episodes=400, **keys)
    monkeypatch.setattr(states, "_maker", lambda: "another")
    run(out="out", episodes=800, **keys)
    assert work.covered == 1200
    assert "another version of rlrun" in capsys.readouterr().err


def stored_states(folder):
    return sorted(Path(folder).glob("store/*/state-*"))


def test_a_grid_of_short_runs_stores_no_state():
    run(task="cliff", alpha=[0.25, 0.5], runs=30, fresh_runs=5, out="out")
    assert not stored_states("out")


def test_checkpoints_are_removed_once_their_chunk_is_stored_even_after_a_kill(work, monkeypatch):
    monkeypatch.setattr(checkpoints, "KEPT_SECONDS", np.inf)
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0)
    keys = {"task": "cliff", "runs": 2, "episodes": 3, "metrics": ["return"]}
    with monkeypatch.context() as patch:
        patch.setattr(Store, "remove", lambda *_: None)
        run(out="out", **keys)
    assert stored_states("out")
    for folder in ("out", "other"):
        run(out=folder, **keys)
        assert not stored_states(folder)


@pytest.mark.parametrize("task", ["cliff", "collision"])
def test_a_sole_setting_is_learned_once_whatever_is_asked_of_it(task, work):
    results = rlrun.run(task=task, learner="td", runs=3, steps=400, metrics=["rmsve", norm], plots=False)
    assert work.covered == 3 * 400
    assert results.best.fresh[0] == results.best.auc[0]
    assert len(results.detail(results.best.setting_id[0])["weights"]) == 3


def test_the_winner_of_a_few_long_runs_is_not_learned_again(work):
    results = run(task="cliff", alpha=[0.25, 0.5], runs=1, steps=10**6, metrics=["return"], threads=1)
    assert work.covered == 2 * 10**6
    assert results.detail(results.best.setting_id[0])["weight_points"][-1] == 10**6


def started(keys, checkpoint_seconds):
    """A command in a process of its own, which says when its first run has made some way."""
    script = (
        "from rlrun.cli.main import main; from rlrun.sweep import checkpoints, estimate, under_way; import pathlib\n"
        f"checkpoints.CHECKPOINT_SECONDS = {checkpoint_seconds}; checkpoints.LEAST_SECONDS_ON_HALT = 0\n"
        "estimate._MIN_LONG_STEPS = float('inf')\n"
        "def report(self, number, share, report=under_way.UnderWay.report):\n"
        "    report(self, number, share)\n"
        "    if share > 0.001: pathlib.Path('under way').touch()\n"
        "under_way.UnderWay.report = report\n"
        "main()"
    )
    words = [f"{key}={value}" for key, value in dotted(keys).items()]
    arguments = [sys.executable, "-c", script, *words, "plots=false", "out=out"]
    return interruptible(arguments, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)


@pytest.mark.parametrize("ending", [press_ctrl_c, subprocess.Popen.kill])
def test_another_process_goes_on_after_a_signal(ending, capsys):
    keys = {"task": "mountain_car", "runs": 1, "steps": 10**7, "lmbda": 0}
    with started(keys, checkpoint_seconds=600 if ending is press_ctrl_c else 0) as process:
        wait_until(lambda: Path("under way").exists() and (ending is press_ctrl_c or stored_states("out")))
        ending(process)
        said = " ".join(process.stderr.read().split())
    assert ending is not press_ctrl_c or "The state of 1 unfinished run is saved." in said
    assert_same_numbers(run(out="out", **keys), run(**keys))
    assert "goes on from its saved runs" in capsys.readouterr().err


def test_ctrl_c_says_what_a_stepped_environment_has_lost():
    keys = {"task": "gym", "task.id": "Blackjack-v1", "runs": 1, "steps": 10**6}
    with started(keys, checkpoint_seconds=0) as process:
        wait_until(Path("under way").exists)
        press_ctrl_c(process)
        said = " ".join(process.stderr.read().split())
    assert re.search(r"The work of [\d,]+ steps is lost: .* stepped in Python", said)
    assert not stored_states("out")
