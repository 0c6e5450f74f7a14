"""The errors that users are meant to read."""

import traceback
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

LISTED_CHOICES = 24


class InputError(ValueError):
    """A wrong command, config or input file. Its message alone should say what to change."""


class Conflict(InputError):
    """Two choices cannot go together. Each side lists the keys behind one, so that a mere default can give way."""

    def __init__(self, reason: str, cure: str, sides: Sequence[Sequence[str]]) -> None:
        super().__init__(reason, cure, sides)
        self.reason = reason
        self.cure = cure
        self.sides = sides

    def __str__(self) -> str:
        return f"{self.reason} Use {self.cure}."


class JobsFailed(RuntimeError):
    """Some jobs of a sweep failed. The others finished, and their `results` are kept."""

    def __init__(self, message: str, results: Any = None) -> None:
        super().__init__(message)
        self.results = results


def nearest(name: object, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that offers the valid choice closest to a wrong one, or else lists the choices."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=cutoff):
        return f"Did you mean {by_lower_case[close[0]]}?"
    listed = list(by_lower_case.values())
    return f"Choose from: {', '.join(listed[:LISTED_CHOICES])}{', ...' if len(listed) > LISTED_CHOICES else ''}."


def blame(error: BaseException, filename: str) -> InputError:
    """Reword an error in a user's file, so that it points at their line."""
    if isinstance(error, SyntaxError):
        code = (error.text or "").strip()
        return InputError(f"{error.filename}, line {error.lineno}: {error.msg}\n    {code}")
    reason = str(error) or type(error).__name__
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    if not frames:
        return InputError(f"{filename}: {reason}")
    return InputError(f"{filename}, line {frames[-1].lineno}: {reason}\n    {frames[-1].line}")
