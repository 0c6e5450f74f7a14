"""Making a results folder, and holding it for one command."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from rlrun.errors import InputError
from rlrun.files import PARTIAL
from rlrun.job import Job
from rlrun.results.history import copy_sources
from rlrun.results.lock import locked, publishing
from rlrun.results.manifest import NAME, Manifest
from rlrun.results.store import Store, copy_stored

SUPERSEDED = "superseded"
LAUNCHER = "launcher"


def new_folder(name: str) -> Path:
    """A new folder under outputs/. Making it is what claims it, so two commands never get the same one."""
    stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{name}"
    path = Path("outputs", stem)
    number = 1
    while True:
        try:
            path.mkdir(parents=True)
            return path
        except FileExistsError:
            number += 1
            path = Path("outputs", f"{stem}_{number}")
        except OSError as error:
            raise InputError(f"{path} cannot be made: {error.strerror}. Choose a folder with out=.") from error


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold a folder for one command."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"out={folder} is a file. Choose a folder.")
    if folder.is_dir() and not (folder / NAME).exists():
        others = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
        if others:
            raise InputError(f"out={folder} holds {others[0]}, and is not a results folder. Choose a new or empty one.")
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(folder))
        except OSError as error:
            raise InputError(f"out={folder} cannot be written: {error.strerror}.") from error
        if not (folder / LAUNCHER).exists():  # or else a job on a cluster may be writing one
            with publishing(folder):  # and so may a report
                for leftover in folder.rglob(f".*{PARTIAL}"):
                    leftover.unlink(missing_ok=True)
        yield


def refuse_within(out: Path, folders: Sequence[Path]) -> None:
    """Refuse an `out` inside a folder that the command reads, since that must stay as it is."""
    for folder in folders:
        if out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"out={out} would change {folder}. Choose a new folder outside it.")


def earlier_manifest(folder: Path | None) -> Manifest | None:
    """The manifest that a folder already has, if it has one."""
    if folder is None or not (folder / NAME).exists():
        return None
    return Manifest.read(folder)


def set_aside(folder: Path, earlier: Manifest, jobs: Sequence[Job], notice: str) -> Path:
    """Copy some jobs' chunks into a results folder of their own, within this one, and return it. `notice` says why."""
    number = 1
    while (folder / SUPERSEDED / str(number) / NAME).exists():
        number += 1
    place = folder / SUPERSEDED / str(number)
    for job in jobs:
        for name in Store(folder).names(job.key):
            copy_stored(folder, job.key, name, place, job.key)
    copy_sources(earlier.commands, folder, place)
    replace(earlier, jobs=list(jobs), study=None, notices=[notice], failures=[], finished=True).write(place)
    return place
