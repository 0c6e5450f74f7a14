"""A learner whose state's size follows a parameter, such as `truncation`, is one problem for each of its values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from rlrun.compiler.graph.learner import TARGET_N
from rlrun.compiler.graph.update import Update
from rlrun.seeds import Run
from rlrun.training.measures.scores import Scores
from rlrun.training.problem import Learner, Outcome, Problem, ProblemWrapper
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

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        groups = self._groups(settings)
        order = np.argsort(np.concatenate([group.rows for group in groups]))
        by_group = [group.problem.run(settings[group.rows], runs, halt) for group in groups]
        for outcomes in zip(*by_group, strict=True):
            yield _joined(outcomes, order)

    def states(self, setting: Array, run: Run, halt: Array) -> Iterator[dict[str, Array]]:
        return self._problem(setting[self._columns]).states(setting, run, halt)

    def inspect(self, setting: Array, runs: int, halt: Array) -> dict[str, Array]:
        return self._problem(setting[self._columns]).inspect(setting, runs, halt)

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


def _joined(outcomes: Sequence[Outcome], order: Array) -> Outcome:
    """The groups' outcomes in one run, with the settings back in their first order."""
    scores = {}
    for name in outcomes[0].scores:
        parts = [outcome.scores[name] for outcome in outcomes]
        scores[name] = Scores(
            curve=np.concatenate([part.curve for part in parts])[order],
            auc=np.concatenate([part.auc for part in parts])[order],
            final=np.concatenate([part.final for part in parts])[order],
        )
    diverged = np.concatenate([outcome.diverged for outcome in outcomes])[order]
    return Outcome(scores, diverged)
