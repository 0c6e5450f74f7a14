"""Everything about a prediction problem but the learner's setting and the run, and the form that it runs in."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.network.backend import NetworkBackend
from rlrun.approximators.shape import Features
from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.lanes import MAX_FEATURES
from rlrun.job import RunOptions
from rlrun.learners.contract import Role
from rlrun.seeds import Run
from rlrun.tasks.features.observations import Observations
from rlrun.training.differential import learned_scalars
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.prediction.series import SeriesSetup
from rlrun.training.prediction.setup import Setup
from rlrun.training.prediction.simulated import SimulatedSetup
from rlrun.training.prediction.tables import Tables, make_tables, seen_features
from rlrun.training.problem import Learner
from rlrun.values import Array

_SPARSE_SHARE = 1 / 8  # with more of its features active, a state is faster as a dense row
RATE = "average_reward"  # the name of the `LearnedScalar` that a learner takes off each reward, if it has one


@dataclass(frozen=True, eq=False)
class PredictionConfig:
    """The parts of a prediction problem, and what follows from them."""

    setup: Setup | SimulatedSetup | SeriesSetup
    learner: Learner
    options: RunOptions
    backend: Backend
    networks: NetworkBackend | None
    schedule: MeasurementSchedule
    errors: tuple[str, ...]  # the names of those that are measured
    means: tuple[str, ...]  # the names of the metrics that are means, in the order of the update's totals
    early_stop: bool  # whether a setting stops learning once it has diverged
    scales_rewards: bool
    _tables: dict[bool, list[Tables]] = field(default_factory=dict)  # by `drops_unseen`, if all runs have the same

    @property
    def finite_setup(self) -> Setup:
        """The set-up, for code that only a finite task reaches."""
        assert isinstance(self.setup, Setup)
        return self.setup

    @property
    def error_scale(self) -> float:
        """The least that the rule for divergence takes the starting error to be, summed over the target policies."""
        if isinstance(self.setup, SeriesSetup):
            return self.setup.error_scale
        if isinstance(self.setup, Setup):
            return float(len(self.setup.task.target_policies))
        return 1.0

    @cached_property
    def rate_field(self) -> str | None:
        """The field r̄ of a learner whose values are centred. Its prediction of a return is w·x + r̄/(1 − γ)."""
        update = self.backend.update
        if RATE in learned_scalars(update) and not update.solves:
            return RATE
        return None

    @property
    def numbers(self) -> tuple[str, ...]:
        """The names of a transition's numbers: those that the learner reads, and then any that scaling does."""
        if self.scales_rewards:
            return (*self.backend.numbers, "reward", "gamma")
        return self.backend.numbers

    @cached_property
    def has_matrix(self) -> bool:
        """Whether the learner keeps a matrix, as least squares does."""
        update = self.backend.update
        return Role.MATRIX in update.roles.values() or update.solves

    @cached_property
    def _has_fast_forms(self) -> bool:
        """Lanes and sparse updates are for compiled, linear learners with no matrix, on a finite task or a series."""
        if self.has_matrix or self.backend.use_numpy or self.networks:
            return False
        return not isinstance(self.setup, SimulatedSetup)

    @cached_property
    def in_lanes(self) -> bool:
        """Whether the settings learn side by side, each in one lane of the CPU's SIMD vectors."""
        if not self._has_fast_forms or self.options.engine == "arrays":
            return False
        return self._most_features_in_lanes() <= MAX_FEATURES

    @cached_property
    def is_sparse(self) -> bool:
        """Whether a setting that learns by itself visits only each state's active features."""
        if not self._has_fast_forms or not isinstance(self.setup, Setup):
            return False
        features = self.setup.features
        return features.sparse(Run(0, 0)).width <= _SPARSE_SHARE * features.count

    @cached_property
    def drops_unseen(self) -> bool:
        """Whether, in lanes, each target policy keeps only the features of its own states."""
        setup = self.setup
        if not self._has_fast_forms or not isinstance(setup, Setup):
            return False
        if setup.log is not None:
            return False  # a log can end on a state outside a target policy's, whose features that policy then does see
        if setup.task.initial is not None:
            return False  # the weights that are left out must be 0
        if any(setup.feature_choices[name].vary for name in self.backend.update.feature_sets):
            return False
        return len(setup.task.target_policies) > 1 and self.backend.program.ignores_unseen_features

    def _most_features_in_lanes(self) -> int:
        if isinstance(self.setup, SeriesSetup):
            return self.setup.feature_count
        setup = self.finite_setup
        counts = []
        for name in self.backend.update.feature_sets:
            choice = setup.feature_choices[name]
            if self.drops_unseen:
                table = choice.of(Run(0, 0))
                counts += [len(seen_features(table, policy.members())) for policy in setup.task.target_policies]
            else:
                counts.append(choice.count)
        return max(counts)

    def streams(self, run: Run) -> list[Array]:
        """Return each target policy's transitions in one run of a finite task or a series."""
        assert not isinstance(self.setup, SimulatedSetup)
        trajectory = self.setup.trajectory(run, self.schedule, self.numbers)
        return trajectory.transitions(self.backend.use_numpy)

    def tables(self, run: Run, drops_unseen: bool) -> list[Tables]:
        """Return each target policy's features and errors in one run of a finite task or a series."""
        if isinstance(self.setup, SeriesSetup):
            count = self.setup.feature_count
            return [Tables({MAIN: np.arange(count)}, self.backend.layout({MAIN: count}), self.setup.features, [])]
        setup = self.finite_setup
        if setup.features_vary:
            return make_tables(setup, run, self.backend, self.errors, drops_unseen)
        if drops_unseen not in self._tables:
            self._tables[drops_unseen] = make_tables(setup, run, self.backend, self.errors, drops_unseen)
        return self._tables[drops_unseen]

    def initial_weights(self, run: Run) -> dict[str, Array]:
        """Return the starting weights that a finite task gives to some of the learner's vectors."""
        if isinstance(self.setup, SeriesSetup):
            return {}
        setup = self.finite_setup
        update = self.backend.update
        by_set = {name: setup.initial_weights(setup.feature_choices[name].count, run) for name in update.feature_sets}
        initial = {}
        for name in by_set[MAIN]:
            if update.roles.get(name) is Role.WEIGHTS:
                initial[name] = by_set[update.features_of(name)][name]
        return initial

    def sparse_features(self, run: Run) -> dict[str, Features]:
        """Return each set of a finite task's features in one run, as the active features of each state."""
        choices = self.finite_setup.feature_choices
        return {name: choices[name].sparse(run) for name in self.backend.update.feature_sets}

    def sample_network_inputs(self) -> dict[str, Features]:
        """Return inputs like those of any run, from which a network's size follows."""
        if isinstance(self.setup, SimulatedSetup):
            return {MAIN: Observations(self.setup.task.simulator.observation_size, slots=0)}
        if isinstance(self.setup, SeriesSetup):
            return {MAIN: Observations(self.setup.feature_count, slots=0)}
        return self.sparse_features(Run(0, 0))
