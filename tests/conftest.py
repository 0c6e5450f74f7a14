import matplotlib
import pytest

from rlrun.cli.main import command

matplotlib.use("Agg")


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
