"""Spreading chunks over the jobs of a Hydra launcher. They meet again in the store, on a shared file system."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus, setup_globals
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig

from rlrun.errors import InputError, nearest
from rlrun.experiment.catalog import Catalog
from rlrun.experiment.job import Job, Problems, Workshop
from rlrun.experiment.options import Options
from rlrun.experiment.part import Part
from rlrun.experiment.plan import Plan
from rlrun.experiment.work import Chunk, describe_failure, do_chunks, usable_cores
from rlrun.results.manifest import Record
from rlrun.results.store import Store

_EXTRAS = {"joblib": "joblib", "slurm": "slurm", "submitit_slurm": "slurm", "submitit_local": "slurm"}
_QUIET = ["hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null", "hydra.job.chdir=false"]
CLUSTER_SHARDS = 16


@dataclass(frozen=True)
class Shards:
    """What a launcher calls in each of its jobs. It carries resolved jobs, so no YAML file is read again."""

    chunks: list[list[Chunk]]
    jobs: dict[str, tuple[Job, Record]]
    config_folders: list[Path]
    working_folder: Path
    results_folder: Path
    threads: int | None

    def __call__(self, config: DictConfig) -> dict[str, str]:
        os.chdir(self.working_folder)
        workshop, store = Workshop(Options(Catalog(self.config_folders))), Store(self.results_folder)
        held = {key: set(store.names(key)) for key in self.jobs}  # a requeued job has done some already
        chunks = [one for one in self.chunks[config.shard] if one.name not in held[one.job]]
        problems = Problems(workshop, self.jobs)
        failures = do_chunks(chunks, problems, store, self.threads or usable_cores(), lambda size: None)
        return {key: describe_failure(error) for key, error in failures.items()}


class Launcher:
    def __init__(self, overrides: Sequence[str], plan: Plan) -> None:
        self.plan, self.loader, self.overrides = plan, plan.catalog.loader, list(overrides)
        for override in overrides:
            key, _, name = override.lstrip("+~").partition("=")
            if key != "hydra/launcher" and not key.startswith(("hydra.launcher.", "hydra.job.env_")):
                raise InputError(
                    f"{key} has no effect here. Of Hydra's keys, use hydra/launcher and hydra.launcher.*; "
                    "out= chooses the folder."
                )
            if key == "hydra/launcher":
                self._refuse_missing(name)
        self.keys = self._config("").hydra.launcher
        self.is_local = "Slurm" not in self.keys._target_ and "Ray" not in self.keys._target_

    def _refuse_missing(self, name: str) -> None:
        names = self.loader.get_group_options("hydra/launcher")
        if name in _EXTRAS and ("submitit_slurm" if name == "slurm" else name) not in names:
            raise InputError(
                f"hydra/launcher={name} needs an extra. Install it with: pip install 'rlrun[{_EXTRAS[name]}]'"
            )
        if name not in names:
            raise InputError(f"There is no launcher {name}. {nearest(name, [*names, *_EXTRAS])}")

    def _config(self, log_folder: object) -> DictConfig:
        setup_globals()
        quoted = QuotedString(str(log_folder), Quote.single).with_quotes()
        overrides = [*_QUIET, "hydra.job.name=rlrun", f"hydra.sweep.dir={quoted}", *self.overrides]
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
        return [
            key for key in self.loader.load_configuration(None, chosen, RunMode.RUN).hydra.launcher if key != "_target_"
        ]

    def _sizes(self, chunks: int) -> tuple[int, int | None]:
        """How many jobs to launch, and each one's threads. Jobs on this machine share its cores."""
        handling, cores = self.plan.handling, usable_cores()
        workers = self.keys.get("n_jobs") if (self.keys.get("n_jobs") or 0) > 0 else None
        shards = min(chunks, handling.shards or workers or (cores if self.is_local else CLUSTER_SHARDS))
        share = max(1, cores // min(shards, workers or shards)) if self.is_local else None
        return shards, handling.threads or self.keys.get("cpus_per_task") or share

    def launch(self, chunks: Sequence[Chunk], parts: Mapping[str, Part], folder: Path) -> dict[str, str]:
        """Returns what went wrong, for each job that failed."""
        count, threads = self._sizes(len(chunks))
        jobs = {key: (part.job, part.record) for key, part in parts.items()}
        places = (self.plan.catalog.user_folders, Path.cwd(), folder.absolute())
        shards = Shards([list(chunks[first::count]) for first in range(count)], jobs, *places, threads)
        logs = folder.absolute() / "launcher"
        config = self._config(logs)
        context = HydraContext(config_loader=self.loader, callbacks=Callbacks(config))
        launcher = Plugins.instance().instantiate_launcher(hydra_context=context, task_function=shards, config=config)
        failures: dict[str, str] = {}
        try:
            returns = launcher.launch([[f"+shard={index}"] for index in range(count)], initial_job_idx=0)
        except Exception as error:  # a job was killed, or could not be submitted
            cause = " ".join(str(error).split())[:300]
            return {chunk.job: f"the launcher failed ({cause}). Its logs are in {logs}." for chunk in chunks}
        for own, result in zip(shards.chunks, returns, strict=True):
            if result.status is JobStatus.COMPLETED:
                failures |= result.return_value
            else:
                failures |= dict.fromkeys((chunk.job for chunk in own), describe_failure(result._return_value))
        if not failures:
            shutil.rmtree(logs, ignore_errors=True)
        return failures
