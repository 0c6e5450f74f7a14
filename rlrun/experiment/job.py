"""A job is everything about a setting but the learner's parameters. The engine sweeps those within it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from rlrun.control.options import AgentOptions
from rlrun.control.problem import Control
from rlrun.experiment.options import Option, Options
from rlrun.files import digest
from rlrun.prediction.problem import Prediction
from rlrun.prediction.setup import Setup
from rlrun.problem import Learner, Mode, Problem, RunOptions
from rlrun.tasks.task import TaskOptions

_FILE_KEYS = ("task.path", "task.features", "task.log")
_COMMON_TASK_KEYS = [part.name for part in fields(TaskOptions)]


@dataclass(frozen=True, eq=False)
class Job:
    """Plain data, so that a launcher can send it to another machine."""

    mode: Mode
    task: Option
    learner: Option
    exploration: Option
    target: Option
    values: dict[str, Any]  # by full name: task.gamma, agent.replay, seed

    @property
    def choices(self) -> tuple[Option, ...]:
        return self.task, self.learner, self.exploration, self.target

    @property
    def config(self) -> dict[str, Any]:
        return {option.group: option.name for option in self.choices} | self.values

    def __str__(self) -> str:
        return " ".join(map(str, self.choices))


def section(values: dict[str, Any], group: str) -> dict[str, Any]:
    return {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{group}.")}


class Workshop:
    """Builds jobs into problems. Jobs share their tasks, whose exact solutions can take seconds."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self._built: dict[str, Any] = {}

    def _once(self, key: object, build: Callable[[], Any]) -> Any:
        if (name := repr(key)) not in self._built:
            self._built[name] = build()
        return self._built[name]

    def tasks(self, task: Option, values: dict[str, Any]) -> tuple[Any, ...]:
        """A task's views: for prediction, for control, or both."""
        arguments = {key: value for key, value in section(values, "task").items() if key not in _COMMON_TASK_KEYS}
        build = self.options.function(task.function) if isinstance(task.function, str) else task.function.build
        built = self._once((_task_name(task), arguments), lambda: build(**arguments))
        return built if isinstance(built, tuple) else (built,)

    def _parts(self, job: Job) -> tuple[Any, ...]:
        task = next(view for view in self.tasks(job.task, job.values) if job.mode in view.modes)
        common = {key: job.values[f"task.{key}"] for key in _COMMON_TASK_KEYS}
        rules = (self.options.function(one.function)(**section(job.values, one.group)) for one in job.choices[2:])
        return task, TaskOptions(**common), *rules

    def setup(self, job: Job) -> Setup:
        key = [
            _task_name(job.task),
            *((one.name, section(job.values, one.group)) for one in job.choices if one is not job.learner),
        ]
        setup: Setup = self._once(key, lambda: Setup(*self._parts(job)))
        return setup

    def problem(self, job: Job) -> Problem:
        chosen = job.learner
        update = self.options.function(chosen.function)
        learner = Learner(chosen.name, update, tuple(chosen.keys), chosen.step_sizes, chosen.refuses)
        run_options = RunOptions(**{part.name: job.values[part.name] for part in fields(RunOptions)})
        if job.mode is Mode.PREDICTION:
            return Prediction(self.setup(job), learner, run_options)
        task, task_options, exploration, target = self._parts(job)
        agent = AgentOptions(**section(job.values, "agent"))
        return Control(task, task_options, exploration, target, learner, agent, run_options, job.mode)

    def contents(self, job: Job) -> dict[str, str]:
        """Digests of what a job's config only points at. An edited file makes another job, and a moved one does not."""
        paths = {key: job.values.get(key) for key in _FILE_KEYS}
        for option in (job.task, job.exploration, job.target):
            paths[f"{option.group}.code"] = (
                option.function.rpartition(":")[0] if isinstance(option.function, str) else ""
            )
        files = {key: Path(path) for key, path in paths.items() if path and Path(path).is_file()}
        found = {key: self._once(path, lambda path=path: _file_digest(path)) for key, path in files.items()}  # type: ignore[misc]
        return found if isinstance(job.task.function, str) else found | {"task.arrays": job.task.function.digest}


def _task_name(task: Option) -> str:
    return task.function if isinstance(task.function, str) else str(task.function.digest)


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return f"{path.name} (content {digest(hashlib.file_digest(file, 'blake2b').digest())})"
