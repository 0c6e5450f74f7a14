"""Files: finding the package's own, hashing any, and writing so that a crash never leaves half of one."""

import hashlib
import io
import json
import os
import shutil
import sys
import sysconfig
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import BinaryIO, TypeVar

Result = TypeVar("Result")

PARTIAL = ".partial"  # ends the name of a file that is still being written
MISSING = "missing"  # the digest of a file that is not there
PACKAGE = Path(__file__).resolve().parent
# A wheel has conf/ inside the package, and a checkout beside it.
CONFIG_FOLDER = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"

_SYSTEM_FOLDERS = ("/proc", "/sys", "/etc", "/usr/share", "/System/Library")
_CLOCK_SECONDS = 2  # two edits within so long may leave a file the same time stamp
_PATIENCE_SECONDS = 2  # with another program that has a file open
_RETRY_SECONDS = 0.02


@lru_cache(maxsize=4096)  # an environment may open a file at every step
def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python, the system, rlrun or another installed package, and so is not the user's."""
    if "site-packages" in path.parts or "dist-packages" in path.parts:
        return True
    return not _installed_folders().isdisjoint([path, *path.parents])


@cache
def _installed_folders() -> set[Path]:
    """Each as it is named, and with its links followed. Homebrew's Python is behind a link, as is a Mac's /etc."""
    folders = {Path(sysconfig.get_path("stdlib"))}
    if sys.platform == "win32":
        folders.add(Path(sys.base_prefix, "DLLs"))  # the standard library's compiled modules
    else:
        folders.update(map(Path, _SYSTEM_FOLDERS))
    for module_file in (shutil.__file__, __file__):  # where the standard library and rlrun were really imported from
        folders.add(Path(module_file).parent)
        folders.add(Path(module_file).resolve().parent)
    return folders | {folder.resolve() for folder in folders}


def search_path() -> str:
    """The PYTHONPATH with which another process finds the same modules as this one."""
    return os.pathsep.join(str(as_opened(entry)) for entry in sys.path)


def as_opened(path: str | Path) -> Path:
    """The full path, in which a link keeps its own name."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def when_free(path: Path, action: Callable[[], Result]) -> Result:
    """Do something to a file, waiting a little if another program is using it.

    Windows lets nobody replace or delete a file that is open, or open one that is just being replaced.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return action()
        except PermissionError as error:
            if time.monotonic() > deadline:
                advice = "If it is open in another program, such as Excel, close it there"
                raise PermissionError(f"There is no access to {path}. {advice}") from error
        time.sleep(_RETRY_SECONDS)


def remove_file(path: Path) -> None:
    """Delete a file, if it is there."""
    when_free(path, lambda: path.unlink(missing_ok=True))


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        when_free(path, lambda: partial.replace(path))
    finally:
        partial.unlink(missing_ok=True)


def copy_file(original: Path, copy: Path) -> None:
    """Copy a file, whole or not at all."""
    with original.open("rb") as source, atomic(copy) as file:
        shutil.copyfileobj(source, file)


def digest(content: object) -> str:
    """A short, stable name for bytes or for anything that JSON can hold."""
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.blake2b(data, digest_size=8).hexdigest()


def content_digest(file: io.BufferedReader | io.BytesIO) -> str:
    """The digest of all that an open file holds."""
    return digest(hashlib.file_digest(file, "blake2b").digest())


def file_digest(path: Path) -> str:
    """The digest of the file at a path, or MISSING. A file that has not been touched is read only once."""
    if not path.is_file():
        return MISSING
    status = path.stat()
    last_change = max(status.st_ctime, status.st_mtime)  # on Windows, the first is when the file was made
    if time.time() - last_change < _CLOCK_SECONDS:
        return _read_digest(path)
    return _remembered_digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=1024)
def _remembered_digest(path: Path, *status: int) -> str:
    return _read_digest(path)


def _read_digest(path: Path) -> str:
    with path.open("rb") as file:
        return content_digest(file)
