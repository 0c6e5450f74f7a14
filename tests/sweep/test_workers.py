"""Environments that are stepped in Python use several processes, with the same numbers."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.processes import is_running, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")

# Like a notebook, this has no main guard, and its environment exists nowhere else.
SCRIPT = """
import os, pathlib, signal, sys, time
import gymnasium, numpy as np, rlrun

class Refusal(Exception):
    def __init__(self, who, why):  # so it cannot be unpickled
        super().__init__(f"{who} {why}")

class Drift(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(-1, 1, (1,)), gymnasium.spaces.Discrete(2)
    pay = 0

    def __init__(self, fate="none"):
        self.fate = fate

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        if os.getpid() != parent:
            pathlib.Path(f"worker-{os.getpid()}").touch()
            if self.fate == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fate == "raise":
                raise Refusal("the simulator", "refuses")
            if self.fate == "hang":
                time.sleep(600)
        elif is_slow and not any(pathlib.Path().glob("worker-*")):  # so that the command has reason to fork
            time.sleep(0.1)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        seen = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return seen, self.pay * action + np.random.normal(), self.np_random.random() < 0.2, False, {}

parent, is_slow, Drift.pay = os.getpid(), True, 3
gymnasium.register("Drift-v0", Drift, max_episode_steps=100)
keys = dict(task="gym", episodes=12, runs=4, fresh_runs=0, alpha=[0.1, 0.5], metrics=["return"])
print("begun", flush=True)
"""


def script(last_lines):
    Path("script.py").write_text(SCRIPT + last_lines)
    return [sys.executable, "script.py"]


def workers():
    return [int(path.name.removeprefix("worker-")) for path in Path().glob("worker-*")]


def test_workers_give_the_same_numbers_and_their_failures_are_their_own_jobs():
    lines = """
try:
    rlrun.run("task.id=Drift-v0", "task.kwargs.fate=none,crash,raise", threads=2, **keys)
except rlrun.JobsFailed as error:
    print(error)
    error.results.runs.to_pickle("several.pickle")
is_slow = False
rlrun.run("task.id=Drift-v0", "task.kwargs.fate=none", threads=1, **keys).runs.to_pickle("one.pickle")
"""
    done = subprocess.run(script(lines), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("begun") == 1
    assert "2 of 3 jobs failed" in done.stdout
    assert "fate=crash: its process was ended by signal 9" in done.stdout
    assert re.search(r"fate=raise: .*script.py, line \d+: Refusal: the simulator refuses", done.stdout)
    one, several = pd.read_pickle("one.pickle"), pd.read_pickle("several.pickle")
    pd.testing.assert_frame_equal(several[one.columns], one, check_exact=True)
    assert one.auc.min() > 0  # the changed `pay` took effect
    assert len(workers()) >= 2


def test_workers_die_with_their_parent():
    command = script('rlrun.run("task.id=Drift-v0", "task.kwargs.fate=hang", threads=2, **keys)')
    with subprocess.Popen(command) as parent:
        try:
            wait_until(lambda: len(workers()) == 2)
        finally:
            parent.kill()
    try:
        wait_until(lambda: not any(map(is_running, workers())), seconds=10)
    finally:
        for pid in filter(is_running, workers()):
            os.kill(pid, 9)
