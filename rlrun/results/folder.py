"""Claiming a results folder, and joining new work to what it already holds."""

import itertools
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlrun.errors import InputError
from rlrun.files import PARTIAL
from rlrun.results.columns import circumstances
from rlrun.results.history import copy_sources
from rlrun.results.lock import locked
from rlrun.results.manifest import NAME, Manifest, Record

SUPERSEDED = "superseded"
LAUNCHER = "launcher"


def new_folder(name: str) -> Path:
    """Making the folder is what claims it, so two commands never get the same one."""
    stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{name}"
    for number in itertools.count(1):
        path = Path("outputs") / (stem if number == 1 else f"{stem}_{number}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"{path} cannot be made: {error.strerror}. Choose a folder with out=.") from error
        return path
    raise AssertionError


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
            for leftover in folder.rglob(f".*{PARTIAL}"):
                leftover.unlink(missing_ok=True)
        yield


def refuse_within(out: Path, folders: Sequence[Path]) -> None:
    """A command that reads some folders leaves them as they are."""
    for folder in folders:
        if out.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"out={out} would change {folder}. Choose a new folder outside it.")


def earlier_manifest(folder: Path | None) -> Manifest | None:
    return Manifest.read(folder) if folder and (folder / NAME).exists() else None


def refuse_misfits(folder: Path | None, old_jobs: Sequence[Record], new_jobs: Sequence[Record]) -> None:
    """On one task, a folder's results must all be comparable: the same task, seed, length and measures."""
    by_task: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for new in new_jobs:
        by_task.setdefault((new.config["task"], new.mode), []).append(circumstances(new))
    for old in old_jobs:
        held = circumstances(old)
        asked = by_task.get((old.config["task"], old.mode), [held])
        if held not in asked:
            raise misfit(folder, min((_differences(held, one) for one in asked), key=len))


def misfit(folder: Path | None, differences: Sequence[str]) -> InputError:
    return InputError(
        f"{folder} holds results that do not fit this command: {'; '.join(differences)}. "
        "Nothing was changed. Choose another out."
    )


def _differences(held: dict[str, Any], asked: dict[str, Any]) -> list[str]:
    keys = [key for key in held | asked if held.get(key) != asked.get(key)]
    return [f"{key} is {held.get(key, 'unset')} there and {asked.get(key, 'unset')} here" for key in keys]


def set_aside(folder: Path, earlier: Manifest, jobs: Sequence[Record]) -> Path:
    """Copy some jobs into a results folder of their own, within this one."""
    places = (folder / SUPERSEDED / str(number) for number in itertools.count(1))
    place = next(one for one in places if not (one / NAME).exists())
    for record in jobs:
        shutil.copytree(folder / "store" / record.key, place / "store" / record.key, dirs_exist_ok=True)
    copy_sources(earlier.commands, folder, place)
    notice = "These results were made by code, data or variables that have changed since."
    replace(earlier, jobs=list(jobs), study=None, notices=[notice], failures=[], finished=True).write(place)
    return place
