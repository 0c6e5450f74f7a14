"""Text files and tables, as spreadsheets and scripts save them."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.values import Array

MEGABYTE = 10**6
TRUTH_AS_NUMBER = {"true": 1.0, "false": 0.0}
INDEX_HEADINGS = ("", "index", "unnamed:0")  # what pandas and R write above their row labels
_DELIMITERS = "\t;,| "  # in the order in which they are tried
_SAMPLED_LINES = 30  # that a delimiter is tried on
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
# Such as 1,234 or 1.234, whose mark could set off either thousands or decimals.
_PERHAPS_THOUSANDS = re.compile(r"([+-]?[1-9]\d{0,2})([.,])(\d{3})")
_WITH_COMMA = re.compile(r"[+-]?\d+,\d+")
# A whole number that was saved as a float, such as 3.0 or 3.000e+00. 1.000 is left out, since it may be a thousand.
_WHOLE_AS_FLOAT = re.compile(r"\d+([.,]00?|\.0{4,}|(\.\d+)?e[+-]?\d{1,2})", re.IGNORECASE)


def error_at(path: Path, line: int, complaint: str) -> InputError:
    """An error that points at a line of a user's file."""
    return InputError(f"{path}, line {line}: {complaint}")


def first_few(names: Sequence[str], most: int) -> str:
    """A list of names for a message, which is cut short after the first `most`."""
    if len(names) > most:
        names = [*names[:most], "..."]
    return ", ".join(names)


def check_file(path: Path, max_bytes: int) -> None:
    """Raise an error if a file is missing or too large."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    size = path.stat().st_size
    if size > max_bytes:
        raise InputError(f"{path} has {size / MEGABYTE:,.0f} MB. The limit is {max_bytes // MEGABYTE:,} MB.")


def read_text(path: Path, max_bytes: int) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark."""
    check_file(path, max_bytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.start + 1}). Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


class Row(NamedTuple):
    """A row of a table. Its cells have no spaces around them, and empty ones at its end are dropped."""

    line: int
    cells: list[str]


class TextTable:
    """A delimited file, such as a CSV file. Iterating over it gives the rows that are not blank."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self.path = path
        self._text = read_text(path, max_bytes)
        self.delimiter = _find_delimiter(self._text)
        self._has_decimal_commas = self.delimiter != "," and re.search(r"\d,\d", self._text) is not None
        self._commas_are_decimal = False  # until `numbers` has seen one that cannot set off thousands

    def __iter__(self) -> Iterator[Row]:
        reader = csv.reader(_lines(self._text), delimiter=self.delimiter, skipinitialspace=True)
        try:
            for written in reader:
                cells = [cell.strip() for cell in written]
                if self.delimiter == " " and cells[:1] == ["#"]:  # how numpy.savetxt marks a header
                    del cells[0]
                while cells and cells[-1] == "":
                    cells.pop()
                if cells:
                    yield Row(reader.line_num, cells)
        except csv.Error as error:
            raise self.error(reader.line_num, str(error)) from error

    def error(self, line: int, complaint: str) -> InputError:
        """An error that points at a line of this file."""
        return error_at(self.path, line, complaint)

    def pad(self, row: Row, width: int) -> None:
        """Give a row back the empty cells at its end, up to the header's `width`. A wider row is refused."""
        if len(row.cells) > width:
            raise self.error(
                row.line,
                f"this row has {len(row.cells)} values, but the header has {width}. "
                "Give every column a heading, row labels too.",
            )
        while len(row.cells) < width:
            row.cells.append("")

    def number(self, cell: str, line: int, column: str) -> float:
        """A cell's number. One that is not finite, or that can be read in two ways, is refused."""
        match = _PERHAPS_THOUSANDS.fullmatch(cell)
        if match:
            before, mark, after = match.groups()
            is_ambiguous = not self._commas_are_decimal if mark == "," else self._has_decimal_commas
            if is_ambiguous:
                as_decimal = f"{before}.{after}"
                if self._has_decimal_commas:
                    as_decimal += "0"  # with three decimals, the advice would be refused in its turn
                meanings = f"{as_decimal} or {before}{after}"
                raise self.error(line, f"{column} is {cell}, which could mean {meanings}. Write one of those.")
        value = as_number(cell)
        if value is None:
            raise self.error(line, f"{column} is {cell or 'empty'}, which is not a finite number.")
        return value

    def numbers(self, cells: Sequence[str], lines: Sequence[int], columns: Sequence[str]) -> Array:
        """The `number` of each of many cells, which are given row after row, as a table of lines × columns."""
        shape = (len(lines), len(columns))
        if not self._has_decimal_commas:
            with suppress(ValueError):  # the slow way below then names the cell
                numbers = np.array(cells, float)
                if np.isfinite(numbers).all():
                    return numbers.reshape(shape)
        if any(_WITH_COMMA.fullmatch(cell) and not _PERHAPS_THOUSANDS.fullmatch(cell) for cell in cells):
            self._commas_are_decimal = True
            self._has_decimal_commas = True
        places = product(lines, columns)
        slowly = [self.number(cell, *place) for cell, place in zip(cells, places, strict=True)]
        return np.reshape(slowly, shape)


