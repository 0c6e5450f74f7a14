"""A logged trajectory from a CSV file, checked against the model."""

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.notices import notify
from rlrun.tasks.inputs.text import INDEX_HEADINGS, MEGABYTE, TRUTH, Names, TextTable, as_number, bare_heading
from rlrun.values import END, Array

MAX_BYTES = 100 * MEGABYTE
REQUIRED = ("state", "action", "next_state")
COLUMNS = (*REQUIRED, "reward", "done", "terminated", "truncated")
_SPELLINGS = {bare_heading(name): name for name in COLUMNS} | {"terminal": "terminated"}
_PLURALS = {f"{spelling}s": name for spelling, name in _SPELLINGS.items()}
_COUNTERS = ("id", "t", "step", "time", "timestep", "timestamp", "episode", "ep", "run", "seed")


class Outcomes(Protocol):
    """What a log is checked against: the task's names, and a row for each outcome, in the order of `pair`."""

    states: tuple[str, ...]
    actions: tuple[str, ...]
    numbered: bool  # whether actions may be given by number
    pair: Array  # state * len(actions) + action
    next_state: Array
    probability: Array
    reward: Array


class Log(NamedTuple):
    line: Array
    state: Array
    action: Array
    next_state: Array
    truncated: Array
    reward: Array


def read_log(path: Path, outcomes: Outcomes) -> Log:
    table = TextTable(path, MAX_BYTES)
    rows = iter(table)
    columns, width = _header(table, rows)
    reader, values = _RowReader(table, outcomes), array("d")
    for line, cells in rows:
        if len(cells) > width:
            raise table.error(
                line,
                f"this row has {len(cells)} values, but the header has {width}. "
                "Give every column a heading, row labels too.",
            )
        values.extend(reader.read(line, {name: cells[i] if i < len(cells) else "" for name, i in columns.items()}))
    if not values:
        raise InputError(f"{path} has a header but no steps.")
    line, state, action, next_state, truncated, reward = np.reshape(values, (-1, len(Log._fields))).T
    whole = (column.astype(np.int64) for column in (line, state, action, next_state))
    return Log._make([*whole, truncated > 0, reward.copy()])


def _header(table: TextTable, rows: Iterator[tuple[int, list[str]]]) -> tuple[dict[str, int], int]:
    """The position of each column that is used, and the number of columns."""
    for line, cells in rows:
        headings = [bare_heading(cell) for cell in cells]
        names = [_SPELLINGS.get(heading) for heading in headings]
        for index, heading in enumerate(headings):
            if heading in _PLURALS and _PLURALS[heading] not in names:
                names[index] = _PLURALS[heading]
        if len(set(names) - {None}) < 2:  # a title
            continue
        for name in COLUMNS:
            if names.count(name) > 1:
                raise table.error(line, f"the header has the column {name} twice.")
            if name not in names and name in REQUIRED:
                raise table.error(line, f"the header has no column {name}. A log needs {', '.join(REQUIRED)}.")
        columns = {name: index for index, name in enumerate(names) if name}
        if "terminated" in columns:  # beside it, `done` usually stands for either kind of end
            columns.pop("done", None)
        has_index = headings[0] in INDEX_HEADINGS
        unused = [index for index in range(has_index, len(cells)) if index not in columns.values()]
        _report_unused(table, line, [cells[index] or f"number {index + 1}" for index in unused], columns)
        return columns, len(cells)
    raise InputError(f"{table.path} has no header. A log needs the columns {', '.join(REQUIRED)}.")


