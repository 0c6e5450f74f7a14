"""A logged trajectory from a CSV file, checked against the model. docs/own-task.md gives the format."""

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.notices import notify
from rlrun.tasks.inputs.text import INDEX_HEADINGS, MEGABYTE, Names, Row, TextTable, as_number, bare_heading
from rlrun.tasks.model import Model
from rlrun.values import END, Array

MAX_BYTES = 100 * MEGABYTE
REQUIRED = ("state", "action", "next_state")
COLUMNS = (*REQUIRED, "reward", "done", "terminated", "truncated")
# The column that each bare heading stands for.
_SPELLINGS = {bare_heading(name): name for name in COLUMNS} | {"terminal": "terminated"}
_PLURALS = {f"{spelling}s": name for spelling, name in _SPELLINGS.items()}
_EASILY_MISSED = ("reward", "done", "truncated")  # optional, so a misspelt one would be ignored
_COUNTERS = ("id", "t", "step", "time", "timestep", "timestamp", "episode", "ep", "run", "seed")  # surely no rewards
_FLAGS = {"true": 1, "t": 1, "yes": 1, "y": 1, "false": 0, "f": 0, "no": 0, "n": 0}

_Cells = dict[str, str]  # a row's cells, by the names of their columns


class Log(NamedTuple):
    """A logged trajectory. Each array has an entry for each step."""

    line: Array  # in the file
    state: Array
    action: Array
    next_state: Array  # or END
    truncated: Array
    reward: Array


class _Header(NamedTuple):
    columns: dict[str, int]  # the position of each column that is used
    width: int  # the number of all columns


def read_log(path: Path, model: Model) -> Log:
    """Read a log, and check that each of its steps can happen in the model."""
    table = TextTable(path, MAX_BYTES)
    rows = iter(table)
    header = _read_header(table, rows)
    reader = _StepReader(table, model)
    numbers = array("d")  # a list of tuples would take several times the memory
    for row in rows:
        table.pad(row, header.width)
        by_name = {name: row.cells[position] for name, position in header.columns.items()}
        numbers.extend(reader.read(row.line, by_name))
    if not numbers:
        raise InputError(f"{path} has a header but no steps.")

    steps = np.reshape(numbers, (-1, len(Log._fields)))
    as_floats = Log(*steps.T)
    return Log(
        line=as_floats.line.astype(np.int64),
        state=as_floats.state.astype(np.int64),
        action=as_floats.action.astype(np.int64),
        next_state=as_floats.next_state.astype(np.int64),
        truncated=as_floats.truncated > 0,
        reward=as_floats.reward.copy(),
    )


def _read_header(table: TextTable, rows: Iterator[Row]) -> _Header:
    """Take the rows up to the header, which is the first that names two known columns. Those before are titles."""
    for row in rows:
        names = _column_names(row.cells)
        known = set(names) - {None}
        if len(known) >= 2:
            columns = _used_columns(table, row.line, names)
            _report_unused(table, row, columns)
            return _Header(columns, len(row.cells))
    raise InputError(f"{table.path} has no header. A log needs the columns {', '.join(REQUIRED)}.")


def _column_names(cells: list[str]) -> list[str | None]:
    """Which of COLUMNS each heading stands for, if any. A plural counts only where the singular is missing."""
    headings = [bare_heading(cell) for cell in cells]
    names = [_SPELLINGS.get(heading) for heading in headings]
    for position, heading in enumerate(headings):
        if heading in _PLURALS and _PLURALS[heading] not in names:
            names[position] = _PLURALS[heading]
    return names


def _used_columns(table: TextTable, line: int, names: list[str | None]) -> dict[str, int]:
    for name in COLUMNS:
        if names.count(name) > 1:
            raise table.error(line, f"the header has the column {name} twice.")
        if name in REQUIRED and name not in names:
            raise table.error(line, f"the header has no column {name}. A log needs {', '.join(REQUIRED)}.")
    columns = {name: position for position, name in enumerate(names) if name is not None}
    if "terminated" in columns:  # beside it, `done` usually stands for either kind of end
        columns.pop("done", None)
    return columns


def _report_unused(table: TextTable, header: Row, columns: dict[str, int]) -> None:
    """Give a notice of the columns that are not used, or an error if one was probably meant to be."""
    unused = []
    for position, cell in enumerate(header.cells):
        is_row_label = position == 0 and bare_heading(cell) in INDEX_HEADINGS
        if position not in columns.values() and not is_row_label:
            unused.append(cell or f"number {position + 1}")

    missing = [name for name in _EASILY_MISSED if name not in columns]
    if "terminated" in columns:
        missing.remove("done")
    for cell in unused:
        for name in missing:
            if _is_typo(cell, name):
                raise table.error(header.line, f"the column {cell} would be ignored. Did you mean {name}?")

    possible_rewards = [cell for cell in unused if bare_heading(cell) not in _COUNTERS]
    if "reward" in missing and possible_rewards:
        raise table.error(
            header.line,
            f"there is no column reward, and these columns would not be used: {', '.join(possible_rewards)}. "
            "Call the rewards' column `reward`. To use the task's own rewards, remove these columns.",
        )
    if unused:
        notify(f"{table.path}: these columns are not used: {', '.join(unused)}.")


