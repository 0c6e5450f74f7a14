"""Finding the user's files behind a function: the modules that it imports, and the data that it reads."""

import ast
import importlib
import importlib.util
import inspect
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType
from typing import Any

from rlrun.files import PACKAGE, as_opened, file_digest, is_installed
from rlrun.job import Digest, Kind
from rlrun.provenance.variables import variables_in_force

_READERS = [PACKAGE / part for part in ("tasks", "config", "problems", "provenance")]  # they read on a user's behalf
# Their upgrades leave a user's mathematics as it is.
NEUTRAL_PACKAGES = {"numpy", "scipy", "pandas", "matplotlib", "yaml", "tqdm", *sys.stdlib_module_names}
_COMMON_PACKAGES = {"gymnasium", *NEUTRAL_PACKAGES}  # they read a file only for whoever calls them

_reads: ContextVar[set[Path] | None] = ContextVar("reads", default=None)
# Python imports a module once, so what it read then, and what those files held, outlasts the command.
_read_on_import: dict[Path, set[Path]] = defaultdict(set)
_digests_on_import: dict[Path, str] = {}
_variables_on_import: dict[str, str] = {}
_imported: set[str] = set()
# For each code file or installed package, the files that it opened or imported as it ran, with their digests then.
# This too outlasts the command, since the code may keep what it has read.
_used: dict[str, dict[Path, str]] = defaultdict(dict)
_read_when_built: set[Path] = set()
_written: set[Path] = set()  # by the code itself, such as a temporary file


@dataclass
class Sources:
    """What one function rests on."""

    modules: dict[str, Path] = field(default_factory=dict)  # the user's, by name
    data: set[Path] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)  # installed ones, by their names in an import
    definitions: dict[str, str] = field(default_factory=dict)  # digests of what a script or a notebook defines
    has_live_code: bool = False  # whether a function is among those
    in_memory: bool = False  # whether a module's code counts as it was imported, whatever its file holds now
    followed: list[Any] = field(default_factory=list)  # the live objects so far, which may refer to each other

    @property
    def has_users_code(self) -> bool:
        return bool(self.modules or self.has_live_code or self.packages - {"gymnasium"})

    @property
    def files(self) -> set[Path]:
        return {*self.modules.values(), *self.data}

    def digests(self, group: str) -> list[Digest]:
        """The digest of each thing, as it is now. Files go by their names alone, so that a project can be moved."""
        found = [Digest(group, Kind.MODULE, name, file_digest(path)) for name, path in self.modules.items()]
        for name in {path.name for path in self.data}:
            namesakes = sorted(file_digest(path) for path in self.data if path.name == name)
            found.append(Digest(group, Kind.FILE, name, " ".join(namesakes)))
        for package in self.packages - NEUTRAL_PACKAGES:
            found.append(Digest(group, Kind.VERSION, package, _version(package)))
        for name, value in self.definitions.items():
            found.append(Digest(group, Kind.DEFINITION, name, value))
        return sorted(found)

    def include(self, other: "Sources") -> None:
        self.modules |= other.modules
        self.data |= other.data
        self.packages |= other.packages
        self.followed += other.followed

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


@cache
def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # it is installed under another name than it is imported by
        distributions = metadata.packages_distributions().get(package, [])
        return " ".join(map(metadata.version, distributions)) or "unknown"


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
    """Collect the data files that this thread reads while a user's code is loaded, or builds something."""
    reads: set[Path] = set()
    token = _reads.set(reads)
    try:
        with noting_imports():
            yield reads
    finally:
        _reads.reset(token)
        _read_when_built.update(reads)


@contextmanager
def noting_imports() -> Iterator[None]:
    _install_hook()
    modules = set(sys.modules)
    # Python would take a file's bytecode for current after an edit within a second that keeps its length.
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        for name in set(sys.modules) - modules:
            origin = _origin(name)
            if origin.endswith(".py") and not is_installed(Path(origin)):
                _note_import(name, Path(origin).resolve())


def _origin(module: str) -> str:
    return getattr(getattr(sys.modules.get(module), "__spec__", None), "origin", None) or ""


def module_name(path: Path) -> str:
    """The name by which a file is imported, or nothing."""
    if path.suffix != ".py":
        return ""
    names = (name for name in list(sys.modules) if _origin(name).endswith(path.name))
    return next((name for name in names if Path(_origin(name)).resolve() == path), "")


@cache
def _install_hook() -> None:
    sys.addaudithook(_note_event)


def _note_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and not isinstance(arguments[0], int):
        path = as_opened(os.fsdecode(arguments[0]))
        if not is_installed(path):
            _note_open(path, arguments[2], _stack())
    elif event == "exec":  # every import ends in this, however the module was named or found
        name = getattr(arguments[0], "co_filename", "")
        if name.endswith(".py") and not is_installed(Path(name)) and Path(name).is_file():
            _note_use(Path(name).resolve(), _stack())


