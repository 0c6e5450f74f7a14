"""One setting learning by itself. What it has learned is copied at each measurement, and measured in batches by BLAS.

BLAS's last digits depend on the size of a batch. So batches begin at fixed measurements, wherever the run pauses.
"""

import numpy as np

from rlrun.approximators.linear.dense import Dense
from rlrun.compiler import compiled
from rlrun.compiler.graph.inputs import MAIN
from rlrun.seeds import Run
from rlrun.training.course import Course
from rlrun.training.measures.recorder import WeightRecorder, thinned
from rlrun.training.measures.records import Recording
from rlrun.training.prediction.config import PredictionConfig
from rlrun.training.prediction.meter import Meter
from rlrun.training.prediction.predictor import Batch, Predictor, ValueRecorder, fill_values
from rlrun.training.prediction.predictors import FiniteRun, SeriesRun, SimulatedRun
from rlrun.training.prediction.series_measuring import SeriesPredictor
from rlrun.training.prediction.training import PredictionTraining
from rlrun.training.training import Part, Shared, Watch
from rlrun.values import Array

BATCH_NUMBERS = 2**18  # in the samples that are measured together
BATCH_STEPS = 2**18  # so that a long run's curve does not lag far behind it


class SettingTraining(PredictionTraining):
    """The setting in one `row` of some settings, in one run. Its first block is the meter's."""

    def __init__(
        self,
        config: PredictionConfig,
        run: Run,
        prepared: FiniteRun | SimulatedRun | SeriesRun,
        settings: Array,
        row: int,
        shared: Shared,
        watch: Watch,
        halt: Array,
    ) -> None:
        super().__init__(config, run, prepared.streams, settings[row : row + 1], 1, shared, watch, halt)
        schedule = config.schedule
        self.parts = [Part(np.array([row]), run)]
        self._predictors = prepared.predictors(settings[row])
        if config.scales_rewards:
            for predictor in self._predictors:
                predictor.scale_rewards(config.numbers)
        self._all_states = prepared.all_states
        self._weights: list[Recording] = []  # for each target policy
        if watch.keeps_detail:
            for policy, predictor in enumerate(self._predictors):
                self._record(policy, predictor)

        size = self._predictors[0].size
        self._batch_length = max(1, min(BATCH_NUMBERS // size, BATCH_STEPS // schedule.stride))
        room = min(self._batch_length, schedule.last + 1)
        self._batches = [Batch(room, predictor.size, len(self.means)) for predictor in self._predictors]
        self._courses = [Course(schedule.last, 1, halt) for _ in self._predictors]
        self._meter = Meter(config, room, self.errors, self.means, len(self._predictors), self.early_stop)

        self.blocks = [self.new_block(Meter.read, (self._meter, self.course), use_numpy=False)]
        for predictor, batch, course in zip(self._predictors, self._batches, self._courses, strict=True):
            arguments = (predictor, batch, self._meter.batch_start, course)
            self.blocks.append(self.new_block(Predictor.run, arguments, config.backend.use_numpy))

    def _record(self, policy: int, predictor: Predictor) -> None:
        """Have a predictor keep what the plots show."""
        points = self.config.schedule.at_points
        predictor.emphasis = self.emphasis[policy]
        if predictor.layout.update.solves:  # its weights exist only once a batch is measured
            self._weights.append(Recording(points, predictor.layout.sizes[MAIN]))
        else:
            places = predictor.approximator.weight_places("w").ravel()
            if predictor.states is not None:
                predictor.values = ValueRecorder(points, self._all_states)
                self.keep("values", policy, predictor.values.recording)
            if predictor.states is not None or self.config.networks:
                points = thinned(points, len(self._predictors) * len(places))
            predictor.weights = WeightRecorder(points, places)
            self._weights.append(predictor.weights.recording)
        self.keep("weights", policy, self._weights[policy])
        if isinstance(predictor, SeriesPredictor):
            self.keep("predictions", policy, predictor.predictions)

    def learn(self) -> None:
        schedule = self.config.schedule
        meter_block, *predictor_blocks = self.blocks
        first = int(self._meter.batch_start[0])
        last = min(first - first % self._batch_length + self._batch_length - 1, schedule.last)
        until = min(last, schedule.measurement_at(self.course.until))
        has_stopped = self.early_stop and self.course.last_sound[0] < np.inf
        if not has_stopped:
            for block, course in zip(predictor_blocks, self._courses, strict=True):
                course.set_limits(until, self.course.steps)
                block.run()

        reached = min(int(course.reached[0]) for course in self._courses)
        count = 0
        if reached == last and not has_stopped:
            count = last + 1 - first
            with np.errstate(all="ignore"):
                self._measure(first, count)
        self._meter.set_news(count, reached)
        meter_block.run()

    def _measure(self, first: int, count: int) -> None:
        """Give the meter the errors and the totals of a full batch, summed over the predictors."""
        errors, totals, transitions = self._meter.emptied(count)
        for policy, (predictor, batch) in enumerate(zip(self._predictors, self._batches, strict=True)):
            samples = batch.samples[: count * predictor.size].reshape(count, -1)
            if predictor.layout.update.solves:
                samples = predictor.solved(samples)
                if self._weights:
                    times = self._weights[policy].times
                    is_here = (times >= first) & (times < first + count)
                    self._weights[policy].table[is_here] = samples[times[is_here] - first]
            errors += predictor.errors_of(samples, first)
            totals += batch.totals[: totals.size].reshape(totals.shape)
            transitions += batch.transitions[:count]

    def fields(self, part: int, setting: int) -> dict[str, Array]:
        by_policy = [predictor.fields() for predictor in self._loaded_predictors()]
        return {name: np.array([fields[name] for fields in by_policy]) for name in by_policy[0]}

    def values(self, part: int, setting: int) -> Array:
        if self._predictors[0].states is None:
            return super().values(part, setting)
        values = np.zeros((len(self._predictors), len(self._all_states)))
        for predictor, row in zip(self._loaded_predictors(), values, strict=True):
            assert not isinstance(predictor.approximator, Dense)
            fill = compiled(fill_values, self.config.backend.use_numpy)
            fill(predictor.approximator, predictor.value_unit, self._all_states, row)
        return values

    def _loaded_predictors(self) -> list[Predictor]:
        for block in self.blocks[1:]:
            block.load(0)
        return self._predictors

    def recorded_weights(self, part: int, setting: int) -> tuple[Array, Array]:
        return self._weights[0].times, np.stack([recording.table for recording in self._weights], axis=1)

    def recorded_predictions(self, part: int, setting: int) -> Array:
        (predictor,) = self._predictors
        assert isinstance(predictor, SeriesPredictor)
        return predictor.predictions.numbers

    def recorded_values(self, weights: Array, shown: Array) -> Array:
        if self._predictors[0].states is None:
            return super().recorded_values(weights, shown)
        return np.stack([predictor.values.recording.table[shown] for predictor in self._predictors], axis=1)
