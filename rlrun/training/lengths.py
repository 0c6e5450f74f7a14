"""A learner whose state's size follows a parameter, such as `truncation`, is one problem for each of its values."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from rlrun.compiler.graph.learner import TARGET_N
from rlrun.compiler.graph.update import Update
from rlrun.seeds import Run
from rlrun.training.problem import Learner, Problem, ProblemWrapper
from rlrun.training.training import Training, Watch
from rlrun.values import Array, Range, checked

Length = Annotated[int, Range(0, 1000)]  # each entry is a few instructions to compile
_TYPICAL_LENGTH = 2


def sized_problem(build: Callable[[Learner], Problem], learner: Learner, n: int) -> Problem:
    """Return the problem that `build` makes of the learner, once its lists have their lengths. `n` is target.n."""
    length_keys = set(Update(learner.function, learner.parameters).length_keys.values())
    if TARGET_N in length_keys:
        length = checked(f"With learner={learner.name}, {TARGET_N}", n, Length)
        learner = replace(learner, lengths={TARGET_N: length})
    parameters = [name for name in learner.parameters if name in length_keys]
    if parameters:
        return _ByLengths(build, learner, parameters)
    return build(learner)


class _Group(NamedTuple):
    """The settings that have the same lengths."""

    problem: Problem
    rows: Array


class _ByLengths(ProblemWrapper):
    """Hands each setting to the problem of its lengths. All else is that of a problem of typical lengths."""

    def __init__(self, build: Callable[[Learner], Problem], learner: Learner, keys: list[str]) -> None:
        self._build = build
        self._learner = learner
        self._keys = keys
        self._columns = [learner.parameters.index(key) for key in keys]
        self._problems: dict[tuple[float, ...], Problem] = {}
        super().__init__(self._problem(np.full(len(keys), _TYPICAL_LENGTH)))

    def check(self, settings: Array) -> None:
        for group in self._groups(settings):
            group.problem.check(settings[group.rows])

    def start(self, settings: Array, runs: Sequence[Run], watch: Watch, halt: Array) -> Generator[Training, None, None]:
        for group in self._groups(settings):
            with closing(group.problem.start(settings[group.rows], runs, watch, halt)) as trainings:
                for training in trainings:
                    training.parts = [part._replace(rows=group.rows[part.rows]) for part in training.parts]
                    yield training

    def _problem(self, values: Array) -> Problem:
        """The problem for these values of the keys. Each is built once."""
        key = tuple(values)
        if key not in self._problems:
            lengths = dict(self._learner.lengths)
            for name, value in zip(self._keys, values, strict=True):
                lengths[name] = checked(name, value, Length)
            self._problems[key] = self._build(replace(self._learner, lengths=lengths))
        return self._problems[key]

    def _groups(self, settings: Array) -> list[_Group]:
        lengths = settings[:, self._columns]
        groups = []
        for values in np.unique(lengths, axis=0):
            rows = np.flatnonzero((lengths == values).all(axis=1))
            groups.append(_Group(self._problem(values), rows))
        return groups
