"""A time series from a CSV file, with a row of readings for each step. docs/series.md gives the format."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.files import file_digest
from rlrun.notices import notify
from rlrun.tasks.inputs.dates import DateOrder, backwards, is_date, is_time_of_day
from rlrun.tasks.inputs.text import INDEX_HEADINGS, MEGABYTE, Names, Row, TextTable, as_number, bare_heading, first_few
from rlrun.values import Array, read_only

MAX_BYTES = 300 * MEGABYTE  # a million rows of ten numbers, with all their digits
_TITLE_ROWS = 100  # among which the header is looked for
_SAMPLED_CELLS = 25  # of a column, which tell what it holds
_BATCH_ROWS = 5_000  # that are turned into numbers together
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "?")  # these do not tell what a column holds
_DATE_HEADINGS = ("date", "datetime", "timestamp")  # under which even plain numbers are dates
# A number as a spreadsheet formats it, such as (1.5), 1 234,5 or 12%. Its column is refused, and not taken for text.
_FORMATTED_NUMBER = re.compile(r"[-−+($€£\s]*\d+([.,'’\s]\d{3})*([.,]\d+)?[-)%$€£\s]*")


class Kind(Enum):
    """What a column holds, in the words of a notice."""

    NUMBERS = "numbers"
    DATES = "dates"
    TIMES = "times of day"
    TEXT = "text"
    ROW_COUNT = "it counts the rows"
    NOTHING = "empty"


class Columns(NamedTuple):
    """What a task takes from a table."""

    cumulant_name: str
    cumulant: Array
    inputs: dict[str, Array]  # by their headings


class _Layout(NamedTuple):
    """Where a file has what is to be read. Columns are given by their positions."""

    header_line: int
    headings: tuple[str, ...]
    numbers: tuple[int, ...]
    stamps: tuple[int, ...]  # those among the numbers that are dates
    dates: tuple[int, ...]  # none, or that of the dates and perhaps that of their times of day


def find_column(headings: Sequence[str], name: str, key: str, source: object) -> int:
    """Return the position of the column that a key names."""
    position = Names(headings).find(name)
    if position is None:
        raise InputError(f"{source} has no column {name}, which {key} names. {nearest(name, headings)}")
    return position


def read_series(path: Path, cumulant: str | None, inputs: Sequence[str] | None) -> Columns:
    """Read the cumulant's column and those of the inputs. By default the inputs are all the columns of readings."""
    table = TextTable(path, MAX_BYTES)
    header = _find_header(table, cumulant)
    headings = _headings(table, header)
    if cumulant is None:
        raise InputError(
            f"Give task.cumulant, the column to predict. {path} has the columns {first_few(headings, most=24)}."
        )
    predicted = find_column(headings, cumulant, "task.cumulant", path)
    named = [find_column(headings, name, "task.inputs", path) for name in inputs or ()]
    kinds = _kinds(table, header)
    for position in (predicted, *named):
        kinds[position] = Kind.NUMBERS
    del table  # its text would stay in memory beside that of the next one

    chosen = named or [position for position, kind in enumerate(kinds) if kind is Kind.NUMBERS]
    stamps = _stamps(headings, kinds, taken=[predicted, *named])
    numbers = tuple(sorted({predicted, *chosen, *stamps}))
    layout = _Layout(header.line, tuple(headings), numbers, stamps, _dates(kinds))
    columns = dict(zip(numbers, _read_numbers(path, file_digest(path), layout).T, strict=True))

    if not named:
        for position in chosen:
            if position in stamps:
                kinds[position] = Kind.DATES
            elif position != predicted and _counts_rows(position, header, columns[position]):
                kinds[position] = Kind.ROW_COUNT
        chosen = [position for position in chosen if kinds[position] is Kind.NUMBERS]
        _report_left_out(path, headings, kinds)
    return Columns(headings[predicted], columns[predicted], {headings[one]: columns[one] for one in chosen})


def _find_header(table: TextTable, cumulant: str | None) -> Row:
    """The first of the widest rows that name the cumulant, or of any rows if none does. Those before are titles."""
    rows = list(islice(table, _TITLE_ROWS))
    if not rows:
        raise InputError(f"{table.path} is empty.")
    naming = [row for row in rows if cumulant and Names(row.cells).find(cumulant) is not None]
    header = max(naming or rows, key=lambda row: len(row.cells))
    if not naming and any(as_number(cell) is not None for cell in header.cells):
        raise table.error(header.line, "this row has numbers. A series needs a header that names each of its columns.")
    return header


def _headings(table: TextTable, header: Row) -> list[str]:
    headings = [cell or f"column {position + 1}" for position, cell in enumerate(header.cells)]
    for heading, count in Counter(headings).items():
        if count > 1:
            raise table.error(header.line, f"the header has the column {heading} twice. Rename one.")
    return headings


