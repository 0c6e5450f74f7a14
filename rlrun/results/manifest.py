"""manifest.json: what a results folder holds, and how it came about."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from rlrun.errors import InputError
from rlrun.files import atomic, digest
from rlrun.job import metric_name
from rlrun.results.history import Command
from rlrun.results.migration import NOTICE_ONLY, to_format_3
from rlrun.values import KWARGS_PREFIX

FORMAT_VERSION = 3
NAME = "manifest.json"
_METHOD_CODE = ("exploration.code", "target.code")

# What a job was made from, beyond its config: for each of the four choices, names with their digests or versions.
Evidence = dict[str, dict[str, str]]


@dataclass
class Record:
    """One job. It says all that the tables and plots need, so a folder opens without the task or the learner."""

    config: dict[str, Any]  # every resolved key but the learner's parameters
    contents: dict[str, str]  # digests of the input files
    fingerprint: str  # of the learner's arithmetic
    mode: str
    labels: dict[str, str]  # of the four choices, and the learner's color
    parameters: list[str]
    grids: list[dict[str, list[float]]]
    limits: dict[str, list[float]]  # the range of each bounded key
    unit: str
    metrics: dict[str, dict[str, Any]]  # label and higher_is_better; the first metric ranks
    runs: int
    fresh_runs: int
    runs_per_chunk: int
    evidence: Evidence = field(default_factory=dict)
    tied: list[str] = field(default_factory=list)  # the keys that follow others, by `${...}`
    sampled: dict[str, str] = field(default_factory=dict)  # those of a random search: "log" or "linear"
    outdated: list[str] = field(default_factory=list)  # the CORRECTIONS that some of its rows may lack
    grid_sizes: dict[str, int] = field(default_factory=dict)  # by each grid's digest, as it may be no full product
    planned_runs: int = 0  # more than `runs` while a command is adding some
    format: int = FORMAT_VERSION  # of the last rlrun that ran it
    key: str = ""  # names its folder in the store, and stays when the job is resumed
    command: str = ""  # the id of the last one that ran it

    def __post_init__(self) -> None:
        self.key = self.key or digest([self.identity, self.parameters, self.evidence, list(self.metrics), self.format])

    @property
    def corrections(self) -> list[str]:
        """Those for which its rows must be computed again before they meet new ones."""
        return [name for name in self.outdated if name not in NOTICE_ONLY]

    @property
    def identity(self) -> dict[str, Any]:
        """A key that is None is unset. An argument of the task that is None was given, and replaces a default."""
        values = self.config | self.contents
        stored = {key: json.loads(json.dumps(one)) for key, one in values.items() if key.startswith(KWARGS_PREFIX)}
        return {key: value for key, value in values.items() if value is not None} | stored

    @property
    def asked_metrics(self) -> list[str]:
        """Its metrics as the key takes them, where a user's function has its module too."""
        references = {metric_name(one): one for one in self.config.get("metrics") or () if "." in one}
        return [references.get(name, name) for name in self.metrics]

    @property
    def purpose(self) -> str:
        """Actors and action values answer the same question, and so compete."""
        return self.mode if self.mode == "prediction" else "control"

    @property
    def slot(self) -> str:
        """Equal for all versions of a method's code. The tables show one job for each."""
        return digest({key: value for key, value in self.identity.items() if key not in _METHOD_CODE})

    def blocks(self, fresh: bool = False) -> list[range]:
        """The numbers of the runs, as they are grouped into chunks."""
        runs = range(self.fresh_runs if fresh else self.runs)
        return [runs[first : first + self.runs_per_chunk] for first in runs[:: self.runs_per_chunk]]


@dataclass
class Manifest:
    command: str
    config: dict[str, Any]  # the command's keys, with `select` and `curves` resolved
    seeds: list[int]
    versions: dict[str, str]
    jobs: list[Record]
    study: dict[str, Any] | None = None
    notices: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)  # all that worked on the folder, in order
    finished: bool = True  # whether the last of them did all its work

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / NAME
        if not path.is_file():
            raise InputError(f"{folder} is not a results folder: it has no {NAME}.")
        try:
            content = dict(json.loads(path.read_bytes()))
            version = content.pop("format_version")
            if version in (1, 2):
                content = to_format_3(content, version)
            if version in (1, 2, FORMAT_VERSION):
                content["commands"] = [Command.from_json(command) for command in content["commands"]]
                content["jobs"] = [Record(**job) for job in content["jobs"]]
                return cls(**content)._checked()
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged, or was not written by rlrun ({error!r}).") from error
        raise InputError(f"{folder} has format {version}, and this rlrun reads up to {FORMAT_VERSION}. Upgrade rlrun.")

    def _checked(self) -> Self:
        """Raises for a file that is JSON, but lacks what every reader looks up."""
        ids = {command.id for command in self.commands}
        lacking = [key for key in ("select", "curves") if key not in self.config]
        for record in self.jobs:
            lacking += [key for key in ("task", "learner", "exploration", "target", "seed") if key not in record.config]
            lacking += [digest(grid) for grid in record.grids if digest(grid) not in record.grid_sizes]
            if record.command not in ids:
                lacking.append(record.command)
        if lacking:
            raise KeyError(lacking[0])
        return self

    def command_of(self, record: Record) -> Command:
        return next(command for command in self.commands if command.id == record.command)

    def write(self, folder: Path) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION} | asdict(self), indent=1, default=str)
        with atomic(folder / NAME) as file:
            file.write(text.encode())
