"""The version of rlrun is recorded with the results, and decides nothing about them."""

from pathlib import Path

import rlrun
from rlrun.provenance import keep
from rlrun.sweep import local
from tests.helpers import run
from tests.notebook import Notebook

CELL = """
from typing import NamedTuple
import rlrun
from rlrun.learners import Weights, td_error

class State(NamedTuple):
    w: Weights

def own(s: State, t, p):
    return State(s.w + p.alpha * t.rho * td_error(s.w, t) * t.x)
"""


def test_the_command_and_the_package_tell_the_same_version(cli):
    assert cli("--version") == f"rlrun {rlrun.__version__}\n"


def test_a_folder_of_another_version_is_resumed_and_merged_as_it_is(cli, monkeypatch):
    own = Notebook(monkeypatch).cell(CELL).own
    keys = {"learner": ["td", own], "alpha": 0.01, "runs": 2, "steps": 50, "engine": "numpy"}
    with monkeypatch.context() as earlier:
        versions = keep._versions() | {"rlrun": "0.1.0"}
        earlier.setattr(keep, "_versions", lambda: versions)
        assert run(**keys, out="old").manifest.versions["rlrun"] == "0.1.0"
    run(**keys | {"alpha": 0.02}, out="new")

    monkeypatch.setattr(local, "compute", None)  # so nothing can be computed again
    assert run(**keys, out="old").manifest.versions["rlrun"] == rlrun.__version__
    assert not Path("old/superseded").exists()
    cli("merge", "old", "new", "out=both", "plots=false")
    assert len(rlrun.load("both").summary) == 4
