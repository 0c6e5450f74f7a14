"""Features from a delimited file with a row for each state.

Beside the features there may be a *state column*, which says whose row each is, and an *index column*, which holds the
row labels that pandas and R write. A column that could be either of those or a feature is refused, never guessed at.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.notices import notify
from rlrun.tasks.inputs.text import INDEX_HEADINGS, MEGABYTE, Names, Row, TextTable, as_number, bare_heading, first_few
from rlrun.values import Array

MAX_BYTES = 100 * MEGABYTE
_STATE_HEADING = re.compile(r"states?(id|idx|index|name|label|number|num|no|nr)?")
_FEATURE_HEADING = re.compile(r"feat.*|(f|x|v|phi|φ)?\d+|x|phi")
_WHOLE = re.compile(r"-?\d+")
_LISTED_STATES = 8  # in a message


def read_feature_csv(path: Path, states: Sequence[str]) -> Array:
    """A delimited file's features, as states × features, in the order of `states`."""
    return _FeatureFile(path, states).read()


def is_state_heading(cell: str) -> bool:
    """Whether a heading says that its column holds the states, as `state` and `State ID` do."""
    return _STATE_HEADING.fullmatch(bare_heading(cell)) is not None


def note_order(path: Path, states: Sequence[str]) -> None:
    """For rows without names, give a notice of the task's order if its states are numbers in another order."""
    are_numbers = all(_WHOLE.fullmatch(state) for state in states)
    if are_numbers and list(states) != sorted(states, key=int):
        listed = first_few(states, _LISTED_STATES)
        notify(f"{path} does not name its states, so its rows are taken in the task's order: {listed}.")


