"""Prediction on a time series. Each row is a state, and its prediction is measured against the return that followed."""

import math
from functools import cached_property

import numpy as np

from rlrun.compiler import compiled
from rlrun.errors import InputError
from rlrun.experience.step import Step
from rlrun.exploration.contract import Exploration
from rlrun.exploration.given import task_behavior
from rlrun.job import RunOptions
from rlrun.seeds import Run
from rlrun.targets.contract import Target
from rlrun.tasks.features.observations import Observations
from rlrun.tasks.features.running import RunningStatistics
from rlrun.tasks.task import SeriesPrediction, TaskOptions
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.prediction.policies import SimulatedTargetPolicy
from rlrun.training.prediction.stream import Stream
from rlrun.training.prediction.trajectory import Trajectory
from rlrun.values import Array, read_only

NEGLIGIBLE_DISCOUNT = 0.001  # a row is measured if the discount has fallen this far by the series' end
SHOWN_ROWS = 500  # the last measured ones, whose predictions are kept for the plots
NO_TRUE_VALUES = "a series has no true values"


class SeriesSetup:
    """A series with its target, as `Setup` is for a finite task. A run has a step for each row that can be measured."""

    log = None
    d = None

    def __init__(
        self,
        task: SeriesPrediction,
        options: TaskOptions,
        exploration: Exploration,
        target: Target,
        use_numpy: bool = False,
    ) -> None:
        for key, value in vars(options).items():
            if value != getattr(TaskOptions(), key):
                raise InputError(f"task.{key} has no meaning on a series. Leave it out.")
        if exploration.function is not task_behavior:
            raise InputError(f"exploration={exploration.name} needs actions, and a series has none. Leave it out.")
        self.task = task
        self.exploration = exploration
        self.target = target
        self.n = target.n
        self.use_numpy = use_numpy
        self.separate_sets = options.separate_sets
        self.feature_count = len(task.inputs) + 1

        rows = len(task.cumulant)
        self._horizon = horizon(task.gamma)
        self.measured_rows = rows - self._horizon
        if self.measured_rows < 1:
            raise InputError(
                f"{task.source} has {rows:,} rows. At task.gamma={task.gamma:g} a return takes the next "
                f"{self._horizon:,} rows, so none can be measured. Use a lower task.gamma, or a longer series."
            )
        self._cumulant = read_only(np.ascontiguousarray(task.cumulant))

    @cached_property
    def features(self) -> Array:
        """Each row's inputs, standardised by the rows up to and including it, and then a constant 1."""
        features = np.ones((len(self._cumulant), self.feature_count))
        for index, column in enumerate(self.task.inputs.values()):
            standardized = np.array(column)
            compiled(_standardize, self.use_numpy)(standardized, RunningStatistics(1))
            features[:, index] = standardized
        return read_only(features)

    @cached_property
    def observations(self) -> Observations:
        """The same features, in the form that networks read."""
        observations = Observations(self.feature_count, slots=len(self.features))
        compiled(_store_rows, self.use_numpy)(observations, self.features.ravel())
        observations.freeze()
        return observations

    @cached_property
    def returns(self) -> Array:
        """The discounted sum of the cumulant after each row. Only the measuring may read this."""
        returns = np.zeros(len(self._cumulant))
        compiled(_fill_returns, self.use_numpy)(returns, self._cumulant, float(self.task.gamma))
        return read_only(returns)

    @cached_property
    def error_scale(self) -> float:
        """The size of an ordinary error, which the rule for divergence goes by."""
        return max(1.0, float(np.abs(self.returns).max()))

    def forecasts(self, rows: Array) -> Array:
        """Return what the returns of some rows would be if the cumulant stayed as it is."""
        return self._cumulant[rows] / (1 - self.task.gamma)

    def length(self, options: RunOptions) -> int:
        """Return the steps that are asked for, or by default all that can be measured."""
        if options.episodes is not None:
            raise InputError("A series has no episodes. Use steps, or leave both out for the whole series.")
        if options.steps is None:
            return self.measured_rows
        if options.steps > self.measured_rows:
            raise InputError(
                f"steps={options.steps}, but {self.task.source} has {len(self._cumulant):,} rows, and the last "
                f"{self._horizon:,} only complete the returns. Use at most steps={self.measured_rows}."
            )
        return options.steps

    def expected_steps(self, schedule: MeasurementSchedule) -> float:
        """Return how many steps a run takes."""
        return schedule.length

    def trajectory(self, run: Run, schedule: MeasurementSchedule, numbers: tuple[str, ...]) -> Trajectory:
        """Return the trajectory, not yet followed. It is the same in every run."""
        room = schedule.length + 1
        stream = Stream(SimulatedTargetPolicy(), self.target, self.task.gamma, (1.0, 1.0), numbers, room)
        return Trajectory(RowReader(self._cumulant), [stream], schedule)


class RowReader:
    """A source of a series' steps. Each goes from a row to the next, whose cumulant is its reward."""

    def __init__(self, cumulant: Array) -> None:
        self.cumulant = cumulant
        self.row = 0

    @property
    def has_more(self) -> bool:
        """Whether any steps are left."""
        return self.row + 1 < len(self.cumulant)

    def fill(self, step: Step) -> None:
        """Write the next step into `step`."""
        step.state = self.row
        self.row += 1
        step.next_state = self.row
        step.reward = self.cumulant[self.row]
        step.pi = 1.0
        step.mu = 1.0


def horizon(gamma: float) -> int:
    """Return the least k at which γᵏ is negligible. So many of a series' last rows are not measured."""
    if gamma == 0:
        return 1
    exact = math.log(NEGLIGIBLE_DISCOUNT) / math.log(gamma)
    return math.ceil(exact - 1e-9)  # so that rounding adds no row at γ = 0.1


def shown_measurements(schedule: MeasurementSchedule) -> Array:
    """Return the measurements whose predictions are kept. The very last is not scored, but a longer run needs it."""
    return np.arange(max(0, schedule.last - SHOWN_ROWS), schedule.last + 1)


def _standardize(column: Array, statistics: RunningStatistics) -> None:
    for row in range(len(column)):
        reading = np.array([column[row]])
        statistics.add(reading)
        column[row] = statistics.standardized(reading)[0]


def _store_rows(observations: Observations, features: Array) -> None:
    for row in range(len(observations.keys)):
        observations.store(row, features[row * observations.width :][: observations.width])


def _fill_returns(returns: Array, cumulant: Array, gamma: float) -> None:
    for row in reversed(range(len(returns) - 1)):
        returns[row] = cumulant[row + 1] + gamma * returns[row + 1]