def _rows_below(table: TextTable, header_line: int, width: int) -> Iterator[Row]:
    """The rows of readings, each with a cell for every column."""
    previous_line = 0
    for row in table:
        if row.line <= header_line:
            continue
        table.pad(row, width)
        if width == 1 and 0 < previous_line < row.line - 1:
            yield Row(previous_line + 1, [""])  # with one column, a blank line is a missing reading
        previous_line = row.line
        yield row


def _kinds(table: TextTable, header: Row) -> list[Kind]:
    """What most of each column's first cells hold. So a stray word among numbers is refused later, and not ignored."""
    samples: list[list[str]] = [[] for _ in header.cells]
    unsure = list(range(len(samples)))
    for row in _rows_below(table, header.line, len(header.cells)):
        for position in unsure:
            if row.cells[position].lower() not in _MISSING:
                samples[position].append(row.cells[position])
        unsure = [position for position in unsure if len(samples[position]) < _SAMPLED_CELLS]
        if not unsure:
            break
    kinds = []
    for cells in samples:
        counts = Counter(_kind_of(cell) for cell in cells)
        kinds.append(max(counts, key=lambda kind: counts[kind], default=Kind.NOTHING))
    return kinds


def _kind_of(cell: str) -> Kind:
    if as_number(cell) is not None or _FORMATTED_NUMBER.fullmatch(cell):
        return Kind.NUMBERS
    if is_date(cell):
        return Kind.DATES
    if is_time_of_day(cell):
        return Kind.TIMES
    return Kind.TEXT


def _stamps(headings: list[str], kinds: list[Kind], taken: list[int]) -> tuple[int, ...]:
    """The columns whose numbers are dates, such as seconds since 1970. One that a key has `taken` is a reading."""
    stamps = []
    for position, heading in enumerate(headings):
        if kinds[position] is Kind.NUMBERS and bare_heading(heading) in _DATE_HEADINGS and position not in taken:
            stamps.append(position)
    return tuple(stamps)


def _dates(kinds: list[Kind]) -> tuple[int, ...]:
    """The first column of dates, with the next one if that has their times of day. Later dates may be of anything."""
    if Kind.DATES not in kinds:
        return ()
    first = kinds.index(Kind.DATES)
    if kinds[first + 1 : first + 2] == [Kind.TIMES]:
        return first, first + 1
    return (first,)


@lru_cache(maxsize=1)  # a sweep over task.gamma or task.cumulant builds many tasks from one file
def _read_numbers(path: Path, digest: str, layout: _Layout) -> Array:
    """The file's numbers, as rows × the layout's columns. With its `digest`, an edited file is read again."""
    table = TextTable(path, MAX_BYTES)
    names = [layout.headings[position] for position in layout.numbers]
    order = DateOrder(table, " and ".join(layout.headings[position] for position in layout.dates))
    numbers = array("d")  # it grows in place, where joining the batches would take twice the memory
    all_lines = array("i")
    rows = _rows_below(table, layout.header_line, len(layout.headings))
    while batch := list(islice(rows, _BATCH_ROWS)):
        lines = [row.line for row in batch]
        if layout.dates:
            order.check([" ".join(_picked(row, layout.dates)).strip() for row in batch], lines)
        cells = []
        for row in batch:
            cells += _picked(row, layout.numbers)
        numbers.frombytes(table.numbers(cells, lines, names).tobytes())
        all_lines.extend(lines)
    if not numbers:
        raise InputError(f"{path} has a header but no readings.")

    by_row = np.frombuffer(numbers).reshape(-1, len(names))
    for position in layout.stamps:
        stamps = by_row[:, layout.numbers.index(position)]
        is_backwards = stamps[1:] < stamps[:-1]
        if is_backwards.any():
            index = is_backwards.argmax() + 1
            raise table.error(all_lines[index], backwards(layout.headings[position], f"{stamps[index]:.15g}"))
    return read_only(by_row)


def _picked(row: Row, positions: Sequence[int]) -> list[str]:
    return [row.cells[position] for position in positions]


def _counts_rows(position: int, header: Row, column: Array) -> bool:
    """Whether a column has the row labels of pandas or R, or changes by the same amount from each row to the next."""
    if position == 0 and bare_heading(header.cells[0]) in INDEX_HEADINGS and (column == column.round()).all():
        return True
    steps = np.diff(column)
    return len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=1e-6, atol=0)


def _report_left_out(path: Path, headings: list[str], kinds: list[Kind]) -> None:
    left_out = []
    for heading, kind in zip(headings, kinds, strict=True):
        if kind is not Kind.NUMBERS:
            left_out.append(f"{heading} ({kind.value})")
    if left_out:
        notify(f"{path}: these columns are not among the inputs: {', '.join(left_out)}.")
