"""Recording a command in its results folder, with a copy of the user's code and data."""

import io
import platform
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path

from rlrun.files import PACKAGE, as_opened, atomic, content_digest, copy_file, file_digest, is_installed
from rlrun.provenance.bytecode import outdated_files
from rlrun.provenance.definitions import standalone
from rlrun.provenance.git import repositories
from rlrun.provenance.sources import Sources, imported_modules
from rlrun.results.history import SOURCES, Command
from rlrun.results.uses import Use
from rlrun.tasks.arrays import MDP, save_mdp
from rlrun.tasks.gym.make import find_spec
from rlrun.version import VERSION

MAX_KEPT_MEGABYTES = 500
ENVIRONMENT = "task.id="  # begins the name of a kept registration
_PACKAGES = ("numpy", "llvmlite", "scipy", "pandas", "matplotlib", "hydra-core", "gymnasium")
_REGISTERED = ("id", "entry_point", "max_episode_steps", "kwargs", "additional_wrappers")


def new_command(text: str, env_set: Sequence[str] = (), repeats: str = "") -> Command:
    """The record of a command that begins now."""
    now = datetime.now(UTC).isoformat(sep=" ", timespec="milliseconds")
    return Command(text, _versions(), now, working_folder=Path.cwd().as_posix(), env_set=list(env_set), repeats=repeats)


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "rlrun": VERSION}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


class UserFiles:
    """Collects all that is the user's in a command, and then keeps it in the folder's `sources/`."""

    def __init__(self, config_folders: Sequence[Path]) -> None:
        self._config_folders = config_folders
        self._files: set[Path] = set()  # the configs, and the files that keys name
        self._sources: list[Sources] = []
        self._objects: dict[str, object] = {}  # what has no file of its own
        self._left_out: dict[str, str] = {}  # with the reasons
        self._copies: dict[str, Path | bytes] = {}  # by DIGEST/NAME: what is still to be written

    def add_files(self, paths: Iterable[Path]) -> None:
        """Keep some configs or input files."""
        self._files.update(paths)

    def add_sources(self, sources: Sources) -> None:
        """Keep the modules and the data that a function rests on."""
        self._sources.append(sources)
        for path in outdated_files(sources.functions):
            self._left_out[f"The code that ran from {path}"] = "the file was edited after Python had imported it"

    def add_object(self, name: str, value: object) -> None:
        """Keep a function or a task of a notebook or a script."""
        self._objects[name] = value

    def add_registration(self, environment_id: str) -> None:
        """Keep how a Gymnasium environment is registered, where nothing in the config says what registers it."""
        spec = find_spec(environment_id)
        self._objects[ENVIRONMENT + spec.id] = {name: getattr(spec, name) for name in _REGISTERED}

    def listed_in(self, command: Command) -> Command:
        """The command, with all that was added and with the state of its git repositories."""
        if any(sources.modules for sources in self._sources):  # they may import others by computed names
            self._add_modules(imported_modules())
        objects = {name: self._keep_object(name, value) for name, value in self._objects.items()}
        paths = self._paths()
        files = self._keep_files(paths)
        folders = [Path.cwd()]
        if (PACKAGE.parent / ".git").exists():  # rlrun runs from a checkout, whose commit says more than its version
            folders.append(PACKAGE.parent)
        return replace(
            command,
            repositories=repositories(paths, folders),
            config_folders=[path.as_posix() for path in self._config_folders],
            modules=self._importable_modules(),
            files=files,
            objects=objects,
            left_out=dict(self._left_out),
        )

    def with_uses(self, command: Command, used: Mapping[Path, Use]) -> Command:
        """The command, with the files that its runs turned out to use."""
        files = self._keep_files(path for path in used if path.as_posix() not in command.files)
        modules = {use.module: path.as_posix() for path, use in used.items() if use.module}
        return replace(
            command,
            files=command.files | files,
            modules=modules | command.modules,
            left_out=dict(self._left_out),
        )

    def copy_to(self, folder: Path) -> None:
        """Write all that the command names. A copy that is there is written again only if it is damaged."""
        for name, content in self._copies.items():
            copy = folder / SOURCES / name
            if file_digest(copy) == copy.parent.name:
                continue
            if isinstance(content, Path):
                copy_file(content, copy)
            else:
                with atomic(copy) as file:
                    file.write(content)
        self._copies.clear()  # a file may be edited once it is kept

    def _add_modules(self, names: Iterable[str]) -> None:
        sources = Sources()
        for name in names:
            sources.add_module(name)
        self._sources.append(sources)

    def _keep_files(self, paths: Iterable[Path]) -> dict[str, str]:
        """The DIGEST/NAME of each file that is kept."""
        files = {}
        for path in paths:
            if reason := _reason_to_leave_out(path):
                self._left_out[path.as_posix()] = reason
                continue
            name = f"{file_digest(path)}/{path.name}"
            files[path.as_posix()] = name
            self._copies[name] = path
        return files

    def _keep_object(self, name: str, value: object) -> str:
        """Write an object out, and return its DIGEST/NAME."""
        content = io.BytesIO()
        if isinstance(value, MDP):
            save_mdp(value, content)
            file_name = "task.npz"
        else:
            module = standalone(value)
            content.write(module.text.encode())
            file_name = getattr(value, "__name__", "environment").strip("<>") + ".py"
            self._add_modules(module.imported)
            if module.gaps:
                self._left_out[f"Part of {name}"] = "; ".join(module.gaps)
        kept = f"{content_digest(content)}/{file_name}"
        self._copies[kept] = content.getvalue()
        return kept

    def _paths(self) -> list[Path]:
        """All the files to keep."""
        found = set(self._files)
        for sources in self._sources:
            found |= sources.files
        script = getattr(sys.modules["__main__"], "__file__", None)
        has_live_code = any(sources.has_live_code for sources in self._sources)
        if script and has_live_code and not is_installed(Path(script)):
            found.add(as_opened(script))
        # A YAML file may name its function's file by a link.
        for folder in {path.parent for path in self._files if path.suffix == ".yaml"}:
            found.update([path for path in folder.glob("*.py") if path.resolve() in found])
        return sorted(path for path in found if path.is_file())

    def _importable_modules(self) -> dict[str, str]:
        """The path of each kept module that an import finds. A YAML file's `own.py:function` is run by its path."""
        kept_paths = set()
        by_import = Sources()
        for sources in self._sources:
            for name, path in sources.modules.items():
                kept_paths.add(path)
                by_import.add_module(name)
        return {name: path.as_posix() for name, path in sorted(by_import.modules.items()) if path in kept_paths}


def _reason_to_leave_out(path: Path) -> str | None:
    if path.suffix not in (".py", ".yaml") and _is_hidden(path):
        return "a hidden file may hold secrets"
    if path.stat().st_size > MAX_KEPT_MEGABYTES * 1e6:
        return f"it is over {MAX_KEPT_MEGABYTES} MB"
    return None


def _is_hidden(path: Path) -> bool:
    """A hidden folder does not count if the command runs within it."""
    return any(one.name.startswith(".") and not Path.cwd().is_relative_to(one) for one in (path, *path.parents))
