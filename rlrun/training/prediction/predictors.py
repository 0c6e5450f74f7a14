"""Builds what one run needs when its settings learn one at a time: its transitions, and each setting's predictors."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rlrun.approximators.linear.dense import Dense
from rlrun.approximators.linear.sparse import Linear
from rlrun.approximators.network.approximator import Networks
from rlrun.approximators.shape import Features, Shape
from rlrun.compiler.graph.inputs import MAIN
from rlrun.seeds import Purpose, Run
from rlrun.tasks.features.observations import Observations
from rlrun.training.measures.errors import ErrorOfValues
from rlrun.training.prediction.config import PredictionConfig
from rlrun.training.prediction.metrics import CENTERED, ERRORS_OF_VALUES
from rlrun.training.prediction.predictor import Predictor
from rlrun.training.prediction.series import SeriesSetup
from rlrun.training.prediction.series_measuring import SeriesPredictor
from rlrun.training.prediction.simulated import SimulatedSetup
from rlrun.training.prediction.standardized import StandardizedInputs
from rlrun.values import END, Array


class FiniteRun:
    """One run of a finite task."""

    def __init__(self, config: PredictionConfig, run: Run) -> None:
        self._config = config
        self._setup = config.finite_setup
        self._run = run
        self.all_states = np.arange(len(self._setup.task.model.states))
        self.streams = config.streams(run)  # each target policy's transitions
        self._initial = config.initial_weights(run)

        # A table's weights are its values, so its RMSVE needs no large matrix of features.
        weights_are_values = config.is_sparse and self._setup.features.is_tabular
        values_will_do = ERRORS_OF_VALUES.issuperset(config.errors)
        self._measures_values = config.networks is not None or (weights_are_values and values_will_do)
        self._tables = [] if self._measures_values else config.tables(run, drops_unseen=False)
        self._is_dense = config.networks is None and not config.is_sparse
        self._features = {} if self._is_dense else config.sparse_features(run)

    def predictors(self, setting: Array) -> list[Predictor]:
        """Return a new predictor for each target policy."""
        return [self._predictor(policy, setting) for policy in range(len(self.streams))]

    def _predictor(self, policy: int, setting: Array) -> Predictor:
        approximator = self._approximator(policy, setting)
        stream = self.streams[policy]
        no_state = len(self.all_states)
        if not self._measures_values:
            return Predictor(approximator, stream, self._tables[policy].errors, no_state)

        exact = self._setup.task.exact_values[policy]
        rmsve = ErrorOfValues(exact.states, exact.v, exact.weights(self._setup.error_d))
        errors = _errors_of_values(self._config, rmsve)
        if self._config.networks is None:
            return Predictor(approximator, stream, [error.of_all_states for error in errors], no_state)
        return Predictor(approximator, stream, errors, no_state, states=exact.states)

    def _approximator(self, policy: int, setting: Array) -> Dense | Linear | Networks:
        if self._is_dense:
            tables = self._tables[policy]
            return Dense(self._config.backend, tables.layout, tables.rows, setting, tables.start(self._initial))
        return _sparse_approximator(self._config, self._features, setting, self._run, self._initial)


class SimulatedRun:
    """One run of a simulator. It is measured by the values of the set-up's sample of states."""

    def __init__(self, config: PredictionConfig, setup: SimulatedSetup, run: Run) -> None:
        self._config = config
        self._run = run
        self._error = setup.sample.error
        self.all_states = self._error.states
        backend = config.backend
        with setup.seeded_globals(run.generator(Purpose.GLOBALS)):
            trajectory, features = setup.trajectory(run, config.schedule, config.numbers, config.networks is None)
            self.streams = trajectory.transitions(backend.use_numpy)
        features.freeze()
        self._features = features

    def predictors(self, setting: Array) -> list[Predictor]:
        """Return a new predictor for the one target policy."""
        config = self._config
        states = self._error.states
        features = self._features
        standardized = None
        if config.networks and config.networks.network.normalize:
            assert isinstance(features, Observations)
            standardized = StandardizedInputs(features, measured=len(states), n=config.setup.n)
            features = standardized.features
        approximator = _sparse_approximator(config, {MAIN: features}, setting, self._run, initial={})
        errors = _errors_of_values(config, self._error)
        return [Predictor(approximator, self.streams[0], errors, END, states, standardized)]


class SeriesRun:
    """One run on a series."""

    all_states = np.arange(0)  # whose values the plots show

    def __init__(self, config: PredictionConfig, setup: SeriesSetup, run: Run) -> None:
        self._config = config
        self._setup = setup
        self._run = run
        self.streams = config.streams(run)

    def predictors(self, setting: Array) -> list[Predictor]:
        """Return a new predictor for the one cumulant."""
        config = self._config
        approximator: Dense | Linear | Networks
        if config.networks:
            approximator = _sparse_approximator(config, {MAIN: self._setup.observations}, setting, self._run, {})
        else:
            (tables,) = config.tables(self._run, drops_unseen=False)
            approximator = Dense(config.backend, tables.layout, tables.rows, setting, tables.start({}))
        return [SeriesPredictor(approximator, self.streams[0], self._setup, config.schedule, config.rate_field)]


def prepare_run(config: PredictionConfig, run: Run) -> FiniteRun | SimulatedRun | SeriesRun:
    """Make a run's transitions, and all else that does not depend on the setting."""
    if isinstance(config.setup, SimulatedSetup):
        return SimulatedRun(config, config.setup, run)
    if isinstance(config.setup, SeriesSetup):
        return SeriesRun(config, config.setup, run)
    return FiniteRun(config, run)


def _errors_of_values(config: PredictionConfig, rmsve: ErrorOfValues) -> list[ErrorOfValues]:
    return [replace(rmsve, centered=name == CENTERED) for name in config.errors]


def _sparse_approximator(
    config: PredictionConfig, features: Mapping[str, Features], setting: Array, run: Run, initial: Mapping[str, Array]
) -> Linear | Networks:
    """Linear values or networks, which both look up a state's features by its number."""
    columns = {name: weights[:, None] for name, weights in initial.items()}  # as if there were one action
    if config.networks is None:
        return Linear(config.backend, features, Shape(), setting, columns)
    if config.networks.network.hidden:
        columns = {}  # it starts from its own random weights
    return Networks(config.networks, features, setting, run.generator(Purpose.WEIGHTS), columns)
