"""A launcher's jobs, each with a share of the chunks. They and the command meet in the results folder.

Each launch has a folder `launcher/NAME/`. Its jobs go on only while the file `wanted` is there, and each keeps a
report of its progress and failures beside it.
"""

import itertools
import json
import os
import socket
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from omegaconf import DictConfig

from rlrun.errors import InputError
from rlrun.files import atomic
from rlrun.problems.factory import ProblemFactory
from rlrun.processes import is_alive
from rlrun.provenance.code import Code, PythonObject
from rlrun.provenance.variables import variables_set
from rlrun.results.folder import LAUNCHER
from rlrun.results.store import Store
from rlrun.sweep.chunks import Chunk, not_stored
from rlrun.sweep.local import LocalWork
from rlrun.sweep.progress import Failure
from rlrun.sweep.workers import usable_cores

_LOOK_SECONDS = 0.5  # between a job's looks at whether it is still wanted
_REPORT_SECONDS = 2


@dataclass
class Report:
    """What one of the launcher's jobs has done so far."""

    runs: int = 0
    failures: dict[str, str] = field(default_factory=dict)  # by the keys of the plan's jobs
    finished: bool = False


@dataclass(frozen=True)
class LaunchInfo:
    """What a later command must know to follow a launch's jobs."""

    shards: int
    runs: int
    slurm_name: str | None


@dataclass(frozen=True)
class Launch:
    """One submission of jobs, and its files."""

    folder: Path  # launcher/NAME in the results folder

    @property
    def name(self) -> str:
        return self.folder.name

    @classmethod
    def all_in(cls, results_folder: Path) -> list[Self]:
        """The launches whose jobs may still be running."""
        return [cls(path.parent) for path in sorted((results_folder.absolute() / LAUNCHER).glob("*/launch.json"))]

    def begin(self, info: LaunchInfo) -> None:
        self._write("launch.json", asdict(info))
        (self.folder / "wanted").touch()

    def info(self) -> LaunchInfo:
        path = self.folder / "launch.json"
        try:
            return LaunchInfo(**json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{path} is damaged, so rlrun cannot tell if an earlier command's jobs are still running. "
                f"Once they have ended, delete {self.folder} and repeat the command."
            ) from error

    @property
    def is_wanted(self) -> bool:
        return (self.folder / "wanted").exists()

    def call_off(self) -> None:
        (self.folder / "wanted").unlink(missing_ok=True)

    def close(self) -> None:
        """None of its jobs is left. Their logs stay."""
        self.call_off()
        (self.folder / "launch.json").unlink(missing_ok=True)

    def report(self, shard: int, report: Report) -> None:
        self._write(f"report-{shard}.json", asdict(report))

    def reports(self) -> dict[int, Report]:
        """A damaged one counts as not yet written. The store tells what its job has done."""
        reports = {}
        for path in self.folder.glob("report-*.json"):
            with suppress(ValueError, TypeError):
                reports[int(path.stem.removeprefix("report-"))] = Report(**json.loads(path.read_bytes()))
        return reports

    def _write(self, name: str, content: object) -> None:
        with atomic(self.folder / name) as file:
            file.write(json.dumps(content).encode())


@dataclass(frozen=True)
class Shards:
    """What a launcher calls in each of its jobs. It carries resolved jobs, so no YAML file is read again."""

    launch: Launch
    chunks: list[list[Chunk]]
    objects: dict[str, PythonObject]  # the functions and tasks that were passed to rlrun.run
    config_folders: list[Path]
    working_folder: Path
    variables: dict[str, str]
    results_folder: Path
    threads: int | None
    command_process: tuple[str, int] | None  # its host and id, if the jobs are to end with it

    def __call__(self, config: DictConfig) -> None:
        if self.command_process and self.command_process[0] == socket.gethostname():
            _end_with(self.command_process[1])
        if not self.launch.is_wanted:
            raise InputError(f"it was called off, or {socket.gethostname()} does not see {self.results_folder}")
        os.chdir(self.working_folder)
        with variables_set(self.variables):
            self._work(config.shard)

    def _work(self, shard: int) -> None:
        factory, store = ProblemFactory(Code(self.config_folders, self.objects)), Store(self.results_folder)
        own = self.chunks[shard]
        chunks = not_stored(own, store)  # a requeued job has done some already
        done = sum(chunk.size for chunk in own) - sum(chunk.size for chunk in chunks)
        reporter = _Reporter(self.launch, shard, Report(runs=done))
        keys = {chunk.job.key for chunk in itertools.chain(*self.chunks)}
        try:
            LocalWork(factory, store, reporter, keys).do(chunks, self.threads or usable_cores(), reporter.is_called_off)
        except Exception as error:  # such as a full disk, or the last time limit
            for key in {chunk.job.key for chunk in not_stored(chunks, store)}:
                reporter.fail(key, Failure.of(error))
        reporter.finish()


class _Reporter:
    """A job's side of its launch. It is sparing with the file system, which a whole cluster may share."""

    def __init__(self, launch: Launch, shard: int, report: Report) -> None:
        self._launch, self._shard, self._report = launch, shard, report
        self._looked, self._is_wanted = time.monotonic(), True
        self._send()

    def advance(self, runs: int) -> None:
        self._report.runs += runs
        if time.monotonic() - self._sent > _REPORT_SECONDS:
            self._send()

    def fail(self, key: str, failure: Failure) -> None:
        self._report.failures.setdefault(key, failure.message)
        self._send()

    def finish(self) -> None:
        self._report.finished = self._is_wanted
        self._send()

    def is_called_off(self) -> bool:
        if time.monotonic() - self._looked > _LOOK_SECONDS:
            self._looked, self._is_wanted = time.monotonic(), self._launch.is_wanted
        return not self._is_wanted

    def _send(self) -> None:
        self._sent = time.monotonic()
        if self._is_wanted:
            self._launch.report(self._shard, self._report)


@cache  # a launcher may give one process many jobs
def _end_with(pid: int) -> None:
    """End this process when that one ends, even by kill -9, and even after this job is done."""

    def watch() -> None:
        while is_alive(pid):
            time.sleep(_LOOK_SECONDS)
        os._exit(1)

    if pid != os.getpid():
        threading.Thread(target=watch, daemon=True).start()
