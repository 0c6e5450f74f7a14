"""Whether another process on this machine still runs."""

import os


def is_alive(pid: int) -> bool:
    """Return whether the process with this id still runs. Where that cannot be told, the answer is yes."""
    if os.name != "posix":  # on Windows, signal 0 is Ctrl-C
        return True
    try:
        os.kill(pid, 0)  # signal 0 is never delivered, so this only checks
    except ProcessLookupError:
        return False
    except PermissionError:  # another user's
        pass
    return True
