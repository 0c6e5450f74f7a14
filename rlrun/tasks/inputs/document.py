"""A YAML or JSON file as lists, mappings and text. Nothing is converted, so `on`, `no` and `01` stay as typed."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from rlrun.errors import InputError
from rlrun.tasks.inputs.text import read_text

MAX_DEPTH = 8
MAX_VALUES = 6_000_000  # counted with every alias written out
_PLAIN_KINDS = ("str", "int", "float", "bool", "null", "seq", "map", "merge", "python/tuple")
_PLAIN_TAGS = {None, "!", *(f"tag:yaml.org,2002:{kind}" for kind in _PLAIN_KINDS)}
_SURROGATE_PAIR = re.compile(r"(?<!\\)\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}", re.IGNORECASE)


class Items(list[Any]):
    line: int


class Entries(dict[str, Any]):
    lines: dict[str, int]


def read_document(path: Path, max_bytes: int) -> Any:
    text = read_text(path, max_bytes)
    if path.suffix.lower() == ".json":
        # JSON is YAML, except for how it escapes characters such as emoji.
        text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    try:
        return _Reader(path, yaml.parse(text, yaml.CBaseLoader)).document()
    except yaml.MarkedYAMLError as error:
        assert error.problem_mark
        start = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        problem = "a tab or a character that needs quotes" if "start any token" in str(error) else error.problem
        raise InputError(
            f"{path}, line {error.problem_mark.line + 1}: this is not valid YAML or JSON: {problem}{start}."
        ) from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not a YAML or JSON text: {str(error).splitlines()[0]}.") from error


class _Reader:
    """Builds values from the parser's events, so that a file past a limit is refused before it is in memory."""

    def __init__(self, path: Path, events: Iterator[Any]) -> None:
        self.path, self.events, self.count = path, events, 0
        self.anchors: dict[str, tuple[Any, int]] = {}  # the value, and how many values it holds

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)):
                if found is not None:
                    raise self._error(event, "a second document starts here. Keep one in each file.")
                found = value
        return found

    def _value(self, event: Any, depth: int) -> Any:
        kind, before = type(event), self.count
        if kind is yaml.AliasEvent:
            if event.anchor not in self.anchors:
                raise self._error(event, f"the alias *{event.anchor} has no finished anchor before it.")
            value, size = self.anchors[event.anchor]
            self.count += size
        elif event.tag not in _PLAIN_TAGS:
            raise self._error(event, f"the tag {event.tag} is not allowed. This file may hold only plain data.")
        else:
            self.count += 1
            value = event.value if kind is yaml.ScalarEvent else self._collection(event, depth + 1)
            if event.anchor:
                self.anchors[event.anchor] = value, self.count - before
        if self.count > MAX_VALUES:
            raise self._error(
                event, f"with its aliases written out, the file passes the limit of {MAX_VALUES:,} values."
            )
        return value

    def _collection(self, start: Any, depth: int) -> Items | Entries:
        if depth > MAX_DEPTH:
            raise self._error(start, f"lists and mappings are nested more than {MAX_DEPTH} deep.")
        if isinstance(start, yaml.SequenceStartEvent):
            items = Items(self._value(event, depth) for event in self._until(yaml.SequenceEndEvent))
            items.line = _line(start)
            return items
        entries = Entries()
        entries.lines = {}
        for event in self._until(yaml.MappingEndEvent):
            if not isinstance(key := self._value(event, depth), str):
                raise self._error(event, "a key must be a name, not a list or a mapping.")
            if key in entries:
                raise self._error(event, f"{key} is given twice, first on line {entries.lines[key]}.")
            entries[key], entries.lines[key] = self._value(next(self.events), depth), _line(event)
        if "<<" in entries:
            self._merge(entries)
        return entries

    def _merge(self, entries: Entries) -> None:
        """YAML's `<<`: a mapping's own keys win, and then those of the earlier source."""
        merged, line = entries.pop("<<"), entries.lines.pop("<<")
        for source in merged if isinstance(merged, Items) else [merged]:
            if not isinstance(source, Entries):
                raise InputError(f"{self.path}, line {line}: << takes a mapping, or a list of mappings.")
            for key, value in source.items():
                if key not in entries:
                    entries[key], entries.lines[key] = value, source.lines[key]

    def _until(self, end: type) -> Iterator[Any]:
        while type(event := next(self.events)) is not end:
            yield event

    def _error(self, event: Any, complaint: str) -> InputError:
        return InputError(f"{self.path}, line {_line(event)}: {complaint}")


def _line(event: Any) -> int:
    return event.start_mark.line + 1
