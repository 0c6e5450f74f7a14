"""What every test gets: an empty working folder, and a way to run commands."""

import compileall
from itertools import pairwise
from pathlib import Path

import matplotlib
import pytest

import rlrun
from rlrun.cli.layout import WIDTH, pieces_of, width_of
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
    """Runs a command in this process, checks its exit status, and returns all that it printed.

    Every line must fit the terminal, unless it is one path. Sentences are put back on one line, so that a test can
    look for their words, unless it asks for the text `as_printed`.
    """

    def call(*words, status=0, as_printed=False):
        earlier = "".join(capsys.readouterr())  # such as the notices of rlrun.run, which are not wrapped
        found = command(list(map(str, words)))
        printed = "".join(capsys.readouterr())
        text = earlier + printed
        assert found == status, text
        for line in printed.splitlines():
            assert width_of(line) <= WIDTH or len(pieces_of(line.strip())) == 1, line
        is_for_a_program = status == 0 and {"--cfg", "-sc"} & set(words)
        return text if as_printed or is_for_a_program else unwrapped(text)

    return call


def unwrapped(text):
    """Undo each line break that was made because the next word did not fit."""
    lines = text.split("\n")
    joined = lines[0]
    for before, line in pairwise(lines):
        rest = line.lstrip(" ")
        was_broken = rest and before and width_of(f"{before} {pieces_of(rest)[0]}") > WIDTH
        joined += f" {rest}" if was_broken else f"\n{line}"
    return joined
