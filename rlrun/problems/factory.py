"""Gives each job its problem, and completes the job with what that problem tells."""

from dataclasses import asdict, replace

from rlrun.errors import InputError
from rlrun.files import digest
from rlrun.job import Cost, Job, MetricFacts
from rlrun.problems.build import Builder
from rlrun.problems.cache import SizedCache
from rlrun.problems.digests import Digests
from rlrun.provenance.code import Code
from rlrun.training.measures.recorder import MAX_UPDATES
from rlrun.training.problem import Problem


class ProblemFactory:
    """The problems of one command. Only the latest stay in memory, and the others are built again when needed."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.builder = Builder(code)
        self.digests = Digests(self.builder)
        self._problems: SizedCache[Problem] = SizedCache()

    def problem(self, job: Job) -> Problem:
        """A job's problem. If the job has been completed, the problem must come out as it did then."""

        def build() -> Problem:
            problem = self.builder.new_problem(job)
            if job.key:
                self._refuse_if_changed(job, problem)
            return problem

        functions = [choice.function for choice in job.choices.values()]
        with self.builder.lock:
            return self._problems.get(repr([job.config, job.metrics_key, functions]), build)

    def completed(self, job: Job, fresh_runs: int | None) -> Job:
        """Check a job's settings, and fill in its metrics, digests and key.

        `fresh_runs=None` means as many as runs, for a winner that was chosen among several settings.
        """
        problem = self.problem(replace(job, key=""))
        problem.check(job.settings)
        reruns_only_if_chosen = fresh_runs is None and problem.can_be_fresh
        if fresh_runs is None:
            fresh_runs = job.runs
        metrics = {}
        for name, metric in problem.metrics.items():
            metrics[name] = MetricFacts(metric.label, metric.higher_is_better, metric.is_error)
        job = replace(
            job,
            fresh_runs=fresh_runs if problem.can_be_fresh else 0,
            reruns_only_if_chosen=reruns_only_if_chosen,
            unit=problem.unit,
            metrics=metrics,
            runs_per_chunk=problem.runs_per_chunk,
            cost=_cost(problem, job.runs),
            inputs=self.digests.inputs(job),
            digests=self.digests.of(job, problem),
        )
        digests = [asdict(one) for one in job.digests]
        return replace(job, key=digest([job.identity, job.parameters, digests, list(metrics)]))

    def _refuse_if_changed(self, job: Job, problem: Problem) -> None:
        if self.digests.inputs(job) != job.inputs or self.digests.of(job, problem) != job.digests:
            raise InputError(
                "its code or input files changed after the sweep began, or its task is built at random. "
                "Repeat the command."
            )


def _cost(problem: Problem, runs: int) -> Cost:
    points = [metric.points for metric in problem.metrics.values()]
    return Cost(
        length=max(int(one[-1]) for one in points),
        curve_points=[len(one) for one in points],
        settings_per_chunk=problem.settings_per_chunk,
        kept_weights=problem.recorded_weights * min(runs, problem.recorded_runs),
        recorded_runs=problem.recorded_runs,
        is_long=bool(problem.updates >= MAX_UPDATES),
        holds_gil=problem.holds_gil,
        can_be_fresh=problem.can_be_fresh,
    )
