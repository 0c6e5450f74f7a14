"""What a user sees while the work goes on: how far it is, and each failure as it happens."""

import math
import sys
import time
import traceback
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from tqdm import tqdm

from rlrun.errors import InputError
from rlrun.files import is_installed
from rlrun.sweep.amounts import duration_text

MAX_WARNINGS = 10
LINE_SECONDS = 10  # between the lines of a log
# The time that is left follows from the last so many marks, which are at least so far apart.
_PACE_MARKS = 60
_MARK_SECONDS = 1

Say = Callable[[str], object]  # shows a line to the user


class Failure(NamedTuple):
    """Why a job failed. It is text, since a user's own exception may not survive the way from another process."""

    message: str
    is_input_error: bool = False

    @staticmethod
    def of(error: BaseException) -> "Failure":
        """An error, with the last line of the user's code that it passed through."""
        if isinstance(error, InputError):
            return Failure(str(error), is_input_error=True)
        place = ""
        for frame, line in traceback.walk_tb(error.__traceback__):
            file = frame.f_code.co_filename
            if file != "<string>" and not is_installed(Path(file)):
                place = f"{file}, line {line}: "
        return Failure(f"{place}{type(error).__name__}: {error}")


class Listener(Protocol):
    """Is told how the work goes."""

    def advance(self, runs: float) -> None:
        """So many more runs need no more work. A part of a run counts as a fraction."""

    def fail(self, key: str, failure: Failure) -> None:
        """The job with this key has failed."""

    def say(self, text: str) -> None:
        """There is news for the user."""


class Progress:
    """The listener that shows how far the work is, and collects the failures.

    A terminal or a notebook gets a bar. A file or a pipe gets a plain line now and then.
    """

    def __init__(
        self, activity: str, runs: int, say: Say, name_of: Callable[[str], str] | None = None, has_bar: bool = True
    ) -> None:
        """`name_of` names a job by its key. Without it, failures are only collected."""
        self.activity = activity
        self.failures: dict[str, Failure] = {}  # the first of each job
        self._say = say
        self._name_of = name_of
        self._warnings = 0
        self._runs = runs
        self._done = 0.0
        self._pace = _Pace()
        self._last_line = time.monotonic()
        self._has_lines = sys.stderr is not None and not _is_watched()
        self._bar = tqdm(
            desc=activity,
            total=runs,
            bar_format="{desc}: {percentage:5.1f}%|{bar}| {elapsed}{postfix}",
            delay=1,
            leave=False,
            mininterval=0.5,
            miniters=0,  # so that the time alone decides when it is drawn
            disable=not has_bar or not _is_watched(),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def advance(self, runs: float) -> None:
        self._show(self._done + runs)

    def advance_to(self, runs: float) -> None:
        """So many runs are done in all."""
        self._show(max(runs, self._done))

    def _show(self, done: float) -> None:
        self._done = min(done, self._runs)  # a sum of fractions may be rounded up
        self._pace.note(self._done)
        time_left = self._pace.time_left(self._runs - self._done)
        self._bar.set_postfix_str(time_left, refresh=False)
        self._bar.update(self._done - self._bar.n)
        if self._has_lines and self._done < self._runs and time.monotonic() - self._last_line >= LINE_SECONDS:
            self._last_line = time.monotonic()
            line = f"{self.activity}: {math.floor(100 * self._done / self._runs)}%"
            self._say(f"{line}, {time_left}" if time_left else line)

    def fail(self, key: str, failure: Failure) -> None:
        if key in self.failures:
            return
        self.failures[key] = failure
        if self._name_of:
            self.warn(f"A job failed: {self._name_of(key)}: {failure.message}")

    def say(self, text: str) -> None:
        """Show a line above the bar."""
        self._bar.clear()
        self._say(text)

    def warn(self, text: str) -> None:
        """As `say`, but only for the first few."""
        self._warnings += 1
        if self._warnings <= MAX_WARNINGS:
            self.say(text)
        elif self._warnings == MAX_WARNINGS + 1:
            self.say("More have failed. They are listed at the end.")


class _Mark(NamedTuple):
    time: float
    runs: float  # that were done by then


class _Pace:
    """How fast the work has gone of late. So neither compiling nor a jump to a saved state counts for long."""

    def __init__(self) -> None:
        self._last_time = time.monotonic()
        self._marks: deque[_Mark] = deque(maxlen=_PACE_MARKS)

    def note(self, done: float) -> None:
        """So many runs are done by now."""
        now = time.monotonic()
        if done > 0 and now - self._last_time >= _MARK_SECONDS:
            self._last_time = now
            self._marks.append(_Mark(now, done))

    def time_left(self, runs: float) -> str:
        """In words, for so many more runs. It is empty if nothing has moved."""
        if not self._marks:
            return ""
        first = self._marks[0]
        last = self._marks[-1]
        if last.runs <= first.runs:
            return ""
        seconds = runs * (last.time - first.time) / (last.runs - first.runs)
        return f"{duration_text(seconds)} left"


def _is_watched() -> bool:
    """Whether standard error is a terminal or a notebook's cell, either of which can redraw a line."""
    if not hasattr(sys.stderr, "isatty"):  # it is closed, or a script has put a logger in its place
        return False
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
