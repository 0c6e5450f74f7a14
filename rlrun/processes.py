"""Whether another process on this machine still runs."""

import ctypes
import os
import sys

# Numbers from Windows' headers.
_SYNCHRONIZE = 0x100000  # the right to wait for a process
_ERROR_ACCESS_DENIED = 5
_WAIT_TIMEOUT = 258


def is_alive(pid: int) -> bool:
    """Return whether the process with this id still runs."""
    if sys.platform == "win32":  # there signal 0 is Ctrl-C
        windows = ctypes.WinDLL("kernel32", use_last_error=True)
        process = windows.OpenProcess(_SYNCHRONIZE, False, pid)
        if not process:
            return ctypes.get_last_error() == _ERROR_ACCESS_DENIED  # another user's
        outcome = windows.WaitForSingleObject(process, 0)  # waits 0 ms for the process to end
        windows.CloseHandle(process)
        return outcome == _WAIT_TIMEOUT
    try:
        os.kill(pid, 0)  # signal 0 is never delivered, so this only checks
    except ProcessLookupError:
        return False
    except PermissionError:  # another user's
        pass
    return True
