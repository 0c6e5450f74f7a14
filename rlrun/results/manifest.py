"""manifest.json: what a results folder holds, and how it came about."""

import json
from dataclasses import asdict, dataclass, field, is_dataclass
from enum import Enum
from pathlib import Path
from types import UnionType
from typing import get_args, get_origin, get_type_hints

from rlrun.errors import InputError
from rlrun.files import atomic, when_free
from rlrun.job import CHOICES, Job
from rlrun.results.history import Command
from rlrun.results.migration import EARLIER_FORMATS, migrated
from rlrun.results.study import Study
from rlrun.values import Annotation, Value, Values

FORMAT_VERSION = 3
NAME = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    """A folder's jobs, and the commands that ran them."""

    command: str  # the text of the last command
    config: Values  # its keys, with `select` and `curves` resolved
    seeds: list[int]
    versions: dict[str, str]
    jobs: list[Job]
    study: Study | None = None
    notices: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)  # all that worked on the folder, in order
    finished: bool = True  # whether the last of them did all its work

    @staticmethod
    def read(folder: Path) -> "Manifest":
        """The manifest of a results folder, in whichever format it was written."""
        path = folder / NAME
        if not path.is_file():
            raise InputError(f"{folder} is not a results folder: it has no {NAME}.")
        text = when_free(path, path.read_bytes)
        try:
            content = dict(json.loads(text))
            version = content.pop("format_version")
            if version in EARLIER_FORMATS:
                return _decoded_manifest(migrated(content, version))
            if version == FORMAT_VERSION:
                return _decoded_manifest(content)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged, or was not written by rlrun ({error!r}).") from error
        raise InputError(f"{folder} has format {version}, and this rlrun reads up to {FORMAT_VERSION}. Upgrade rlrun.")

    def write(self, folder: Path) -> None:
        """Replace the folder's manifest with this one."""
        content = {"format_version": FORMAT_VERSION} | asdict(self)
        with atomic(folder / NAME) as file:
            file.write(json.dumps(content, indent=1, default=str).encode())

    def command_of(self, job: Job) -> Command:
        """The last command that ran a job."""
        return next(command for command in self.commands if command.id == job.command)


def _decoded_manifest(content: Values) -> Manifest:
    """Raises KeyError for a file that is JSON, but lacks what every reader looks up."""
    manifest: Manifest = _decoded(content, Manifest)
    command_ids = {command.id for command in manifest.commands}
    lacking = [key for key in ("select", "curves") if key not in manifest.config]
    for job in manifest.jobs:
        lacking += [key for key in (*CHOICES, "seed", "metrics") if key not in job.config]
        if job.command not in command_ids:
            lacking.append(job.command)
    if lacking:
        raise KeyError(lacking[0])
    return manifest


def _decoded(value: Value, kind: Annotation) -> Value:
    """The reverse of `asdict`: JSON's dicts and texts become the dataclasses and enums that `kind` names."""
    if value is None:
        return None
    if isinstance(kind, UnionType):
        return _decoded(value, get_args(kind)[0])
    if get_origin(kind) is list and get_args(kind)[0] is not float:  # a grid may have a million numbers
        return [_decoded(item, get_args(kind)[0]) for item in value]
    if get_origin(kind) is dict:
        return {name: _decoded(item, get_args(kind)[1]) for name, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _decoded(item, hints[name]) for name, item in value.items()})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind(value)
    return value
