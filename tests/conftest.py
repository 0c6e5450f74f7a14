"""What every test gets: an empty working folder, and a way to run commands."""

import compileall
from pathlib import Path

import matplotlib
import pytest

import rlrun
from rlrun.cli.main import command

matplotlib.use("Agg")


def pytest_sessionstart():
    # Where Python is told to write no bytecode, each process that a test starts would compile rlrun again.
    compileall.compile_dir(Path(rlrun.__file__).parent, quiet=2)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, checks its exit status, and returns all that it printed."""

    def call(*words, status=0):
        found = command(list(map(str, words)))
        text = "".join(capsys.readouterr())
        assert found == status, text
        return text

    return call
