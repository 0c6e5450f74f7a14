"""The record of all that a function of the user's rests on, and following its imports to fill that in."""

import ast
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FunctionType

from rlrun.files import file_digest, is_installed
from rlrun.job import Digest, Kind
from rlrun.provenance.records import IMPORTS

# Their upgrades leave a user's mathematics as it is.
NEUTRAL_PACKAGES = {"numpy", "scipy", "pandas", "matplotlib", "yaml", "tqdm", *sys.stdlib_module_names}


@dataclass
class Sources:
    """What one function rests on: modules, data files, packages and, in a notebook or a script, definitions.

    *Live* code is known by its objects in memory, and not by a file. objects.py adds that.
    """

    modules: dict[str, Path] = field(default_factory=dict)  # the user's, by name
    data: set[Path] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)  # installed ones, by their names in an import
    definitions: dict[str, str] = field(default_factory=dict)  # the digest of each live object, by its name
    has_live_code: bool = False  # whether a function is among those
    in_memory: bool = False  # whether even the user's modules count as live, whatever their files hold now
    followed: list[object] = field(default_factory=list)  # the live objects so far, which may refer to each other

    @property
    def has_users_code(self) -> bool:
        """Whether any of the code is neither rlrun's nor Gymnasium's."""
        return bool(self.modules or self.has_live_code or self.packages - {"gymnasium"})

    @property
    def files(self) -> set[Path]:
        """The files of its modules and its data."""
        return {*self.modules.values(), *self.data}

    @property
    def functions(self) -> list[FunctionType]:
        """The functions among the objects that were followed."""
        return [value for value in self.followed if inspect.isfunction(value)]

    def digests(self, group: str) -> list[Digest]:
        """Return the digest of each thing, as it is now. Files go by their names alone, so that a project can move."""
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
        """Add the files, packages and objects of another."""
        self.modules |= other.modules
        self.data |= other.data
        self.packages |= other.packages
        self.followed += other.followed

    def add_file(self, path: Path, name: str, package: str | None = None) -> None:
        """Add a module's file, and all that it imports at any place in it. Relative imports count from `package`."""
        path = path.resolve()
        if path in self.modules.values():
            return
        self.modules[name] = path
        self.data |= IMPORTS.files_read[path]
        for imported in _imported_names(path, package):
            self.add_module(imported)

    def add_module(self, name: str) -> None:
        """Add a module by its dotted name, with the packages that hold it. An installed one adds only its package."""
        for spec in _specs(name):
            if not spec.has_location or spec.origin is None:
                continue
            path = Path(spec.origin)
            if is_installed(path):
                self.packages.add(name.partition(".")[0])
                return
            self.add_file(path, spec.name, spec.parent)
            if spec.name in sys.modules:
                IMPORTS.add(spec.name, path.resolve())


def imported_modules() -> set[str]:
    """Return the names of the user's modules that rlrun has met, including those imported by a computed name."""
    return IMPORTS.names & sys.modules.keys()


def module_origin(name: str) -> str:
    """Return where an imported module came from, which is mostly a file's path, or "" if that is unknown."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    return getattr(spec, "origin", None) or ""


def module_name(path: Path) -> str:
    """Return the name by which a file has been imported, or "" if it has not."""
    if path.suffix != ".py":
        return ""
    for name in list(sys.modules):
        origin = module_origin(name)
        if origin.endswith(path.name) and Path(origin).resolve() == path:
            return name
    return ""


@cache
def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # it is installed under another name than it is imported by
        distributions = metadata.packages_distributions().get(package, [])
        return " ".join(map(metadata.version, distributions)) or "unknown"


def _imported_names(path: Path, package: str | None) -> Iterator[str]:
    """The dotted names that a file's import statements refer to. Some end in a function, and not in a module."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, OSError):  # a compiled module, or a mistake that importing it will report
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.name
        elif isinstance(node, ast.ImportFrom):
            as_written = "." * node.level + (node.module or "")
            try:
                module = importlib.util.resolve_name(as_written, package)
            except ImportError:
                continue
            for alias in node.names:
                yield f"{module}.{alias.name}"


def _specs(name: str) -> Iterator[ModuleSpec]:
    """Find `a`, `a.b` and `a.b.c` for as long as they are modules, and run none of them."""
    parts = name.split(".")
    if parts[0] in ("__main__", "rlrun"):
        return
    parent = None
    for count in range(1, len(parts) + 1):
        full_name = ".".join(parts[:count])
        if full_name in sys.modules:
            spec = getattr(sys.modules[full_name], "__spec__", None)
        elif parent is None:
            spec = importlib.util.find_spec(full_name)
        else:
            spec = PathFinder.find_spec(full_name, parent.submodule_search_locations or [])
        if spec is None:
            return
        yield spec
        parent = spec