class _FeatureFile:
    """A file's header, rows and columns. A column is known by its position."""

    def __init__(self, path: Path, states: Sequence[str]) -> None:
        self.table = TextTable(path, MAX_BYTES)
        self.states = states
        self.names = Names(states)

        rows = list(self.table)
        top = _count_top_rows(rows, len(states))
        written_header = rows[top - 1].cells if top > 0 else []
        self.rows = rows[top:]
        self._check_row_count()
        self.first_line = self.rows[0].line
        self.width = len(self.rows[0].cells)
        self._check_widths()
        self.header = self._fitted_header(written_header)
        self.columns = self._filled_columns()
        if self.width == 2 and self.table.delimiter == ",":
            self._refuse_decimal_commas(has_one_heading=len(written_header) == 1)

    def read(self) -> Array:
        """The features, as states × features."""
        index_column = self._index_column()
        state_column = self._state_column(index_column)
        feature_columns = [column for column in self.columns if column not in (index_column, state_column)]
        if state_column is None:
            self._refuse_doubtful(feature_columns)
            note_order(self.table.path, self.states)
            return self._features(self.states, feature_columns)
        if state_column == index_column and self._counts_rows(state_column):
            self._refuse_doubtful(feature_columns)  # these row labels may be no more than a count
        return self._features(self.columns[state_column], feature_columns)

    def _features(self, labels: Sequence[str], columns: list[int]) -> Array:
        """The numbers in these columns. `labels` has the state of each row."""
        features = np.zeros((len(self.states), len(columns)))
        seen: set[int] = set()
        for label, (line, cells) in zip(labels, self.rows, strict=True):
            state = self.names.find(label)
            if state is None:
                raise self.table.error(line, f"the task has no state {label}. {nearest(label, self.states)}")
            if state in seen:
                raise self.table.error(line, f"state {label} has a row already.")
            seen.add(state)
            features[state] = [self.table.number(cells[column], line, f"column {column + 1}") for column in columns]
        return features

    def _check_row_count(self) -> None:
        found = len(self.rows)
        needed = len(self.states)
        if found != needed:
            complaint = f"{self.table.path} has {found} rows of features, but the task has {needed} states."
            if found == needed + 1:
                complaint += " If one is a header, give its columns names."
            raise InputError(complaint)

    def _check_widths(self) -> None:
        for line, cells in self.rows:
            if len(cells) != self.width:
                raise self.table.error(
                    line, f"this row has {len(cells)} values, but line {self.first_line} has {self.width}."
                )

    def _fitted_header(self, written: list[str]) -> list[str]:
        """A heading for each column, or none at all if the row above them is only a title."""
        if len(written) == self.width:
            return written
        if len(written) == self.width - 1 and len(written) > 1:  # R writes nothing above its row labels
            return ["", *written]
        if len(written) > self.width and self.table.delimiter != " ":  # spaces would split a title too
            raise self.table.error(
                self.first_line, f"this row has {self.width} values, but the header has {len(written)}."
            )
        return []

    def _filled_columns(self) -> dict[int, list[str]]:
        """The cells of each column, but for those that are blank from top to bottom."""
        columns = {}
        for column in range(self.width):
            cells = [row.cells[column] for row in self.rows]
            if any(cells) or self._heading(column):
                columns[column] = cells
        return columns

    def _heading(self, column: int) -> str:
        return bare_heading(self.header[column]) if self.header else ""

    def _refuse_decimal_commas(self, has_one_heading: bool) -> None:
        """A single column with decimal commas looks like two columns of whole numbers."""
        for _, (whole, decimals) in self.rows:
            if not (_WHOLE.fullmatch(whole) and decimals.isdigit()):
                return
        for line, (whole, decimals) in self.rows:
            has_leading_zero = re.match(r"0\d", decimals)
            if has_leading_zero or (has_one_heading and int(decimals) > 1):
                raise self.table.error(
                    line,
                    f"{whole},{decimals} could be one number or two. Use a decimal point, or a header with two names.",
                )

    def _index_column(self) -> int | None:
        first = min(self.columns)
        if self.header and self._heading(first) in INDEX_HEADINGS:
            return first
        return None

    def _state_column(self, index_column: int | None) -> int | None:
        """The column with a heading such as `state`, or else one of text, or else the row labels."""
        headed = [column for column, heading in enumerate(self.header) if is_state_heading(heading)]
        if len(headed) > 1:
            listed = " and ".join(self.header[column] for column in headed)
            raise self.table.error(self.first_line, f"the columns {listed} could each be the state. Keep one.")
        if headed:
            return headed[0]

        first = min(self.columns)
        for column, cells in self.columns.items():
            is_text = all(as_number(cell) is None for cell in cells)
            if is_text and (column == first or self._names_states(column)):
                return column

        if index_column is None:
            return None
        if self._names_states(index_column) or not self._counts_rows(index_column):
            return index_column
        return None

    def _refuse_doubtful(self, feature_columns: list[int]) -> None:
        """Raise an error if what would be read as a feature could be the state column."""
        if len(feature_columns) <= 1:
            return
        for column in feature_columns:
            if self._could_be_state(column, feature_columns):
                name = self.header[column] if self._heading(column) else column + 1
                raise self.table.error(
                    self.first_line,
                    f"column {name} has a number for each state, so it could be the state or a feature. "
                    "In a header, call it `state`, or give it a name such as `f1` or `feature_position`.",
                )

    def _could_be_state(self, column: int, feature_columns: list[int]) -> bool:
        heading = self._heading(column)
        is_first = column == feature_columns[0]
        is_last = column == feature_columns[-1]
        if _FEATURE_HEADING.fullmatch(heading):
            return False
        if not heading and not is_first and not is_last:
            return False
        if len(self.rows) <= 2 and heading not in ("id", "s"):  # there, 0 and 1 is the usual feature
            return False
        return self._names_states(column) or (is_first and self._counts_rows(column))

    def _names_states(self, column: int) -> bool:
        """Whether a column holds each state's name once."""
        found = set()
        for cell in self.columns[column]:
            state = self.names.find(cell)
            if state is None or state in found:
                return False
            found.add(state)
        return True

    def _counts_rows(self, column: int) -> bool:
        """Whether a column counts upward from 0 or from 1."""
        numbers = [as_number(cell) for cell in self.columns[column]]
        from_0 = list(range(len(numbers)))
        from_1 = list(range(1, len(numbers) + 1))
        return numbers in (from_0, from_1)


def _count_top_rows(rows: list[Row], state_count: int) -> int:
    """How many rows come before the features: titles, and then perhaps a header."""
    count = 0
    while count < len(rows) and _has_no_numbers(rows[count]):
        count += 1
    rest = rows[count:]
    if len(rest) == state_count + 1 and _is_numbered_header(rest[0], rest[1:]):
        count += 1
    return count


def _has_no_numbers(row: Row) -> bool:
    return all(as_number(cell) is None and cell.lower() not in ("nan", "inf") for cell in row.cells)


def _is_numbered_header(first: Row, others: list[Row]) -> bool:
    """Whether the first row, which is one too many, is a header whose features have numbers for names."""
    if any(is_state_heading(cell) or bare_heading(cell) in INDEX_HEADINGS for cell in first.cells):
        return True
    if first.cells != [str(number) for number in range(len(first.cells))]:
        return False
    if len(first.cells) > 2:
        return True
    # 0,1 is also a likely row of features, unless a column's other values are all written as decimals.
    width = min(len(row.cells) for row in others)
    for column in range(width):
        has_whole_number = any(_WHOLE.fullmatch(row.cells[column]) for row in others)
        if not has_whole_number:
            return True
    return False
