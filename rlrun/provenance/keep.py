"""Recording a command in its results folder, with a copy of the user's code and data."""

import io
import platform
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from rlrun.config.options import Option
from rlrun.files import as_opened, atomic, content_digest, copy_file, file_digest, is_installed
from rlrun.problems.factory import Job
from rlrun.provenance.definitions import standalone
from rlrun.provenance.git import repositories
from rlrun.provenance.objects import add_reference, is_built_in, outdated_files, task_digest
from rlrun.provenance.sources import Sources, imported_modules
from rlrun.provenance.uses import Use
from rlrun.results.history import SOURCES, Command
from rlrun.sweep.plan import Plan
from rlrun.tasks.arrays import MDP, save_mdp
from rlrun.tasks.gym.make import find_spec
from rlrun.tasks.simulation import Simulation

MAX_KEPT_MEGABYTES = 500
ENVIRONMENT = "task.id="  # begins the name of a kept registration
_PACKAGES = ("rlrun", "numpy", "llvmlite", "scipy", "pandas", "matplotlib", "hydra-core", "gymnasium")
_REGISTERED = ("id", "entry_point", "max_episode_steps", "kwargs", "additional_wrappers")
_CHECKOUT = Path(__file__).parents[2]


def new_command(text: str, **facts: Any) -> Command:
    now = datetime.now(UTC).isoformat(sep=" ", timespec="milliseconds")
    return Command(text, _versions(), now, working_folder=Path.cwd().as_posix(), **facts)


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def object_name(group: str, name: str, arrays_digest: str | None = None) -> str:
    """All tasks of arrays have one name, so their digests tell them apart."""
    return f"{group}={name} {arrays_digest}" if arrays_digest else f"{group}={name}"


class Belongings:
    """All that is the user's in a plan."""

    def __init__(self, plan: Plan) -> None:
        self._env_set = plan.request.env_set
        self._config_folders = plan.catalog.user_folders
        self._objects: dict[str, Any] = {}  # what has no file of its own
        self._left_out: dict[str, str] = {}
        self._copies: dict[str, Path | bytes] = {}  # by DIGEST/NAME
        self._sources: list[Sources] = []
        self._files = plan.catalog.users_files
        for part in plan.parts:
            self._files.update(
                as_opened(part.job.values[key]) for key in part.record.contents if key in part.job.values
            )
            for option in part.job.choices:
                self._add_option(part.job, option, plan.factory.sources(part.job, option))
            for reference in part.job.own_metrics:
                if reference.startswith("__main__."):
                    self._objects[reference] = plan.factory.options.function(reference)
        for reference in plan.factory.options._functions:  # a task's protocol may name further options
            if not is_built_in(reference):
                self._sources.append(Sources())
                add_reference(self._sources[-1], reference)
        if any(sources.modules for sources in self._sources):  # they may import others by computed names
            self._add_modules(imported_modules())

    def command(self, text: str) -> Command:
        objects = {name: self._keep_object(name, value) for name, value in self._objects.items()}
        paths = self._paths()
        files = self._keep_files(paths)
        # Where rlrun runs from a checkout, its commit says more than its version.
        checkout = [_CHECKOUT] if (_CHECKOUT / ".git").exists() else []
        return new_command(
            text,
            repositories=repositories(paths, [Path.cwd(), *checkout]),
            config_folders=[path.as_posix() for path in self._config_folders],
            modules=self._importable_modules(),
            files=files,
            objects=objects,
            left_out=dict(self._left_out),
            env_set=self._env_set,
        )

    def with_uses(self, command: Command, used: Mapping[Path, Use]) -> Command:
        """The same command, with the files that its runs turned out to use."""
        files = self._keep_files(path for path in used if path.as_posix() not in command.files)
        modules = {use.module: path.as_posix() for path, use in used.items() if use.module}
        return replace(
            command, files=command.files | files, modules=modules | command.modules, left_out=dict(self._left_out)
        )

    def _keep_files(self, paths: Iterable[Path]) -> dict[str, str]:
        files = {}
        for path in paths:
            if reason := _reason_to_leave_out(path):
                self._left_out[path.as_posix()] = reason
            else:
                files[path.as_posix()] = name = f"{file_digest(path)}/{path.name}"
                self._copies[name] = path
        return files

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

    def _add_option(self, job: Job, option: Option, sources: Sources) -> None:
        self._sources.append(sources)
        function = option.function
        for path in outdated_files(sources):
            self._left_out[f"The code that ran from {path}"] = "the file was edited after Python had imported it"
        if isinstance(function, MDP | Simulation):
            self._objects[object_name(option.group, option.name, task_digest(function))] = function
        elif callable(function):
            self._objects[object_name(option.group, option.name)] = function
        elif function.startswith(("__main__:", "__main__.")):
            self._objects[function] = getattr(sys.modules["__main__"], function[len("__main__:") :])
        elif "gymnasium" in sources.packages and sources.has_users_code and ":" not in job.values.get("task.id", ":"):
            spec = find_spec(job.values["task.id"])  # nothing in the config says what registers it
            self._objects[ENVIRONMENT + spec.id] = {name: getattr(spec, name) for name in _REGISTERED}

    def _add_modules(self, names: Iterable[str]) -> None:
        self._sources.append(Sources())
        for name in names:
            self._sources[-1].add_module(name)

    def _keep_object(self, name: str, value: Any) -> str:
        content = io.BytesIO()
        if isinstance(value, MDP):
            save_mdp(value, content)
            file_name = "task.npz"
        else:
            module = standalone(value)
            content.write(module.text.encode())
            file_name = f"{value.__name__.strip('<>') if callable(value) else 'environment'}.py"
            self._add_modules(module.imported)
            if module.gaps:
                self._left_out[f"Part of {name}"] = "; ".join(module.gaps)
        kept = f"{content_digest(content)}/{file_name}"
        self._copies[kept] = content.getvalue()
        return kept

    def _paths(self) -> list[Path]:
        found = self._files.union(*(sources.files for sources in self._sources))
        script = getattr(sys.modules["__main__"], "__file__", None)
        if script and any(sources.has_live_code for sources in self._sources) and not is_installed(Path(script)):
            found.add(as_opened(script))
        # A YAML file may name its function's file by a link.
        folders = {path.parent for path in self._files if path.suffix == ".yaml"}
        links = [path for folder in folders for path in folder.glob("*.py") if path.resolve() in found]
        return sorted(path for path in found.union(links) if path.is_file())

    def _importable_modules(self) -> dict[str, str]:
        """A YAML file's `own.py:function` is run by its path, and must not hide an installed module of that name."""
        modules = {name: path for sources in self._sources for name, path in sources.modules.items()}
        found = Sources()
        for name in modules:
            found.add_module(name)
        kept = {path for sources in self._sources for path in sources.modules.values()}
        return {name: path.as_posix() for name, path in sorted(found.modules.items()) if path in kept}


def _reason_to_leave_out(path: Path) -> str | None:
    in_hidden_folder = any(one.name.startswith(".") and not Path.cwd().is_relative_to(one) for one in path.parents)
    if path.suffix not in (".py", ".yaml") and (path.name.startswith(".") or in_hidden_folder):
        return "a hidden file may hold secrets"
    if path.stat().st_size > MAX_KEPT_MEGABYTES * 1e6:
        return f"it is over {MAX_KEPT_MEGABYTES} MB"
    return None
