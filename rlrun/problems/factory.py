"""A job is everything about a setting but the learner's parameters. The engine sweeps those within it."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from rlrun.approximators.network.options import Network
from rlrun.config.kwargs import gathered
from rlrun.config.options import Option, Options
from rlrun.errors import InputError
from rlrun.exploration.contract import Exploration
from rlrun.files import CONFIG_FOLDER, digest, file_digest
from rlrun.job import RunOptions
from rlrun.modes import Mode
from rlrun.notices import collected_notices
from rlrun.problems.cache import SizedCache
from rlrun.provenance import objects as evidence
from rlrun.provenance.objects import task_digest
from rlrun.provenance.sources import Sources, forget_earlier_uses, noting_imports, watching
from rlrun.provenance.uses import Use, current_uses
from rlrun.provenance.variables import variables_in_force
from rlrun.results.manifest import Evidence, Record
from rlrun.targets.contract import Target
from rlrun.tasks.global_state import GlobalState
from rlrun.tasks.task import SimulatedPrediction, TaskOptions
from rlrun.training.control.options import AgentOptions
from rlrun.training.control.problem import Control
from rlrun.training.lengths import sized_problem
from rlrun.training.own_metrics import with_own_metrics
from rlrun.training.prediction.problem import Prediction
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.simulated import SimulatedSetup
from rlrun.training.problem import Learner, Problem

_FILE_KEYS = ("task.path", "task.features", "task.emphasis_features", "task.critic_features", "task.log")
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

    @property
    def own_metrics(self) -> list[str]:
        """The user's functions among its metrics, as `module.function`."""
        return [name for name in self.values["metrics"] or () if "." in name]

    def __str__(self) -> str:
        return " ".join(map(str, self.choices))


