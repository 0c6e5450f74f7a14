"""Fits sentences and tables into the terminal's width. Nothing is cut off, and a path is never broken."""

import os
import sys
import unicodedata
from collections.abc import Sequence

WIDTH = 100
_GAP = "  "  # between two columns
_MAX_LINES = 2  # about so many may a cell take in its column. A longer one is easier to read below its row
_MAX_WORDS_IN_PATH = 20


def show(text: str) -> None:
    """Print some sentences as a command's result."""
    print(wrapped(text))


def tell(text: str) -> None:
    """Print a notice or an error. Standard output is kept for the results."""
    print(wrapped(text, hanging="  "), file=sys.stderr)


def wrapped(text: str, hanging: str = "") -> str:
    """Return a text with its long lines broken. The rest of a line keeps its indent, and gets `hanging` on top."""
    lines = []
    for line in text.split("\n"):
        words = line.lstrip(" ")
        indent = line.removesuffix(words)
        lines.append(_filled(indent, words, indent + hanging))
    return "\n".join(lines)


def table(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """Return a text for each row, with the cells in columns. The first row has the columns' names.

    The last column wraps. A column that finds no room goes on a line of its own below each row, with its name.
    """
    columns = list(zip(*rows, strict=True))
    widths = [max(map(width_of, column)) for column in columns]
    count = _columns_that_fit(columns, widths, len(indent))
    names = rows[0]
    texts = []
    for number, row in enumerate(rows):
        start = indent
        for index in range(count - 1):
            start += row[index] + " " * (widths[index] - width_of(row[index])) + _GAP
        lines = [_filled(start, row[count - 1], " " * width_of(start)).rstrip()]
        for name, cell in zip(names[count:], row[count:], strict=True):
            if cell and number > 0:
                lines.append(wrapped(f"{indent}    {name}: {cell}", hanging="  "))
        texts.append("\n".join(lines))
    return texts


def width_of(text: str) -> int:
    """Return the columns that a text takes. An accent such as that of r̄ takes none, and a Chinese character two."""
    width = 0
    for character in text:
        if not unicodedata.combining(character):
            width += 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
    return width


def pieces_of(text: str) -> list[str]:
    """Split a text where a line may break: at each space, except within the path of a file or folder that exists."""
    words = text.split(" ")
    pieces = []
    while words:
        count = _words_in_path(words[:_MAX_WORDS_IN_PATH])
        pieces.append(" ".join(words[:count]))
        words = words[count:]
    return pieces


def _words_in_path(words: list[str]) -> int:
    """Return how many of the first words make a path, or 1 if they make none."""
    for count in range(len(words), 1, -1):
        path = " ".join(words[:count]).lstrip("'\"(").rstrip("'\").,:;")
        path = path.removeprefix("out=").removeprefix("task.path=")
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
            return count
    return 1


def _columns_that_fit(columns: Sequence[Sequence[str]], widths: Sequence[int], indent: int) -> int:
    room = WIDTH - indent
    for index, width in enumerate(widths):
        is_last = index == len(widths) - 1
        if width > room and not (is_last and _can_wrap(columns[index], width, room)):
            return max(index, 1)
        room -= width + len(_GAP)
    return len(widths)


def _can_wrap(column: Sequence[str], width: int, room: int) -> bool:
    widest_piece = 0
    for cell in column:
        widest_piece = max(widest_piece, *map(width_of, pieces_of(cell)))
    return widest_piece <= room and width <= _MAX_LINES * room


def _filled(start: str, text: str, indent: str) -> str:
    """Return `start` and then a text, which goes on after `indent` wherever a line is full."""
    if width_of(start + text) <= WIDTH:
        return start + text
    first, *others = pieces_of(text)
    lines = [start + first]
    for piece in others:
        if width_of(f"{lines[-1]} {piece}") <= WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(indent + piece)
    return "\n".join(lines)
