"""A user's finite MDP from a YAML or JSON file. docs/own-task.md gives the format."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError, nearest
from rlrun.notices import notify
from rlrun.tasks.definition import POLICIES, Definition, Place, check_size
from rlrun.tasks.inputs.document import Entries, Items, Value, read_document
from rlrun.tasks.inputs.text import MEGABYTE, TRUTH_AS_NUMBER, error_at
from rlrun.tasks.model import ACTION, STATE, Outcome
from rlrun.tasks.task import Discount, Task
from rlrun.values import END, Array

MAX_BYTES = 50 * MEGABYTE
REQUIRED = ("gamma", "start", "transitions")
KEYS = (*REQUIRED, *POLICIES, "features", "interest", "continuing")
_ROW = "[state, action, probability, next state, reward]"
_NOTHING = ("", "~", "null", "Null", "NULL")  # YAML's spellings of a missing value


def from_file(path: str | None = None, gamma: Discount | None = None) -> tuple[Task, ...]:
    """The finite MDP in a task file. It is for control, and for prediction too if the file has both policies.

    Args:
        path: The YAML or JSON file.
        gamma: A discount to use in place of the file's own.
    """
    if path is None:
        raise InputError("task=file needs task.path, as in task.path=my_task.yaml.")
    definition = _TaskFile(Path(path)).definition()
    if gamma is not None:
        definition = replace(definition, gamma=gamma)
    return definition.build()


class _Row(NamedTuple):
    """A row of `transitions`, as it is written."""

    line: int
    state: str
    action: str
    probability: str
    next_state: str
    reward: str


class _Part(NamedTuple):
    """A value in the file, with what a message about it needs."""

    value: Value
    line: int
    what: str  # such as "features for state a"


class _TaskFile:
    """Turns a file's names into numbers, and its text into arrays. `Definition` checks what those mean."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.sections = self._read_sections()
        self.lines = {Place(name): section.line for name, section in self.sections.items()}
        self.rows = self._read_rows()
        self.states = _numbered(row.state for row in self.rows)
        self.actions = _numbered(row.action for row in self.rows)
        check_size(len(self.states), len(self.actions), len(self.rows), path)

    def definition(self) -> Definition:
        """All that the file says."""
        outcomes = np.array([self._outcome(row) for row in self.rows])
        start = self._distribution(self.sections["start"], self.states, "state")
        self._note_lookalikes()
        self._note_stray_states(start)
        return Definition(
            source=str(self.path),
            states=tuple(self.states),
            actions=tuple(self.actions),
            gamma=self._number(*self.sections["gamma"]),
            start=start,
            outcomes=outcomes,
            policies={name: self._policy(name, outcomes) for name in POLICIES if name in self.sections},
            features=self._features() if "features" in self.sections else None,
            interest=self._interest() if "interest" in self.sections else None,
            continuing=self._continuing() if "continuing" in self.sections else False,
            lines=self.lines,
        )

    def _read_sections(self) -> dict[str, _Part]:
        """The file's top-level keys, without those that are empty."""
        document = read_document(self.path, MAX_BYTES)
        if not isinstance(document, Entries):
            raise InputError(f"{self.path} is not a task file, which is a mapping with the keys {', '.join(REQUIRED)}.")
        sections = {}
        for key, value in document.items():
            if key not in KEYS:
                raise self._error(document.lines[key], f"a task file has no key {key}. {nearest(key, KEYS)}")
            if value not in _NOTHING:
                sections[key] = _Part(value, document.lines[key], what=key)
        for key in REQUIRED:
            if key not in sections:
                raise InputError(f"{self.path} has no {key}. A task file needs {', '.join(REQUIRED)}.")
        return sections

    def _read_rows(self) -> list[_Row]:
        transitions, line, _ = self.sections["transitions"]
        if not isinstance(transitions, Items) or not transitions:
            raise self._error(line, f"transitions must be a list of rows, each {_ROW}.")
        rows = []
        for number, item in enumerate(transitions, start=1):
            if isinstance(item, Items):  # anything else has no line, so the one before stands in
                line = item.line
            cells = _filled_cells(item)
            if cells is None or len(cells) != 5:
                raise self._error(line, f"row {number} of transitions must have five values: {_ROW}.")
            row = _Row(line, *cells)
            if row.state == "end":
                raise self._error(
                    line, "`end` ends the episode, so it has no transitions. Rename or remove this state."
                )
            rows.append(row)
        return rows

    def _outcome(self, row: _Row) -> Outcome:
        state = self.states[row.state]
        action = self.actions[row.action]
        self.lines.setdefault(Place("transitions", state, action), row.line)
        if row.next_state == "end":
            next_state = END
        elif row.next_state in self.states:
            next_state = self.states[row.next_state]
        else:
            raise self._error(
                row.line,
                f"the next state {row.next_state} has no transitions of its own, and only `end` ends an episode. "
                + nearest(row.next_state, ["end", *self.states]),
            )
        probability = self._number(row.probability, row.line, "the probability")
        reward = self._number(row.reward, row.line, "the reward")
        return Outcome(state, action, probability, next_state, reward)

    def _note_lookalikes(self) -> None:
        """A row's first two names define a state and an action, so a misspelt one makes another, valid task."""
        for kind, names in (("states", self.states), ("actions", self.actions)):
            lookalikes = _first_lookalikes(names)
            if lookalikes is not None:
                first, second = lookalikes
                notify(f"{self.path}: {first!r} and {second!r} are read as different {kind}.")

    def _note_stray_states(self, start: Array) -> None:
        """A state that nothing leads to is probably misspelt too."""
        arrivals = {row.next_state for row in self.rows if row.next_state != row.state}
        strays = [name for name, state in self.states.items() if name not in arrivals and start[state] == 0]
        if not strays:
            return
        line = next(row.line for row in self.rows if row.state == strays[0])
        notice = f"{self.path}, line {line}: no episode starts in or reaches state {strays[0]}"
        if len(strays) > 1:
            notice += f", nor {len(strays) - 1:,} more"
        notify(f"{notice}.")

    def _policy(self, name: str, outcomes: Array) -> Array:
        # A state with one action leaves nothing to choose, so it need not be listed.
        policy = np.zeros((len(self.states), len(self.actions)))
        policy[outcomes[:, STATE].astype(int), outcomes[:, ACTION].astype(int)] = 1
        has_choice = policy.sum(axis=1) > 1
        for state, part in self._by_state(name, required=has_choice):
            policy[state] = self._distribution(part, self.actions, "action")
        return policy

    def _features(self) -> Array:
        rows: dict[int, list[float]] = {}
        width = None
        for state, (cells, line, what) in self._by_state("features"):
            if not isinstance(cells, Items):
                raise self._error(line, f"{what} must be a list of numbers, as in [1, 0].")
            if width is None:
                width = len(cells)
            if len(cells) != width:
                raise self._error(line, f"{what} has {len(cells)} values, but the first state has {width}.")
            rows[state] = [self._number(cell, line, f"a value in {what}") for cell in cells]
        return np.array([rows[state] for state in range(len(rows))])

    def _interest(self) -> Array:
        interest = np.zeros(len(self.states))
        for state, part in self._by_state("interest"):
            interest[state] = self._number(*part)
        return interest

    def _continuing(self) -> bool:
        value, line, _ = self.sections["continuing"]
        if not isinstance(value, str) or value.lower() not in TRUTH_AS_NUMBER:
            raise self._error(line, "continuing must be true or false.")
        return value.lower() == "true"

    def _by_state(self, section: str, required: Array | None = None) -> Iterator[tuple[int, _Part]]:
        """Each state that a section lists, with its entry. It must list the `required` states, by default all."""
        entries, section_line, _ = self.sections[section]
        if not isinstance(entries, Entries):
            raise self._error(section_line, f"{section} must be a mapping with the states' names as its keys.")
        for name, value in entries.items():
            line = entries.lines[name]
            state = self._find(name, line, section, self.states, "state")
            self.lines[Place(section, state)] = line
            yield state, _Part(value, line, f"{section} for state {name}")
        for name, state in self.states.items():
            is_required = required is None or required[state]
            if is_required and name not in entries:
                raise self._error(section_line, f"{section} has nothing for state {name}.")

    def _distribution(self, part: _Part, names: Mapping[str, int], kind: str) -> Array:
        """The probability of each state or action (the `kind`), from one name or a mapping of names to numbers."""
        probabilities = np.zeros(len(names))
        if isinstance(part.value, str):
            index = self._find(part.value, part.line, part.what, names, kind)
            probabilities[index] = 1
        elif isinstance(part.value, Entries):
            for name, cell in part.value.items():
                line = part.value.lines[name]
                index = self._find(name, line, part.what, names, kind)
                probabilities[index] = self._number(cell, line, f"the probability of {name} in {part.what}")
        else:
            example = next(iter(names))
            raise self._error(part.line, f"{part.what} must be one {kind}, or a mapping such as {{{example}: 1.0}}.")
        return probabilities

    def _find(self, name: str, line: int, what: str, names: Mapping[str, int], kind: str) -> int:
        """The number of a state or an action."""
        if name not in names:
            raise self._error(line, f"{what} has the {kind} {name}, which has no transitions. {nearest(name, names)}")
        return names[name]

    def _number(self, value: Value, line: int, what: str) -> float:
        if not isinstance(value, str):
            raise self._error(line, f"{what} must be one number.")
        number = _as_number(value)
        if not math.isfinite(number):
            raise self._error(line, f"{what} is {value or 'empty'}, which is not a finite number such as 0.5 or 1/3.")
        return number

    def _error(self, line: int, complaint: str) -> InputError:
        return error_at(self.path, line, complaint)


