"""The lock that keeps two commands from writing to one results folder."""

import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rlrun.errors import InputError
from rlrun.processes import is_alive


def locked(folder: Path) -> AbstractContextManager[None]:
    """Return a context that holds a folder's lock. It raises an InputError if another command holds that."""
    return _system_lock(folder) if _has_locks(folder) else _owner_file(folder)


def _has_locks(folder: Path) -> bool:
    """Whether the file system has locks. Some on a network have none, and filelock's versions take that differently."""
    if sys.platform == "win32":
        return True
    import fcntl

    with tempfile.TemporaryFile(dir=folder, prefix=".") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


@contextmanager
def _system_lock(folder: Path) -> Iterator[None]:
    """Hold the system's lock, which it lets go of if the command is killed."""
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another rlrun command is writing to {folder}. Wait for it, or choose another out.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _owner_file(folder: Path) -> Iterator[None]:
    """Hold a file that names this process. Only on the same machine can we tell that a killed command left one."""
    path = folder / ".owner"
    this_host = socket.gethostname()
    if path.exists():
        pid, _, host = path.read_text(errors="replace").partition(" on ")
        if host == this_host and pid.isdecimal() and not is_alive(int(pid)):
            path.unlink(missing_ok=True)
    try:
        file = path.open("x")
    except FileExistsError:
        owner = path.read_text(errors="replace") or "unknown"
        raise InputError(
            f"Another rlrun command is writing to {folder} (process {owner}). "
            f"Wait for it, or choose another out. If it has ended, delete {path}."
        ) from None
    try:
        with file:
            file.write(f"{os.getpid()} on {this_host}")
        yield
    finally:
        path.unlink(missing_ok=True)
