"""Users' metrics. Each is a Python function whose arguments are named after what it reads of a `Snapshot`."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from rlrun.errors import InputError, blame, nearest
from rlrun.job import metric_name
from rlrun.seeds import Run
from rlrun.signatures import signature
from rlrun.training.problem import Metric, Problem, ProblemWrapper
from rlrun.training.snapshot import VALUE_INPUTS, Snapshot
from rlrun.training.training import Training, Watch
from rlrun.values import Array

Function = Callable[..., object]


def with_own_metrics(
    problem: Problem, asked: Sequence[str], functions: Mapping[str, Function], learner: str
) -> Problem:
    """Return the problem with the user's metrics beside its own.

    `asked` has all the metrics in their order, and `functions` has the user's, by their `module.function`.
    """
    if not functions:
        return problem
    names = [metric_name(reference) for reference in dict.fromkeys(asked)]
    if len(set(names)) < len(names):
        raise InputError(f"Two of metrics={list(asked)} have the same name. Rename one.")

    usable = {}
    for reference, function in functions.items():
        metric = _OwnMetric(metric_name(reference), function, problem.fields)
        complaint = _why_unusable(metric, problem, learner)
        if complaint:
            problem.unknown_metrics[metric.name] = complaint
        else:
            usable[metric.name] = metric

    built_in = [name for name in problem.metrics if name in asked]
    kept = [name for name in names if name in usable or name in built_in]
    if not kept:
        complaints = list(problem.unknown_metrics.values())
        raise InputError(complaints[0])
    return _WithOwnMetrics(problem, kept, usable)


class _OwnMetric:
    """A user's function, with the inputs that it `reads`: those of its arguments that have no default."""

    def __init__(self, name: str, function: Function, fields: Sequence[str]) -> None:
        self.name = name
        self.function = function
        self._fields = fields
        arguments = signature(function).parameters.values()
        self.reads = [argument.name for argument in arguments if argument.default is argument.empty]

    def __call__(self, snapshot: Snapshot) -> float:
        """Return the function's mean over the snapshot's rows, which are target policies or weight sets."""
        inputs = {name: self._input(name, snapshot) for name in self.reads}
        rows = min((len(array) for array in inputs.values()), default=1)
        values = [self._value_of_row(inputs, row) for row in range(rows)]
        return sum(values) / len(values)

    def _input(self, name: str, snapshot: Snapshot) -> Array:
        """A field of the state wins, if the learner has one called `values`, say."""
        if name not in self._fields:
            return getattr(snapshot, name)
        if name not in snapshot.fields:
            raise InputError(f"The metric {self.name} reads {name}, which has no effect here and is not kept.")
        return snapshot.fields[name]

    def _value_of_row(self, inputs: Mapping[str, Array], row: int) -> float:
        arguments = {name: array[row].copy() for name, array in inputs.items()}
        try:
            with np.errstate(all="ignore"):
                value = self.function(**arguments)
        except Exception as error:
            raise blame(error, self.function.__code__.co_filename) from error
        if not isinstance(value, Real | np.bool_):
            raise InputError(f"The metric {self.name} must return one number, not {type(value).__name__}.")
        return float(value)


def _why_unusable(metric: _OwnMetric, problem: Problem, learner: str) -> str | None:
    for name in metric.reads:
        if name in problem.fields:
            continue
        if name not in VALUE_INPUTS:
            choices = nearest(name, [*problem.fields, *VALUE_INPUTS])
            return f"The metric {metric.name} reads {name}, which is no field of {learner}. {choices}"
        if problem.why_no_true_values:
            return f"The metric {metric.name} reads {name}, but {problem.why_no_true_values}."
    return None


class _WithOwnMetrics(ProblemWrapper):
    """Its trainings stop at every point to call the user's functions. That changes no digit of the other metrics."""

    def __init__(self, inner: Problem, names: list[str], own: dict[str, _OwnMetric]) -> None:
        super().__init__(inner)
        self._own = own
        self.metrics = {}
        for name in names:
            self.metrics[name] = Metric(name, inner.points) if name in own else inner.metrics[name]

    def start(self, settings: Array, runs: Sequence[Run], watch: Watch, halt: Array) -> Generator[Training, None, None]:
        return self.inner.start(settings, runs, replace(watch, own_metrics=self._own), halt)
