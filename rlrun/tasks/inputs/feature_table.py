"""Features from a .csv or .npy file."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.notices import notify
from rlrun.tasks.inputs.text import INDEX_HEADINGS, MEGABYTE, Names, TextTable, as_number, bare_heading, check_size
from rlrun.values import Array

MAX_FEATURES = 10_000
MAX_BYTES = 500 * MEGABYTE
_STATE_HEADING = re.compile(r"states?(id|idx|index|name|label|number|num|no|nr)?")
_FEATURE_HEADING = re.compile(r"feat.*|(f|x|v|phi|φ)?\d+|x|phi")
_WHOLE = re.compile(r"-?\d+")


def read_features(path: Path, states: Sequence[str]) -> Array:
    """States × features, or from .npy also states × features × runs."""
    if path.suffix.lower() != ".npy":
        return checked_features(_FeatureTable(path, states).read(), states, path)
    _note_order(path, states)
    return checked_features(_read_array(path), states, path)


def checked_features(features: Array, states: Sequence[str], source: object) -> Array:
    if features.ndim not in (2, 3) or len(features) != len(states) or features.size == 0:
        raise InputError(
            f"{source}: the features have shape {features.shape}, but need a row for each of the task's "
            f"{len(states)} states and a column for each feature."
        )
    if features.shape[1] > MAX_FEATURES:
        raise InputError(f"{source} has {features.shape[1]:,} features. The limit is {MAX_FEATURES:,}.")
    if len(bad := np.argwhere(~np.isfinite(features))):
        state, column, *run = bad[0]
        raise InputError(
            f"{source}: feature {column + 1} of state {states[state]}{f' in run {run[0]}' if run else ''} "
            f"is {features[tuple(bad[0])]}, which is not a finite number."
        )
    return features


def _read_array(path: Path) -> Array:
    check_size(path, MAX_BYTES)
    try:
        # Mapping the file refuses pickled objects, and a header that claims more than the file holds.
        return np.array(np.lib.format.open_memmap(path, mode="r").astype(float, casting="same_kind"))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a .npy file of plain numbers ({error}). Write it with numpy.save.") from error


def is_state_heading(cell: str) -> bool:
    return bool(_STATE_HEADING.fullmatch(bare_heading(cell)))


class _FeatureTable:
    """A delimited file with a row for each state. At most one column says which, and one more may count the rows."""

    def __init__(self, path: Path, states: Sequence[str]) -> None:
        self.table, self.states, self.names = TextTable(path, MAX_BYTES // 5), states, Names(states)
        rows = list(self.table)
        first = 0
        while first < len(rows) and _is_heading(rows[first][1]):
            first += 1
        if len(rows) - first == len(states) + 1 and _is_numbered_header([cells for _, cells in rows[first:]]):
            first += 1
        header, self.rows = rows[first - 1][1] if first else [], rows[first:]
        if len(self.rows) != len(states):
            hint = " If one is a header, give its columns names." if len(self.rows) == len(states) + 1 else ""
            raise InputError(
                f"{path} has {len(self.rows)} rows of features, but the task has {len(states)} states.{hint}"
            )
        self.line, width = self.rows[0][0], len(self.rows[0][1])
        for line, cells in self.rows:
            if len(cells) != width:
                raise self.table.error(line, f"this row has {len(cells)} values, but line {self.line} has {width}.")
        if len(header) > width and self.table.delimiter != " ":
            raise self.table.error(self.line, f"this row has {width} values, but the header has {len(header)}.")
        if len(header) == width - 1 > 1:  # R writes nothing above its row labels
            header = ["", *header]
        self.header = header if len(header) == width else []
        columns = dict(enumerate(zip(*(cells for _, cells in self.rows), strict=True)))
        self.columns = {number: cells for number, cells in columns.items() if any(cells) or self._heading(number)}
        if width == 2 and self.table.delimiter == ",":
            self._refuse_decimal_commas(has_one_heading=len(header) == 1)

    def read(self) -> Array:
        first = min(self.columns)
        index = first if self.header and self._heading(first) in INDEX_HEADINGS else None
        state_column = self._state_column(index)
        kept = [column for column in self.columns if column not in (index, state_column)]
        if state_column is None or (state_column == index and self._counts_rows(state_column)):
            self._refuse_doubtful(kept)
        if state_column is None:
            _note_order(self.table.path, self.states)
        features = np.zeros((len(self.states), len(kept)))
        seen: set[int] = set()
        for position, (line, cells) in enumerate(self.rows):
            label = self.states[position] if state_column is None else cells[state_column]
            if (state := self.names.find(label)) is None:
                raise self.table.error(line, f"the task has no state {label}. {nearest(label, self.states)}")
            if state in seen:
                raise self.table.error(line, f"state {label} has a row already.")
            seen.add(state)
            features[state] = [self.table.number(cells[column], line, f"column {column + 1}") for column in kept]
        return features

    def _heading(self, column: int) -> str:
        return bare_heading(self.header[column]) if self.header else ""

    def _refuse_decimal_commas(self, has_one_heading: bool) -> None:
        """A single column with decimal commas looks like two columns of whole numbers."""
        if not all(_WHOLE.fullmatch(whole) and fraction.isdigit() for _, (whole, fraction) in self.rows):
            return
        for line, (whole, fraction) in self.rows:
            if re.match(r"0\d", fraction) or (has_one_heading and int(fraction) > 1):
                raise self.table.error(
                    line,
                    f"{whole},{fraction} could be one number or two. Use a decimal point, or a header with two names.",
                )

    def _state_column(self, index: int | None) -> int | None:
        headed = [column for column, heading in enumerate(self.header) if is_state_heading(heading)]
        if len(headed) > 1:
            listed = " and ".join(self.header[column] for column in headed)
            raise self.table.error(self.line, f"the columns {listed} could each be the state. Keep one.")
        texts = [column for column, cells in self.columns.items() if all(as_number(cell) is None for cell in cells)]
        if found := headed or [column for column in texts if column == min(self.columns) or self._names_states(column)]:
            return found[0]
        if index is not None and (self._names_states(index) or not self._counts_rows(index)):
            return index
        return None

    def _refuse_doubtful(self, columns: list[int]) -> None:
        for column in columns if len(columns) > 1 else ():
            heading = self._heading(column)
            is_at_edge = column in (columns[0], columns[-1])
            if _FEATURE_HEADING.fullmatch(heading) or not (heading or is_at_edge):
                continue
            if len(self.rows) <= 2 and heading not in ("id", "s"):  # there, 0 and 1 is the usual feature
                continue
            if self._names_states(column) or (column == columns[0] and self._counts_rows(column)):
                name = self.header[column] if heading else column + 1
                raise self.table.error(
                    self.line,
                    f"column {name} has a number for each state, so it could be the state or a feature. "
                    "In a header, call it `state`, or give it a name such as `f1` or `feature_position`.",
                )

    def _names_states(self, column: int) -> bool:
        cells = self.columns[column]
        return self.names.find(cells[0]) is not None and set(map(self.names.find, cells)) == set(range(len(cells)))

    def _counts_rows(self, column: int) -> bool:
        counted = [as_number(cell) for cell in self.columns[column]]
        return any(counted == list(range(start, start + len(counted))) for start in (0, 1))


def _is_heading(cells: list[str]) -> bool:
    """A title or a header has no numbers."""
    return all(as_number(cell) is None and cell.lower() not in ("nan", "inf") for cell in cells)


def _is_numbered_header(rows: list[list[str]]) -> bool:
    """Whether the first row, which is one too many, is a header whose features have numbers for names."""
    first, *others = rows
    if any(is_state_heading(cell) or bare_heading(cell) in INDEX_HEADINGS for cell in first):
        return True
    if first != [str(number) for number in range(len(first))]:
        return False
    # 0,1 is also a likely row of features, unless a column's other values are all written as decimals.
    return len(first) > 2 or any(not any(map(_WHOLE.fullmatch, column)) for column in zip(*others, strict=False))


def _note_order(path: Path, states: Sequence[str]) -> None:
    """Rows without names are in the task's order, which is a surprise if its states are numbers in another order."""
    if all(map(_WHOLE.fullmatch, states)) and list(states) != sorted(states, key=int):
        listed = ", ".join([*states[:8], "..."] if len(states) > 8 else states)
        notify(f"{path} does not name its states, so its rows are taken in the task's order: {listed}.")
