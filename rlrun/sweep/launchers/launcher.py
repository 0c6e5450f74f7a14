"""The Hydra launcher that a command asks for, and its keys."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path

from hydra.core.config_loader import ConfigLoader
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus, setup_globals
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, read_write
from omegaconf.errors import ConfigKeyError

from rlrun.config.files import quoted
from rlrun.config.hydra_keys import READ_BY_RLRUN
from rlrun.errors import InputError, nearest
from rlrun.files import search_path
from rlrun.sweep.launchers.launch import Launch
from rlrun.sweep.plan import Plan
from rlrun.sweep.progress import Failure
from rlrun.sweep.workers import usable_cores

# For each launcher, the extra of rlrun that installs it.
_EXTRAS = {"joblib": "joblib", "slurm": "slurm", "submitit_slurm": "slurm", "submitit_local": "slurm"}
_QUIET = ["hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.output_subdir=null", "hydra.job.chdir=false"]
_PLACEHOLDER = re.compile(r"%\d*[%AabJjNnstux]")  # in a log's path, as %j stands for the id of a job


def launcher_of(plan: Plan) -> "Launcher | None":
    """Return the launcher that a plan asks for, once it is checked, or None if the work is for this process."""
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
    launcher = Launcher(plan.request.launcher, plan.request.catalog.loader)
    launcher.check_folder((plan.output.folder or Path()).absolute())
    return launcher


class Launcher:
    """One of Hydra's launchers. Making it checks the `overrides` that choose it and set its keys."""

    def __init__(self, overrides: Sequence[str], loader: ConfigLoader) -> None:
        self._overrides = list(overrides)
        self._loader = loader
        for override in overrides:
            self._check_override(override)
        hydra = self._compose(log_folder="").hydra
        if hydra.job.env_set:
            raise InputError(
                "The launcher's file sets environment variables, which would reach only a part of the work. "
                "Move hydra.job.env_set and env_copy to your config or your command."
            )
        self._keys: DictConfig = hydra.launcher

    @property
    def is_slurm(self) -> bool:
        """Whether the shards go to a Slurm cluster."""
        return "Slurm" in self._keys._target_

    @property
    def is_local(self) -> bool:
        """Whether the shards run on this machine."""
        return not self.is_slurm and "Ray" not in self._keys._target_

    @property
    def is_submitit(self) -> bool:
        """Whether submitit starts the shards. Each then prints to a file of its own, and not where the command does."""
        return "submitit" in self._keys._target_

    @property
    def starting_variables(self) -> dict[str, str]:
        """The environment variables with which a shard must start, to import the same modules as the command.

        submitit runs `python -m`, which looks in the working folder first. In a clone, that would find another rlrun.
        """
        if not self.is_submitit:
            return {}
        return {"PYTHONSAFEPATH": "1", "PYTHONPATH": search_path()}

    @property
    def shards_at_once(self) -> int | None:
        """How many shards joblib was told to run at once, if it was told."""
        count = self._keys.get("n_jobs")
        if count and count > 0:
            return count
        return None

    @property
    def cores_per_shard(self) -> int | None:
        """How many cores each shard asks of the cluster, if that is set."""
        return self._keys.get("cpus_per_task")

    def check_folder(self, results_folder: Path) -> None:
        """Refuse a folder that submitit would take for another. It has no way to write a plain % in a path."""
        placeholder = _PLACEHOLDER.search(str(results_folder))
        if self.is_submitit and placeholder and self._has_files_in_the_results_folder():
            raise InputError(
                f"submitit and Slurm would replace the {placeholder[0]} in {results_folder}. "
                "Give out= a path with no % in it."
            )

    def slurm_name(self, launch: Launch) -> str | None:
        """Return the name by which Slurm knows the shards of a launch, or None for any other launcher."""
        if not self.is_slurm:
            return None
        return f"{self._keys.name}-{launch.name}"

    def prepare(self, work: Callable[[DictConfig], None], count: int, launch: Launch) -> Callable[[], dict[int, str]]:
        """Return a function that calls `work` in each of `count` shards, with the shard's number as `config.shard`.

        That function waits for all the shards, and returns the error message of each one that failed.
        """
        if self.is_submitit and sys.platform == "win32":
            raise InputError("submitit needs signals that Windows lacks. Use hydra/launcher=joblib, or no launcher.")
        config = self._compose(log_folder=launch.folder)
        keys = config.hydra.launcher
        with read_write(keys):
            if self.is_slurm:
                keys.name = self.slurm_name(launch)
            if "n_jobs" in keys and count < (self.shards_at_once or usable_cores()):
                keys.n_jobs = count  # a process that gets no shard would not know to end with the command
        # Hydra's own `Callbacks` is private. One Callback has the same methods, and they do nothing.
        context = HydraContext(config_loader=self._loader, callbacks=Callback())  # type: ignore[arg-type]
        plugin = Plugins.instance().instantiate_launcher(hydra_context=context, task_function=work, config=config)

        def submit() -> dict[int, str]:
            overrides = [[f"+shard={shard}"] for shard in range(count)]
            complaints = {}
            for shard, outcome in enumerate(plugin.launch(overrides, initial_job_idx=0)):
                if outcome.status is not JobStatus.COMPLETED:
                    complaints[shard] = Failure.of(outcome._return_value).message
            return complaints

        return submit

    def _has_files_in_the_results_folder(self) -> bool:
        """They are there unless the key submitit_folder puts them elsewhere."""
        keys = self._compose(log_folder="<results>").hydra.launcher
        return "<results>" in keys.submitit_folder

    def _check_override(self, override: str) -> None:
        key, _, value = override.lstrip("+~").partition("=")
        if key == "hydra/launcher":
            self._refuse_if_missing(value)
        elif not key.startswith("hydra.launcher."):
            usable = ["hydra/launcher", "hydra.launcher.*", "hydra.job.env_set"]
            usable += [name.rstrip(".") for name in READ_BY_RLRUN]
            raise InputError(f"{key} has no effect here. {nearest(key, usable, cutoff=0.8)}")

    def _refuse_if_missing(self, name: str) -> None:
        installed = self._loader.get_group_options("hydra/launcher")
        plugin = "submitit_slurm" if name == "slurm" else name  # rlrun's slurm.yaml is always there, but builds on it
        if name in _EXTRAS and plugin not in installed:
            raise InputError(
                f'hydra/launcher={name} needs an extra. In your clone of rlrun, run: pip install ".[{_EXTRAS[name]}]"'
            )
        if name not in installed:
            raise InputError(f"There is no launcher {name}. {nearest(name, [*installed, *_EXTRAS])}")

    def _compose(self, log_folder: Path | str) -> DictConfig:
        """Hydra's whole config for the launcher."""
        setup_globals()
        overrides = [*_QUIET, "hydra.job.name=rlrun", f"hydra.sweep.dir={quoted(log_folder)}", *self._overrides]
        try:
            return self._loader.load_configuration(None, overrides, RunMode.RUN)
        except HydraException as error:
            raise self._reworded(error) from error

    def _reworded(self, error: HydraException) -> InputError:
        """Hydra's refusal of the overrides, in words that name the key."""
        known = self._known_keys()
        for override in self._overrides:
            key = override.partition("=")[0]
            if key != "hydra/launcher" and key not in known:
                return InputError(f"This launcher has no key {key}. {nearest(key, known or ['hydra/launcher'])}")
        return InputError(f"The launcher's keys are not valid: {_first_line(error.__cause__ or error)}")

    def _known_keys(self) -> list[str]:
        """The keys that the chosen launcher has before any is overridden. Raises if its own file is at fault."""
        chosen = [override for override in self._overrides if override.startswith("hydra/launcher=")]
        try:
            config = self._loader.load_configuration(None, chosen, RunMode.RUN)
        except HydraException as error:
            cause = error.__context__ or error
            if isinstance(cause, ConfigKeyError) and is_dataclass(cause.object_type):
                advice = nearest(cause.key, [field.name for field in fields(cause.object_type)])
                raise InputError(f"{chosen[0]}: there is no key {cause.key}. {advice}") from error
            raise InputError(f"{chosen[0]} cannot be read: {_first_line(cause)}") from error
        return [f"hydra.launcher.{key}" for key in config.hydra.launcher if key != "_target_"]


def _first_line(error: BaseException) -> str:
    return str(error).splitlines()[0]
