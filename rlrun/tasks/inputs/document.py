"""A YAML or JSON file as lists, mappings and text. Nothing is converted, so `on`, `no` and `01` stay as typed."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from rlrun.errors import InputError
from rlrun.tasks.inputs.text import error_at, read_text

MAX_DEPTH = 8
MAX_VALUES = 6_000_000  # counted with every alias written out
_PLAIN_KINDS = ("str", "int", "float", "bool", "null", "seq", "map", "merge", "python/tuple")
_PLAIN_TAGS = {None, "!"} | {f"tag:yaml.org,2002:{kind}" for kind in _PLAIN_KINDS}
_SURROGATE_PAIR = re.compile(r"(?<!\\)\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}", re.IGNORECASE)  # as in \ud83d\ude00


class Items(list["Value"]):
    """A list that knows the line on which it starts."""

    def __init__(self, line: int) -> None:
        self.line = line


class Entries(dict[str, "Value"]):
    """A mapping that knows the line of each key."""

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}


Value = str | Items | Entries


def read_document(path: Path, max_bytes: int) -> Value | None:
    """The content of a YAML or JSON file, or None if it has none."""
    text = read_text(path, max_bytes)
    if path.suffix.lower() == ".json":
        # JSON is YAML, except for how it escapes characters such as emoji.
        text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    try:
        return _Reader(path, yaml.parse(text, yaml.CBaseLoader)).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, error) from error
    except yaml.YAMLError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is not a YAML or JSON text: {cause}.") from error


def _syntax_error(path: Path, error: yaml.MarkedYAMLError) -> InputError:
    assert error.problem_mark
    problem = str(error.problem)
    if "start any token" in str(error):
        problem = "a tab or a character that needs quotes"
    if error.context_mark:
        problem += f" {error.context} from line {error.context_mark.line + 1}"
    return error_at(path, error.problem_mark.line + 1, f"this is not valid YAML or JSON: {problem}.")


class _Anchor(NamedTuple):
    """A value that is marked with `&name`, so that the alias `*name` can repeat it."""

    value: Value
    size: int  # how many values it holds, itself included


class _Reader:
    """Builds values from the parser's events, so that a file past a limit is refused before it is in memory.

    An *event* is a text, an alias, or the start or the end of a list or a mapping.
    """

    def __init__(self, path: Path, events: Iterator[yaml.Event]) -> None:
        self.path = path
        self.events = events
        self.count = 0  # of the values so far
        self.anchors: dict[str, _Anchor] = {}

    def document(self) -> Value | None:
        """The file's one document. Empty ones do not count, as after a closing `---`."""
        found = None
        for event in self.events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            value = self._value(event, depth=0)
            if not value:
                continue
            if found is not None:
                raise self._error(event, "a second document starts here. Keep one in each file.")
            found = value
        return found

    def _value(self, event: yaml.Event, depth: int) -> Value:
        """The value that starts with this event, inside `depth` lists and mappings."""
        value = self._repeated(event) if isinstance(event, yaml.AliasEvent) else self._written_out(event, depth)
        if self.count > MAX_VALUES:
            raise self._error(
                event, f"with its aliases written out, the file passes the limit of {MAX_VALUES:,} values."
            )
        return value

    def _repeated(self, alias: yaml.AliasEvent) -> Value:
        if alias.anchor not in self.anchors:
            raise self._error(alias, f"the alias *{alias.anchor} has no finished anchor before it.")
        anchor = self.anchors[alias.anchor]
        self.count += anchor.size
        return anchor.value

    def _written_out(self, event: yaml.Event, depth: int) -> Value:
        assert isinstance(event, (yaml.ScalarEvent, yaml.CollectionStartEvent))
        if event.tag not in _PLAIN_TAGS:
            raise self._error(event, f"the tag {event.tag} is not allowed. This file may hold only plain data.")
        count_before = self.count
        self.count += 1

        value: Value
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
        elif depth >= MAX_DEPTH:
            raise self._error(event, f"lists and mappings are nested more than {MAX_DEPTH} deep.")
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._items(event, depth + 1)
        else:
            value = self._entries(depth + 1)

        if event.anchor:
            self.anchors[event.anchor] = _Anchor(value, self.count - count_before)
        return value

    def _items(self, start: yaml.Event, depth: int) -> Items:
        items = Items(_line(start))
        for event in self.events:
            if isinstance(event, yaml.SequenceEndEvent):
                break
            items.append(self._value(event, depth))
        return items

    def _entries(self, depth: int) -> Entries:
        entries = Entries()
        for event in self.events:
            if isinstance(event, yaml.MappingEndEvent):
                break
            key = self._value(event, depth)
            if not isinstance(key, str):
                raise self._error(event, "a key must be a name, not a list or a mapping.")
            if key in entries:
                raise self._error(event, f"{key} is given twice, first on line {entries.lines[key]}.")
            entries[key] = self._value(next(self.events), depth)
            entries.lines[key] = _line(event)
        if "<<" in entries:
            self._merge(entries)
        return entries

    def _merge(self, entries: Entries) -> None:
        """Apply YAML's `<<`: a mapping's own keys win, and then those of the earlier source."""
        merged = entries.pop("<<")
        line = entries.lines.pop("<<")
        sources = merged if isinstance(merged, Items) else [merged]
        for source in sources:
            if not isinstance(source, Entries):
                raise error_at(self.path, line, "<< takes a mapping, or a list of mappings.")
            for key, value in source.items():
                if key not in entries:
                    entries[key] = value
                    entries.lines[key] = source.lines[key]

    def _error(self, event: yaml.Event, complaint: str) -> InputError:
        return error_at(self.path, _line(event), complaint)


def _line(event: yaml.Event) -> int:
    assert event.start_mark
    return event.start_mark.line + 1
