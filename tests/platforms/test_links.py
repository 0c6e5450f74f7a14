"""A Mac is full of links: Homebrew's Python lies behind one, and so do /tmp, /var and /etc."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from rlrun.files import search_path
from rlrun.results.manifest import Manifest
from tests.helpers import shell

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="a link needs special rights on Windows")

SAME = "has the same scores"
SMALL = ("runs=2", "steps=50", "plots=false", "threads=1")
LEARNER = """
import statistics
from typing import NamedTuple
from rlrun.learners import Weights, td_error

class State(NamedTuple):
    w: Weights

def own(s: State, t, p):
    return State(s.w + statistics.mean([0, 1]) * p.alpha * t.rho * td_error(s.w, t) * t.x)
"""


def write_learner(folder):
    (folder / "learner").mkdir(parents=True)
    (folder / "learner/own.py").write_text(LEARNER)
    (folder / "learner/own.yaml").write_text("update: own.py:own\nalpha: 0.01\n")


def kept_names(folder):
    (command,) = Manifest.read(Path(folder)).commands
    return sorted(Path(path).name for path in command.files)


def test_homebrews_standard_library_is_not_the_users_code():
    # Homebrew's sys.base_prefix is a link, while its sys.path has the real folders.
    Path("opt").symlink_to(sys.base_prefix)
    homebrew = os.environ | {"PYTHONHOME": str(Path("opt").absolute()), "PYTHONPATH": search_path()}
    write_learner(Path("mine"))
    done = shell("-cd", "mine", "learner=own", *SMALL, "out=out", env=homebrew)
    assert done.returncode == 0, done.stderr
    assert kept_names("out") == ["own.py", "own.yaml"]

    done = shell("rerun", "out", "out=again", "plots=false", env=homebrew)
    assert done.returncode == 0, done.stderr
    assert SAME in done.stdout + done.stderr


def test_a_project_behind_a_link_is_resumed_by_either_name_and_repeated(cli, monkeypatch):
    real = Path("private/tmp").absolute()
    link = Path("tmp").absolute()
    write_learner(real / "project/mine")
    (real / "project/features.csv").write_text("1,0\n0,1\n" * 4)
    link.symlink_to(real)
    monkeypatch.setattr(tempfile, "tempdir", str(link))
    monkeypatch.setattr(sys, "path", list(sys.path))

    def command_in(folder):
        features = f"task.features={link}/project/features.csv"
        return cli("-cd", folder / "project/mine", "learner=own", features, *SMALL, f"out={folder}/out")

    command_in(link)
    assert kept_names(link / "out") == ["features.csv", "own.py", "own.yaml"]
    assert "Resuming: 2 of 2 runs" in command_in(real)
    shutil.rmtree(real / "project")
    assert SAME in cli("rerun", link / "out", f"out={link}/again", "plots=false")
