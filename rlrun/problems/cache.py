"""A cache whose size is bounded in bytes, so that memory does not grow with the number of jobs."""

from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Generic, TypeVar

import numpy as np

MAX_BYTES = 32_000_000
_OBJECT_BYTES = 100  # a rough size of anything but an array

Entry = TypeVar("Entry")


class SizedCache(Generic[Entry]):
    """Drops what was used longest ago. It always keeps the latest entry, however large."""

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}  # the latest is last
        self._sizes: dict[str, int] = {}  # of all but the latest

    def get(self, key: str, build: Callable[[], Entry]) -> Entry:
        """The entry for a key. It is built if it is not here."""
        latest = next(reversed(self._entries), None)
        if key == latest:
            return self._entries[key]
        if latest is not None:  # measured only now, since exact solutions are added to an entry as it is used
            self._sizes[latest] = _size(self._entries[latest])
        if key in self._entries:
            self._entries[key] = self._entries.pop(key)
            del self._sizes[key]
        while sum(self._sizes.values()) > MAX_BYTES:
            oldest = next(iter(self._entries))
            del self._entries[oldest]
            del self._sizes[oldest]
        if key not in self._entries:
            self._entries[key] = build()
        return self._entries[key]


def _size(root: object) -> int:
    """Roughly the bytes of an object and of all that it holds."""
    total = 0
    seen = set()
    waiting = [root]
    while waiting:
        value = waiting.pop()
        if id(value) in seen or isinstance(value, type | ModuleType | FunctionType):
            continue
        seen.add(id(value))
        total += _OBJECT_BYTES
        if isinstance(value, np.ndarray):
            total += value.nbytes
        elif isinstance(value, list | tuple):
            waiting.extend(value)
        elif isinstance(value, dict):
            waiting.extend(value.values())
        else:
            waiting.extend(getattr(value, "__dict__", {}).values())
    return total
