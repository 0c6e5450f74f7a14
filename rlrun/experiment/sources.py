"""Finding the user's files behind a function: the modules that it imports, and the data that it reads."""

import ast
import hashlib
import importlib
import importlib.util
import io
import os
import sys
import sysconfig
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from rlrun.files import digest

_PACKAGE = Path(__file__).resolve().parents[1]
_READERS = (_PACKAGE / "tasks", _PACKAGE / "inputs")  # the parts of rlrun that read on a user's behalf
_SYSTEM = [Path(folder) for folder in ("/proc", "/sys", "/etc", "/usr/share", sysconfig.get_path("stdlib"))]
_CLOCK_SECONDS = 2  # two edits within so long may leave a file the same time stamp

_reads: ContextVar[set[Path] | None] = ContextVar("reads", default=None)
# Python imports a module once, so what it read then, and what those files held, outlasts the command.
_read_on_import: dict[Path, set[Path]] = defaultdict(set)
_digests_on_import: dict[Path, str] = {}
_imported: set[str] = set()


@dataclass
class Sources:
    """What one function rests on."""

    modules: dict[str, Path] = field(default_factory=dict)  # the user's, by name
    data: set[Path] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)  # installed ones, by their names in an import
    definitions: dict[str, str] = field(default_factory=dict)  # digests of what a script or a notebook defines
    numbers: set[str] = field(default_factory=set)  # the definitions that are data, but no text or path
    has_live_code: bool = False  # whether a function is among those
    in_memory: bool = False  # whether a module's code counts as it was imported, whatever its file holds now
    followed: list[Any] = field(default_factory=list)  # the live objects so far, which may refer to each other

    @property
    def has_users_code(self) -> bool:
        return bool(self.modules or self.has_live_code or self.packages - {"gymnasium"})

    @property
    def files(self) -> set[Path]:
        return {*self.modules.values(), *self.data}

    def add_file(self, path: Path, name: str, package: str | None = None) -> None:
        """Add a module's file, and all that it imports at any place in it."""
        path = path.resolve()
        if path in self.modules.values():
            return
        self.modules[name] = path
        self.data |= _read_on_import[path]
        for imported in _imports(path, package):
            self.add_module(imported)

    def add_module(self, name: str) -> None:
        for spec in _specs(name):
            if not spec.has_location or spec.origin is None:
                continue
            path = Path(spec.origin)
            if is_installed(path):
                self.packages.add(name.partition(".")[0])
                return
            self.add_file(path, spec.name, spec.parent)
            if spec.name in sys.modules:
                _note_import(spec.name, path.resolve())


def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python, the system, rlrun or another installed package."""
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    return any(path.is_relative_to(folder) for folder in (_PACKAGE, Path(__file__).parents[1], *_SYSTEM))


def as_opened(path: str | Path) -> Path:
    """The full path, in which a link keeps its own name."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def file_digest(path: Path) -> str:
    if not path.is_file():
        return "missing"
    status = path.stat()
    if time.time() - status.st_ctime < _CLOCK_SECONDS:
        return _digest(path)
    return _settled_digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=1024)
def _settled_digest(path: Path, *status: int) -> str:
    return _digest(path)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return content_digest(file)


def content_digest(file: io.BufferedReader | io.BytesIO) -> str:
    return digest(hashlib.file_digest(file, "blake2b").digest())


def _imports(path: Path, package: str | None) -> Iterator[str]:
    """The names that a file's import statements may refer to. Some are not modules."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, OSError):  # a compiled module, or a mistake that importing it will report
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            try:
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:
                continue
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _specs(name: str) -> Iterator[ModuleSpec]:
    """Find `a`, `a.b` and `a.b.c` for as long as they are modules, and run none of them."""
    parts, spec = name.split("."), None
    if parts[0] in ("__main__", "rlrun"):
        return
    for count in range(1, len(parts) + 1):
        full_name = ".".join(parts[:count])
        if full_name in sys.modules:
            spec = getattr(sys.modules[full_name], "__spec__", None)
        elif spec is None:
            spec = importlib.util.find_spec(full_name)
        else:
            spec = PathFinder.find_spec(full_name, spec.submodule_search_locations or [])
        if spec is None:
            return
        yield spec


@contextmanager
def watching() -> Iterator[set[Path]]:
    """Collect the data files that this thread reads while a user's code runs."""
    _install_hook()
    reads: set[Path] = set()
    token, modules = _reads.set(reads), set(sys.modules)
    # Python would take a file's bytecode for current after an edit within a second that keeps its length.
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield reads
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        _reads.reset(token)
        for name in set(sys.modules) - modules:
            origin = getattr(getattr(sys.modules[name], "__spec__", None), "origin", None)
            if origin and origin.endswith(".py") and not is_installed(Path(origin)):
                _note_import(name, Path(origin).resolve())


@cache
def _install_hook() -> None:
    sys.addaudithook(_note_open)


def _note_open(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or (reads := _reads.get()) is None:
        return
    name, _, flags = arguments
    if isinstance(name, int) or flags & (os.O_WRONLY | os.O_RDWR):
        return
    path = as_opened(os.fsdecode(name))
    if is_installed(path) or not os.path.isfile(path):  # noqa: PTH113 - Path's raises for a name that is too long
        return
    codes = [frame.f_code for frame, _ in traceback.walk_stack(sys._getframe(1))]
    if codes[0].co_filename.startswith("<frozen"):  # Python's own reading of code
        return
    by_user = False
    for code in codes:
        caller = Path(code.co_filename).resolve()
        by_user |= not is_installed(caller)
        if code.co_name == "<module>":
            if not is_installed(caller):
                _read_on_import[caller].add(path)
            return
        if caller.is_relative_to(_PACKAGE):
            if by_user or caller.parent in _READERS or caller.parent == Path(__file__).resolve().parent:
                reads.add(path)
            return


def _note_import(name: str, path: Path) -> None:
    _imported.add(name)
    for one in (path, *_read_on_import[path]):
        if one not in _digests_on_import:
            _digests_on_import[one] = file_digest(one)


def imported_files() -> set[Path]:
    """The files of the user's modules that rlrun has met, including those imported by a computed name."""
    return set(_digests_on_import)


def imported_modules() -> set[str]:
    """The names of those modules."""
    return _imported & sys.modules.keys()


def forget_edited_modules() -> None:
    """If one of the user's modules has changed, have Python import them all anew. Any may hold a part of that one."""
    importlib.invalidate_caches()
    if any(file_digest(path) != then for path, then in _digests_on_import.items()):
        for name in _imported:
            sys.modules.pop(name, None)
        for memory in (_imported, _digests_on_import, _read_on_import):
            memory.clear()
