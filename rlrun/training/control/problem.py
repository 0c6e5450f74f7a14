"""An agent on a control task."""

import math
from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.network.options import Network
from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.update import UPDATES
from rlrun.exploration.contract import Exploration
from rlrun.job import RunOptions
from rlrun.modes import Mode
from rlrun.seeds import Run
from rlrun.targets.contract import Target
from rlrun.tasks.task import ControlTask, TaskOptions
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.metric_kinds import EpisodeMetric, ProbedMetric, RewardMetric, WatchedMetric
from rlrun.training.control.metrics import choose_control_metrics, why_no_true_values
from rlrun.training.control.options import AgentOptions
from rlrun.training.control.refusals import check_config, check_settings, idle_key_notices, length_of
from rlrun.training.control.setup import Setup
from rlrun.training.control.training import ControlTraining
from rlrun.training.control.trial import Trial
from rlrun.training.course import Pace
from rlrun.training.measures.recorder import recorded_runs, thinned
from rlrun.training.measures.scores import CURVE_POINTS, points_every
from rlrun.training.problem import Learner, Metric
from rlrun.training.training import Shared, Watch
from rlrun.values import Array

EVALUATIONS = 20  # in a run, unless agent.evaluate_every says otherwise
_CHUNK_UPDATES = 5_000_000  # of one setting
_TYPICAL_LENGTH = 100  # of an episode
_HEADS_AT_ONCE = 20  # linear heads share the work of finding a step, and the rest is SIMD
_PYTHON_STEP = 2_000  # compiled updates take about as long as one step in Python


class Control:
    """The `Problem` of control. Each setting in each run has an agent of its own."""

    can_be_fresh = True

    def __init__(
        self,
        task: ControlTask,
        task_options: TaskOptions,
        exploration: Exploration,
        target: Target,
        learner: Learner,
        agent: AgentOptions,
        options: RunOptions,
        mode: Mode,
        network: Network | None = None,
    ) -> None:
        setup = Setup(task, task_options, is_tiled=network is None)
        length = length_of(options)
        by_step = options.episodes is None
        update = learner.update(options, task_options.separate_sets, has_network=network is not None)
        backend = Backend(update, use_numpy=options.engine == "numpy")
        config = AgentConfig(setup, exploration, target, learner, backend, agent, mode, length, by_step, network)
        check_config(config)

        chosen, choice = choose_control_metrics(config, options.metrics)
        watched = [name for name, metric in chosen.items() if isinstance(metric, WatchedMetric)]
        if watched:  # the learner's update must then sum them up
            backend = Backend(replace(update, watched=(*watched, UPDATES)), backend.use_numpy)
            config = replace(config, backend=backend)
        self.config = config

        self.unit = "step" if by_step else "episode"
        self.points = points_every(options.every or max(1, length // CURVE_POINTS), length)
        evaluations = points_every(agent.evaluate_every or max(1, length // EVALUATIONS), length)
        self.metrics = {}
        self._scored = {}
        for name, metric in chosen.items():
            points = self.points if isinstance(metric, EpisodeMetric | RewardMetric) else evaluations
            self.metrics[name] = Metric(metric.label, points, metric.higher_is_better, metric.is_error)
            self._scored[name] = (metric, metric.scoring(points, by_step, options.final_share))
        self._has_exact_metric = any(isinstance(one, ProbedMetric) and not one.only_plays for one in chosen.values())
        spacing = f"every={self.points[0]} agent.evaluate_every={evaluations[0]}"
        self._shared = Shared(self.points, options.final_share, spacing, Pace())
        self.unknown_metrics = choice.unknown
        self.notices = choice.notices + learner.notices(update) + idle_key_notices(config)
        if config.networks:
            self.notices += config.networks.notices(learner.name, has_start=task.initial is not None)
        self.fields = update.fields
        self.why_no_true_values = why_no_true_values(config)
        self.fingerprint = backend.fingerprint
        self.holds_gil = setup.first.holds_gil and not backend.use_numpy

        self.updates = _work_of_one_trial(config)
        self.runs_per_chunk = int(np.clip(_CHUNK_UPDATES // self.updates, 1, 200))
        self.settings_per_chunk = int(np.clip(8 * _CHUNK_UPDATES // self.updates, 1, 8))
        at_a_point = _weights_at_a_point(config)
        self.recorded_weights = at_a_point * len(thinned(self.points, at_a_point))
        self.recorded_runs = recorded_runs(self.recorded_weights, self.updates, self.runs_per_chunk)

    def check(self, settings: Array) -> None:
        check_settings(self.config, settings)

    def start(
        self, settings: Array, runs: Sequence[Run], watch: Watch, halt: Array
    ) -> Generator[ControlTraining, None, None]:
        # Exact values and figures are worked out for a template's own world, so then all its runs must have that one.
        effects_may_differ = not watch.looks_inside and not self._has_exact_metric
        for group in self.config.setup.groups(runs, effects_may_differ):
            for row, setting in enumerate(settings):
                waiting = group
                while waiting:
                    with Trial(self.config, waiting[0].world, setting, waiting[0].run) as trial:
                        training = ControlTraining(trial, row, waiting, self._scored, self._shared, watch, halt)
                        yield training
                    waiting = waiting[len(training.parts) :]


def _weights_at_a_point(config: AgentConfig) -> int:
    features = config.setup.first.features(slots=0)
    if config.networks:
        return config.weight_sets * config.networks.parameter_count(features)
    return config.weight_sets * features[MAIN].size * config.shape.actions


def _work_of_one_trial(config: AgentConfig) -> float:
    """Roughly how many compiled linear updates would take as long."""
    options = config.options
    world = config.setup.first
    heads = config.exploration.heads
    runs_in_python = config.backend.use_numpy or world.holds_gil
    per_step = _PYTHON_STEP if runs_in_python else math.ceil(heads / _HEADS_AT_ONCE) * (1 + options.replay)
    if config.networks:
        replayed_per_step = options.replay * config.batch / (options.train_every or 1)
        per_step += heads * config.networks.cost(world.features(slots=0), 1 + replayed_per_step)
    if config.by_step:
        return config.length * per_step
    return config.length * min(config.setup.max_steps, _TYPICAL_LENGTH) * per_step
