"""Going back to a stored run: building its job's problem again, and checking that it comes to its stored scores."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from threadpoolctl import threadpool_limits

from rlrun.errors import InputError
from rlrun.job import Job
from rlrun.provenance.variables import variables_set
from rlrun.results.compare import same_scores
from rlrun.results.dataset import Dataset
from rlrun.results.results import Results
from rlrun.seeds import Run
from rlrun.sweep.kept_code import KeptCode
from rlrun.sweep.mirror import Mirror, temporary_root
from rlrun.sweep.plan import Plan
from rlrun.sweep.repetition import Repetition
from rlrun.training.problem import Problem
from rlrun.training.training import Training, Watch
from rlrun.values import Array

Result = TypeVar("Result")

_plans: WeakKeyDictionary[Results, Plan] = WeakKeyDictionary()


class StoredRun(NamedTuple):
    """One run of one setting, with the scores that it must come to."""

    setting: Array
    run: Run
    areas: dict[str, float]  # each metric's `auc`

    @contextmanager
    def started(self, problem: Problem, watch: Watch) -> Iterator[Training]:
        """Return a context with a new training of just this run."""
        halt = np.zeros(1, bool)
        with closing(problem.start(self.setting[None], [self.run], watch, halt)) as trainings:
            yield next(trainings)

    def finish(self, training: Training) -> None:
        """Take its training to the end, and raise an error unless that gives the stored scores."""
        training.advance_to(training.course.length)
        for name, stored in self.areas.items():
            area = training.scores(name).auc[0]
            if not same_scores(area, stored):
                raise InputError(
                    f"Run {self.run.number} has an area of {stored} under {name}, and now comes to {area}. "
                    "So the code, the versions or the kind of CPU are not those that made it."
                )


def stored_run(data: Dataset, row: int, number: int) -> StoredRun:
    """Return one of the runs of the setting in a row."""
    job = data.job_of(row)
    areas = {metric: data.runs_of(row, metric, "auc")[number] for metric in job.metrics}
    return StoredRun(data.settings(row), Run(job.config["seed"], number), areas)


def remember(results: Results, plan: Plan) -> None:
    """Results that were made in this process need no folder to build their problems again."""
    _plans[results] = plan


def call_with_problem(results: Results, job: Job, function: Callable[[Problem], Result]) -> Result:
    """Call a function on a job's problem, and return what it returns.

    For results that were loaded, this runs the code that their folder keeps, in a process of its own. So the function
    and its result are pickled.
    """
    plan = _plans.get(results)
    if plan and job.command == results.manifest.commands[-1].id:
        with threadpool_limits(1), variables_set(plan.request.variables):
            return function(plan.factory.problem(job))
    if results.folder is None:
        raise InputError("These results have no folder, so only the object that rlrun.run returned has their code.")
    with temporary_root() as root:
        mirror = Mirror(results.manifest.command_of(job), results.folder.absolute(), root)
        mirror.lay_out()
        with KeptCode(mirror, [job]) as kept_code:
            return kept_code.call(_call_in_kept_code, job.key, function)


def _call_in_kept_code(repetition: Repetition, key: str, function: Callable[[Problem], Result]) -> Result:
    return function(repetition.factory.problem(repetition.jobs[key]))
