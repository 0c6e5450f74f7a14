"""The commands that added to a results folder, and the user's files that each one kept in `sources/`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from rlrun.files import content_digest, copy_file, digest

SOURCES = "sources"


@dataclass(frozen=True)
class Repository:
    folder: str
    commit: str
    dirty: bool


@dataclass
class Command:
    """A kept file is `sources/DIGEST/NAME`, so that all commands share one copy of it."""

    text: str
    versions: dict[str, str]
    time: str = ""  # format 1 recorded nothing from here on
    repositories: list[Repository] = field(default_factory=list)
    working_folder: str = ""
    config_folders: list[str] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)  # the path of each of the user's modules that can be imported
    files: dict[str, str] = field(default_factory=dict)  # for each path, its DIGEST/NAME
    objects: dict[str, str] = field(default_factory=dict)  # the same for what a script or a notebook defined
    left_out: dict[str, str] = field(default_factory=dict)  # for each path or object that was not kept, the reason
    env_set: list[str] = field(default_factory=list)  # its overrides that set environment variables
    repeats: str = ""  # of a rerun: the id of the last command of the folder that it repeats
    id: str = ""

    def __post_init__(self) -> None:
        self.id = self.id or digest(asdict(self))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        others = {name: value for name, value in fields.items() if name != "repositories"}
        return cls(**others, repositories=[Repository(**one) for one in fields.get("repositories", [])])

    @property
    def kept(self) -> list[str]:
        return [*self.files.values(), *self.objects.values()]


def kept_path(folder: Path, name: str) -> Path | None:
    """Where a kept file is. None if it is gone or damaged, or if a manifest or a link points outside `sources/`."""
    path = (folder / SOURCES / name).resolve()
    if not path.is_relative_to(folder.resolve() / SOURCES) or not path.is_file():
        return None
    with path.open("rb") as file:
        return path if content_digest(file) == path.parent.name else None


def copy_sources(commands: Iterable[Command], origin: Path, destination: Path) -> None:
    for name in {name for command in commands for name in command.kept}:
        if path := kept_path(origin, name):
            copy_file(path, destination / path.relative_to(origin.resolve()))
