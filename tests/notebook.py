"""A stand-in for a notebook. Like IPython, it keeps each cell's source in `linecache`, and in no file."""

import itertools
import linecache
import sys
from types import ModuleType

_numbers = itertools.count()


class Notebook:
    def __init__(self, monkeypatch):
        self.names = ModuleType("__main__")
        monkeypatch.setitem(sys.modules, "__main__", self.names)

    def cell(self, text):
        name = f"/cells/{next(_numbers)}.py"
        linecache.cache[name] = (len(text), None, f"{text}\n".splitlines(keepends=True), name)
        exec(compile(text, name, "exec"), vars(self.names))
        return self.names
