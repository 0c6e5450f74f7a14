"""Standard output and error that never stop the work, even if they are closed, full, or their reader has left."""

import errno
import os
import sys
from typing import Any, TextIO


class Output:
    """A text stream that keeps its first error, and drops what is written from then on."""

    def __init__(self, stream: TextIO | None, descriptor: int) -> None:
        self.error: OSError | None = None
        self._descriptor = descriptor
        if stream is None:
            self._give_up(OSError(errno.EBADF, "it is closed"))
            stream = os.fdopen(descriptor, "w", closefd=False)
        stream.reconfigure(errors="replace")  # type: ignore[attr-defined]
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._give_up(error)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _give_up(self, error: OSError) -> None:
        """A descriptor left free would go to the next file opened, and with it whatever a library prints."""
        self.error = self.error or error
        null = os.open(os.devnull, os.O_WRONLY)
        if null == self._descriptor:
            os.set_inheritable(null, True)
        else:
            os.dup2(null, self._descriptor)
            os.close(null)


def guard_streams() -> None:
    sys.stdout, sys.stderr = Output(sys.stdout, 1), Output(sys.stderr, 2)


def require_printed() -> None:
    """For a command whose whole work is to print. A reader that leaves early, such as head, has seen enough."""
    sys.stdout.flush()
    error = sys.stdout.error if isinstance(sys.stdout, Output) else None
    if error and not isinstance(error, BrokenPipeError):
        raise OSError(f"Standard output cannot be written: {error.strerror}")
