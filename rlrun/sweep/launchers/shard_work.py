"""What each shard does, in the process that the launcher starts for it."""

import itertools
import os
import socket
import sys
import threading
import time
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from omegaconf import DictConfig

from rlrun.compiler.machine import package_digest
from rlrun.errors import InputError
from rlrun.files import PACKAGE
from rlrun.problems.factory import ProblemFactory
from rlrun.processes import is_alive
from rlrun.provenance.code import Code, PythonObject
from rlrun.provenance.variables import variables_set
from rlrun.results.store import Store
from rlrun.sweep.chunks import Chunk, not_stored
from rlrun.sweep.launchers.launch import Launch, Report
from rlrun.sweep.local import LocalWork
from rlrun.sweep.progress import Failure, Progress
from rlrun.sweep.workers import usable_cores

_LOOK_SECONDS = 0.5  # between a shard's looks at whether it is still wanted
_REPORT_SECONDS = 2  # between its reports of progress


class Process(NamedTuple):
    """A process on some machine."""

    host: str
    pid: int


@dataclass(frozen=True)
class ShardWork:
    """The function that a launcher calls in each shard. Its chunks carry their jobs, so no YAML file is read again."""

    launch: Launch
    chunks: list[list[Chunk]]  # for each shard
    objects: dict[str, PythonObject]  # the functions and tasks that were passed to rlrun.run
    config_folders: list[Path]
    working_folder: Path
    variables: dict[str, str]
    usual_variables: dict[str, str]  # the command's own values of those that were changed only to start the shards
    rlrun_digest: str  # of the command's rlrun
    results_folder: Path
    threads: int | None  # None for as many as the shard has cores
    ends_with: Process | None  # the command, if the shards are not to outlive it
    has_logs: bool  # whether each shard has a log of its own, which then gets its progress

    def __call__(self, config: DictConfig) -> None:
        """Do the chunks of the shard whose number is `config.shard`."""
        host = socket.gethostname()
        if self.ends_with and self.ends_with.host == host:
            _end_with(self.ends_with.pid)
        if not self.launch.is_wanted:
            raise InputError(f"it was called off, or {host} does not see {self.results_folder}")
        if package_digest() != self.rlrun_digest:
            raise InputError(f"its rlrun, in {PACKAGE}, is not the code that the command ran. Repeat the command")
        os.chdir(self.working_folder)
        os.environ.update(self.usual_variables)  # since the user's code may start programs of its own
        with variables_set(self.variables):
            self._do(config.shard)

    def _do(self, shard: int) -> None:
        factory = ProblemFactory(Code(self.config_folders, self.objects))
        store = Store(self.results_folder)
        share = self.chunks[shard]
        missing = not_stored(share, store)  # a shard that Slurm has queued again has done some already
        runs_done = sum(chunk.size for chunk in share) - sum(chunk.size for chunk in missing)
        log = None
        if self.has_logs:
            runs = sum(chunk.size for chunk in share)
            log = Progress(f"Shard {shard}", runs, partial(print, file=sys.stderr, flush=True), has_bar=False)
        reporter = _Reporter(self.launch, shard, Report(runs=runs_done), log)
        all_keys = {chunk.job.key for chunk in itertools.chain(*self.chunks)}
        work = LocalWork(factory, store, reporter, all_keys, missing)
        try:
            work.do(self.threads or usable_cores(), reporter.is_called_off)
        except Exception as error:  # such as a full disk, or the last time limit
            for key in {chunk.job.key for chunk in not_stored(missing, store)}:
                reporter.fail(key, Failure.of(error))
        reporter.finish()


class _Reporter:
    """The listener that writes a shard's report. It is sparing with the file system, which a cluster may share."""

    def __init__(self, launch: Launch, shard: int, report: Report, log: Progress | None) -> None:
        self._launch = launch
        self._shard = shard
        self._report = report
        self._log = log
        self._is_wanted = True
        self._last_look = time.monotonic()
        self._last_report = time.monotonic()
        self._send()

    def advance(self, runs: float) -> None:
        self._report.runs += runs
        if self._log:
            self._log.advance_to(self._report.runs)
        if time.monotonic() - self._last_report > _REPORT_SECONDS:
            self._send()

    def say(self, text: str) -> None:
        print(text, file=sys.stderr)  # into the shard's log

    def fail(self, key: str, failure: Failure) -> None:
        self._report.failures.setdefault(key, failure.message)
        self._send()

    def finish(self) -> None:
        """Send the last report."""
        self._report.finished = True
        self._send()

    def is_called_off(self) -> bool:
        """Whether the command has told its shards to stop."""
        if time.monotonic() - self._last_look > _LOOK_SECONDS:
            self._last_look = time.monotonic()
            self._is_wanted = self._launch.is_wanted
        return not self._is_wanted

    def _send(self) -> None:
        self._last_report = time.monotonic()
        if self._is_wanted:  # otherwise the launch's folder may be gone
            self._launch.write_report(self._shard, self._report)


@cache  # a launcher may give one process many shards
def _end_with(pid: int) -> None:
    """End this process when that one ends, even by kill -9, and even after this shard is done."""

    def watch() -> None:
        while is_alive(pid):
            time.sleep(_LOOK_SECONDS)
        os._exit(1)

    if pid != os.getpid():
        threading.Thread(target=watch, daemon=True).start()
