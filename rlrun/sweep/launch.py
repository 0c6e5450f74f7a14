"""Spreading chunks over the jobs of a Hydra launcher. They meet again in the store, on a shared file system."""

import os
import shutil
import socket
import time
import uuid
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus, setup_globals
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, read_write
from omegaconf.errors import ConfigKeyError

from rlrun.config.files import quoted
from rlrun.config.hydra_keys import READ_BY_RLRUN
from rlrun.errors import InputError, nearest
from rlrun.provenance.variables import variables_in_force
from rlrun.results.folder import LAUNCHER
from rlrun.results.store import Store
from rlrun.sweep.chunks import Chunk, not_stored
from rlrun.sweep.plan import Plan
from rlrun.sweep.progress import Failure, Progress
from rlrun.sweep.runner import Workers
from rlrun.sweep.shards import Launch, LaunchInfo, Shards
from rlrun.sweep.supervise import Submission, Supervisor
from rlrun.sweep.workers import usable_cores

_EXTRAS = {"joblib": "joblib", "slurm": "slurm", "submitit_slurm": "slurm", "submitit_local": "slurm"}
_QUIET = ["hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null", "hydra.job.chdir=false"]
CLUSTER_SHARDS = 16
_FILE_DELAY_SECONDS = 60  # for which NFS may hide a file that another node wrote
_RETURN_SECONDS = 3  # for a launcher to notice that its jobs are over


def launcher_of(plan: Plan) -> "Launcher | None":
    """The launcher that a plan asks for, once it is checked. None if the work is for this process."""
    if not plan.request.launcher:
        if plan.output.shards:
            raise InputError("shards splits the work among a launcher's jobs. Add, for example, hydra/launcher=joblib.")
        return None
    for job in plan.jobs:
        for group in ("exploration", "target"):
            choice = job.choices[group]
            if choice.function in plan.factory.code.objects and not Path(choice.users_file).is_file():
                name = job.choice_name(group)
                raise InputError(f"A launcher's jobs compile {name} from its source, so define it in a file.")
    return Launcher(plan.request.launcher, plan)


class _LaunchedWorkers:
    """A launcher's jobs, as the runner's workers."""

    def __init__(self, launcher: "Launcher", folder: Path, count: int) -> None:
        self.count = count
        self._launcher = launcher
        self._folder = folder

    def do(self, chunks: Sequence[Chunk], progress: Progress) -> None:
        if not self._launcher.was_cancelled:
            progress.say(f"{progress.activity}: {len(chunks):,} chunks go to the launcher.")
            self._launcher.launch(chunks, self._folder, progress)


