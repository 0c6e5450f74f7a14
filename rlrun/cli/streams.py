"""Standard output and error that never stop the work, even if they are closed, full, or their reader has left."""

import errno
import io
import os
import sys
from typing import TextIO


class Output:
    """A text stream that keeps its first `error`, and drops what is written from then on."""

    def __init__(self, stream: TextIO | None, descriptor: int) -> None:
        """`stream` is None if the program was started with its file `descriptor` closed."""
        self.error: OSError | None = None
        self._descriptor = descriptor
        if stream is None:
            self._give_up(OSError(errno.EBADF, "it is closed"))
            stream = os.fdopen(descriptor, "w", closefd=False)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a terminal may have no Greek letters
        self._stream = stream

    def write(self, text: str) -> int:
        """Write some text if that is possible, and return its length in any case."""
        try:
            self._stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        """Send on what has been written, if that is possible."""
        try:
            self._stream.flush()
        except OSError as error:
            self._give_up(error)

    def __getattr__(self, name: str) -> object:
        """All else, such as `isatty`, is the stream's own."""
        return getattr(self._stream, name)

    def _give_up(self, error: OSError) -> None:
        """Point the descriptor at the null device.

        Left free, it would go to the next file that is opened, and with it whatever a library prints.
        """
        if self.error is None:
            self.error = error
        null = os.open(os.devnull, os.O_WRONLY)
        if null == self._descriptor:  # it was free
            os.set_inheritable(null, True)
        else:
            os.dup2(null, self._descriptor)
            os.close(null)


def guard_streams() -> None:
    """Replace standard output and error by streams that cannot fail."""
    sys.stdout = Output(sys.stdout, descriptor=1)
    sys.stderr = Output(sys.stderr, descriptor=2)


def require_printed() -> None:
    """Raise OSError if any standard output was lost. This is for a command whose whole work is to print."""
    sys.stdout.flush()
    if not isinstance(sys.stdout, Output) or sys.stdout.error is None:
        return
    if isinstance(sys.stdout.error, BrokenPipeError):  # a reader that leaves early, such as head, has seen enough
        return
    if sys.platform == "win32" and sys.stdout.error.errno == errno.EINVAL:  # which is how Windows tells of that
        return
    raise OSError(f"Standard output cannot be written: {sys.stdout.error.strerror}")
