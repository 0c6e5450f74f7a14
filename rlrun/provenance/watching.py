"""Noting which files the user's code opens and imports, so that an edit to one never leaves stale numbers.

Python calls an *audit hook* whenever any code opens a file or runs a module. This hook reads the call stack to tell
whose doing that is, and notes it in records.py.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from rlrun.files import PACKAGE, as_opened, file_digest, is_installed
from rlrun.provenance.records import ACCESSES, IMPORTS
from rlrun.provenance.sources import NEUTRAL_PACKAGES, module_origin

Stack = list[FrameType]  # the calls in progress, from the innermost outwards

# These parts of rlrun read files on the user's behalf.
_READERS = [PACKAGE / part for part in ("tasks", "config", "problems", "provenance")]
_COMMON_PACKAGES = {"gymnasium", *NEUTRAL_PACKAGES}  # they read a file only for whoever calls them
_TO_WRITE = os.O_WRONLY | os.O_RDWR
_AS_OWN_FILE = os.O_TRUNC | os.O_EXCL | os.O_APPEND  # as against changing a part of a file that someone else made

# Within `watching`, the set that collects this thread's reads.
_collected: ContextVar[set[Path] | None] = ContextVar("files_read", default=None)


@contextmanager
def watching() -> Iterator[set[Path]]:
    """Collect the data files that this thread reads while a user's code is loaded, or builds something."""
    files_read: set[Path] = set()
    token = _collected.set(files_read)
    try:
        with noting_imports():
            yield files_read
    finally:
        _collected.reset(token)
        ACCESSES.in_building.update(files_read)


@contextmanager
def noting_imports() -> Iterator[None]:
    """Note the user's modules that are imported meanwhile. From now on, the hook notes the files that they use."""
    _install_hook()
    earlier_modules = set(sys.modules)
    # Python would take a file's bytecode for current after an edit within a second that keeps its length.
    earlier_setting = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = earlier_setting
        for name in set(sys.modules) - earlier_modules:
            origin = module_origin(name)
            if _is_users_code(origin):
                IMPORTS.add(name, Path(origin).resolve())


@cache
def code_file(file_name: str) -> Path:
    """Return the real path of a code object's `co_filename`."""
    return Path(file_name).resolve()


@cache  # a hook cannot be removed, so it is added once
def _install_hook() -> None:
    sys.addaudithook(_audit_hook)


def _audit_hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        file, _, flags = arguments
        if isinstance(file, int):  # the descriptor of a file that is open already
            return
        path = as_opened(os.fsdecode(file))
        if not is_installed(path):
            _note_open(path, flags, _stack())
    elif event == "exec":  # every import ends in this, however the module was named or found
        file_name = getattr(arguments[0], "co_filename", "")
        if _is_users_code(file_name) and Path(file_name).is_file():
            _note_use(Path(file_name).resolve(), _stack())


def _is_users_code(file_name: str) -> bool:
    return file_name.endswith(".py") and not is_installed(Path(file_name))


def _stack() -> Stack:
    """The stack of the code that caused the event. Only the hook itself may call this."""
    frames = []
    frame = sys._getframe(1).f_back
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    return frames


def _note_open(path: Path, flags: int, stack: Stack) -> None:
    if _is_housekeeping(path, stack):
        return
    if flags & _TO_WRITE:
        if flags & _AS_OWN_FILE and _running_code(stack):
            ACCESSES.written.add(path)
        return
    if not os.path.isfile(path):  # noqa: PTH113 - Path's raises for a name that is too long
        return
    files_read = _collected.get()
    if files_read is not None:
        _note_read_in_building(path, stack, files_read)
    elif path not in ACCESSES.written:
        _note_use(path, stack)


def _is_housekeeping(path: Path, stack: Stack) -> bool:
    """Whether a file is opened by Python to get at code, or by rlrun to hash it."""
    if not stack or _is_importer(stack[0]) or "__pycache__" in path.parts:
        return True
    if stack[0].f_globals.get("__name__") == "tokenize":  # as for the line that a warning shows
        return True
    return any(frame.f_code is file_digest.__code__ for frame in stack)


def _is_importer(frame: FrameType) -> bool:
    """Whether a frame is of the code that is built into Python, such as its machinery for imports."""
    return frame.f_code.co_filename.startswith("<frozen")


def _is_module_body(frame: FrameType) -> bool:
    return frame.f_code.co_name == "<module>"


def _note_read_in_building(path: Path, stack: Stack, files_read: set[Path]) -> None:
    """The file belongs to the module that is being imported, if there is one, and otherwise to what is being built."""
    is_by_user = False
    for frame in stack:
        caller = code_file(frame.f_code.co_filename)
        if not is_installed(caller):
            is_by_user = True
        if _is_module_body(frame):
            if not is_installed(caller):
                IMPORTS.files_read[caller].add(path)
            return
        if caller.is_relative_to(PACKAGE):
            if is_by_user or any(caller.is_relative_to(reader) for reader in _READERS):
                files_read.add(path)
            return


def _note_use(path: Path, stack: Stack) -> None:
    for user in _running_code(stack):
        used = ACCESSES.in_runs[user]
        if path not in used:
            used[path] = file_digest(path)
            IMPORTS.digests.setdefault(path, used[path])  # the module may keep what it has read


def _running_code(stack: Stack) -> set[str]:
    """The user's files and the installed packages whose code rlrun has called, and is waiting for.

    From the inside out, a stack may be: the user's env.py, Gymnasium, rlrun, the user's script. Only env.py counts. The
    script was not called by rlrun, so what has been seen `so_far` is accepted only when a frame of rlrun's follows it.
    """
    called_by_rlrun: set[str] = set()
    so_far: set[str] = set()
    for frame in stack:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package == "rlrun":
            called_by_rlrun = set(so_far)
        elif not _is_importer(frame) and not is_installed(code_file(frame.f_code.co_filename)):
            so_far.add(str(code_file(frame.f_code.co_filename)))
        elif _is_module_body(frame):  # what a package reads as it is imported is its own affair
            break
        elif package not in _COMMON_PACKAGES:
            so_far.add(package)
    return called_by_rlrun
