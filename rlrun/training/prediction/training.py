"""What both forms of prediction have in common: their readings, and what they keep for the plots."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from rlrun.seeds import Run
from rlrun.training.measures.records import Recording
from rlrun.training.prediction.config import PredictionConfig
from rlrun.training.prediction.emphasis import LateEmphasis, in_last_tenth
from rlrun.training.prediction.inspection import common_detail, shown_points, truth
from rlrun.training.prediction.series import SeriesSetup
from rlrun.training.prediction.setup import Setup
from rlrun.training.snapshot import Snapshot, Truth
from rlrun.training.training import Detail, Measured, Shared, Training, Watch
from rlrun.values import Array


class PredictionTraining(Training):
    """Some settings that learn from one run's `streams` of transitions. A part has at most `width` of them."""

    def __init__(
        self,
        config: PredictionConfig,
        run: Run,
        streams: Sequence[Array],
        settings: Array,
        width: int,
        shared: Shared,
        watch: Watch,
        halt: Array,
    ) -> None:
        schedule = config.schedule
        measured = {}
        for name in config.errors:
            measured[name] = Measured(schedule.error_scoring, schedule.error_scoring.new_readings(width))
        for name in config.means:
            measured[name] = Measured(schedule.mean_scoring, schedule.mean_scoring.new_readings(width))
        super().__init__(shared, measured, watch, halt, width)
        self.config = config
        self.run = run
        self.streams = streams
        self.settings = settings
        self.can_be_saved = not config.backend.use_numpy
        self.early_stop = config.early_stop and not watch.looks_inside
        self.errors = tuple(measured[name].readings for name in config.errors)
        self.means = tuple(measured[name].readings for name in config.means)
        self.records["schedule of measurements"] = schedule

        self._has_emphasis = False
        self.emphasis = [LateEmphasis() for _ in streams]  # for each target policy
        if watch.keeps_detail and config.backend.update.emphasis_field and config.setup.d is not None:
            self._has_emphasis = True
            self.emphasis = in_last_tenth(streams, len(config.finite_setup.task.model.states), width)
            for policy, record in enumerate(self.emphasis):
                self.records[f"emphasis of policy {policy}"] = record

    def keep(self, name: str, policy: int, recording: Recording) -> None:
        """Have one of a target policy's recordings saved with the run."""
        self.records[f"{name} of policy {policy}"] = recording

    @abstractmethod
    def fields(self, part: int, setting: int) -> dict[str, Array]:
        """Return copies of a trial's fields, with a row for each target policy."""

    @abstractmethod
    def recorded_weights(self, part: int, setting: int) -> tuple[Array, Array]:
        """Return the measurements at which the weights were kept, and those as points × target policies × weights."""

    @abstractmethod
    def recorded_predictions(self, part: int, setting: int) -> Array:
        """On a series, return a trial's predictions at the `shown_measurements`."""

    def values(self, part: int, setting: int) -> Array:
        """Return a trial's values, as target policies × states."""
        return self.linear_values(self.fields(part, setting)["w"])

    def recorded_values(self, weights: Array, shown: Array) -> Array:
        """Return a trial's values at some of the points, by their indices, given its recorded weights."""
        return self.linear_values(weights[shown])

    def linear_values(self, weights: Array) -> Array:
        """Return the values of a finite task's states for each vector of weights."""
        if self.config.finite_setup.features.is_tabular:
            return weights
        return weights @ self._features.T

    @cached_property
    def _features(self) -> Array:
        return self.config.finite_setup.features.of(self.run)

    @cached_property
    def _truth(self) -> Truth:
        return truth(self.config)

    def snapshot(self, part: int, setting: int) -> Snapshot:
        def measured_values() -> Array:
            return np.where(self._is_measured, self.values(part, setting), 0.0)

        return Snapshot(partial(self.fields, part, setting), measured_values, lambda: self._truth)

    @cached_property
    def _is_measured(self) -> Array:
        """Whether each state is one of each target policy's."""
        setup = self.config.setup
        is_measured = np.full(self._truth.true_values.shape, not isinstance(setup, Setup))
        if isinstance(setup, Setup):
            for policy, exact in enumerate(setup.task.exact_values):
                is_measured[policy, exact.states] = True
        return is_measured

    def detail(self, part: int, setting: int, runs: int) -> Detail:
        schedule = self.config.schedule
        measurements, weights = self.recorded_weights(part, setting)
        with np.errstate(all="ignore"):
            by_run = {"weights": weights}
            if isinstance(self.config.setup, SeriesSetup):
                by_run["predictions"] = self.recorded_predictions(part, setting)[:-1]
            else:
                by_run["values"] = self.recorded_values(weights, shown_points(schedule))
            if self._has_emphasis:
                by_policy = zip(self.emphasis, self.streams, strict=True)
                means = [self.in_row(record, part).means(stream, setting) for record, stream in by_policy]
                by_run["emphasis"] = np.array(means)
            common = {}
            if self.run.number == 0:
                parameters = self.settings[part * len(self.course.last_sound) + setting]
                common = common_detail(self.config, parameters, runs)
                common["weight_points"] = schedule.times_of(measurements)
        return Detail(by_run, common)
