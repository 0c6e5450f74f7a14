"""A learner on a prediction task."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.linear.dense import Dense
from rlrun.approximators.linear.sparse import Linear
from rlrun.approximators.network.approximator import Networks
from rlrun.approximators.network.backend import NetworkBackend
from rlrun.approximators.network.options import Network
from rlrun.approximators.shape import Shape
from rlrun.compiler.graph.lanes import MAX_FEATURES, TILE
from rlrun.compiler.graph.learner import TARGET_N
from rlrun.compiler.graph.update import MAIN, TD_ERROR, Update
from rlrun.errors import Conflict, InputError
from rlrun.job import RunOptions
from rlrun.learners.contract import ActorTransition, Role
from rlrun.modes import Mode
from rlrun.seeds import Purpose, Run
from rlrun.tasks.features.observations import Observations
from rlrun.training.crosscheck import check_exploration, check_learner, check_simulator, check_target
from rlrun.training.measures.errors import ERRORS, ErrorOfValues
from rlrun.training.measures.schedule import MeasurementSchedule, Readings
from rlrun.training.prediction.inspection import MAX_WEIGHTS, inspect_prediction
from rlrun.training.prediction.lanes import run_in_lanes
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.simulated import SimulatedSetup
from rlrun.training.prediction.snapshots import Predictor, run_each
from rlrun.training.prediction.tables import Tables, make_tables, seen_features
from rlrun.training.problem import Learner, Metric, Obstacle, Outcome, chosen_metrics
from rlrun.values import END, Array

EMPHASIS = "emphasis_error"
_NO_EMPHASIS = (
    "the exact emphasis needs a finite task, a built-in target, and a behaviour with one state distribution, "
    "such as a constant ε above 0"
)
_CHUNK_STEPS = 10**6  # of one setting; a few seconds for a chunk of settings
_MAX_MATRIX_FEATURES = 2_000
_SPARSE_SHARE = 1 / 8  # with more of its features active, a state is faster as a dense row


class RunData(NamedTuple):
    """Everything that one run gives to the engine. None of it depends on the setting."""

    streams: list[Array]  # each target policy's transitions
    predictors: Callable[[Array], list[Predictor]]  # for a setting


class Prediction:
    holds_gil = False

    def __init__(
        self,
        setup: Setup | SimulatedSetup,
        learner: Learner,
        options: RunOptions,
        network: Network | None = None,
        early_stop: bool = True,
    ) -> None:
        self.setup, self.learner, self.options, self.early_stop = setup, learner, options, early_stop
        update = learner.update(options, setup.separate_sets)
        known = [*ERRORS, EMPHASIS, *update.watchable]
        absent = _absent_metrics(setup, learner.name, update, is_linear=network is None)
        names, self.notices, self.unknown_metrics = chosen_metrics(options, ["rmsve", EMPHASIS], known, absent)
        self.notices += learner.unused_features(update)
        if isinstance(setup, Setup) and setup.features.stored_sets > 1:
            sets = setup.features.stored_sets
            self.notices.append(
                f"task.features has {sets} sets. Fresh runs, and runs past {sets}, use the same sets again."
            )
        watched = tuple(name for name in names if name not in (*ERRORS, EMPHASIS))
        self._means = {EMPHASIS: "Emphasis error"} if EMPHASIS in names else {}  # in the order of the update's totals
        self._means |= {name: update.watchable[name] for name in watched}
        update = replace(update, measures_emphasis=EMPHASIS in names, watched=watched)
        self.backend, self.fields = Backend(update, options.engine == "numpy"), update.fields
        self.networks = NetworkBackend(self.backend, network, Shape()) if network else None
        if self.networks:
            self.notices += self.networks.notices(learner.name, isinstance(setup, Setup) and bool(setup.task.initial))
        self.fingerprint = self.backend.fingerprint
        self.schedule = schedule = MeasurementSchedule(
            setup.length(options),
            by_episode=options.episodes is not None,
            every=options.every,
            stride=options.measure_every,
            final_share=options.final_share,
            only_at_points=update.solves,
        )
        self.unit, self.points = "episode" if schedule.by_episode else "step", schedule.points
        later = self.points[self.points > 0]
        self.metrics = {
            name: Metric(self._means[name], later) if name in self._means else Metric(ERRORS[name][0], self.points)
            for name in names
        }
        # RMSVE is always measured, and first, since it decides what counts as diverged.
        self.errors = tuple(name for name in ERRORS if name == "rmsve" or name in names)
        self.has_matrix = Role.MATRIX in update.roles.values() or update.solves
        self._refuse_misfits()
        self._choose_form()
        self._tables: dict[bool, list[Tables]] = {}
        self.steps = setup.expected_steps(schedule)
        if self.networks:
            self.steps *= self.networks.cost(self._inputs(Run(0, 0)), transitions=1)
        self.runs_per_chunk = int(np.clip(_CHUNK_STEPS // self.steps, 1, 200))
        self.settings_per_chunk = 5 * TILE if self.in_lanes else 4
        self.can_be_fresh = setup.log is None

    def _choose_form(self) -> None:
        setup, engine, backend = self.setup, self.options.engine, self.backend
        self.in_lanes = self.drops_unseen = self.is_sparse = False
        if isinstance(setup, Setup) and not self.has_matrix and not backend.use_numpy and not self.networks:
            choices = [setup.feature_choices[name] for name in backend.update.feature_sets]
            # A log can end on a state outside a target policy's, whose features that policy then does see.
            is_fixed = setup.log is None and not any(choice.vary for choice in choices)
            self.drops_unseen = (
                is_fixed and len(setup.task.target_policies) > 1 and backend.program.ignores_unseen_features
            )
            counts = [choice.count for choice in choices]
            if self.drops_unseen:
                tables = [choice.of(Run(0, 0)) for choice in choices]
                counts = [
                    len(seen_features(one, question.members()))
                    for one in tables
                    for question in setup.task.target_policies
                ]
            self.in_lanes = max(counts) <= MAX_FEATURES and engine != "arrays"
            self.is_sparse = setup.features.sparse(Run(0, 0)).width <= _SPARSE_SHARE * setup.features.count
        if engine == "lanes" and not self.in_lanes:
            raise InputError(
                f"engine=lanes needs a linear learner with no matrix and at most {MAX_FEATURES} features. "
                "Use engine=auto."
            )

    def _refuse_misfits(self) -> None:
        setup, name, backend = self.setup, self.learner.name, self.backend
        if backend.update.transition_type is ActorTransition or backend.update.features_of("w") != MAIN:
            raise InputError(f"In prediction, learner={name} must take a Transition, and keep w on task.features.")
        if (
            isinstance(setup, Setup)
            and "several_policies" in self.learner.refuses
            and len(setup.task.target_policies) > 1
        ):
            raise InputError(
                f"learner={name} is defined for one target policy, and this task has several. Use learner=gemetd."
            )
        if "n_step" in self.learner.refuses and setup.n > 1:
            raise Conflict(
                f"learner={name} is defined for one-step targets.",
                "target=one_step, or learner=gemetd",
                [["target", "target.n"]],
            )
        if setup.d is None and not backend.use_numpy and backend.program.reads("t.exact_emphasis"):
            raise InputError(f"learner={name} cannot run here: {_NO_EMPHASIS}.")
        knows_mu = isinstance(setup, Setup) and setup.behavior_policies
        if not knows_mu and not backend.use_numpy and {"xi_zero", "xi_max"} & set(backend.numbers):
            raise InputError(
                f"learner={name} needs the behaviour's probabilities in all states, which are not known here."
            )
        if self.has_matrix and (not isinstance(setup, Setup) or setup.features.count > _MAX_MATRIX_FEATURES):
            raise InputError(
                f"learner={name} keeps a matrix, so it takes a finite task "
                f"with at most {_MAX_MATRIX_FEATURES:,} features."
            )

    def check(self, settings: Array) -> None:
        setup = self.setup
        if self.networks:
            self.networks.check(self._inputs(Run(0, 0)), settings)
        if setup.n > 1 and TARGET_N not in self.learner.lengths:  # a learner whose state follows n is made for it
            alternative = "target=one_step, or a learner with no trace: gemetd, or td or a gradient learner at lmbda=0"
            obstacle = Obstacle(f"target.n={setup.n}", alternative, ["target", "target.n"])
            self.learner.refuse_traces(self.backend.program, settings, [obstacle])
        self._check_users_code(settings)

    def _check_users_code(self, settings: Array) -> None:
        setup = self.setup
        check_learner(self.backend, settings)
        if self.backend.use_numpy:
            return
        if isinstance(setup, Setup):
            states, actions = setup.task.model.shape
            allowed = setup.task.model.allowed
        else:
            states, actions, allowed = 0, len(setup.task.simulator.actions), None
            check_simulator(setup.task.simulator, [setup.task.target_policy, setup.task.behavior_policy])
        check_exploration(setup.exploration, Mode.PREDICTION, states, actions, allowed)
        check_target(setup.target, actions)

    def tables(self, setup: Setup, run: Run, drops_unseen: bool) -> list[Tables]:
        if any(choice.vary for choice in setup.feature_choices.values()):
            return make_tables(setup, run, self.backend, self.errors, drops_unseen)
        if drops_unseen not in self._tables:
            self._tables[drops_unseen] = make_tables(setup, run, self.backend, self.errors, drops_unseen)
        return self._tables[drops_unseen]

    def _initial(self, setup: Setup, run: Run) -> dict[str, Array]:
        update = self.backend.update
        by_set = {name: setup.initial_weights(setup.feature_choices[name].count, run) for name in update.feature_sets}
        names = [name for name in by_set[MAIN] if name in update.roles and update.roles[name].rank == 1]
        return {name: by_set[update.features_of(name)][name] for name in names}

    def _inputs(self, run: Run) -> dict[str, Any]:
        setup = self.setup
        if isinstance(setup, SimulatedSetup):
            return {MAIN: Observations(setup.task.simulator.observation_size, slots=0)}
        return {name: setup.feature_choices[name].sparse(run) for name in self.backend.update.feature_sets}

    def _sparse(self, features: dict[str, Any], setting: Array, run: Run, initial: dict[str, Array]) -> Any:
        """Linear values or networks, which both take each state's features by its number."""
        columns = {name: one[:, None] for name, one in initial.items()}
        if self.networks is None:
            return Linear(self.backend, features, Shape(), setting, columns)
        start = {} if self.networks.network.hidden else columns
        return Networks(self.networks, features, setting, run.generator(Purpose.WEIGHTS), start)

    def run_data(self, run: Run, all_values: bool = False) -> RunData:
        """For one setting at a time. With `all_values`, a network's snapshots have every state's value."""
        setup, backend = self.setup, self.backend
        if isinstance(setup, SimulatedSetup):
            with setup.seeded_globals(run.generator(Purpose.GLOBALS)):
                trajectory, inputs = setup.trajectory(run, self.schedule, backend.numbers, is_tiled=not self.networks)
                streams, error = trajectory.transitions(backend.use_numpy), setup.sample.error

            def simulated(setting: Array) -> list[Predictor]:
                approximator = self._sparse({MAIN: inputs}, setting, run, {})
                return [Predictor(approximator, streams[0], [error], END, error.states)]

            return RunData(streams, simulated)
        streams = setup.trajectory(run, self.schedule, backend.numbers).transitions(backend.use_numpy)
        initial, no_state = self._initial(setup, run), len(setup.task.model.states)
        of_values = self.networks or (self.is_sparse and setup.features.is_tabular and self.errors == ("rmsve",))
        tables = [] if of_values else self.tables(setup, run, drops_unseen=False)
        features = self._inputs(run) if self.is_sparse or self.networks else {}

        def predictor(question: int, setting: Array) -> Predictor:
            answer, stream = setup.task.exact_values[question], streams[question]
            if features:
                approximator = self._sparse(features, setting, run, initial)
            else:
                own = tables[question]
                approximator = Dense(backend, own.layout, own.rows, setting, own.start(initial))
            if tables:
                return Predictor(approximator, stream, tables[question].errors, no_state)
            truth = answer.states, answer.v, answer.weights(setup.error_d)
            if self.networks and not all_values:
                return Predictor(approximator, stream, [ErrorOfValues(*truth)], no_state, answer.states)
            states = np.arange(no_state) if self.networks else None
            return Predictor(approximator, stream, [_TabularError(*truth)], no_state, states)

        return RunData(streams, lambda setting: [predictor(question, setting) for question in range(len(streams))])

    def states(self, setting: Array, run: Run, halt: Array) -> Iterator[dict[str, Array]]:
        predictors = self.run_data(run).predictors(setting)
        for measurement in self.schedule.at_points:
            with np.errstate(all="ignore"):
                each = [predictor.fields_at(measurement, self.backend.use_numpy, halt) for predictor in predictors]
            yield {name: np.array([fields[name] for fields in each]) for name in each[0]}

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        for run in runs:
            with np.errstate(all="ignore"):
                outcome = self._outcome(*self._readings(settings, run, halt))
            yield outcome

    def _readings(self, settings: Array, run: Run, halt: Array) -> tuple[Readings, list[Array]]:
        setup, schedule, backend = self.setup, self.schedule, self.backend
        if not self.in_lanes:
            streams, predictors = self.run_data(run)
            errors, early_stop = len(self.errors), self.early_stop
            return run_each(predictors, backend, settings, schedule, errors, early_stop, halt), streams
        assert isinstance(setup, Setup)
        streams = setup.trajectory(run, schedule, backend.numbers).transitions(backend.use_numpy)
        readings = run_in_lanes(
            backend.program,
            streams,
            self.tables(setup, run, self.drops_unseen),
            self._initial(setup, run),
            settings,
            schedule,
            every_step=setup.n == schedule.stride == 1 and not schedule.by_episode,
            early_stop=self.early_stop,
            halt=halt,
        )
        return readings, streams

    def _outcome(self, readings: Readings, streams: list[Array]) -> Outcome:
        schedule, scores = self.schedule, {}
        for name in self.metrics:
            if name in self._means:
                learned = sum(
                    np.searchsorted(one["measurement"], schedule.checkpoints, side="right") for one in streams
                )
                scores[name] = schedule.mean_scores(readings, list(self._means).index(name), np.asarray(learned))
            else:
                scores[name] = schedule.error_scores(readings, self.errors.index(name), len(streams))
        return Outcome(scores, readings.survived < len(schedule.checkpoints))

    def kept_weights(self, runs: int) -> int:
        if isinstance(self.setup, SimulatedSetup) or self.networks:
            return MAX_WEIGHTS
        one = len(self.schedule.points) * len(self.setup.task.target_policies) * self.setup.features.count
        return max(one, min(runs * one, MAX_WEIGHTS))

    def inspect(self, setting: Array, runs: int, halt: Array) -> dict[str, Array]:
        with np.errstate(all="ignore"):
            return inspect_prediction(self, setting, runs, halt)


def _absent_metrics(setup: Setup | SimulatedSetup, learner: str, update: Update, is_linear: bool) -> dict[str, str]:
    """Each with the reason."""
    absent = {}
    if not update.emphasis_field:
        absent[EMPHASIS] = f"learner={learner} does not estimate the emphasis"
    elif setup.d is None:
        absent[EMPHASIS] = _NO_EMPHASIS
    if isinstance(setup, SimulatedSetup):
        absent["rmspbe"] = "this task has no finite model"
    elif not is_linear:
        absent["rmspbe"] = "its projection is for linear values"
    if TD_ERROR not in update.watchable:
        absent[TD_ERROR] = f"learner={learner} has weights only when it solves for them"
    return absent


class _TabularError(ErrorOfValues):
    def __call__(self, values: Array) -> Array:
        return super().__call__(values[:, self.states])
