"""The whole plan of a command, checked before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from rlrun.config.expand import Expansion
from rlrun.config.options import Options
from rlrun.config.output import OUTPUT_KEYS, OutputOptions
from rlrun.config.request import Request
from rlrun.config.resolve import Resolver
from rlrun.errors import Conflict, InputError
from rlrun.job import Job
from rlrun.problems.factory import ProblemFactory
from rlrun.results.checks import Check
from rlrun.results.fields import refuse_unknown
from rlrun.results.views import View
from rlrun.sweep.size import Size, size_of
from rlrun.values import Values, checked


@dataclass(frozen=True)
class Plan:
    """A command's completed jobs, and all that it takes to run them."""

    request: Request
    keys: Values  # the user's, less those that have no effect
    output: OutputOptions
    jobs: list[Job]
    notices: list[str]
    options: Options
    factory: ProblemFactory

    @property
    def size(self) -> Size:
        """How much work and storage it is."""
        return size_of(self.jobs, lists_all=self.output.curves == "all", is_study=bool(self.request.study))


def make_plan(request: Request) -> Plan:
    """Resolve a request into jobs, build each one's problem, and refuse whatever could not run."""
    try:
        with threadpool_limits(1):  # the last digits of exact answers would depend on BLAS's number of threads
            plan = _planned(request)
    except MemoryError as error:
        raise InputError(
            f"There is not enough memory to plan this command. Use a smaller task or fewer features. {error}".strip()
        ) from error
    plan.size.refuse_if_too_large()
    _refuse_unknown_in_study(plan)
    _refuse_ranking_without_direction(plan)
    return plan


def _planned(request: Request) -> Plan:
    options = Options(request.catalog)
    factory = ProblemFactory(options.code)
    sweeps = request.sweeps()
    resolver = Resolver(sweeps, options, factory.builder, request.constants)
    gave_way = []
    while True:  # once, unless a default has to give way
        expansion = resolver.resolve()
        output = _output_options(request, expansion)
        key_notices = expansion.usage.judge(sweeps)
        completion = _Completion(factory)
        try:
            for job in expansion.jobs:
                completion.add(job, output.fresh_runs)
            break
        except Conflict as conflict:
            gave_way.append(_give_way(resolver, job, conflict))

    notices = [*request.notices, *gave_way, *key_notices, *completion.notices()]
    if output.fresh_runs:
        notices += _notices_on_logs(completion.jobs, output.fresh_runs)
    keys = {key: value for key, value in request.keys.items() if not expansion.usage.is_unused(key)}
    return Plan(request, keys, output, completion.jobs, list(dict.fromkeys(notices)), options, factory)


class _Completion:
    """Completes jobs one by one, and keeps what their problems have to say. The problems themselves may be large."""

    def __init__(self, factory: ProblemFactory) -> None:
        self._factory = factory
        self._jobs: dict[str, Job] = {}  # by their keys
        self._notices: list[str] = []
        self._unknown_metrics: list[tuple[Job, str, str]] = []  # with each metric's name and the complaint

    @property
    def jobs(self) -> list[Job]:
        return list(self._jobs.values())

    def add(self, job: Job, fresh_runs: int | None) -> None:
        job = self._factory.completed(job, fresh_runs)
        problem = self._factory.problem(job)
        self._jobs[job.key] = job
        self._notices += problem.notices
        self._unknown_metrics += [(job, name, complaint) for name, complaint in problem.unknown_metrics.items()]

    def notices(self) -> list[str]:
        """Refuses a metric that no job has. One that only some lack, such as a learner's own, gets a notice."""
        notices = []
        for job, name, complaint in self._unknown_metrics:
            if not any(name in other.metrics for other in self._jobs.values()):
                raise InputError(complaint)
            notices.append(f"There is no {name} for {job.choice_name('learner')} on {job.choice_name('task')}.")
        return notices + self._notices


def _notices_on_logs(jobs: Sequence[Job], fresh_runs: int) -> list[str]:
    """Refuses fresh runs that no job can have. If only some jobs cannot, that gets a notice."""
    logged = [job for job in jobs if not job.cost.can_be_fresh]
    reason = "all runs follow the same log or series, and new seeds would change nothing"
    if len(logged) == len(jobs):
        raise InputError(f"fresh_runs={fresh_runs} can have no effect: {reason}. Leave it out.")
    return [f"{job.choice_name('task')} gets no fresh runs where {reason}." for job in logged]


def _give_way(resolver: Resolver, job: Job, conflict: Conflict) -> str:
    """Withdraw the defaults that cause a conflict, and return the notice. If the user asked for both sides, refuse."""
    withdrawn = resolver.give_way(job, conflict)
    if not withdrawn:
        raise conflict
    keys = ", ".join(f"{key}={value}" for key, value in withdrawn.items())
    who = f"{job.choice_name('learner')} on {job.choice_name('task')}"
    return f"{conflict.reason} So {who} runs without these defaults: {keys}."


def _output_options(request: Request, expansion: Expansion) -> OutputOptions:
    values = {}
    for name, value in request.output_keys().items():
        if isinstance(value, list):
            raise InputError(f"{name} cannot be swept. Give it one value.")
        values[name] = checked(name, expansion.common_value(name, value), OUTPUT_KEYS[name].annotation)
    return OutputOptions(**values)


def _refuse_unknown_in_study(plan: Plan) -> None:
    """A figure or check with a mistyped key would show nothing, and only after all the work."""
    study = plan.request.study
    own_keys = plan.keys.keys() & plan.request.job_keys.keys()
    if study is None or own_keys - {"runs", "seed", "steps", "episodes"}:  # those may take away what they name
        return
    for name, fields in study.figures.items():
        _refuse_unknown_in(View(**fields), plan.jobs, f"{study.name}, figure {name}")
    for fields in study.checks:
        _refuse_unknown_in(Check(**fields), plan.jobs, f"{study.name}, check {fields['name']}")


def _refuse_unknown_in(entry: View | Check, jobs: Sequence[Job], place: str) -> None:
    try:
        refuse_unknown(jobs, entry.keys, [entry.metric] if entry.metric else [])
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _refuse_ranking_without_direction(plan: Plan) -> None:
    if sum(len(job.settings) for job in plan.jobs) == 1:
        return
    for job in plan.jobs:
        first = next(iter(job.metrics))
        if job.metrics[first].higher_is_better is None:
            raise InputError(
                f"{first} cannot rank the settings, as the rewards of {job.choice_name('task')} do not say whether "
                f"more or less is better. The first metric ranks, so use 'metrics=[return,{first}]'."
            )
