"""What a user sees while the work goes on: a bar, and each failure as it happens."""

import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from tqdm import tqdm

from rlrun.errors import InputError
from rlrun.files import is_installed

MAX_WARNINGS = 10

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

    def advance(self, runs: int) -> None:
        """So many more runs need no more work."""

    def fail(self, key: str, failure: Failure) -> None:
        """The job with this key has failed."""


class Progress:
    """The listener that shows a bar, and collects the failures."""

    def __init__(
        self, activity: str, runs: int, say: Say, name_of: Callable[[str], str] | None = None, has_bar: bool = True
    ) -> None:
        """`name_of` names a job by its key. Without it, failures are only collected."""
        self.activity = activity
        self.failures: dict[str, Failure] = {}  # the first of each job
        self._say = say
        self._name_of = name_of
        self._warnings = 0
        self._bar = tqdm(
            desc=activity,
            total=runs,
            unit="run",
            unit_scale=True,
            delay=1,
            leave=False,
            mininterval=0.5,
            smoothing=0.05,
            disable=not has_bar or sys.stderr is None,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def advance(self, runs: int) -> None:
        self._bar.update(runs)

    def advance_to(self, runs: int) -> None:
        """So many runs are done in all."""
        self._bar.update(max(0, runs - self._bar.n))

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
