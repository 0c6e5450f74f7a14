"""The two locks of a results folder: one for the command that works on it, and one for writing its tables and figures.

They are apart so that `rlrun report` can write those while a command is running.
"""

import os
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rlrun.errors import InputError
from rlrun.processes import is_alive

_PATIENCE_SECONDS = 600  # with another command that is writing the tables and figures
_RETRY_SECONDS = 0.2


def locked(folder: Path, prefix: str = "") -> AbstractContextManager[None]:
    """Return a context that holds a folder's lock. It raises an InputError if another command holds that."""
    if _has_locks(folder):
        return _system_lock(folder / f"{prefix}.lock")
    return _owner_file(folder / f"{prefix}.owner")


@contextmanager
def publishing(folder: Path) -> Iterator[None]:
    """Wait until no other command is writing a folder's tables and figures, and keep all others from doing so.

    A report reads the folder only once it holds this, so it never puts older results in the place of newer ones.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(locked(folder, prefix=".publishing"))
                break
            except InputError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_SECONDS)
        yield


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
def _system_lock(path: Path) -> Iterator[None]:
    """Hold the system's lock, which it lets go of if the command is killed."""
    lock = FileLock(path, timeout=0)
    folder = path.parent
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another rlrun command is writing to {folder}. Wait for it, or choose another out.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _owner_file(path: Path) -> Iterator[None]:
    """Hold a file that names this process. Only on the same machine can we tell that a killed command left one."""
    folder = path.parent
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