def _report_unused(table: TextTable, line: int, unused: list[str], columns: dict[str, int]) -> None:
    for cell in unused:
        for name in ("reward", "done", "truncated"):
            is_typo = nearest(cell, ["reward", "done", "truncated"]) == nearest(name, [name])
            is_missing = name not in columns and not (name == "done" and "terminated" in columns)
            if is_missing and is_typo and abs(len(cell) - len(name)) < 2:
                raise table.error(line, f"the column {cell} would be ignored. Did you mean {name}?")
    if "reward" not in columns and (doubtful := [cell for cell in unused if bare_heading(cell) not in _COUNTERS]):
        raise table.error(
            line,
            f"there is no column reward, and these columns would not be used: {', '.join(doubtful)}. "
            "Call the rewards' column `reward`. To use the task's own rewards, remove these columns.",
        )
    if unused:
        notify(f"{table.path}: these columns are not used: {', '.join(unused)}.")


class _RowReader:
    def __init__(self, table: TextTable, outcomes: Outcomes) -> None:
        self.table, self.outcomes = table, outcomes
        self.states, self.actions = Names(outcomes.states), Names(outcomes.actions, outcomes.numbered)
        self.expected: int | None = None  # the state that the previous row arrived in
        self._rewards: dict[int, dict[int, float]] = {}

    def read(self, line: int, row: dict[str, str]) -> tuple[float, ...]:
        state = self._find(self.states, row, "state", line)
        action = self._find(self.actions, row, "action", line)
        rewards, truncated = self._mean_rewards(state, action), self._flag(row, "truncated", line)
        done = self._is_done(row, line)
        if done and truncated and "done" in row and self.states.find(row["next_state"]) in rewards:
            raise self.table.error(
                line,
                "this row is both done and truncated, so its episode may have ended or been cut off. "
                "Call the column `terminated` in place of `done`, with 1 only where the task ended the episode.",
            )
        next_state = END if done else self._find(self.states, row, "next_state", line)
        if self.expected is not None and self.expected != state:
            raise self.table.error(
                line,
                f"the state is {row['state']}, but the row before arrived in {self.states.names[self.expected]}. "
                "If an episode was cut off there, mark that row in a `truncated` column.",
            )
        if next_state not in rewards:
            step = "end the episode" if done else f"lead to state {row['next_state']}"
            step = step if rewards else "be taken"
            raise self.table.error(line, f"in this task, action {row['action']} in state {row['state']} cannot {step}.")
        self.expected = None if done or truncated else next_state
        reward = self.table.number(row["reward"], line, "reward") if "reward" in row else rewards[next_state]
        return line, state, action, next_state, truncated, reward

    def _is_done(self, row: dict[str, str], line: int) -> bool:
        column = "terminated" if "terminated" in row else "done"
        says_end = row["next_state"].lower() == "end" and self.states.find(row["next_state"]) is None
        return self._flag(row, column, line) or says_end or (column not in row and not row["next_state"])

    def _mean_rewards(self, state: int, action: int) -> dict[int, float]:
        """By next state. A model may list one twice, with different rewards."""
        outcomes, pair = self.outcomes, state * len(self.outcomes.actions) + action
        if pair not in self._rewards:
            rows = slice(*np.searchsorted(outcomes.pair, [pair, pair + 1]))
            arrivals, group = np.unique(outcomes.next_state[rows], return_inverse=True)
            chances = outcomes.probability[rows]
            means = np.bincount(group, chances * outcomes.reward[rows]) / np.bincount(group, chances)
            self._rewards[pair] = dict(zip(arrivals.tolist(), means.tolist(), strict=True))
        return self._rewards[pair]

    def _find(self, names: Names, row: dict[str, str], column: str, line: int) -> int:
        if (index := names.find(row[column])) is None:
            problem = f"{row[column]}, which the task does not have" if row[column] else "empty"
            raise self.table.error(line, f"{column} is {problem}. {nearest(row[column], names.names)}")
        return index

    def _flag(self, row: dict[str, str], column: str, line: int) -> bool:
        cell = row.get(column) or "0"
        if (value := TRUTH.get(cell.lower(), as_number(cell))) not in (0, 1):
            raise self.table.error(line, f"{column} is {cell}, but must be 0, 1, true or false.")
        return bool(value)
