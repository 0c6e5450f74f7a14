"""Puts a job's task, exploration, target and learner together, as a problem of prediction or of control."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from rlrun.approximators.network.options import Network
from rlrun.exploration.contract import Exploration, ExplorationDefinition
from rlrun.job import Choice, Job, RunOptions, section
from rlrun.modes import Mode
from rlrun.notices import collected_notices
from rlrun.problems.cache import SizedCache
from rlrun.provenance.code import Code
from rlrun.provenance.watching import noting_imports, watching
from rlrun.targets.contract import Target, TargetDefinition
from rlrun.tasks.global_state import GlobalState
from rlrun.tasks.task import (
    ControlTask,
    PredictionTask,
    SeriesPrediction,
    SimulatedPrediction,
    Task,
    TaskOptions,
    simulator_of,
)
from rlrun.training.control.options import AgentOptions
from rlrun.training.control.problem import Control
from rlrun.training.lengths import sized_problem
from rlrun.training.own_metrics import with_own_metrics
from rlrun.training.prediction.problem import Prediction
from rlrun.training.prediction.series import SeriesSetup
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.simulated import SimulatedSetup
from rlrun.training.problem import Learner, Problem
from rlrun.values import Values, as_typed

Built = TypeVar("Built")

_COMMON_TASK_KEYS = [part.name for part in fields(TaskOptions)]  # all tasks have these, so no function takes them


@dataclass
class BuiltTask:
    """What a task's function returned, and the files that it read. A *view* is the task for one way of learning."""

    views: dict[Mode, Task]
    files_read: set[Path]
    part_digests: dict[Mode, dict[str, str]] = field(default_factory=dict)  # of each view, once they are needed


