"""Features from a .csv or .npy file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.inputs.text import MEGABYTE, Names, TextTable, as_number, check_size
from rlrun.values import Array

MOST_FEATURES = 10_000
MOST_BYTES = 500 * MEGABYTE
_STATE_HEADINGS = ("", "state", "states", "index", "unnamed: 0")

Rows = list[tuple[int, list[str]]]


def read_features(path: Path, states: Sequence[str]) -> Array:
    """States × features, or from .npy also states × features × runs."""
    return checked_features(
        _read_array(path) if path.suffix.lower() == ".npy" else _read_table(path, states), states, path
    )


def checked_features(features: Array, states: Sequence[str], source: object) -> Array:
    if features.ndim not in (2, 3) or len(features) != len(states) or features.size == 0:
        raise InputError(
            f"{source}: the features have shape {features.shape}, but need a row for each of the task's "
            f"{len(states)} states and a column for each feature."
        )
    if features.shape[1] > MOST_FEATURES:
        raise InputError(f"{source} has {features.shape[1]:,} features. The limit is {MOST_FEATURES:,}.")
    if len(bad := np.argwhere(~np.isfinite(features))):
        state, column, *run = bad[0]
        raise InputError(
            f"{source}: feature {column + 1} of state {states[state]}{f' in run {run[0]}' if run else ''} "
            f"is {features[tuple(bad[0])]}, which is not a finite number."
        )
    return features


def _read_array(path: Path) -> Array:
    check_size(path, MOST_BYTES)
    try:
        # Mapping the file refuses pickled objects, and a header that claims more than the file holds.
        return np.array(np.lib.format.open_memmap(path, mode="r").astype(float, casting="same_kind"))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a .npy file of plain numbers ({error}). Write it with numpy.save.") from error


def _read_table(path: Path, states: Sequence[str]) -> Array:
    table, names = TextTable(path, MOST_BYTES // 5), Names(states)
    rows: Rows = list(table)
    header: list[str] = []
    while rows and _is_heading(rows[0][1], len(rows) - len(states)):
        header = rows.pop(0)[1]
    if len(rows) != len(states):
        raise InputError(f"{path} has {len(rows)} rows of features, but the task has {len(states)} states.")
    width = len(rows[0][1])
    for line, cells in rows:
        if len(cells) != width:
            raise table.error(line, f"this row has {len(cells)} values, but line {rows[0][0]} has {width}.")
    first_column = [cells[0] for _, cells in rows]
    headed = len(header) == width and header[0].lower() in _STATE_HEADINGS
    named = headed or len(header) == width - 1 > 1 or all(as_number(cell) is None for cell in first_column)
    counts = any(first_column == [str(start + i) for i in range(len(rows))] for start in (0, 1))
    if not named and counts and width > 1 and len(rows) > 2 and (len(header) != width or header[0].lower() == "id"):
        raise table.error(
            rows[0][0],
            "the first column counts the rows, so it could be the state or a feature. "
            "Add a header that calls it `state`, or gives it a feature's name.",
        )
    features = np.zeros((len(states), width - named))
    seen: set[int] = set()
    for position, (line, cells) in enumerate(rows):
        state = names.find(cells[0]) if named else position
        if state is None:
            raise table.error(line, f"the task has no state {cells[0]}. {nearest(cells[0], states)}")
        if state in seen:
            raise table.error(line, f"state {cells[0]} has a row already.")
        seen.add(state)
        features[state] = [table.number(cells[i], line, f"column {i + 1}") for i in range(named, width)]
    return features


def _is_heading(cells: list[str], spare_rows: int) -> bool:
    """A title or a header: no numbers, or in a row to spare, the column numbers that pandas writes."""
    if all(as_number(cell) is None and cell.lower() not in ("nan", "inf") for cell in cells):
        return True
    labels = cells[1:] if cells[0].lower() in _STATE_HEADINGS else cells
    return spare_rows == 1 and len(cells) > 2 and labels == [str(i) for i in range(len(labels))]
