"""Writing a command so that it can be pasted into this system's shell."""

import re
import shlex
import sys
from collections.abc import Sequence


def command_line(words: Sequence[str]) -> str:
    """Return the words as one line, with quotes around those that need them."""
    if sys.platform == "win32":
        return " ".join(map(_quoted_for_windows, words))
    return shlex.join(words)


def _quoted_for_windows(word: str) -> str:
    """Windows' cmd knows only double quotes, and passes single ones on as part of the word."""
    if re.fullmatch(r"[\w=:,./\\+-]+", word):
        return word
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", word)  # only before a quote does a backslash count as an escape
    escaped = escaped.replace('"', r"\"")
    return f'"{escaped}"'
