"""The part of a prediction problem that no learner affects: trajectories, features and exact answers."""

from functools import cached_property
from pathlib import Path

import numpy as np

from rlrun.engine.layout import ROW_FIELDS
from rlrun.errors import InputError
from rlrun.exploration.rules import Exploration
from rlrun.prediction.behavior import Behavior
from rlrun.prediction.clock import Clock
from rlrun.prediction.course import Course, Tables
from rlrun.prediction.measures import triangle
from rlrun.prediction.stream import Questions, stream
from rlrun.problem import MOST_STEPS, RunOptions
from rlrun.seeds import Purpose, Run
from rlrun.targets.rules import Target
from rlrun.tasks.features import Features
from rlrun.tasks.model import END
from rlrun.tasks.task import PredictionTask, TaskOptions
from rlrun.values import Array


class Setup:
    def __init__(self, task: PredictionTask, options: TaskOptions, exploration: Exploration, target: Target) -> None:
        if options.max_steps is not None:
            raise InputError("task.max_steps is for control. In prediction, steps or episodes sets a run's length.")
        self.task, self.n = task, target.n
        self.features = Features(options.features, task.feature_sets, task.model)
        self.behavior = Behavior(task, exploration.schedule)
        self.log = self.behavior.read(Path(options.log)) if options.log else None
        self.questions = Questions.of(task)
        self.error_d = task.d if options.weighting == "visits" else np.ones(len(task.d))
        if not all((self.error_d[answer.states] * answer.interest).any() for answer in task.answers):
            raise InputError(
                f"{task.source}: every state that is visited has interest 0, so there is no error to measure."
            )
        self.ends_per_step = task.d @ (task.behavior * task.model.expectation(task.model.next_state == END)).sum(axis=1)
        if self.behavior.schedule.by_episode and self.ends_per_step == 0:
            raise InputError("This task never ends, so a schedule cannot count episodes. Use exploration.decay_steps.")
        self._tables: dict[tuple[object, ...], Tables] = {}

    def length(self, options: RunOptions) -> int:
        """How many steps or episodes a run has."""
        unit, asked = ("episodes", options.episodes) if options.episodes else ("steps", options.steps)
        if self.log is not None:
            ends = (self.log.next_state == END) | self.log.truncated
            logged = int(ends.sum()) if options.episodes else len(ends)
            if (asked or 0) > logged:
                raise InputError(f"{unit}={asked}, but the log has only {logged:,}. Use at most {unit}={logged}.")
            return asked or logged
        if asked is None:
            raise InputError("Give steps or episodes.")
        if options.episodes and self.ends_per_step == 0:
            raise InputError("This task never ends, so it has no episodes to count. Use steps.")
        if options.episodes and asked / self.ends_per_step > MOST_STEPS:
            raise InputError(f"{asked:,} episodes would take more than the limit of {MOST_STEPS:,} steps.")
        return asked

    @property
    def runs_differ(self) -> bool:
        draws_weights = [self.task.initial(1, Run(0, number).generator(Purpose.WEIGHTS)) for number in (0, 1)]
        return self.log is None or self.features.vary or draws_weights[0] != draws_weights[1]

    @cached_property
    def emphasis(self) -> list[Array] | None:
        """m for the behaviour and the n in use."""
        d = self.behavior.d
        return None if d is None else [answer.emphasis(d, self.n) for answer in self.task.answers]

    def course(self, run: Run, clock: Clock, measures: tuple[str, ...], emphasis: bool, drop_unseen: bool) -> Course:
        trajectory = self.log
        if trajectory is None:
            steps, episodes = (None, clock.length) if clock.by_episode else (clock.length, None)
            trajectory = self.behavior.sample(run.generator(Purpose.TRAJECTORY), steps, episodes, self.n)
        events = stream(self.questions, trajectory, clock.ticks_of(trajectory), self.n)
        key = (measures, emphasis, drop_unseen)
        if (tables := self._tables.get(key)) is None:
            tables = self._make_tables(self.features.of(run), *key)
            if not self.features.vary:
                self._tables[key] = tables
        return Course(events, tables, self.task.initial(self.features.count, run.generator(Purpose.WEIGHTS)))

    def seen_features(self, features: Array) -> list[Array]:
        seen = [features[member[:-1]].any(axis=0) for member in self.questions.member]
        return [np.flatnonzero(one) if one.any() else np.arange(1) for one in seen]

    def _make_tables(self, features: Array, measures: tuple[str, ...], emphasis: bool, drop_unseen: bool) -> Tables:
        answers = self.task.answers
        kept = self.seen_features(features) if drop_unseen else [np.arange(features.shape[1])] * len(answers)
        widest = max(map(len, kept))
        rows = np.zeros((len(answers), len(features) + 1, len(ROW_FIELDS) + widest))
        triangles = np.zeros((len(answers), len(measures), (widest + 1) ** 2))
        facts = dict(zip(ROW_FIELDS, np.moveaxis(rows, 2, 0), strict=False))
        facts["interest"][:, :-1] = 1 if self.task.interest is None else self.task.interest
        facts["xi_zero"][:], facts["xi_max"][:] = self.behavior.xi
        for q, (answer, columns) in enumerate(zip(answers, kept, strict=True)):
            rows[q, :-1, len(ROW_FIELDS) : len(ROW_FIELDS) + len(columns)] = features[:, columns]
            if emphasis and self.emphasis:
                facts["exact_emphasis"][q, answer.states] = self.emphasis[q]
            for index, measure in enumerate(measures):
                R = triangle(measure, features[:, columns], answer, self.error_d)
                triangles[q, index, : R.size] = R.ravel()
        return Tables(kept, rows, triangles)
