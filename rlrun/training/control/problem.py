"""An agent on a control task."""

from collections.abc import Iterator, Sequence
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
from rlrun.training.control.inspection import MAX_UPDATES, MAX_WEIGHTS, inspect_control
from rlrun.training.control.log import VALUE_STATISTICS
from rlrun.training.control.loop import Probes
from rlrun.training.control.metric_kinds import ProbedMetric, WatchedMetric
from rlrun.training.control.metrics import choose_control_metrics
from rlrun.training.control.options import AgentOptions
from rlrun.training.control.refusals import check_config, check_settings, idle_key_notices, length_of
from rlrun.training.control.setup import AnyWorld, Setup
from rlrun.training.control.trial import Trial
from rlrun.training.measures.scores import CURVE_POINTS, Scores, points_every
from rlrun.training.problem import Learner, Metric, Outcome
from rlrun.values import Array

EVALUATIONS = 20  # in a run, unless agent.evaluate_every says otherwise
_CHUNK_UPDATES = 500_000  # of one setting
_TYPICAL_LENGTH = 100  # of an episode
_PYTHON_STEP = 500  # compiled updates take about as long as one step in Python


class Control:
    """The `Problem` of control. Each setting in each run is one `Trial`, with an agent of its own."""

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
        update = learner.update(options, task_options.separate_sets)
        backend = Backend(update, use_numpy=options.engine == "numpy")
        config = AgentConfig(setup, exploration, target, learner, backend, agent, mode, length, by_step, network)
        check_config(config)

        self._chosen, choice = choose_control_metrics(config, options.metrics)
        self._probed = {name: metric for name, metric in self._chosen.items() if isinstance(metric, ProbedMetric)}
        self._watches_values = any(name in VALUE_STATISTICS for name in self._chosen)
        watched = [name for name, metric in self._chosen.items() if isinstance(metric, WatchedMetric)]
        if watched:  # the learner's update must then sum them up
            backend = Backend(replace(update, watched=(*watched, UPDATES)), backend.use_numpy)
            config = replace(config, backend=backend)
        self.config = config
        self.options = options

        self.unit = "step" if by_step else "episode"
        self.points = points_every(options.every or max(1, length // CURVE_POINTS), length)
        self._probe_points = points_every(agent.evaluate_every or max(1, length // EVALUATIONS), length)
        self.metrics = {name: self._metric(name) for name in self._chosen}
        self.unknown_metrics = choice.unknown
        self.notices = choice.notices + learner.notices(update) + idle_key_notices(config)
        if config.networks:
            self.notices += config.networks.notices(learner.name, has_start=task.initial is not None)
        self.fields = update.fields
        self.fingerprint = backend.fingerprint
        self.holds_gil = setup.first.holds_gil and not backend.use_numpy

        self.updates = _work_of_one_trial(config)
        self.runs_per_chunk = int(np.clip(_CHUNK_UPDATES // self.updates, 1, 200))
        self.settings_per_chunk = int(np.clip(8 * _CHUNK_UPDATES // self.updates, 1, 8))

    def check(self, settings: Array) -> None:
        check_settings(self.config, settings)

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        for run in runs:
            yield self._run_once(settings, run, halt)

    def states(self, setting: Array, run: Run, halt: Array) -> Iterator[dict[str, Array]]:
        with self.trial(self.config.setup.world(run), setting, run) as trial:
            for _ in self._pauses(trial, self.points, halt):
                if trial.agent.estimates.diverged:
                    return
                yield trial.agent.estimates.approximator.fields()

    def kept_weights(self, runs: int) -> int:
        config = self.config
        features = config.setup.first.features(slots=0)
        if config.networks:
            per_point = config.weight_sets * config.networks.parameter_count(features)
        else:
            per_point = config.weight_sets * features[MAIN].size * config.shape.actions
        return max(per_point, min(runs * len(self.points) * per_point, MAX_WEIGHTS))

    def inspect(self, setting: Array, runs: int, halt: Array) -> dict[str, Array]:
        affordable = max(1, MAX_UPDATES // self.updates)
        first_runs = [Run(self.options.seed, number) for number in range(min(runs, affordable))]
        trials = (self.trial(self.config.setup.world(run), setting, run) for run in first_runs)
        return inspect_control(trials, self.points, self._pauses, halt)

    def trial(self, world: AnyWorld, setting: Array, run: Run) -> Trial:
        """Return a new agent for one setting, in a run's world."""
        return Trial(self.config, world, setting, run, self._watches_values)

    def _metric(self, name: str) -> Metric:
        metric = self._chosen[name]
        points = self._probe_points if name in self._probed else self.points
        return Metric(metric.label, points, metric.higher_is_better, metric.is_error)

    def _run_once(self, settings: Array, run: Run, halt: Array) -> Outcome:
        scores = {name: Scores.blank(len(settings), len(metric.points)) for name, metric in self.metrics.items()}
        last_sound = np.full(len(settings), np.inf)  # when each setting diverged, if it did
        stops = self._probe_points if self._probed else self.points[-1:]
        world = self.config.setup.world(run)
        for row, setting in enumerate(settings):
            if halt[0]:
                break
            curves = {name: scores[name].curve[row] for name in self._probed}
            with self.trial(world, setting, run) as trial:
                trial.train(stops, self._probes(trial, curves), halt)
            with np.errstate(all="ignore"):
                self._score(trial, scores, row)
            if trial.agent.estimates.diverged:
                last_sound[row] = min(trial.log.time, self.config.length - 1)
        for name, metric in self.metrics.items():
            scores[name].mark_diverged(metric.points, last_sound, bool(metric.higher_is_better))
        return Outcome(scores, diverged=last_sound < np.inf)

    def _probes(self, trial: Trial, curves: dict[str, Array]) -> Probes:
        return tuple((metric.make_probe(trial), curves[name]) for name, metric in self._probed.items())

    def _score(self, trial: Trial, scores: dict[str, Scores], row: int) -> None:
        """Fill in a trial's row of each metric's scores."""
        final_share = self.options.final_share
        for name, metric in self._chosen.items():
            curves, aucs, finals = scores[name]
            if isinstance(metric, ProbedMetric):
                own = metric.scores(curves[row], final_share)
            else:
                own = metric.scores(trial.log, self.points, final_share)
            curves[row] = own.curve
            # The score of an agent that never learned would say nothing about its setting.
            aucs[row] = own.auc if trial.agent.has_learned else np.nan
            finals[row] = own.final if trial.agent.has_learned else np.nan

    def _pauses(self, trial: Trial, points: Array, halt: Array) -> Iterator[None]:
        """Train, and yield at each point."""
        # With empty curves the probes measure nothing, but they spare the loop a second compilation.
        probes = self._probes(trial, dict.fromkeys(self._probed, np.zeros(0)))
        for index in range(len(points)):
            trial.train(points[index : index + 1], probes, halt)
            yield


def _work_of_one_trial(config: AgentConfig) -> int:
    """Roughly how many compiled linear updates would take as long."""
    options = config.options
    world = config.setup.first
    heads = config.exploration.heads
    runs_in_python = config.backend.use_numpy or world.holds_gil
    per_step = _PYTHON_STEP if runs_in_python else heads * (1 + options.replay)
    if config.networks:
        replayed_per_step = options.replay * config.batch / (options.train_every or 1)
        per_step += heads * config.networks.cost(world.features(slots=0), 1 + replayed_per_step)
    if config.by_step:
        return config.length * per_step
    return config.length * min(config.setup.max_steps, _TYPICAL_LENGTH) * per_step
