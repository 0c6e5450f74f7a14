"""Sharing chunks out among a launcher's shards, and finding out why any did not reach the store."""

import os
import shutil
import socket
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from rlrun.compiler.machine import package_digest
from rlrun.grid import row_keys
from rlrun.provenance.variables import updated, variables_in_force
from rlrun.results.folder import LAUNCHER
from rlrun.results.labels import counted
from rlrun.results.store import Store
from rlrun.sweep.chunks import Chunk, not_stored
from rlrun.sweep.launchers.launch import Launch, LaunchInfo
from rlrun.sweep.launchers.launcher import Launcher
from rlrun.sweep.launchers.shard_work import Process, ShardWork
from rlrun.sweep.launchers.supervise import Submission, Supervisor
from rlrun.sweep.plan import Plan
from rlrun.sweep.progress import Failure, Progress
from rlrun.sweep.workers import usable_cores

CLUSTER_SHARDS = 16  # unless the key `shards` says otherwise
_FILE_DELAY_SECONDS = 60  # for which NFS may hide a file that another node wrote
_RETURN_SECONDS = 3  # for a launcher to notice that its shards are over
_MAX_ERROR_CHARACTERS = 300


class Shards:
    """The workers that a launcher starts. They store their chunks in the results `folder`."""

    def __init__(self, launcher: Launcher, plan: Plan, folder: Path) -> None:
        self.count = plan.output.shards or plan.output.threads or usable_cores()
        self._launcher = launcher
        self._plan = plan
        self._folder = folder
        self._was_cancelled = False  # by someone who told the cluster so, and wants no further launch

    def do(self, chunks: Sequence[Chunk], progress: Progress) -> None:
        if self._was_cancelled:
            return
        progress.say(f"{progress.activity}: the launcher gets {counted(len(chunks), 'chunk')}.")
        launch = Launch(self._folder.absolute() / LAUNCHER / uuid.uuid4().hex[:8])
        count = min(len(chunks), self._most_shards())
        shares = [list(chunks[first::count]) for first in range(count)]
        submission = Submission(self._launcher.prepare(self._work(launch, shares), count, launch))

        runs = sum(chunk.size for chunk in chunks)
        launch.begin(LaunchInfo(count, runs, self._launcher.slurm_name(launch)))
        store = Store(self._folder)
        supervisor = Supervisor(launch, progress, submission, [saved_runs(share, store) for share in shares])
        with updated(os.environ, self._launcher.starting_variables):
            supervisor.follow()
        submission.join(_RETURN_SECONDS)

        for shard, missing in enumerate(self._missing_chunks(shares, supervisor, progress)):
            for chunk in missing:
                progress.failures.setdefault(chunk.job.key, Failure(self._cause(shard, supervisor, submission)))
        if progress.failures:
            self._was_cancelled = "CANCELLED" in supervisor.lost.values()
        else:
            shutil.rmtree(launch.folder.parent, ignore_errors=True)

    def _most_shards(self) -> int:
        asked = self._plan.output.shards or self._launcher.shards_at_once
        if asked:
            return asked
        return usable_cores() if self._launcher.is_local else CLUSTER_SHARDS

    def _threads_per_shard(self, shards: int) -> int | None:
        """Shards on this machine share its cores. On a cluster, None leaves it to each shard."""
        asked = self._plan.output.threads or self._launcher.cores_per_shard
        if asked:
            return asked
        if not self._launcher.is_local:
            return None
        at_once = min(shards, self._launcher.shards_at_once or shards)
        return max(1, usable_cores() // at_once)

    def _work(self, launch: Launch, shares: list[list[Chunk]]) -> ShardWork:
        command = Process(socket.gethostname(), os.getpid())
        return ShardWork(
            launch=launch,
            chunks=shares,
            objects=self._plan.factory.code.objects,
            config_folders=self._plan.request.catalog.user_folders,
            working_folder=Path.cwd(),
            variables=variables_in_force(),
            usual_variables={name: os.environ.get(name, "") for name in self._launcher.starting_variables},
            rlrun_digest=package_digest(),
            results_folder=self._folder.absolute(),
            threads=self._threads_per_shard(len(shares)),
            ends_with=command if self._launcher.is_local else None,
            has_logs=self._launcher.is_submitit,
        )

    def _missing_chunks(
        self, shares: list[list[Chunk]], supervisor: Supervisor, progress: Progress
    ) -> list[list[Chunk]]:
        """For each shard, the chunks that are not in the store, although their jobs have reported no failure."""
        store = Store(self._folder)
        deadline = time.monotonic() + _FILE_DELAY_SECONDS
        by_shard = []
        for shard, share in enumerate(shares):
            wanted = [chunk for chunk in share if chunk.job.key not in progress.failures]
            missing = not_stored(wanted, store)
            may_appear_late = supervisor.has_finished(shard) and not self._launcher.is_local
            while missing and may_appear_late and time.monotonic() < deadline:
                time.sleep(1)
                missing = not_stored(wanted, store)
            by_shard.append(missing)
        return by_shard

    def _cause(self, shard: int, supervisor: Supervisor, submission: Submission) -> str:
        """Why some of a shard's chunks are not in the folder."""
        logs = f"The logs are in {supervisor.launch.folder}."
        unshared = f"Is {self._folder} on a file system that all nodes share?"
        if shard in submission.complaints:
            return f"the launcher's job {shard} failed: {submission.complaints[shard].rstrip('.')}. {logs}"
        if not supervisor.has_finished(shard):
            if shard in supervisor.lost:
                loss = supervisor.describe_loss(shard)
                if shard in supervisor.reports or supervisor.lost[shard] == "CANCELLED":
                    return f"{loss} {logs} Repeat the command with out={self._folder} to go on."
                return f"{loss} It wrote nothing. {unshared} {logs}"
            if submission.error:
                return f"the launcher failed ({_gist(str(submission.error))}). {logs}"
        return f"the launcher's job {shard} has ended, but its results are not in the folder. {unshared}"


def _gist(message: str) -> str:
    """Shorten a launcher's message to one line. If it quotes a job's traceback, that line is the error at its end."""
    _, heading, trace = message.rpartition("Traceback (most recent call last):")
    if heading:
        for line in trace.splitlines():
            if line and not line.startswith(" "):  # the frames are indented
                message = line
                break
    return " ".join(message.split())[:_MAX_ERROR_CHARACTERS]


def saved_runs(chunks: Sequence[Chunk], store: Store) -> float:
    """How many runs' worth of these chunks is in saved states. A shard can tell that only once it has started."""
    states = {key: store.states(key) for key in {chunk.job.key for chunk in chunks}}
    runs = 0.0
    for chunk in chunks:
        if chunk.inspects:
            continue
        times = np.zeros((len(chunk.settings), len(chunk.runs)))
        for state in states[chunk.job.key]:
            if state.fresh != chunk.fresh or state.runs.start not in chunk.runs:
                continue
            with suppress(FileNotFoundError):
                saved = store.get(chunk.job.key, state.name, ["settings", "time"])
                of_state = np.outer(
                    np.isin(row_keys(chunk.settings), row_keys(saved["settings"])), np.isin(chunk.runs, state.runs)
                )
                times = np.maximum(times, of_state * saved["time"])
        runs += times.sum() / chunk.job.cost.length
    return runs
