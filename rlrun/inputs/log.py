"""A logged trajectory from a CSV file, checked against the model."""

import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.inputs.text import MEGABYTE, TRUTH, Names, TextTable, as_number
from rlrun.tasks.model import END, Model
from rlrun.values import Array

MOST_BYTES = 100 * MEGABYTE
REQUIRED = ("state", "action", "next_state")
COLUMNS = (*REQUIRED, "reward", "done", "truncated")
_SPELLINGS = {name.replace("_", ""): name for name in COLUMNS} | {"terminated": "done", "terminal": "done"}


class Log(NamedTuple):
    line: Array
    state: Array
    action: Array
    next_state: Array
    truncated: Array
    reward: Array


def read_log(path: Path, model: Model) -> Log:
    table = TextTable(path, MOST_BYTES)
    rows = iter(table)
    columns, width = _header(table, rows)
    reader, values = _RowReader(table, model), array("d")
    for line, cells in rows:
        if len(cells) > width:
            raise table.error(line, f"this row has {len(cells)} values, but the header has {width}.")
        values.extend(reader.read(line, {name: cells[i] if i < len(cells) else "" for name, i in columns.items()}))
    if not values:
        raise InputError(f"{path} has a header but no steps.")
    line, state, action, next_state, truncated, reward = np.reshape(values, (-1, len(Log._fields))).T
    whole = (column.astype(np.int64) for column in (line, state, action, next_state))
    return Log._make([*whole, truncated > 0, reward.copy()])


def _header(table: TextTable, rows: Iterator[tuple[int, list[str]]]) -> tuple[dict[str, int], int]:
    for line, cells in rows:
        names = [_SPELLINGS.get(re.sub(r"[\s_#-]", "", cell.lower())) for cell in cells]
        if len(set(names) - {None}) < 2:  # a title
            continue
        for name in COLUMNS:
            if names.count(name) > 1:
                raise table.error(line, f"the header has the column {name} twice.")
            unknown = [cell for cell, known in zip(cells, names, strict=True) if known is None]
            typo = next((cell for cell in unknown if nearest(cell, COLUMNS) == nearest(name, [name])), None)
            if name not in names and name in REQUIRED:
                raise table.error(line, f"the header has no column {name}. A log needs {', '.join(REQUIRED)}.")
            if name not in names and typo and abs(len(typo) - len(name)) < 2:
                raise table.error(line, f"the column {typo} would be ignored. Did you mean {name}?")
        return {name: index for index, name in enumerate(names) if name}, len(cells)
    raise InputError(f"{table.path} has no header. A log needs the columns {', '.join(REQUIRED)}.")


class _RowReader:
    def __init__(self, table: TextTable, model: Model) -> None:
        self.table, self.model = table, model
        self.states, self.actions = Names(model.states), Names(model.actions, model.numbered)
        self.expected: int | None = None  # the state that the previous row arrived in
        # A model may list one next state twice, with different rewards.
        steps, group = np.unique(
            np.column_stack([model.state, model.action, model.next_state]), axis=0, return_inverse=True
        )
        rewards = np.bincount(group, model.probability * model.reward) / np.bincount(group, model.probability)
        self.rewards = dict(zip(map(tuple, steps.tolist()), rewards.tolist(), strict=True))

    def read(self, line: int, row: dict[str, str]) -> tuple[float, ...]:
        state = self._find(self.states, row, "state", line)
        action = self._find(self.actions, row, "action", line)
        done, truncated = self._flag(row, "done", line), self._flag(row, "truncated", line)
        says_end = row["next_state"].lower() == "end" and self.states.find(row["next_state"]) is None
        done = done or says_end or ("done" not in row and not row["next_state"])
        next_state = END if done else self._find(self.states, row, "next_state", line)
        if self.expected not in (None, state):
            raise self.table.error(
                line,
                f"the state is {row['state']}, but the row before arrived in {self.model.states[self.expected or 0]}. "
                "If an episode was cut off there, mark that row in a `truncated` column.",
            )
        if (state, action, next_state) not in self.rewards:
            step = "end the episode" if done else f"lead to state {row['next_state']}"
            step = step if self.model.allowed[state, action] else "be taken"
            raise self.table.error(line, f"in this task, action {row['action']} in state {row['state']} cannot {step}.")
        self.expected = None if done or truncated else next_state
        reward = self.table.number(row["reward"], line, "reward") if "reward" in row else None
        return (
            line,
            state,
            action,
            next_state,
            truncated,
            self.rewards[state, action, next_state] if reward is None else reward,
        )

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
