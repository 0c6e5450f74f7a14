"""A learner on a prediction task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.network.backend import NetworkBackend
from rlrun.approximators.network.options import Network
from rlrun.approximators.shape import Shape
from rlrun.compiler.graph.lanes import TILE
from rlrun.job import RunOptions
from rlrun.seeds import Run
from rlrun.training.measures.schedule import MeasurementSchedule, Readings
from rlrun.training.prediction.config import PredictionConfig
from rlrun.training.prediction.inspection import MAX_WEIGHTS, inspect_prediction
from rlrun.training.prediction.lanes import run_in_lanes
from rlrun.training.prediction.metrics import (
    EMPHASIS,
    ERRORS,
    choose_prediction_metrics,
    mean_labels,
    measured_errors,
)
from rlrun.training.prediction.predictors import prepare_run, states_at_points
from rlrun.training.prediction.refusals import check_config, check_settings
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.simulated import SimulatedSetup
from rlrun.training.prediction.snapshots import run_each
from rlrun.training.problem import Learner, Metric, Outcome
from rlrun.values import Array

_CHUNK_STEPS = 10**6  # of one setting; a few seconds for a chunk of settings


class Prediction:
    """The `Problem` of prediction. With `early_stop`, a setting stops learning once it has diverged."""

    holds_gil = False

    def __init__(
        self,
        setup: Setup | SimulatedSetup,
        learner: Learner,
        options: RunOptions,
        network: Network | None = None,
        early_stop: bool = True,
    ) -> None:
        self.setup = setup
        self.learner = learner
        self.options = options
        self.early_stop = early_stop

        update = learner.update(options, setup.separate_sets)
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
            only_at_points=update.solves,
        )
        errors = measured_errors(chosen.names)
        self.config = PredictionConfig(setup, learner, options, backend, networks, schedule, errors)
        check_config(self.config)

        self.unit = "episode" if schedule.by_episode else "step"
        self.points = schedule.points
        self.metrics = {name: self._metric(name) for name in chosen.names}
        self.unknown_metrics = chosen.unknown
        self.notices = chosen.notices + learner.notices(update) + self._task_notices()
        self.fields = update.fields
        self.fingerprint = backend.fingerprint
        self.can_be_fresh = setup.log is None

        self.steps = setup.expected_steps(schedule)  # the work of one setting's run, counted in linear updates
        if networks:
            self.steps *= networks.cost(self.config.sample_network_inputs(), transitions=1)
        self.runs_per_chunk = int(np.clip(_CHUNK_STEPS // self.steps, 1, 200))
        self.settings_per_chunk = 5 * TILE if self.config.in_lanes else 4

    def check(self, settings: Array) -> None:
        check_settings(self.config, settings)

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        for run in runs:
            with np.errstate(all="ignore"):
                outcome = self._run_once(settings, run, halt)
            yield outcome

    def states(self, setting: Array, run: Run, halt: Array) -> Iterator[dict[str, Array]]:
        return states_at_points(self.config, setting, run, halt)

    def kept_weights(self, runs: int) -> int:
        if isinstance(self.setup, SimulatedSetup) or self.config.networks:
            return MAX_WEIGHTS
        per_run = len(self.points) * len(self.setup.task.target_policies) * self.setup.features.count
        return max(per_run, min(runs * per_run, MAX_WEIGHTS))

    def inspect(self, setting: Array, runs: int, halt: Array) -> dict[str, Array]:
        with np.errstate(all="ignore"):
            return inspect_prediction(self.config, setting, runs, self.steps, halt)

    def _metric(self, name: str) -> Metric:
        if name in self._means:
            points = self.points[self.points > 0]  # at 0 there is no update to average
            return Metric(self._means[name], points, is_error=name == EMPHASIS)
        return Metric(ERRORS[name].label, self.points, is_error=True)

    def _task_notices(self) -> list[str]:
        """Notices about stored features that repeat, and about what has no effect on a network."""
        notices = []
        has_start = False
        if isinstance(self.setup, Setup):
            has_start = self.setup.task.initial is not None
            sets = self.setup.features.stored_sets
            if sets > 1:
                notices.append(
                    f"task.features has {sets} sets. Fresh runs, and runs past {sets}, use the same sets again."
                )
        if self.config.networks:
            notices += self.config.networks.notices(self.learner.name, has_start)
        return notices

    def _run_once(self, settings: Array, run: Run, halt: Array) -> Outcome:
        config = self.config
        if config.in_lanes:
            streams = config.streams(run)
            readings = run_in_lanes(config, run, streams, settings, self.early_stop, halt)
        else:
            prepared = prepare_run(config, run)
            streams = prepared.streams
            readings = run_each(config, prepared.predictors, settings, self.early_stop, halt)
        return self._outcome(readings, streams)

    def _outcome(self, readings: Readings, streams: list[Array]) -> Outcome:
        schedule = self.config.schedule
        scores = {}
        for name in self.metrics:
            if name in self._means:
                total = list(self._means).index(name)
                scores[name] = schedule.mean_scores(readings, total, _learned(streams, schedule.checkpoints))
            else:
                error = self.config.errors.index(name)
                scores[name] = schedule.error_scores(readings, error, policies=len(streams))
        return Outcome(scores, diverged=readings.survived < len(schedule.checkpoints))


def _learned(streams: list[Array], checkpoints: Array) -> Array:
    """How many transitions have been learned from by each checkpoint, in all the streams together."""
    by_stream = [np.searchsorted(stream["measurement"], checkpoints, side="right") for stream in streams]
    return np.sum(by_stream, axis=0)
