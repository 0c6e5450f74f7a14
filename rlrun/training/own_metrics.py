"""Users' metrics of the weights. Each is a Python function whose arguments are named after fields of the state."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, cast

import numpy as np

from rlrun.errors import InputError, blame, nearest
from rlrun.job import metric_name
from rlrun.seeds import Run
from rlrun.training.measures.scores import Scores, final_count
from rlrun.training.problem import Metric, Outcome, Problem
from rlrun.values import Array

Function = Callable[..., Any]


def with_own_metrics(
    problem: Problem, asked: Sequence[str], functions: Mapping[str, Function], final_share: float, learner: str
) -> Problem:
    """`asked` has all the metrics in their order, and `functions` those that are the user's."""
    if not functions:
        return problem
    names = [metric_name(one) for one in dict.fromkeys(asked)]
    if len(set(names)) < len(names):
        raise InputError(f"Two of metrics={list(asked)} have the same name. Rename one.")
    usable = {}
    for reference, function in functions.items():
        name = metric_name(reference)
        if lacking := [field for field in _fields_read(function) if field not in problem.fields]:
            problem.unknown_metrics[name] = (
                f"The metric {name} reads {lacking[0]}, which is no field of {learner}. "
                + nearest(lacking[0], problem.fields)
            )
        else:
            usable[name] = function
    built_in = [name for name in problem.metrics if name in asked]
    if not (kept := [name for name in names if name in usable or name in built_in]):
        raise InputError(next(iter(problem.unknown_metrics.values())))
    return cast(Problem, _WithOwnMetrics(problem, kept, usable, final_share))


def _fields_read(function: Function) -> list[str]:
    return [name for name, one in inspect.signature(function).parameters.items() if one.default is one.empty]


class _WithOwnMetrics:
    """It plays each run a second time, and stops at every point. So the other metrics keep all their digits."""

    def __init__(self, problem: Problem, names: list[str], functions: dict[str, Function], final_share: float) -> None:
        self._problem, self._functions, self._final_share = problem, functions, final_share
        self._fields = {name: _fields_read(function) for name, function in functions.items()}
        self.metrics = {
            name: Metric(name, problem.points) if name in functions else problem.metrics[name] for name in names
        }

    def __getattr__(self, name: str) -> Any:
        return getattr(self._problem, name)

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        points = self._problem.points
        for run, (scores, diverged) in zip(runs, self._problem.run(settings, runs, halt), strict=True):
            curves = {name: np.full((len(settings), len(points)), np.inf) for name in self._functions}
            for row, setting in enumerate(settings):
                for point, state in enumerate(self._problem.states(setting, run, halt)):
                    if halt[0] or (diverged[row] and not np.isfinite(state["w"]).all()):
                        break
                    for name, curve in curves.items():
                        curve[row, point] = self._value(name, state)
            # Where runs count episodes, only one that made no update has no score.
            learned_nothing = np.isnan(next(iter(scores.values())).auc) & (self._problem.unit == "episode")
            for name, curve in curves.items():
                with np.errstate(all="ignore"):
                    auc, final = curve.mean(1), curve[:, -final_count(len(points), self._final_share) :].mean(1)
                auc[learned_nothing] = final[learned_nothing] = np.nan
                scores[name] = Scores(curve, np.where(diverged, np.inf, auc), np.where(diverged, np.inf, final))
            yield Outcome({name: scores[name] for name in self.metrics}, diverged)

    def _value(self, name: str, state: Mapping[str, Array]) -> float:
        """The mean over the target policies or the members."""
        function, values = self._functions[name], []
        for row in range(len(state["w"])):
            if lacking := [field for field in self._fields[name] if field not in state]:
                raise InputError(f"The metric {name} reads {lacking[0]}, which has no effect here and is not kept.")
            try:
                with np.errstate(all="ignore"):
                    value = function(**{field: state[field][row].copy() for field in self._fields[name]})
            except Exception as error:
                raise blame(error, function.__code__.co_filename) from error
            if not isinstance(value, Real | np.bool_):
                raise InputError(f"The metric {name} must return one number, not {type(value).__name__}.")
            values.append(float(value))
        return sum(values) / len(values)
