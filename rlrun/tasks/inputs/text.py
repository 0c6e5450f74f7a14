"""Text files and tables, as spreadsheets and scripts save them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from rlrun.errors import InputError

MEGABYTE = 10**6
TRUTH = {"true": True, "false": False, "yes": True, "no": False, "t": True, "f": False, "y": True, "n": False}
INDEX_HEADINGS = ("", "index", "unnamed:0")  # what pandas and R write above their row labels
_DELIMITERS = "\t;,| "
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)


def check_size(path: Path, max_bytes: int) -> None:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(f"{path} has {size / MEGABYTE:,.0f} MB. The limit is {max_bytes // MEGABYTE:,} MB.")


def read_text(path: Path, max_bytes: int) -> str:
    check_size(path, max_bytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.start + 1}). Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


class TextTable:
    """The rows of a delimited file that are not blank, each with its line number."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self.path, self._text = path, read_text(path, max_bytes)
        sample = list(islice(filter(str.strip, io.StringIO(self._text)), 30))
        self.delimiter = next((mark for mark in _DELIMITERS if _usual_width(sample, mark) > 1), ";")
        self._has_decimal_commas = self.delimiter != "," and bool(re.search(r"\d,\d", self._text))

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(self._text), delimiter=self.delimiter, skipinitialspace=True)
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if self.delimiter == " " and cells[:1] == ["#"]:  # how numpy.savetxt marks a header
                    del cells[0]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield reader.line_num, cells
        except csv.Error as error:
            raise self.error(reader.line_num, str(error)) from error

    def error(self, line: int, complaint: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {complaint}")

    def number(self, cell: str, line: int, column: str) -> float:
        grouped = re.fullmatch(r"([+-]?[1-9]\d{0,2})([.,])(\d{3})", cell)
        if grouped and (grouped[2] == "," or self._has_decimal_commas):
            fraction = f"{grouped[1]}.{grouped[3]}{'0' if self._has_decimal_commas else ''}"
            meanings = f"{fraction} or {grouped[1]}{grouped[3]}"
            raise self.error(line, f"{column} is {cell}, which could mean {meanings}. Write one of those.")
        if (value := as_number(cell)) is None:
            raise self.error(line, f"{column} is {cell or 'empty'}, which is not a finite number.")
        return value


def bare_heading(cell: str) -> str:
    return re.sub(r"[\s_#.-]", "", cell.lower())


def as_number(cell: str) -> float | None:
    """A finite number, with a decimal point or comma, or TRUE or FALSE."""
    text = cell.replace(",", ".").replace("−", "-")
    if _DECIMAL.fullmatch(text):
        return float(text) if math.isfinite(float(text)) else None
    return {"true": 1.0, "false": 0.0}.get(cell.lower())


def _usual_width(lines: list[str], delimiter: str) -> int:
    try:
        widths = Counter(len(row) for row in csv.reader(lines[::-1], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return 0
    return widths.most_common(1)[0][0] if widths else 0


class Names:
    """Finds a state or an action as a table spells it. An exact match wins over other letter case, or 3.0 for 3."""

    def __init__(self, names: Sequence[str], numbered: bool = False) -> None:
        self.names = names
        self._exact = {name: index for index, name in enumerate(names)}
        # With the names 1 and 2, a log's 0 and 1 would both find the first.
        if numbered and all(name == str(index) or not name.isdigit() for index, name in enumerate(names)):
            self._exact = {str(index): index for index in range(len(names))} | self._exact
        spellings = Counter(name.casefold() for name in self._exact)
        self._loose = {name.casefold(): index for name, index in self._exact.items() if spellings[name.casefold()] == 1}

    def find(self, cell: str) -> int | None:
        if cell in self._exact:
            return self._exact[cell]
        if re.fullmatch(r"\d+([.,]00?|\.0{4,}|(\.\d+)?e[+-]?\d{1,2})", cell, re.IGNORECASE):  # 1.000 may be a thousand
            cell = f"{as_number(cell):.17g}"
        return self._loose.get(cell.casefold())
