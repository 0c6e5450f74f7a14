"""What a user sees while the work goes on: a bar, and each failure as it happens."""

import sys
from collections.abc import Callable
from typing import Self

from tqdm import tqdm

MAX_WARNINGS = 10


class Progress:
    def __init__(
        self,
        activity: str,
        runs: int,
        say: Callable[[str], object],
        name_of: Callable[[str], str] | None = None,
        has_bar: bool = True,
    ) -> None:
        """`name_of` names a job by its key. Without it, failures are only collected."""
        self.failures: dict[str, str] = {}
        self._say, self._name_of, self._warnings = say, name_of, 0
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
        self._bar.update(max(0, runs - self._bar.n))

    def say(self, text: str) -> None:
        self._bar.clear()
        self._say(text)

    def warn(self, text: str) -> None:
        self._warnings += 1
        if self._warnings <= MAX_WARNINGS:
            self.say(text)
        elif self._warnings == MAX_WARNINGS + 1:
            self.say("More have failed. They are listed at the end.")

    def fail(self, job: str, complaint: str) -> None:
        if job not in self.failures:
            self.failures[job] = complaint
            if self._name_of:
                self.warn(f"A job failed: {self._name_of(job)}: {complaint}")
