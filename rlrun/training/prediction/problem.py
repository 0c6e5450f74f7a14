"""A learner on a prediction task."""

from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.network.backend import NetworkBackend
from rlrun.approximators.network.options import Network
from rlrun.approximators.shape import Shape
from rlrun.compiler.graph.lanes import TILE
from rlrun.job import RunOptions
from rlrun.seeds import Run
from rlrun.training.course import Pace
from rlrun.training.differential import learned_scalars
from rlrun.training.measures.recorder import recorded_runs, thinned
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.prediction.config import RATE, PredictionConfig
from rlrun.training.prediction.lanes import LaneTraining
from rlrun.training.prediction.metrics import (
    EMPHASIS,
    ERRORS,
    RETURN_ERROR,
    choose_prediction_metrics,
    mean_labels,
    measured_errors,
)
from rlrun.training.prediction.one_by_one import SettingTraining
from rlrun.training.prediction.predictors import prepare_run
from rlrun.training.prediction.refusals import check_config, check_settings
from rlrun.training.prediction.series import NO_TRUE_VALUES, SeriesSetup
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.simulated import SimulatedSetup
from rlrun.training.problem import Learner, Metric
from rlrun.training.training import Shared, Training, Watch
from rlrun.values import Array

_CHUNK_STEPS = 10**6  # of one setting; a few seconds for a chunk of settings


class Prediction:
    """The `Problem` of prediction. With `early_stop`, a setting stops learning once it has diverged."""

    holds_gil = False

    def __init__(
        self,
        setup: Setup | SimulatedSetup | SeriesSetup,
        learner: Learner,
        options: RunOptions,
        network: Network | None = None,
        early_stop: bool = True,
        scales_rewards: bool = False,
    ) -> None:
        self.setup = setup
        self.learner = learner
        self.options = options
        is_series = isinstance(setup, SeriesSetup)
        self.why_no_true_values = NO_TRUE_VALUES if is_series else None

        update = learner.update(options, setup.separate_sets, has_network=network is not None)
        chosen = choose_prediction_metrics(options.metrics, setup, learner.name, update, is_linear=network is None)
        self._means = mean_labels(chosen.names, update)
        watched = tuple(name for name in self._means if name != EMPHASIS)
        update = replace(update, measures_emphasis=EMPHASIS in self._means, watched=watched)

        backend = Backend(update, use_numpy=options.engine == "numpy")
        networks = NetworkBackend(backend, network, Shape()) if network else None
        schedule = MeasurementSchedule(
            setup.length(options),
            by_episode=options.episodes is not None,
            every=options.every,
            stride=options.measure_every,
            final_share=options.final_share,
            only_at_points=update.solves and not is_series,  # there, each row has a prediction of its own
            sums_squares=is_series,
        )
        errors = measured_errors(chosen.names, is_series)
        means = tuple(self._means)
        self.config = PredictionConfig(
            setup, learner, options, backend, networks, schedule, errors, means, early_stop, scales_rewards
        )
        check_config(self.config)

        self.unit = "episode" if schedule.by_episode else "step"
        self.points = schedule.points
        self.metrics = {name: self._metric(name) for name in chosen.names}
        self.unknown_metrics = chosen.unknown
        self.notices = chosen.notices + learner.notices(update) + self._task_notices()
        self.fields = update.fields
        self.fingerprint = backend.fingerprint
        self.can_be_fresh = setup.log is None
        if is_series:  # only a network's starting weights are random
            self.can_be_fresh = network is not None and bool(network.hidden)
        spacing = f"every={schedule.mean_scoring.points[0]}"
        self._shared = Shared(self.points, options.final_share, spacing, Pace())

        self.updates = setup.expected_steps(schedule)
        if networks:
            self.updates *= networks.cost(self.config.sample_network_inputs(), transitions=1)
        self.runs_per_chunk = int(np.clip(_CHUNK_STEPS // self.updates, 1, 200))
        self.settings_per_chunk = 5 * TILE if self.config.in_lanes else 4
        self.recorded_weights = self._weights_of_a_run()
        self.recorded_runs = recorded_runs(self.recorded_weights, self.updates, self.runs_per_chunk)

    def check(self, settings: Array) -> None:
        check_settings(self.config, settings)

    def start(self, settings: Array, runs: Sequence[Run], watch: Watch, halt: Array) -> Generator[Training, None, None]:
        config = self.config
        for run in runs:
            if config.in_lanes:
                streams = config.streams(run)
                first = 0
                while first < len(settings):
                    training = LaneTraining(config, run, streams, settings, first, self._shared, watch, halt)
                    first += sum(len(part.rows) for part in training.parts)
                    yield training
            else:
                prepared = prepare_run(config, run)
                for row in range(len(settings)):
                    yield SettingTraining(config, run, prepared, settings, row, self._shared, watch, halt)

    def _weights_of_a_run(self) -> int:
        """About how many numbers a run keeps for the plots."""
        setup = self.setup
        networks = self.config.networks
        parameters = networks.parameter_count(self.config.sample_network_inputs()) if networks else 0
        if isinstance(setup, SeriesSetup):
            values = 0
            weights = parameters or setup.feature_count
        elif isinstance(setup, SimulatedSetup):
            values = len(setup.sample.observations)
            weights = parameters or setup.task.simulator.tiles().size
        elif networks:
            values = len(setup.task.target_policies) * len(setup.task.model.states)
            weights = len(setup.task.target_policies) * parameters
        else:
            return len(self.points) * len(setup.task.target_policies) * setup.features.count
        return max(len(self.points) * values, len(thinned(self.points, weights)) * weights)

    def _metric(self, name: str) -> Metric:
        if name in self._means:
            points = self.points[self.points > 0]  # at 0 there is no update to average
            return Metric(self._means[name], points, is_error=name == EMPHASIS)
        if name == RETURN_ERROR:
            return Metric("Return error", self.config.schedule.error_scoring.points, is_error=True)
        return Metric(ERRORS[name].label, self.points, is_error=True)

    def _task_notices(self) -> list[str]:
        """Notices about stored features that repeat, and about what has no effect on a series or a network."""
        notices = []
        has_start = False
        if isinstance(self.setup, Setup):
            has_start = self.setup.task.initial is not None
            sets = self.setup.features.stored_sets
            if sets > 1:
                notices.append(
                    f"task.features has {sets} sets. Fresh runs, and runs past {sets}, use the same sets again."
                )
        if isinstance(self.setup, SeriesSetup):
            for name in learned_scalars(self.config.backend.update):
                if name != self.config.rate_field:
                    notices.append(
                        f"The predictions of learner={self.learner.name} leave out its {name}. If that is a rate "
                        f"which it takes off each reward, call it {RATE}, and they will include it."
                    )
        if self.config.networks:
            notices += self.config.networks.notices(self.learner.name, has_start)
        return notices
