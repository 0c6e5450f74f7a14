"""One command's kept files, laid out again so that relative paths and imports lead where they did."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from rlrun.config.files import Catalog
from rlrun.errors import InputError
from rlrun.provenance.variables import read_variables, variables_set
from rlrun.results.history import SOURCES, Command, kept_path


class Mirror:
    def __init__(self, command: Command, folder: Path, root: Path) -> None:
        """Copies the command's files from the results folder to under the root."""
        self.command, self.folder, self.root = command, folder.absolute(), root
        self._search_path = [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100
        self._variables = read_variables(command.env_set, Catalog())
        self._modules: dict[str, ModuleType] = {}
        self._import_folders = {
            name.partition(".")[0]: str(self.place(path).parents[name.count(".") + path.endswith("/__init__.py")])
            for name, path in command.modules.items()
        }
        for path in (command.working_folder, *command.config_folders):
            self.place(path).mkdir(parents=True, exist_ok=True)
        for path, name in command.files.items():
            self._copy(self.kept(name), path)
        for path in command.left_out:
            if Path(path).is_absolute() and Path(path).is_file():  # its digest is checked with the job's evidence
                self.place(path).parent.mkdir(parents=True, exist_ok=True)
                self.place(path).symlink_to(path)

    def place(self, path: str) -> Path:
        parts = PurePosixPath(path.replace("\\", "/").replace(":", "")).parts
        return self.root.joinpath(*(part for part in parts if part.strip("/.")))

    def kept(self, name: str) -> Path:
        path = kept_path(self.folder, name)
        if path is None:
            raise InputError(f"{SOURCES}/{name} is missing, or has been changed")
        return path

    def redirected(self, value: Any) -> Any:
        """A key's value, which leads to the copy if it is the full path of a kept file."""
        if isinstance(value, str) and (path := Path(os.path.normpath(value)).as_posix()) in self.command.files:
            return str(self.place(path))
        return value

    def _copy(self, kept: Path, path: str) -> None:
        copy = self.place(path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(kept, copy)
        if copy.suffix == ".yaml":  # it may name its function by a full path
            full_path = rb"""((?:update|_target_): *["']?)(/[^\n:]+\.py):"""
            text = re.sub(full_path, lambda found: found[1] + self._redirected_code(found[2]) + b":", kept.read_bytes())
            copy.write_bytes(text)

    def _redirected_code(self, path: bytes) -> bytes:
        return os.fsencode(self.place(os.path.normpath(os.fsdecode(path))))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Python asks this first, while the mirror is entered."""
        return PathFinder.find_spec(name, [self._import_folders[name]]) if name in self._import_folders else None

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Other commands may have other code under the same names, so each has its own modules."""
        outer_modules, outer_path = self._take_out_modules(), sys.path[:]
        sys.modules.update(self._modules)
        sys.path[:] = self._search_path
        sys.meta_path.insert(0, self)
        try:
            with chdir(self.place(self.command.working_folder)), variables_set(self._variables):
                yield
        finally:
            sys.meta_path.remove(self)
            self._modules, self._search_path = self._take_out_modules(), sys.path[:]
            sys.modules.update(outer_modules)
            sys.path[:] = outer_path

    def _take_out_modules(self) -> dict[str, ModuleType]:
        names = [name for name in sys.modules if name.partition(".")[0] in self._import_folders]
        return {name: sys.modules.pop(name) for name in names}
