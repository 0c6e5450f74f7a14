"""Waiting for other processes and ending them, on any system."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rlrun.processes import is_alive

ON_WINDOWS = sys.platform == "win32"
KILLED = 1 if ON_WINDOWS else -signal.SIGKILL  # the exit status after Popen's `kill`
NEEDS_SIGNALS = pytest.mark.skipif(ON_WINDOWS, reason="submitit needs signals that Windows lacks")

# On Windows, Ctrl-C goes to all the processes of a console, and only one of those can send it.
_PRESS_CTRL_C = """
import ctypes, sys
windows = ctypes.WinDLL("kernel32")
windows.FreeConsole()
assert windows.AttachConsole(int(sys.argv[1]))
windows.SetConsoleCtrlHandler(None, True)
assert windows.GenerateConsoleCtrlEvent(0, 0)
"""


def interruptible(words, **options):
    """Start a process that `press_ctrl_c` can reach."""
    own_console = subprocess.CREATE_NO_WINDOW if ON_WINDOWS else 0
    return subprocess.Popen(words, creationflags=own_console, **options)


def press_ctrl_c(process):
    if ON_WINDOWS:
        subprocess.run([sys.executable, "-c", _PRESS_CTRL_C, str(process.pid)], check=True)
    else:
        process.send_signal(signal.SIGINT)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def is_running(pid):
    """On Linux, a process that has ended stays listed until its parent asks, and in a container that may be never."""
    if sys.platform != "linux":
        return is_alive(pid)
    try:
        return Path(f"/proc/{pid}/stat").read_text(encoding="utf-8").rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
