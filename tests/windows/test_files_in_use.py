"""Windows lets nobody replace or delete a file that is open. On other systems, these tests imitate that."""

import errno
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

import rlrun
from rlrun import files
from rlrun.sweep import local
from rlrun.sweep.launchers.launch import Launch, Report
from tests.processes import ON_WINDOWS

SMALL = ("learner=td", "steps=50", "runs=2", "fresh_runs=0", "plots=false", "out=out")


@pytest.fixture
def held_open(monkeypatch):
    """Gives a context in which another program has a file open."""
    held = []

    def refuse_if_held(path):
        if Path(path).absolute() in held:
            raise PermissionError(errno.EACCES, "Access is denied")

    def replace(path, target, replace=Path.replace):
        refuse_if_held(target)
        return replace(path, target)

    def unlink(path, missing_ok=False, unlink=Path.unlink):
        refuse_if_held(path)
        unlink(path, missing_ok)

    @contextmanager
    def hold(path):
        held.append(path.absolute())
        with path.open("rb"):
            yield
        held.clear()

    if not ON_WINDOWS:
        monkeypatch.setattr(Path, "replace", replace)
        monkeypatch.setattr(Path, "unlink", unlink)
    return hold


@pytest.mark.parametrize("name", ["summary.csv", "across.csv"])  # one is replaced, and the other is deleted
def test_a_table_that_is_open_is_named_and_no_work_is_lost(name, held_open, cli, monkeypatch):
    monkeypatch.setattr(files, "_PATIENCE_SECONDS", 0.2)
    cli(*SMALL, "alpha=0.01")
    table = Path("out", name)
    table.write_text("as it was")
    with held_open(table):
        text = cli(*SMALL, "alpha=[0.01,0.02]", status=1)
    assert f"no access to {table}. If it is open in another program, such as Excel, close it" in text
    assert "Finished work is kept. To go on, repeat the command with out=out" in text
    assert table.read_text(encoding="utf-8") == "as it was"
    assert not list(Path("out").rglob(f"*{files.PARTIAL}"))

    monkeypatch.setattr(local, "compute", None)  # so that any learning would fail
    cli(*SMALL, "alpha=[0.01,0.02]")
    assert rlrun.load("out").summary.alpha.tolist() == [0.01, 0.02]


def test_a_shard_waits_while_its_report_is_being_read(held_open):
    launch = Launch(Path("launch"))
    launch.write_report(0, Report(runs=1))
    shard = threading.Thread(target=launch.write_report, args=(0, Report(runs=2)))
    with held_open(Path("launch/report-0.json")):
        shard.start()
        shard.join(0.1)
        assert launch.reports()[0].runs == 1
    shard.join()
    assert launch.reports()[0].runs == 2


def test_a_folder_is_read_while_its_files_are_being_replaced(cli, monkeypatch):
    """Just then Windows refuses to open them, which does not mean that they are damaged."""
    cli(*SMALL)
    refused = set()

    def refuse_once(path, *arguments, open=Path.open, **options):
        if path.suffix in (".json", ".npz") and path not in refused:
            refused.add(path)
            raise PermissionError(errno.EACCES, "Permission denied")
        return open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", refuse_once)
    assert len(rlrun.load("out").summary) == 1
    assert {path.suffix for path in refused} == {".json", ".npz"}
