"""A learner on a prediction task."""

from collections.abc import Iterator, Sequence

import numpy as np

from rlrun.engine.forms import Forms
from rlrun.engine.lanes import MOST_FEATURES, TILE
from rlrun.errors import InputError
from rlrun.learners.contract import Role
from rlrun.prediction.clock import Clock
from rlrun.prediction.course import Course
from rlrun.prediction.inspection import inspect_prediction
from rlrun.prediction.measures import MEASURES
from rlrun.prediction.setup import Setup
from rlrun.prediction.snapshots import run_each
from rlrun.prediction.tiled import run_tiles
from rlrun.problem import Learner, Metric, Outcome, RunOptions
from rlrun.seeds import Run
from rlrun.values import Array

EMPHASIS = "emphasis_error"
_NO_EMPHASIS = (
    "the exact emphasis needs one state distribution, and this behaviour has none. Keep ε constant and above 0"
)
_CHUNK_STEPS = 10**6  # of one setting; a few seconds for a chunk of settings
_MOST_MATRIX_FEATURES = 2_000


class Prediction:
    def __init__(self, setup: Setup, learner: Learner, options: RunOptions, early_stop: bool = True) -> None:
        self.setup, self.learner, self.options, self.early_stop = setup, learner, options, early_stop
        rule = learner.rule(options)
        absent = {EMPHASIS: f"learner={learner.name} does not estimate the emphasis"} if not rule.emphasis_field else {}
        if setup.behavior.d is None:
            absent = {EMPHASIS: _NO_EMPHASIS} | absent
        names = options.chosen_metrics(["rmsve", EMPHASIS], [*MEASURES, EMPHASIS], absent)
        self.notices = [
            f"There is no {name}: {why}." for name, why in absent.items() if name in (options.metrics or ())
        ]
        self.forms = Forms(learner.rule(options, EMPHASIS in names), options.engine == "numpy")
        self.fingerprint = self.forms.fingerprint
        self.clock = Clock(options, setup.length(options), only_at_points=rule.solves)
        self.unit = "episode" if self.clock.by_episode else "step"
        points = self.clock.points
        self.metrics = {
            name: Metric("Emphasis error", points[points > 0])
            if name == EMPHASIS
            else Metric(MEASURES[name][0], points)
            for name in names
        }
        # RMSVE is always measured, and first, since it decides what counts as diverged.
        self.measures = tuple(name for name in MEASURES if name == "rmsve" or name in names)
        self.needs_emphasis = EMPHASIS in names or self.forms.plain or self.forms.program.reads("t.exact_emphasis")
        self._choose_form()
        self.steps = self.clock.length / (setup.ends_per_step or 1) if self.clock.by_episode else self.clock.length
        self.runs_per_chunk = int(np.clip(_CHUNK_STEPS // self.steps, 1, 200))
        self.settings_per_chunk = 5 * TILE if self.in_lanes else 4
        self.can_be_fresh = setup.log is None
        self._refuse_misfits()

    def _choose_form(self) -> None:
        setup, engine = self.setup, self.options.engine
        fits = Role.MATRIX not in self.forms.rule.roles.values() and not self.forms.rule.solves
        self.in_lanes = self.drops_unseen = False
        if fits and engine in ("auto", "lanes"):
            # A log can end on a state outside a question, whose features that question then does see.
            self.drops_unseen = (
                setup.log is None and not setup.features.vary and self.forms.program.ignores_unseen_features
            )
            count = setup.features.count
            if self.drops_unseen and len(setup.task.questions) > 1:
                count = max(map(len, setup.seen_features(setup.features.of(Run(0, 0)))))
            self.in_lanes = count <= MOST_FEATURES
        if engine == "lanes" and not self.in_lanes:
            raise InputError(
                f"engine=lanes needs a learner with no matrix and at most {MOST_FEATURES} features. Use engine=auto."
            )

    def _refuse_misfits(self) -> None:
        setup, name = self.setup, self.learner.name
        if "several_policies" in self.learner.refuses and len(setup.task.questions) > 1:
            raise InputError(
                f"learner={name} is defined for one target policy, and this task has several. Use learner=gemetd."
            )
        if "n_step" in self.learner.refuses and setup.n > 1:
            raise InputError(f"learner={name} is defined for one-step targets. Use target=one_step, or learner=gemetd.")
        if setup.behavior.d is None and not self.forms.plain and self.forms.program.reads("t.exact_emphasis"):
            raise InputError(f"learner={name} cannot run here: {_NO_EMPHASIS}.")
        if Role.MATRIX in self.forms.rule.roles.values() and setup.features.count > _MOST_MATRIX_FEATURES:
            raise InputError(f"learner={name} keeps a matrix, so it takes at most {_MOST_MATRIX_FEATURES:,} features.")

    def check(self, settings: Array) -> None:
        if self.setup.n > 1:
            alternative = "target=one_step, or a learner with no trace: gemetd, or td or a gradient learner at lmbda=0"
            self.learner.refuse_traces(self.forms.program, settings, f"target.n={self.setup.n}", alternative)

    def course(self, run: Run, in_lanes: bool = False) -> Course:
        return self.setup.course(run, self.clock, self.measures, self.needs_emphasis, in_lanes and self.drops_unseen)

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        return (self._run(settings, run, halt) for run in runs)

    def _run(self, settings: Array, run: Run, halt: Array) -> Outcome:
        course, clock = self.course(run, self.in_lanes), self.clock
        with np.errstate(all="ignore"):
            if self.in_lanes:
                every_step = self.setup.n == clock.stride == 1 and not clock.by_episode
                readings = run_tiles(self.forms.program, course, clock, settings, halt, self.early_stop, every_step)
            else:
                with self.forms.array_kernel(halt) as kernel:
                    readings = run_each(kernel, self.forms.layout, course, clock, settings, halt, self.early_stop)
            scores = {
                name: clock.emphasis_scores(readings, course.events["tick"])
                if name == EMPHASIS
                else clock.error_scores(readings, self.measures.index(name), len(course.tables.kept))
                for name in self.metrics
            }
        return Outcome(scores, readings.survived < len(clock.marks))

    def inspect(self, setting: Array, runs: int, halt: Array) -> dict[str, Array]:
        return inspect_prediction(self, setting, runs, halt)