def section(values: dict[str, Any], group: str) -> dict[str, Any]:
    return {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{group}.")}


@dataclass
class _BuiltTask:
    views: tuple[Any, ...]  # for prediction, for control, or both
    files_read: set[Path]
    models: dict[Mode, dict[str, str]] = field(default_factory=dict)  # their digests


class ProblemFactory:
    """Builds jobs into problems. Jobs share their tasks, whose exact solutions can take seconds."""

    def __init__(self, options: Options) -> None:
        forget_earlier_uses()
        self.options = options
        self._tasks, self._setups, self._problems = SizedCache(), SizedCache(), SizedCache()
        self._sources: dict[str, Sources] = {}
        self._lock = threading.RLock()  # the threads that do chunks build what has left the caches
        self._notices: dict[str, None] = {}  # from all the tasks and input files so far, each once

    def _cached(self, cache: SizedCache, key: object, build: Callable[[], Any]) -> Any:
        with self._lock, collected_notices() as notices:
            built = cache.get(repr(key), build)
            self._notices |= dict.fromkeys(notices)
        return built

    def _task(self, task: Option, values: dict[str, Any]) -> _BuiltTask:
        arguments = {key: value for key, value in section(values, "task").items() if key not in _COMMON_TASK_KEYS}

        def build() -> _BuiltTask:
            function = self.options.function(task.function) if isinstance(task.function, str) else task.function.build
            # Every process must build the same task, even if its function draws from `np.random`.
            with watching() as files_read, GlobalState().seeded(np.random.default_rng(0)):
                built = function(**gathered(arguments))
            return _BuiltTask(built if isinstance(built, tuple) else (built,), files_read)

        built: _BuiltTask = self._cached(self._tasks, [_task_name(task), arguments], build)
        return built

    def tasks(self, task: Option, values: dict[str, Any]) -> tuple[Any, ...]:
        """A task's views: for prediction, for control, or both."""
        return self._task(task, values).views

    def _view(self, job: Job) -> Any:
        return next(view for view in self.tasks(job.task, job.values) if job.mode in view.modes)

    def _exploration(self, job: Job) -> Exploration:
        definition = job.exploration.traits.exploration(job.exploration.function, self.options.function)
        return definition.build(job.exploration.name, section(job.values, "exploration"), job.mode)

    def _target(self, job: Job) -> Target:
        definition = job.target.traits.target(job.target.function, self.options.function)
        return definition.build(job.target.name, section(job.values, "target"))

    def setup(self, job: Job) -> Setup | SimulatedSetup:
        """Of a prediction job. Learners share it."""
        task, plain = self._view(job), job.values["engine"] == "numpy"
        choices = [(one.name, section(job.values, one.group)) for one in job.choices if one is not job.learner]

        def build() -> Setup | SimulatedSetup:
            kind = SimulatedSetup if isinstance(task, SimulatedPrediction) else Setup
            return kind(task, _task_options(job), self._exploration(job), self._target(job), plain)

        setup: Setup | SimulatedSetup = self._cached(self._setups, [_task_name(job.task), choices, plain], build)
        return setup

    def problem(self, job: Job, planned: Record | None = None) -> Problem:
        """With `planned`, a problem that has to be built again must come out as that record has it."""

        def build() -> Problem:
            with collected_notices() as notices, noting_imports():
                problem = self._new_problem(job)
            problem.notices = [*self._notices, *notices, *problem.notices]
            if planned and (self.contents(job), self.evidence(job, problem)) != (planned.contents, planned.evidence):
                raise InputError(
                    "its code or input files changed after the sweep began, or its task is built at random. "
                    "Repeat the command."
                )
            return problem

        with self._lock:
            problem: Problem = self._problems.get(repr([_task_name(job.task), job.config]), build)
        return problem

    def _new_problem(self, job: Job) -> Problem:
        chosen = job.learner
        update = self.options.function(chosen.function)
        learner = Learner(chosen.name, update, tuple(chosen.keys), chosen.step_sizes, chosen.refuses)
        own_metrics = {reference: self.options.function(reference) for reference in job.own_metrics}
        options = RunOptions(**{part.name: job.values[part.name] for part in fields(RunOptions)})
        if own_metrics:
            others = [name for name in options.metrics or () if name not in own_metrics]
            options = replace(options, metrics=others or None)
        problem = sized_problem(partial(self._problem_of, job, options), learner, self._target(job).n)
        return with_own_metrics(problem, job.values["metrics"], own_metrics, options.final_share, str(chosen))

    def _problem_of(self, job: Job, run_options: RunOptions, learner: Learner) -> Problem:
        network = Network(**section(job.values, "network")) if "network" in job.values else None
        if job.mode is Mode.PREDICTION:
            return Prediction(self.setup(job), learner, run_options, network)
        return Control(
            task=self._view(job),
            task_options=_task_options(job),
            exploration=self._exploration(job),
            target=self._target(job),
            learner=learner,
            agent=AgentOptions(**section(job.values, "agent")),
            options=run_options,
            mode=job.mode,
            network=network,
        )

    def contents(self, job: Job) -> dict[str, str]:
        """Digests of the files that a job's config names. Setting ids are made from them, so they cannot change."""
        paths = {key: job.values.get(key) for key in _FILE_KEYS}
        for option in (job.task, job.exploration, job.target):
            paths[f"{option.group}.code"] = (
                option.function.rpartition(":")[0] if isinstance(option.function, str) else ""
            )
        files = {key: Path(path) for key, path in paths.items() if path and Path(path).is_file()}
        found = {key: f"{path.name} (content {file_digest(path)})" for key, path in files.items()}
        return found if isinstance(job.task.function, str) else found | {"task.arrays": task_digest(job.task.function)}

    def sources(self, job: Job, option: Option) -> Sources:
        """The user's code and data behind one of a job's choices."""
        key = repr([option.group, option.name, option.function, section(job.values, option.group)])
        if key not in self._sources:
            sources = Sources()
            if callable(option.function):
                evidence.add_given(sources, option.function, option.name)
            elif isinstance(option.function, str) and not evidence.is_built_in(option.function):
                evidence.add_reference(sources, option.function)
            if self._is_gymnasium(job, option):
                evidence.add_environment(sources, job.values["task.id"])
            if option is job.task and not self._is_plain(job, option):
                sources.data |= self._task(option, job.values).files_read
            if option.traits.continuous and not evidence.is_built_in(option.traits.continuous):
                evidence.add_reference(sources, option.traits.continuous)
            if option is job.exploration and not self._is_plain(job, option):
                with watching() as files_read:
                    self._exploration(job).new_memory(*self._view(job).shape)
                sources.data |= files_read
            self._sources[key] = sources
        return self._sources[key]

    def evidence(self, job: Job, problem: Problem | None = None) -> Evidence:
        """What the job rests on now. For rlrun's own choices, nothing has to be built."""
        found = {option.group: evidence.of_function(option.function) for option in job.choices}
        if "network" in job.values:
            found["network"] = evidence.of_function(f"{Network.__module__}.{Network.__name__}")
        for option in (job.exploration, job.target):
            found[option.group] |= _of_code(self.sources(job, option))
            if not option.path.is_relative_to(CONFIG_FOLDER):
                traits = option.traits
                said = [traits.fixed, traits.learns_about, evidence.of_function(traits.continuous)]
                found[option.group]["its YAML file"] = digest(said)
        if not self._is_plain(job, job.learner):
            found["learner"] = {"arithmetic": (problem or self.problem(job)).fingerprint}
            if self._runs_untraced(job):
                found["learner"] |= _of_code(self.sources(job, job.learner))
        elif job.values["step_rule"] != "constant":
            found["learner"]["step_sizes"] = digest(dict(job.learner.step_sizes))
        for reference in job.own_metrics:
            self.options.function(reference)  # this makes its module one that can be found
            evidence.add_reference(sources := Sources(), reference)
            found["learner"] |= {f"{name} for its metrics": one for name, one in _of_code(sources).items()}
        if not self._is_plain(job, job.task):
            models = self._task(job.task, job.values).models
            if job.mode not in models:
                models[job.mode] = evidence.of_model(self._view(job))
            # Where a task is all arrays, it does not matter how they came about.
            is_arrays = evidence.CODE not in models[job.mode].values()
            found["task"] = {} if is_arrays else found["task"] | _of_code(self.sources(job, job.task))
            found[evidence.MODEL] = models[job.mode]
        return found

    def running_code(self, job: Job, record: Record) -> dict[str, Sources]:
        """For each choice, the user's code that runs during a run. A task of arrays or a traced learner has none."""
        found = {option.group: self.sources(job, option) for option in (job.exploration, job.target)}
        if evidence.CODE in record.evidence.get(evidence.MODEL, {}).values():
            found["task"] = self.sources(job, job.task)
        found["learner"] = Sources()
        if not self._is_plain(job, job.learner) and self._runs_untraced(job):
            found["learner"].include(self.sources(job, job.learner))
        for reference in job.own_metrics:
            evidence.add_reference(found["learner"], reference)
        return found

    def _is_gymnasium(self, job: Job, option: Option) -> bool:
        """A compiled task may have a `task.id` too, so only the task that is built can tell."""
        has_id = option is job.task and evidence.is_built_in(option.function) and "task.id" in job.values
        return has_id and self._view(job).source == job.values["task.id"]

    def _is_plain(self, job: Job, option: Option) -> bool:
        """Whether rlrun's own code, the config and the `contents` say all about a choice."""
        is_own = evidence.is_built_in(option.function) and not self._is_gymnasium(job, option)
        return is_own or hasattr(option.function, "digest")

    def _runs_untraced(self, job: Job) -> bool:
        """Whether some of the learner runs as Python, so that its graph does not tell all."""
        hints = get_type_hints(self.options.function(job.learner.function))
        return job.values["engine"] == "numpy" or any(hasattr(hint, "solve") for hint in hints.values())


class Problems(Mapping[str, Problem]):
    """The problems of some jobs, by their records' keys. Each is built when it is asked for."""

    def __init__(self, factory: ProblemFactory, jobs: Mapping[str, tuple[Job, Record]]) -> None:
        self._factory, self._jobs = factory, jobs
        self._running_code: dict[str, dict[str, Sources]] = {}

    def uses(self, key: str) -> list[Use]:
        """The files that a job's runs have used so far."""
        if key not in self._running_code:
            self._running_code[key] = self._factory.running_code(*self._jobs[key])
        return current_uses(self._running_code[key])

    def __getitem__(self, key: str) -> Problem:
        return self._factory.problem(*self._jobs[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._jobs)

    def __len__(self) -> int:
        return len(self._jobs)


def _of_code(sources: Sources) -> dict[str, str]:
    """Any code of the user's may read the command's variables. Digests stand for them, as they may be secrets."""
    variables = variables_in_force() if sources.has_users_code else {}
    return evidence.of_sources(sources) | {f"the variable {name}": digest(value) for name, value in variables.items()}


def _task_options(job: Job) -> TaskOptions:
    return TaskOptions(**{key: job.values[f"task.{key}"] for key in _COMMON_TASK_KEYS})


def _task_name(task: Option) -> str:
    return task.function if isinstance(task.function, str) else task_digest(task.function)
