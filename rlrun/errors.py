"""The errors that users are meant to read."""

import traceback
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

_MAX_LISTED_CHOICES = 24


class InputError(ValueError):
    """A wrong command, config or input file. The message says what to change."""


class Conflict(InputError):
    """Two choices cannot go together.

    `reason` is a sentence that says why, and `cure` is what to use instead. Each of the `sides` lists the keys behind
    one of the two, so that a side that is a mere default can give way.
    """

    def __init__(self, reason: str, cure: str, sides: Sequence[Sequence[str]]) -> None:
        super().__init__(reason, cure, sides)
        self.reason = reason
        self.cure = cure
        self.sides = sides

    def __str__(self) -> str:
        return f"{self.reason} Use {self.cure}."


class JobsFailed(RuntimeError):
    """Some jobs of a sweep failed. The others finished, and the message lists the failures.

    Attributes:
        results: The `rlrun.Results` of the jobs that finished.
    """

    def __init__(self, message: str, results: Any = None) -> None:
        super().__init__(message)
        self.results = results  # an rlrun.Results, which this module lies too low to import


def closest(name: object, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the choice that is spelt most like a name, or None if even that is less alike than `cutoff`, out of 1."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


def nearest(name: object, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """Return a sentence that offers the valid choice closest to a wrong name, or else lists the choices."""
    choices = list(choices)
    match = closest(name, choices, cutoff)
    if match is not None:
        return f"Did you mean {match}?"
    listed = list(dict.fromkeys(choices))
    if len(listed) > _MAX_LISTED_CHOICES:
        listed = [*listed[:_MAX_LISTED_CHOICES], "..."]
    return f"Choose from: {', '.join(listed)}."


def blame(error: BaseException, filename: str) -> InputError:
    """Return an error in a user's file, reworded so that it points at their line."""
    if isinstance(error, SyntaxError):
        code = (error.text or "").strip()
        return InputError(f"{error.filename}, line {error.lineno}: {error.msg}\n    {code}")
    reason = str(error) or type(error).__name__
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    if not frames:
        return InputError(f"{filename}: {reason}")
    return InputError(f"{filename}, line {frames[-1].lineno}: {reason}\n    {frames[-1].line}")
