"""Users' metrics of the weights. Each is a Python function whose arguments are named after fields of the state."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real

import numpy as np

from rlrun.errors import InputError, blame, nearest
from rlrun.job import metric_name
from rlrun.seeds import Run
from rlrun.training.measures.scores import Scores, final_count
from rlrun.training.problem import Metric, Outcome, Problem, ProblemWrapper
from rlrun.values import Array

Function = Callable[..., object]


def with_own_metrics(
    problem: Problem, asked: Sequence[str], functions: Mapping[str, Function], final_share: float, learner: str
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
        metric = _OwnMetric(metric_name(reference), function)
        lacking = [field for field in metric.fields if field not in problem.fields]
        if lacking:
            complaint = f"The metric {metric.name} reads {lacking[0]}, which is no field of {learner}. "
            problem.unknown_metrics[metric.name] = complaint + nearest(lacking[0], problem.fields)
        else:
            usable[metric.name] = metric

    built_in = [name for name in problem.metrics if name in asked]
    kept = [name for name in names if name in usable or name in built_in]
    if not kept:
        complaints = list(problem.unknown_metrics.values())
        raise InputError(complaints[0])
    return _WithOwnMetrics(problem, kept, usable, final_share)


class _OwnMetric:
    """A user's function, with the `fields` that it reads: those of its arguments that have no default."""

    def __init__(self, name: str, function: Function) -> None:
        self.name = name
        self.function = function
        arguments = inspect.signature(function).parameters.values()
        self.fields = [argument.name for argument in arguments if argument.default is argument.empty]

    def value(self, state: Mapping[str, Array]) -> float:
        """Return the function's mean over the state's rows, which are target policies or weight sets."""
        for field in self.fields:
            if field not in state:
                raise InputError(f"The metric {self.name} reads {field}, which has no effect here and is not kept.")
        values = [self._value_of_row(state, row) for row in range(len(state["w"]))]
        return sum(values) / len(values)

    def _value_of_row(self, state: Mapping[str, Array], row: int) -> float:
        arguments = {field: state[field][row].copy() for field in self.fields}
        try:
            with np.errstate(all="ignore"):
                value = self.function(**arguments)
        except Exception as error:
            raise blame(error, self.function.__code__.co_filename) from error
        if not isinstance(value, Real | np.bool_):
            raise InputError(f"The metric {self.name} must return one number, not {type(value).__name__}.")
        return float(value)


class _WithOwnMetrics(ProblemWrapper):
    """Plays each run a second time, and stops at every point. So the other metrics keep all their digits."""

    def __init__(self, inner: Problem, names: list[str], own: dict[str, _OwnMetric], final_share: float) -> None:
        super().__init__(inner)
        self._own = own
        self._final_share = final_share
        self.metrics = {}
        for name in names:
            self.metrics[name] = Metric(name, inner.points) if name in own else inner.metrics[name]

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        for run, outcome in zip(runs, self.inner.run(settings, runs, halt), strict=True):
            scores = dict(outcome.scores)
            for name, curve in self._curves(settings, run, outcome.diverged, halt).items():
                scores[name] = self._scores(curve, outcome)
            yield Outcome({name: scores[name] for name in self.metrics}, outcome.diverged)

    def _curves(self, settings: Array, run: Run, diverged: Array, halt: Array) -> dict[str, Array]:
        """Each metric's curves in one run, with a row for each setting. Points after a divergence stay infinite."""
        curves = {name: np.full((len(settings), len(self.points)), np.inf) for name in self._own}
        for row, setting in enumerate(settings):
            for point, state in enumerate(self.inner.states(setting, run, halt)):
                has_overflowed = diverged[row] and not np.isfinite(state["w"]).all()
                if halt[0] or has_overflowed:
                    break
                for name, metric in self._own.items():
                    curves[name][row, point] = metric.value(state)
        return curves

    def _scores(self, curve: Array, outcome: Outcome) -> Scores:
        tail = final_count(len(self.points), self._final_share)
        with np.errstate(all="ignore"):
            auc = curve.mean(axis=1)
            final = curve[:, -tail:].mean(axis=1)
        if self.unit == "episode":
            # Where runs count episodes, a built-in metric lacks a score only if the run made no update.
            built_in = next(iter(outcome.scores.values()))
            learned_nothing = np.isnan(built_in.auc)
            auc[learned_nothing] = np.nan
            final[learned_nothing] = np.nan
        auc[outcome.diverged] = np.inf
        final[outcome.diverged] = np.inf
        return Scores(curve, auc, final)