def _is_typo(cell: str, name: str) -> bool:
    """Whether a heading is about as long as `name`, and would get the same "Did you mean" as `name` itself."""
    return abs(len(cell) - len(name)) < 2 and nearest(cell, _EASILY_MISSED) == nearest(name, _EASILY_MISSED)


class _StepReader:
    """Reads a log's rows in order, and checks each against the model and against the row before."""

    def __init__(self, table: TextTable, model: Model) -> None:
        self.table = table
        self.model = model
        self.states = Names(model.states)
        self.actions = Names(model.actions, model.numbered)
        self.expected: int | None = None  # the state that the previous row arrived in
        self._rewards_by_pair: dict[int, dict[int, float]] = {}

    def read(self, line: int, row: _Cells) -> tuple[float, ...]:
        """A row's numbers, in the order of the fields of `Log`."""
        state = self._find(self.states, row, "state", line)
        action = self._find(self.actions, row, "action", line)
        mean_rewards = self._mean_rewards(state, action)
        truncated = self._flag(row, "truncated", line)
        terminated = self._is_terminated(row, line)
        if terminated and truncated and "done" in row and self.states.find(row["next_state"]) in mean_rewards:
            raise self.table.error(
                line,
                "this row is both done and truncated, so its episode may have ended or been cut off. "
                "Call the column `terminated` in place of `done`, with 1 only where the task ended the episode.",
            )
        next_state = END if terminated else self._find(self.states, row, "next_state", line)

        if self.expected is not None and self.expected != state:
            raise self.table.error(
                line,
                f"the state is {row['state']}, but the row before arrived in {self.states.names[self.expected]}. "
                "If an episode was cut off there, mark that row in a `truncated` column.",
            )
        if next_state not in mean_rewards:
            raise self._impossible_step(row, line, terminated, action_exists=bool(mean_rewards))
        self.expected = None if terminated or truncated else next_state

        reward = mean_rewards[next_state]
        if "reward" in row:
            reward = self.table.number(row["reward"], line, "reward")
        return line, state, action, next_state, truncated, reward

    def _impossible_step(self, row: _Cells, line: int, terminated: bool, action_exists: bool) -> InputError:
        if not action_exists:
            event = "be taken"
        elif terminated:
            event = "end the episode"
        else:
            event = f"lead to state {row['next_state']}"
        return self.table.error(line, f"in this task, action {row['action']} in state {row['state']} cannot {event}.")

    def _is_terminated(self, row: _Cells, line: int) -> bool:
        """A flag can say so, or the next state `end`, or in a log with no such flag, an empty next state."""
        column = "terminated" if "terminated" in row else "done"
        if self._flag(row, column, line):
            return True
        next_state = row["next_state"]
        if next_state.lower() == "end":
            return self.states.find(next_state) is None  # unless a state has that name
        return next_state == "" and column not in row

    def _mean_rewards(self, state: int, action: int) -> dict[int, float]:
        """The mean reward for each possible next state. A model may list one twice, with different rewards."""
        model = self.model
        pair = state * len(model.actions) + action
        if pair not in self._rewards_by_pair:
            first, stop = np.searchsorted(model.pair, [pair, pair + 1])
            next_states, group = np.unique(model.next_state[first:stop], return_inverse=True)
            probabilities = model.probability[first:stop]
            means = np.bincount(group, probabilities * model.reward[first:stop]) / np.bincount(group, probabilities)
            self._rewards_by_pair[pair] = dict(zip(next_states.tolist(), means.tolist(), strict=True))
        return self._rewards_by_pair[pair]

    def _find(self, names: Names, row: _Cells, column: str, line: int) -> int:
        """The number of the state or the action in a column."""
        cell = row[column]
        index = names.find(cell)
        if index is None:
            problem = f"{cell}, which the task does not have" if cell else "empty"
            raise self.table.error(line, f"{column} is {problem}. {nearest(cell, names.names)}")
        return index

    def _flag(self, row: _Cells, column: str, line: int) -> bool:
        """A column's truth value. An empty cell or a missing column is false."""
        cell = row.get(column)
        if not cell:
            return False
        value = _FLAGS.get(cell.lower(), as_number(cell))
        if value not in (0, 1):
            raise self.table.error(line, f"{column} is {cell}, but must be 0, 1, true or false.")
        return value == 1