def _stack() -> list[FrameType]:
    """From the code that raised the event outwards."""
    frames = []
    frame = sys._getframe(1).f_back
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    return frames


def _note_open(path: Path, flags: int, stack: list[FrameType]) -> None:
    if not stack or stack[0].f_code.co_filename.startswith("<frozen"):  # Python's own reading of code
        return
    if stack[0].f_globals.get("__name__") == "tokenize" or "__pycache__" in path.parts:  # as for a warning's line
        return
    if any(frame.f_code is file_digest.__code__ for frame in stack):
        return
    if flags & (os.O_WRONLY | os.O_RDWR):
        if flags & (os.O_TRUNC | os.O_EXCL | os.O_APPEND) and _running_code(stack):
            _written.add(path)
        return
    if not os.path.isfile(path):  # noqa: PTH113 - Path's raises for a name that is too long
        return
    if (reads := _reads.get()) is not None:
        _note_read_when_built(path, stack, reads)
    elif path not in _written:
        _note_use(path, stack)


def _note_read_when_built(path: Path, stack: list[FrameType], reads: set[Path]) -> None:
    by_user = False
    for frame in stack:
        caller = _code_file(frame.f_code.co_filename)
        by_user |= not is_installed(caller)
        if frame.f_code.co_name == "<module>":
            if not is_installed(caller):
                _read_on_import[caller].add(path)
            return
        if caller.is_relative_to(PACKAGE):
            if by_user or any(map(caller.is_relative_to, _READERS)):
                reads.add(path)
            return


def _note_use(path: Path, stack: list[FrameType]) -> None:
    for name in _running_code(stack):
        if path not in _used[name]:
            _used[name][path] = file_digest(path)
            _digests_on_import.setdefault(path, _used[name][path])


def _running_code(stack: list[FrameType]) -> set[str]:
    """The user's files and the installed packages whose code rlrun has called, and is waiting for."""
    called: set[str] = set()
    so_far: set[str] = set()
    for frame in stack:
        file_name = frame.f_code.co_filename
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package == "rlrun":
            called = set(so_far)
        elif not file_name.startswith("<frozen") and not is_installed(_code_file(file_name)):
            so_far.add(str(_code_file(file_name)))
        elif frame.f_code.co_name == "<module>":  # what a package reads as it is imported is its own affair
            break
        elif package not in _COMMON_PACKAGES:
            so_far.add(package)
    return called


@cache
def _code_file(file_name: str) -> Path:
    return Path(file_name).resolve()


def used_by(code: Sources) -> dict[Path, str]:
    """What some code has opened or imported as it ran in this process, with the digests from then."""
    names = [*map(str, code.modules.values()), *code.packages]
    names += [str(_code_file(one.__code__.co_filename)) for one in code.followed if inspect.isfunction(one)]
    found: dict[Path, str] = {}
    while names:
        for path, digest_then in list(_used.get(names.pop(), {}).items()):
            if path not in found and path not in code.modules.values() and path not in _written:
                found[path] = digest_then
                names.append(str(path))
    further = Sources()  # a module that was imported earlier raises no event when another imports it too
    for name in filter(None, map(module_name, found)):
        further.add_module(name)
    return {path: file_digest(path) for path in further.files - code.files} | found


def forget_earlier_uses() -> None:
    """For a new command. A file that is read whenever a task is built belongs only to the tasks that read it."""
    for files in list(_used.values()):
        for path, digest_then in list(files.items()):
            if path in _read_when_built or file_digest(path) != digest_then:
                del files[path]


def _note_import(name: str, path: Path) -> None:
    _imported.add(name)
    for one in (path, *_read_on_import[path]):
        if one not in _digests_on_import:
            _digests_on_import[one] = file_digest(one)


def imported_modules() -> set[str]:
    """The user's modules that rlrun has met, including those imported by a computed name."""
    return _imported & sys.modules.keys()


def forget_edited_modules() -> None:
    """If a module of the user's, or something that it read, has changed, have Python import them all anew.

    Any may hold a part of that one.
    """
    importlib.invalidate_caches()
    is_edited = any(file_digest(path) != then for path, then in list(_digests_on_import.items()))
    if is_edited or variables_in_force() != _variables_on_import:
        for name in _imported:
            sys.modules.pop(name, None)
        for path in _digests_on_import:
            _used.pop(str(path), None)
        for memory in (_imported, _digests_on_import, _read_on_import, _read_when_built, _variables_on_import):
            memory.clear()
        _variables_on_import.update(variables_in_force())
