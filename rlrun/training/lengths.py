"""A learner whose state's size follows a parameter, such as `truncation`, is one problem for each of its values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from rlrun.compiler.graph.learner import TARGET_N
from rlrun.compiler.graph.update import Update
from rlrun.seeds import Run
from rlrun.training.measures.scores import Scores
from rlrun.training.problem import Learner, Outcome, Problem
from rlrun.values import Array, Range, checked

Length = Annotated[int, Range(0, 1000)]  # each entry is a few instructions to compile
_TYPICAL_LENGTH = 2


def sized_problem(build: Callable[[Learner], Problem], learner: Learner, n: int) -> Problem:
    keys = set(Update(learner.function, learner.parameters).length_keys.values())
    if TARGET_N in keys:
        learner = replace(learner, lengths={TARGET_N: checked(f"With learner={learner.name}, {TARGET_N}", n, Length)})
    parameters = [name for name in learner.parameters if name in keys]
    problem: Any = _ByLengths(build, learner, parameters) if parameters else build(learner)
    return problem


class _ByLengths:
    """What does not depend on the setting is that of a typical length."""

    def __init__(self, build: Callable[[Learner], Problem], learner: Learner, keys: list[str]) -> None:
        self._build, self._learner, self._keys = build, learner, keys
        self._columns = [learner.parameters.index(key) for key in keys]
        self._problems: dict[tuple[float, ...], Problem] = {}
        self._typical = self._problem([_TYPICAL_LENGTH] * len(keys))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._typical, name)

    def _problem(self, values: Any) -> Problem:
        if (key := tuple(values)) not in self._problems:
            lengths = {name: checked(name, value, Length) for name, value in zip(self._keys, values, strict=True)}
            self._problems[key] = self._build(replace(self._learner, lengths={**self._learner.lengths, **lengths}))
        return self._problems[key]

    def _groups(self, settings: Array) -> list[tuple[Problem, Array]]:
        """Each problem, with the rows of its settings."""
        lengths = settings[:, self._columns]
        return [(self._problem(one), np.flatnonzero((lengths == one).all(1))) for one in np.unique(lengths, axis=0)]

    def check(self, settings: Array) -> None:
        for problem, rows in self._groups(settings):
            problem.check(settings[rows])

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        groups = self._groups(settings)
        order = np.argsort(np.concatenate([rows for _, rows in groups]))
        for outcomes in zip(*(problem.run(settings[rows], runs, halt) for problem, rows in groups), strict=True):
            scores = {}
            for name in self._typical.metrics:
                parts = zip(*(one.scores[name] for one in outcomes), strict=True)
                scores[name] = Scores(*(np.concatenate(part)[order] for part in parts))
            yield Outcome(scores, np.concatenate([one.diverged for one in outcomes])[order])

    def states(self, setting: Array, run: Run, halt: Array) -> Iterator[dict[str, Array]]:
        return self._problem(setting[self._columns]).states(setting, run, halt)

    def inspect(self, setting: Array, runs: int, halt: Array) -> dict[str, Array]:
        return self._problem(setting[self._columns]).inspect(setting, runs, halt)
