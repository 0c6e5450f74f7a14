"""A user's finite MDP from a YAML or JSON file."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.notices import notify
from rlrun.tasks.definition import POLICIES, Definition, Place, check_size
from rlrun.tasks.inputs.document import Entries, Items, read_document
from rlrun.tasks.inputs.text import MEGABYTE
from rlrun.tasks.model import END
from rlrun.tasks.task import Discount, Task
from rlrun.values import Array

MAX_BYTES = 50 * MEGABYTE
REQUIRED = ("gamma", "start", "transitions")
KEYS = (*REQUIRED, *POLICIES, "features", "interest")
_ROW = "[state, action, probability, next state, reward]"
_NOTHING = ("", "~", "null", "Null", "NULL")


def from_file(path: str | None = None, gamma: Discount | None = None) -> tuple[Task, ...]:
    """`gamma` replaces the file's own."""
    if path is None:
        raise InputError("task=file needs task.path, as in task.path=my_task.yaml.")
    definition = _TaskFile(Path(path)).definition()
    return (definition if gamma is None else replace(definition, gamma=gamma)).build()


class _TaskFile:
    def __init__(self, path: Path) -> None:
        self.path, top = path, read_document(path, MAX_BYTES)
        if not isinstance(top, Entries):
            raise InputError(f"{path} is not a task file, which is a mapping with the keys {', '.join(REQUIRED)}.")
        for key in top:
            if key not in KEYS:
                raise self._error(top.lines[key], f"a task file has no key {key}. {nearest(key, KEYS)}")
        self.sections = {key: value for key, value in top.items() if value not in _NOTHING}
        if missing := [key for key in REQUIRED if key not in self.sections]:
            raise InputError(f"{path} has no {missing[0]}. A task file needs {', '.join(REQUIRED)}.")
        self.lines: dict[Place, int] = {(key,): line for key, line in top.lines.items()}
        self.rows = self._rows()
        self.states, self.actions = (_numbered(row[column] for row in self.rows) for column in (0, 1))
        check_size(len(self.states), len(self.actions), len(self.rows), path)

    def definition(self) -> Definition:
        outcomes = np.array([self._outcome(row) for row in self.rows])
        start = self._distribution(self.sections["start"], self.lines["start",], "start", self.states, "state")
        self._note_likely_typos(start)
        return Definition(
            str(self.path),
            tuple(self.states),
            tuple(self.actions),
            self._number(self.sections["gamma"], self.lines["gamma",], "gamma"),
            start,
            outcomes,
            {name: self._policy(name, outcomes) for name in POLICIES if name in self.sections},
            self._features() if "features" in self.sections else None,
            self._interest() if "interest" in self.sections else None,
            lines=self.lines,
        )

    def _rows(self) -> list[Items]:
        rows, line = self.sections["transitions"], self.lines["transitions",]
        if not isinstance(rows, Items) or not rows:
            raise self._error(line, f"transitions must be a list of rows, each {_ROW}.")
        for number, row in enumerate(rows, 1):
            line = getattr(row, "line", line)
            if not isinstance(row, Items) or len(row) != 5 or not all(isinstance(cell, str) and cell for cell in row):
                raise self._error(line, f"row {number} of transitions must have five values: {_ROW}.")
            if row[0] == "end":
                raise self._error(
                    line, "`end` ends the episode, so it has no transitions. Rename or remove this state."
                )
        return rows

    def _outcome(self, row: Items) -> tuple[float, ...]:
        state, action = self.states[row[0]], self.actions[row[1]]
        self.lines.setdefault(("transitions", state, action), row.line)
        if row[3] != "end" and row[3] not in self.states:
            raise self._error(
                row.line,
                f"the next state {row[3]} has no transitions of its own, and only `end` ends an episode. "
                + nearest(row[3], ["end", *self.states]),
            )
        probability, reward = (
            self._number(row[2], row.line, "the probability"),
            self._number(row[4], row.line, "the reward"),
        )
        return state, action, probability, self.states.get(row[3], END), reward

    def _note_likely_typos(self, start: Array) -> None:
        """A row's first two names define a state and an action, so a misspelt one makes another, valid task."""
        for kind, names in (("states", self.states), ("actions", self.actions)):
            if pair := _lookalikes(names):
                notify(f"{self.path}: {pair[0]!r} and {pair[1]!r} are read as different {kind}.")
        arrivals = {row[3] for row in self.rows if row[3] != row[0]}
        if strays := [row for row in self.rows if row[0] not in arrivals and not start[self.states[row[0]]]]:
            more = len({row[0] for row in strays}) - 1
            notify(
                f"{self.path}, line {strays[0].line}: no episode starts in or reaches state {strays[0][0]}"
                + (f", nor {more:,} more." if more else ".")
            )

    def _policy(self, name: str, outcomes: Array) -> Array:
        policy = np.zeros((len(self.states), len(self.actions)))
        policy[tuple(outcomes[:, :2].T.astype(int))] = 1
        # A state with one action leaves nothing to choose, so it need not be listed.
        for state, value, line, what in self._by_state(name, required=policy.sum(axis=1) > 1):
            policy[state] = self._distribution(value, line, what, self.actions, "action")
        return policy

    def _features(self) -> Array:
        rows: dict[int, list[float]] = {}
        for state, value, line, what in self._by_state("features"):
            if not isinstance(value, Items):
                raise self._error(line, f"{what} must be a list of numbers, as in [1, 0].")
            if len(value) != (width := len(next(iter(rows.values()), value))):
                raise self._error(line, f"{what} has {len(value)} values, but the first state has {width}.")
            rows[state] = [self._number(cell, line, f"a value in {what}") for cell in value]
        return np.array([rows[state] for state in range(len(rows))])

    def _interest(self) -> Array:
        interest = np.zeros(len(self.states))
        for state, value, line, what in self._by_state("interest"):
            interest[state] = self._number(value, line, what)
        return interest

    def _by_state(self, section: str, required: Array | None = None) -> Iterator[tuple[int, Any, int, str]]:
        """Each entry's state, value and line, and what to call it in a message."""
        entries, line = self.sections[section], self.lines[section,]
        if not isinstance(entries, Entries):
            raise self._error(line, f"{section} must be a mapping with the states' names as its keys.")
        for name, value in entries.items():
            state = self._find(name, entries.lines[name], section, self.states, "state")
            self.lines[section, state] = entries.lines[name]
            yield state, value, entries.lines[name], f"{section} for state {name}"
        for name, state in self.states.items():
            if name not in entries and (required is None or required[state]):
                raise self._error(line, f"{section} has nothing for state {name}.")

    def _distribution(self, value: Any, line: int, what: str, names: Mapping[str, int], kind: str) -> Array:
        """From one name, or from a mapping of names to probabilities."""
        probabilities = np.zeros(len(names))
        if isinstance(value, str):
            probabilities[self._find(value, line, what, names, kind)] = 1
        elif isinstance(value, Entries):
            for name, cell in value.items():
                index = self._find(name, value.lines[name], what, names, kind)
                probabilities[index] = self._number(cell, value.lines[name], f"the probability of {name} in {what}")
        else:
            raise self._error(line, f"{what} must be one {kind}, or a mapping such as {{{next(iter(names))}: 1.0}}.")
        return probabilities

    def _find(self, name: str, line: int, what: str, names: Mapping[str, int], kind: str) -> int:
        if name not in names:
            raise self._error(line, f"{what} has the {kind} {name}, which has no transitions. {nearest(name, names)}")
        return names[name]

    def _number(self, cell: Any, line: int, what: str) -> float:
        if not isinstance(cell, str):
            raise self._error(line, f"{what} must be one number.")
        above, slash, below = cell.partition("/")
        try:
            number = float(above) / float(below) if slash else float(cell)
        except (ValueError, ZeroDivisionError):
            number = {"true": 1.0, "false": 0.0}.get(cell.lower(), math.nan)
        if not math.isfinite(number):
            raise self._error(line, f"{what} is {cell or 'empty'}, which is not a finite number such as 0.5 or 1/3.")
        return number

    def _error(self, line: int, complaint: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {complaint}")


def _lookalikes(names: Iterable[str]) -> tuple[str, str] | None:
    """The first two names that differ only in letter case, outer spaces, or how Unicode spells them."""
    seen: dict[str, str] = {}
    for name in names:
        first = seen.setdefault(unicodedata.normalize("NFKC", name).strip().casefold(), name)
        if first != name:
            return first, name
    return None


def _numbered(names: Iterator[str]) -> dict[str, int]:
    return {name: index for index, name in enumerate(dict.fromkeys(names))}
