"""The commands that added to a results folder, and the user's files that each one kept in `sources/`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from rlrun.files import copy_file, digest, file_digest

SOURCES = "sources"


@dataclass(frozen=True)
class Repository:
    """The state of a git repository when a command ran."""

    folder: str
    commit: str
    dirty: bool


@dataclass
class Command:
    """One command, with what it takes to repeat it. Its files are kept as `sources/DIGEST/NAME`, once for all."""

    text: str
    versions: dict[str, str]
    time: str = ""  # empty if only the text and the versions were recorded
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

    @property
    def kept(self) -> list[str]:
        """The DIGEST/NAME of each file that it kept."""
        return [*self.files.values(), *self.objects.values()]


def kept_path(folder: Path, name: str) -> Path | None:
    """Where a kept file is. None if it is gone or damaged, or if a manifest or a link points outside `sources/`."""
    path = (folder / SOURCES / name).resolve()
    if not path.is_relative_to(folder.resolve() / SOURCES) or not path.is_file():
        return None
    if file_digest(path) != path.parent.name:
        return None
    return path


def copy_sources(commands: Iterable[Command], origin: Path, destination: Path) -> None:
    """Copy the files that some commands kept from one results folder to another."""
    names = set()
    for command in commands:
        names.update(command.kept)
    for name in names:
        if path := kept_path(origin, name):
            copy_file(path, destination / path.relative_to(origin.resolve()))
