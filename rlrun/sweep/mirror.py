"""One command's kept files, laid out again so that relative paths and imports lead where they did."""

import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rlrun.errors import InputError
from rlrun.results.history import SOURCES, Command, kept_path
from rlrun.values import Value

# In a YAML file: the key that names a function, and the full path of the function's file, on any system.
_FULL_PATH = re.compile(rb"""((?:update|_target_): *["']?)((?:[A-Za-z]:)?[/\\][^\n:]+\.py):""")


@contextmanager
def temporary_root() -> Iterator[Path]:
    """Give an empty folder for mirrors, and delete it afterwards."""
    # Windows cannot delete the working folder of a process that is still ending, and that is no reason to fail.
    with tempfile.TemporaryDirectory(prefix="rlrun-", ignore_cleanup_errors=True) as temporary:
        yield Path(temporary).resolve()


@dataclass(frozen=True)
class Mirror:
    """A temporary folder in which the file that was at /a/b is at ROOT/a/b."""

    command: Command
    results_folder: Path
    root: Path

    def lay_out(self) -> None:
        """Copy the command's files from the results folder to their places."""
        for folder in (self.command.working_folder, *self.command.config_folders):
            self.place(folder).mkdir(parents=True, exist_ok=True)
        for path, name in self.command.files.items():
            content = self.kept(name)
            copy = self.place(path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if copy.suffix == ".yaml":
                copy.write_bytes(_FULL_PATH.sub(self._redirected_function, content.read_bytes()))
            else:
                shutil.copyfile(content, copy)
        for path in self.command.left_out:  # it is read where it was, and its digest is checked with the job's others
            if Path(path).is_absolute() and Path(path).is_file():
                _link_or_copy(Path(path), self.place(path))

    def place(self, path: str) -> Path:
        """Where a path of the command's machine is in the mirror. It cannot lead outside."""
        parts = PurePosixPath(_as_recorded(path).replace(":", "")).parts
        return self.root.joinpath(*(part for part in parts if part.strip("/.")))

    def kept(self, name: str) -> Path:
        """The results folder's copy of a file, by its DIGEST/NAME."""
        path = kept_path(self.results_folder, name)
        if path is None:
            raise InputError(f"{SOURCES}/{name} is missing, or has been changed")
        return path

    def import_folders(self) -> list[str]:
        """The folders from which Python finds the command's modules."""
        folders = []
        for module, path in self.command.modules.items():
            depth = module.count(".")
            if path.endswith("/__init__.py"):
                depth += 1
            folders.append(str(self.place(path).parents[depth]))
        return list(dict.fromkeys(folders))

    def redirected(self, value: Value) -> Value:
        """A key's value, which leads to the copy if it is the full path of a kept file."""
        if not isinstance(value, str):
            return value
        path = _as_recorded(value)
        if path in self.command.files:
            return str(self.place(path))
        if "\\" in value and _as_recorded(f"{self.command.working_folder}/{path}") in self.command.files:
            return path  # a relative path from Windows, which other systems could not follow
        return value

    def _redirected_function(self, match: re.Match[bytes]) -> bytes:
        copy = self.place(os.fsdecode(match[2]))
        return match[1] + os.fsencode(copy.as_posix()) + b":"  # in YAML's double quotes, a backslash is an escape


def _as_recorded(path: str) -> str:
    """A path as a command records it on any system: with forward slashes, and with no `..` that can be left out."""
    return posixpath.normpath(path.replace("\\", "/"))


def _link_or_copy(original: Path, place: Path) -> None:
    """A link saves copying a large file, but on Windows it takes special rights."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):
        place.symlink_to(original)
    if not place.exists():
        shutil.copyfile(original, place)