def _filled_cells(value: Value) -> list[str] | None:
    """The texts in a list. It is None for anything else, such as a list that holds a list or an empty text."""
    if not isinstance(value, Items):
        return None
    cells = [cell for cell in value if isinstance(cell, str) and cell != ""]
    return cells if len(cells) == len(value) else None


def _as_number(text: str) -> float:
    """A number, a fraction such as 1/3, or true or false. Anything else gives NaN."""
    numerator, slash, denominator = text.partition("/")
    try:
        if slash:
            return float(numerator) / float(denominator)
        return float(text)
    except (ValueError, ZeroDivisionError):
        return TRUTH_AS_NUMBER.get(text.lower(), math.nan)


def _first_lookalikes(names: Iterable[str]) -> tuple[str, str] | None:
    """The first two names that differ only in letter case, outer spaces, or how Unicode spells them."""
    by_plain_form: dict[str, str] = {}
    for name in names:
        plain_form = unicodedata.normalize("NFKC", name).strip().casefold()
        if plain_form in by_plain_form:
            return by_plain_form[plain_form], name
        by_plain_form[plain_form] = name
    return None


def _numbered(names: Iterable[str]) -> dict[str, int]:
    """A number for each different name, in the order in which they first appear."""
    return {name: index for index, name in enumerate(dict.fromkeys(names))}