class Launcher:
    def __init__(self, overrides: Sequence[str], plan: Plan) -> None:
        self.plan, self.loader, self.overrides = plan, plan.request.catalog.loader, list(overrides)
        for override in overrides:
            key, _, name = override.lstrip("+~").partition("=")
            if key != "hydra/launcher" and not key.startswith("hydra.launcher."):
                usable = ["hydra/launcher", "hydra.launcher.*", "hydra.job.env_set"]
                usable += [name.rstrip(".") for name in READ_BY_RLRUN]
                raise InputError(f"{key} has no effect here. {nearest(key, usable, cutoff=0.8)}")
            if key == "hydra/launcher":
                self._refuse_missing(name)
        hydra = self._config("").hydra
        if hydra.job.env_set:
            raise InputError(
                "The launcher's file sets environment variables, which would reach only a part of the work. "
                "Move hydra.job.env_set and env_copy to your config or your command."
            )
        self.keys = hydra.launcher
        self.is_slurm = "Slurm" in self.keys._target_
        self.is_local = not self.is_slurm and "Ray" not in self.keys._target_
        self.was_cancelled = False  # by someone who told the cluster so

    def _refuse_missing(self, name: str) -> None:
        names = self.loader.get_group_options("hydra/launcher")
        if name in _EXTRAS and ("submitit_slurm" if name == "slurm" else name) not in names:
            raise InputError(
                f'hydra/launcher={name} needs an extra. In your clone of rlrun, run: pip install ".[{_EXTRAS[name]}]"'
            )
        if name not in names:
            raise InputError(f"There is no launcher {name}. {nearest(name, [*names, *_EXTRAS])}")

    def _config(self, log_folder: object) -> DictConfig:
        setup_globals()
        overrides = [*_QUIET, "hydra.job.name=rlrun", f"hydra.sweep.dir={quoted(log_folder)}", *self.overrides]
        try:
            return self.loader.load_configuration(None, overrides, RunMode.RUN)
        except HydraException as error:
            known = [f"hydra.launcher.{key}" for key in self._plain_launcher_keys()]
            wrong = [key for one in self.overrides if (key := one.partition("=")[0]) not in (*known, "hydra/launcher")]
            if wrong:
                raise InputError(
                    f"This launcher has no key {wrong[0]}. {nearest(wrong[0], known or ['hydra/launcher'])}"
                ) from error
            raise InputError(
                f"The launcher's keys are not valid: {str(error.__cause__ or error).splitlines()[0]}"
            ) from error

    def _plain_launcher_keys(self) -> list[Any]:
        chosen = [one for one in self.overrides if one.startswith("hydra/launcher=")]
        try:
            config = self.loader.load_configuration(None, chosen, RunMode.RUN)
        except HydraException as error:
            cause = error.__context__ or error
            if isinstance(cause, ConfigKeyError) and is_dataclass(cause.object_type):
                advice = nearest(cause.key, [one.name for one in fields(cause.object_type)])
                raise InputError(f"{chosen[0]}: there is no key {cause.key}. {advice}") from error
            raise InputError(f"{chosen[0]} cannot be read: {str(cause).splitlines()[0]}") from error
        return [key for key in config.hydra.launcher if key != "_target_"]

    @property
    def _workers(self) -> int | None:
        """How many jobs joblib was told to run at once."""
        return self.keys.n_jobs if (self.keys.get("n_jobs") or 0) > 0 else None

    def _sizes(self, chunks: int) -> tuple[int, int | None]:
        """How many jobs to launch, and each one's threads. Jobs on this machine share its cores."""
        output, cores, workers = self.plan.output, usable_cores(), self._workers
        shards = min(chunks, output.shards or workers or (cores if self.is_local else CLUSTER_SHARDS))
        share = max(1, cores // min(shards, workers or shards)) if self.is_local else None
        return shards, output.threads or self.keys.get("cpus_per_task") or share

    def workers(self, folder: Path) -> Workers:
        """The launcher's jobs, for a runner. They store their chunks in this results folder."""
        output = self.plan.output
        return _LaunchedWorkers(self, folder, output.shards or output.threads or usable_cores())

    def launch(self, chunks: Sequence[Chunk], folder: Path, progress: Progress) -> None:
        """Return when none of the launcher's jobs is left. `progress` then has a failure for each missing chunk."""
        count, threads = self._sizes(len(chunks))
        launch = Launch(folder.absolute() / LAUNCHER / uuid.uuid4().hex[:8])
        shards = Shards(
            launch=launch,
            chunks=[list(chunks[first::count]) for first in range(count)],
            objects=self.plan.factory.code.objects,
            config_folders=self.plan.request.catalog.user_folders,
            working_folder=Path.cwd(),
            variables=variables_in_force(),
            results_folder=folder.absolute(),
            threads=threads,
            command_process=(socket.gethostname(), os.getpid()) if self.is_local else None,
        )
        submission, slurm_name = self._submission(shards)
        launch.begin(LaunchInfo(shards=count, runs=sum(chunk.size for chunk in chunks), slurm_name=slurm_name))
        supervisor = Supervisor(launch, progress)
        supervisor.follow(submission)
        submission.join(_RETURN_SECONDS)

        deadline = time.monotonic() + (0 if self.is_local else _FILE_DELAY_SECONDS)
        for shard, own in enumerate(shards.chunks):
            wanted = [chunk for chunk in own if chunk.job.key not in progress.failures]
            missing = _wait_for(wanted, Store(folder), deadline if supervisor.has_finished(shard) else 0)
            for chunk in missing:
                progress.failures.setdefault(chunk.job.key, Failure(_cause(shard, supervisor, submission, folder)))
        if progress.failures:
            self.was_cancelled = "CANCELLED" in supervisor.lost.values()
        else:
            shutil.rmtree(launch.folder.parent, ignore_errors=True)

    def _submission(self, shards: Shards) -> tuple[Submission, str | None]:
        """The launcher's call, and the name by which Slurm will know its jobs."""
        config, count = self._config(shards.launch.folder), len(shards.chunks)
        keys = config.hydra.launcher
        with read_write(keys):
            if self.is_slurm:
                keys.name = f"{keys.name}-{shards.launch.name}"
            if "n_jobs" in keys and count < (self._workers or usable_cores()):
                keys.n_jobs = count  # a process that gets no job would not know to end with the command
        no_callbacks: Any = Callback()
        context = HydraContext(config_loader=self.loader, callbacks=no_callbacks)
        launcher = Plugins.instance().instantiate_launcher(hydra_context=context, task_function=shards, config=config)

        def submit() -> list[str | None]:
            returns = launcher.launch([[f"+shard={index}"] for index in range(count)], initial_job_idx=0)
            return [_complaint(one) for one in returns]

        return Submission(submit), keys.name if self.is_slurm else None


def _complaint(returned: JobReturn) -> str | None:
    return None if returned.status is JobStatus.COMPLETED else Failure.of(returned._return_value).message


def _wait_for(chunks: Sequence[Chunk], store: Store, deadline: float) -> list[Chunk]:
    """The chunks that have not appeared by the deadline."""
    while (missing := not_stored(chunks, store)) and time.monotonic() < deadline:
        time.sleep(1)
    return missing


def _cause(shard: int, supervisor: Supervisor, submission: Submission, folder: Path) -> str:
    """Why some of a shard's chunks are not in the folder."""
    logs = f"The logs are in {supervisor.launch.folder}."
    unshared = f"Is {folder} on a file system that all nodes share?"
    if submission.complaints and (complaint := submission.complaints[shard]):
        return f"the launcher's job {shard} failed: {complaint.rstrip('.')}. {logs}"
    if shard in supervisor.lost and not supervisor.has_finished(shard):
        if shard in supervisor.reports or supervisor.lost[shard] == "CANCELLED":
            return f"{supervisor.describe_loss(shard)} {logs} Repeat the command with out={folder} to go on."
        return f"{supervisor.describe_loss(shard)} It wrote nothing. {unshared} {logs}"
    if submission.error and not supervisor.has_finished(shard):
        return f"the launcher failed ({' '.join(str(submission.error).split())[:300]}). {logs}"
    return f"the launcher's job {shard} has ended, but its results are not in the folder. {unshared}"
