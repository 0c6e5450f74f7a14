"""The dates of a table's rows. They are read only to check that the rows are in order."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rlrun.errors import InputError
from rlrun.tasks.inputs.text import TextTable
from rlrun.values import Array

# Such as 2024-03-01, 2024-03, 1.3.24 or 1 March 2024. pandas alone would take "May" or "21.5" for a date too.
_DATE = re.compile(r"\d+([-/.])\w+\1\d+|\d{4}-\d\d|[A-Za-z]{3}.* \d{4}")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]")  # in either order, at a date's start
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")


def is_date(cell: str) -> bool:
    """Whether a cell holds a date, with or without a time of day."""
    if not _DATE.search(cell):
        return False
    return any(not np.isnat(_times([cell], day_first)[0]) for day_first in (False, True))


def is_time_of_day(cell: str) -> bool:
    """Whether a cell begins with hours and minutes."""
    return _TIME_OF_DAY.match(cell) is not None


def backwards(column: str, cell: str) -> str:
    """What to say of a date that is earlier than the one above it."""
    return (
        f"{column} is {cell}, which is earlier than in the row before. Sort the rows from the oldest to the newest. "
        "If they are in order and a clock was put back, remove this column."
    )


class DateOrder:
    """Takes a column's dates batch by batch, and refuses them if they run backwards.

    01/02/2024 may have its day first or its month. It is enough that the whole column is in order either way.
    """

    def __init__(self, table: TextTable, column: str) -> None:
        self._table = table
        self._column = column
        self._readings = [False, True]  # the values of `day_first` that still fit
        self._previous: list[str] = []  # the last cell of the batch before

    def check(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        """Check the next cells of the column."""
        first_faults = {day_first: self._first_fault(cells, day_first) for day_first in self._readings}
        self._readings = [day_first for day_first, fault in first_faults.items() if fault == len(cells)]
        if not self._readings:
            fault = max(first_faults.values())  # the reading that got further is the likelier one
            raise self._error(cells[fault], lines[fault])
        self._previous = [cells[-1]]

    def _first_fault(self, cells: Sequence[str], day_first: bool) -> int:
        """The index of the first cell that is no date or runs backwards, or else the number of cells."""
        times = _times([*self._previous, *cells], day_first)
        is_fault = np.isnat(times)
        is_fault[1:] |= times[1:] < times[:-1]
        faults = np.flatnonzero(is_fault[len(self._previous) :])
        return int(faults[0]) if len(faults) else len(cells)

    def _error(self, cell: str, line: int) -> InputError:
        if is_date(cell):
            return self._table.error(line, backwards(self._column, cell))
        return self._table.error(line, f"{self._column} is {cell or 'empty'}, which is not a date.")


def _times(cells: Sequence[str], day_first: bool) -> Array:
    """Each cell's time in UTC, or NaT. The first cell's format is tried first, since that is many times faster."""
    texts = np.array(cells, object)
    times = np.full(len(cells), np.datetime64("NaT", "us"))
    if cells[0][:4].isdigit():
        day_first = False  # after a year comes the month
    for pandas_format in (None, "mixed"):
        is_unread = np.isnat(times)
        with warnings.catch_warnings(action="ignore"):  # about the guesses that pandas makes
            read = pd.to_datetime(texts[is_unread], format=pandas_format, dayfirst=day_first, utc=True, errors="coerce")
        times[is_unread] = read.tz_localize(None).to_numpy()
    for index, cell in enumerate(cells):
        match = _DAY_AND_MONTH.match(cell)
        if match and int(match.group(2 if day_first else 1)) > 12:
            times[index] = np.datetime64("NaT", "us")  # pandas has taken this month for the day, in this cell alone
    return times