class Builder:
    """Jobs share their tasks and their setups, since exact solutions can take seconds."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.lock = threading.RLock()  # the threads that do chunks build again what has left a cache
        self._tasks: SizedCache[BuiltTask] = SizedCache()
        self._setups: SizedCache[Setup | SimulatedSetup | SeriesSetup] = SizedCache()
        self._notices: list[str] = []  # from all the tasks and input files so far

    def new_problem(self, job: Job) -> Problem:
        """Build a job's problem, with the notices of all that it is made from."""
        with collected_notices() as notices, noting_imports():
            problem = self._problem_with_own_metrics(job)
        problem.notices = [*self._notices, *notices, *problem.notices]
        return problem

    def task(self, reference: str, config: Values) -> BuiltTask:
        """The task that a function builds from the `task.*` keys of a config."""
        arguments = _task_arguments(config)

        def build() -> BuiltTask:
            function = self.code.function(reference)
            # Every process must build the same task, even if its function draws from `np.random`.
            with watching() as files_read, GlobalState().seeded(np.random.default_rng(0)):
                built = function(**arguments)
            views: dict[Mode, Task] = {}
            for view in built if isinstance(built, tuple) else [built]:
                views.update(dict.fromkeys(view.modes, view))
            return BuiltTask(views, files_read)

        return self._cached(self._tasks, [reference, arguments], build)

    def task_of(self, job: Job) -> BuiltTask:
        """A job's task, for all the ways of learning."""
        return self.task(job.choices["task"].function, job.config)

    def view(self, job: Job) -> Task:
        """A job's task, for the job's way of learning."""
        return self.task_of(job).views[job.mode]

    def exploration(self, job: Job) -> Exploration:
        """A job's exploration, with the values of its keys."""
        definition = exploration_definition(job.choices["exploration"], self.code)
        values = section(job.config, "exploration")
        simulator = simulator_of(self.view(job))
        observation_size = simulator.observation_size if simulator else 0
        return definition.build(job.config["exploration"], values, job.mode, observation_size)

    def target(self, job: Job) -> Target:
        """A job's target, with the values of its keys."""
        definition = target_definition(job.choices["target"], self.code)
        return definition.build(job.config["target"], section(job.config, "target"))

    def setup(self, job: Job) -> Setup | SimulatedSetup | SeriesSetup:
        """All of a prediction job but its learner."""
        view = self.view(job)

        def build() -> Setup | SimulatedSetup | SeriesSetup:
            shared = (_task_options(job), self.exploration(job), self.target(job), job.uses_numpy)
            if isinstance(view, SimulatedPrediction):
                return SimulatedSetup(view, *shared)
            if isinstance(view, SeriesPrediction):
                return SeriesSetup(view, *shared)
            assert isinstance(view, PredictionTask)
            return Setup(view, *shared)

        key: list[object] = [job.uses_numpy]
        for group in ("task", "exploration", "target"):
            key += [job.config[group], job.choices[group].function, section(job.config, group)]
        return self._cached(self._setups, key, build)

    def _cached(self, cache: SizedCache[Built], key: object, build: Callable[[], Built]) -> Built:
        with self.lock, collected_notices() as notices:
            built = cache.get(repr(key), build)
            self._notices += [notice for notice in notices if notice not in self._notices]
        return built

    def _problem_with_own_metrics(self, job: Job) -> Problem:
        choice = job.choices["learner"]
        learner = Learner(
            name=job.config["learner"],
            function=self.code.function(choice.function),
            parameters=tuple(job.parameters),
            step_sizes={name: tuple(factors) for name, factors in choice.step_sizes.items()},
            refuses=tuple(choice.refuses),
        )
        values = {part.name: job.config[part.name] for part in fields(RunOptions)}
        options = replace(RunOptions(**values), metrics=job.metrics_key)
        asked = options.metrics or []
        own_metrics = {reference: self.code.function(reference) for reference in job.own_metrics}
        if own_metrics:
            built_in_metrics = [name for name in asked if name not in own_metrics]
            options = replace(options, metrics=built_in_metrics or None)
        problem = sized_problem(partial(self._problem, job, options), learner, self.target(job).n)
        return with_own_metrics(problem, asked, own_metrics, job.choice_name("learner"))

    def _problem(self, job: Job, options: RunOptions, learner: Learner) -> Problem:
        network = None
        if "network" in job.config:
            network = Network(**section(job.config, "network"))
        view = self.view(job)
        if not isinstance(view, ControlTask):
            scales_rewards = bool(job.config.get("agent.scale_rewards"))
            return Prediction(self.setup(job), learner, options, network, scales_rewards=scales_rewards)
        return Control(
            task=view,
            task_options=_task_options(job),
            exploration=self.exploration(job),
            target=self.target(job),
            learner=learner,
            agent=AgentOptions(**section(job.config, "agent")),
            options=options,
            mode=job.mode,
            network=network,
        )


def exploration_definition(choice: Choice, code: Code) -> ExplorationDefinition:
    """An exploration before its keys have values. It tells which keys it has, and where it fits."""
    functions = [code.function(choice.function)]
    if choice.continuous:
        functions.append(code.function(choice.continuous))
    return ExplorationDefinition(functions, choice.declared, choice.scheduled, choice.fixed)


def target_definition(choice: Choice, code: Code) -> TargetDefinition:
    """A target before its keys have values."""
    return TargetDefinition(code.function(choice.function), choice.declared, choice.learns_about)


def _task_arguments(config: Values) -> Values:
    """The arguments of a task's function. Each `task.kwargs.NAME` is an entry of its argument `kwargs`."""
    arguments = {}
    kwargs = {}
    for name, value in section(config, "task").items():
        if name.startswith("kwargs."):
            kwargs[name.removeprefix("kwargs.")] = as_typed(value)
        elif name not in _COMMON_TASK_KEYS:
            arguments[name] = value
    if kwargs:
        arguments["kwargs"] = kwargs
    return arguments


def _task_options(job: Job) -> TaskOptions:
    return TaskOptions(**{name: job.config[f"task.{name}"] for name in _COMMON_TASK_KEYS})