def _lines(text: str) -> Iterator[str]:
    """A text's lines, one at a time. `io.StringIO` would first copy it all, at four bytes a character."""
    return (match.group() for match in re.finditer(r".*\n|.+", text))


def _find_delimiter(text: str) -> str:
    """The first delimiter that splits most of the first lines."""
    lines = (line for line in _lines(text) if line.strip())
    sample = list(islice(lines, _SAMPLED_LINES))
    for delimiter in _DELIMITERS:
        if _usual_width(sample, delimiter) > 1:
            return delimiter
    return ";"  # there is one column


def _usual_width(lines: list[str], delimiter: str) -> int:
    """The commonest number of cells in a line. In a tie the later lines win, since the first may be a title."""
    try:
        rows = csv.reader(reversed(lines), delimiter=delimiter, skipinitialspace=True)
        counts = Counter(len(row) for row in rows)
    except csv.Error:
        return 0
    return max(counts, key=lambda width: counts[width], default=0)


def bare_heading(cell: str) -> str:
    """A heading in lower case, without spaces and punctuation, so that `Next state` and `next_state` are equal."""
    return re.sub(r"[\s_#.-]", "", cell.lower())


def as_number(cell: str) -> float | None:
    """A cell's finite number, with a decimal point or comma, or TRUE or FALSE. It is None for anything else."""
    text = cell.replace(",", ".").replace("−", "-")
    if not _DECIMAL.fullmatch(text):
        return TRUTH_AS_NUMBER.get(cell.lower())
    number = float(text)
    return number if math.isfinite(number) else None


class Names:
    """Finds a state or an action as a table spells it. An exact match wins over other letter case, or 3.0 for 3.

    Where `numbered`, a position among the names serves in place of a name.
    """

    def __init__(self, names: Sequence[str], numbered: bool = False) -> None:
        self.names = names
        self._exact: dict[str, int] = {}
        if numbered and not _could_be_taken_for_positions(names):
            for index in range(len(names)):
                self._exact[str(index)] = index
        for index, name in enumerate(names):
            self._exact[name] = index

        spellings = Counter(name.casefold() for name in self._exact)
        self._in_any_case: dict[str, int] = {}
        for name, index in self._exact.items():
            if spellings[name.casefold()] == 1:
                self._in_any_case[name.casefold()] = index

    def find(self, cell: str) -> int | None:
        """The position of the name in a cell, or None if there is no such name."""
        if cell in self._exact:
            return self._exact[cell]
        if _WHOLE_AS_FLOAT.fullmatch(cell):
            cell = f"{as_number(cell):.17g}"
        return self._in_any_case.get(cell.casefold())


def _could_be_taken_for_positions(names: Sequence[str]) -> bool:
    """Whether a name is a number other than its position. With the names 1 and 2, both 0 and 1 would find the first."""
    return any(name.isdigit() and name != str(index) for index, name in enumerate(names))
