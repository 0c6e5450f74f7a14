"""After `pip install .` there are two copies of rlrun. Every process of a command must use the same one."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rlrun
from rlrun.files import CONFIG_FOLDER, PACKAGE
from rlrun.sweep.launchers import shards
from tests.helpers import shell
from tests.processes import NEEDS_SIGNALS

SMALL = ("learner=td", "steps=100", "runs=2", "fresh_runs=0", "plots=false")
INSTALLED_COMMAND = [sys.executable, "-P", "-m", "rlrun"]  # like `rlrun`, it does not import from the working folder
# A task that fails if a program of its own could not import the modules beside it.
TASK = """
import os
from rlrun.tasks.collision import collision

def checking():
    assert not os.environ.get("PYTHONSAFEPATH")
    return collision()
"""


@pytest.mark.parametrize("launcher", ["joblib", pytest.param("submitit_local", marks=NEEDS_SIGNALS)])
def test_the_installed_commands_jobs_leave_the_clone_alone(launcher):
    Path("rlrun").mkdir()
    Path("rlrun/__init__.py").write_text("raise ImportError('this is the clone')")
    Path("mine/task").mkdir(parents=True)
    Path("mine/task/checking.py").write_text(TASK)
    Path("mine/task/checking.yaml").write_text("_target_: checking.py:checking\n")
    words = ["-cd", "mine", "task=checking", *SMALL, f"hydra/launcher={launcher}", "out=out"]
    if launcher == "joblib":  # it would do a single shard in the command's own process
        words += ["seed=[0,1]", "shards=2", "hydra.launcher.n_jobs=2"]
    done = subprocess.run([*INSTALLED_COMMAND, *words], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert rlrun.load("out").manifest.finished


@NEEDS_SIGNALS
def test_the_clones_own_command_gives_its_jobs_the_clone():
    shutil.copytree(PACKAGE, "rlrun")
    shutil.copytree(CONFIG_FOLDER, "conf")
    Path("rlrun/version.py").write_text("VERSION = 'of the clone'")
    done = shell(*SMALL, "engine=numpy", "hydra/launcher=submitit_local", "out=out")
    assert done.returncode == 0, done.stderr
    assert rlrun.load("out").manifest.versions["rlrun"] == "of the clone"


def test_a_job_with_another_rlrun_computes_nothing(cli, monkeypatch):
    monkeypatch.setattr(shards, "package_digest", lambda: "before an upgrade")
    text = cli(*SMALL, "hydra/launcher=basic", "out=out", status=1)
    assert f"its rlrun, in {PACKAGE}, is not the code that the command ran" in text
    assert not list(Path("out").glob("store/*/*"))
