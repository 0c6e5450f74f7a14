"""One command at a time writes to a folder, even on a file system with no locks."""

import errno
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from rlrun import InputError
from rlrun.results.folder import claimed

fcntl = pytest.importorskip("fcntl", reason="Windows has no flock, whose failure these tests imitate")
OUT = Path("out")


@pytest.fixture(autouse=True, params=["ENOSYS", "ENOLCK", "EOPNOTSUPP"])
def without_locks(request, monkeypatch):
    def flock(*arguments):
        raise OSError(getattr(errno, request.param), "no locks here")

    monkeypatch.setattr(fcntl, "flock", flock)


def test_a_folder_is_held_by_one_command_and_then_free():
    with claimed(OUT), pytest.raises(InputError, match=f"Another rlrun command .*process {os.getpid()}"), claimed(OUT):
        pass
    with claimed(OUT):
        pass
    assert not list(OUT.iterdir())


def test_a_killed_command_frees_its_folder_on_this_machine_and_is_named_on_another():
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as ended:
        pass
    OUT.mkdir()
    (OUT / ".owner").write_text(f"{ended.pid} on node17")
    with pytest.raises(InputError, match=r"on node17.*delete out/\.owner"), claimed(OUT):
        pass
    (OUT / ".owner").write_text(f"{ended.pid} on {socket.gethostname()}")
    with claimed(OUT):
        assert str(os.getpid()) in (OUT / ".owner").read_text(encoding="utf-8")
