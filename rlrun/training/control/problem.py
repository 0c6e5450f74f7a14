"""An agent on a control task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.network.options import Network
from rlrun.compiler.graph.update import MAIN, UPDATES
from rlrun.exploration.contract import Exploration
from rlrun.job import RunOptions
from rlrun.modes import Mode
from rlrun.seeds import Run
from rlrun.targets.contract import Target
from rlrun.tasks.task import ControlTask, TaskOptions
from rlrun.training.control import loop
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.inspection import MAX_WEIGHTS, inspect_control
from rlrun.training.control.metrics import (
    VALUE_STATISTICS,
    ProbedMetric,
    WatchedMetric,
    absent_metrics,
    default_metrics,
    known_metrics,
    length_metric,
    true_action_values,
)
from rlrun.training.control.options import AgentOptions
from rlrun.training.control.refusals import check_config, check_settings, idle_keys, length_of
from rlrun.training.control.setup import ModelWorld, Setup, SimulatedWorld
from rlrun.training.control.trial import Trial
from rlrun.training.crosscheck import check_exploration, check_learner, check_simulator, check_target
from rlrun.training.measures.scores import CURVE_POINTS, Scores, final_count, points_every
from rlrun.training.problem import Learner, Metric, Outcome, chosen_metrics
from rlrun.values import Array

EVALUATIONS = 20
_CHUNK_UPDATES = 500_000  # of one setting
_TYPICAL_LENGTH = 100


class Control:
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
        length, by_step = length_of(options), options.episodes is None
        update = learner.update(options, task_options.separate_sets)
        backend = Backend(update, options.engine == "numpy")
        config = AgentConfig(setup, exploration, target, learner, backend, agent, mode, length, by_step, network)
        check_config(config)

        known, absent = known_metrics(config), absent_metrics(config, options.metrics or ())
        names, self.notices, self.unknown_metrics = chosen_metrics(
            options, default_metrics(config), list(known), absent
        )
        if watched := [name for name in names if isinstance(known[name], WatchedMetric)]:
            backend = Backend(replace(update, watched=(*watched, UPDATES)), backend.use_numpy)
            config = replace(config, backend=backend)
        self.config, self.options, self.fields = config, options, update.fields
        self.fingerprint, self.unit = backend.fingerprint, "step" if by_step else "episode"
        self.notices += learner.unused_features(update) + idle_keys(config)
        if config.networks:
            self.notices += config.networks.notices(learner.name, has_start=task.initial is not None)
        if "rmsve" in names and isinstance(setup.first, ModelWorld):
            true_action_values(config, setup.first)
        if "objective" in names and isinstance(setup.first, ModelWorld):
            _ = setup.first.objective_weights  # a task that has none is refused before any work
        self.points = points_every(options.every or max(1, length // CURVE_POINTS), length)
        probe_points = points_every(agent.evaluate_every or max(1, length // EVALUATIONS), length)
        self._chosen = {name: known[name] for name in names}
        if "length" in names:
            self._chosen["length"] = length_metric(setup.first, is_asked=options.metrics is not None)
        self._probed = {name: one for name, one in self._chosen.items() if isinstance(one, ProbedMetric)}
        self._stops = probe_points if self._probed else self.points[-1:]
        self._watches_values = any(name in VALUE_STATISTICS for name in names)
        self.metrics = {
            name: Metric(one.label, probe_points if name in self._probed else self.points, one.higher_is_better)
            for name, one in self._chosen.items()
        }

        self.holds_gil = setup.first.holds_gil and not backend.use_numpy
        per_step = 500 if backend.use_numpy or self.holds_gil else exploration.heads * (1 + agent.replay)
        if config.networks:
            replayed = agent.replay * config.batch / (agent.train_every or 1)
            per_step += exploration.heads * config.networks.cost(setup.first.features(slots=0), 1 + replayed)
        self.updates = length * (1 if by_step else min(setup.max_steps, _TYPICAL_LENGTH)) * per_step
        self.runs_per_chunk = int(np.clip(_CHUNK_UPDATES // self.updates, 1, 200))
        self.settings_per_chunk = int(np.clip(8 * _CHUNK_UPDATES // self.updates, 1, 8))

    def check(self, settings: Array) -> None:
        config = self.config
        check_settings(config, settings)
        check_learner(config.backend, settings)
        if not config.backend.use_numpy:
            world = config.setup.first
            check_exploration(config.exploration, config.mode, world.states, len(world.actions), world.available)
            check_target(config.target, len(world.actions))
            if isinstance(world, SimulatedWorld):
                check_simulator(world.simulator)

    def trial(self, world: ModelWorld | SimulatedWorld, setting: Array, run: Run) -> Trial:
        return Trial(self.config, world, setting, run, self._watches_values)

    def probes(self, trial: Trial, curves: dict[str, Array]) -> tuple[tuple[loop.Probe, Array], ...]:
        return tuple((metric.probe(trial), curves.get(name, np.zeros(0))) for name, metric in self._probed.items())

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        for run in runs:
            scores = {
                name: Scores(np.zeros((len(settings), len(metric.points))), *np.zeros((2, len(settings))))
                for name, metric in self.metrics.items()
            }
            world, last_sound = self.config.setup.world(run), np.full(len(settings), np.inf)
            for row, setting in enumerate(settings):
                if halt[0]:
                    break
                with self.trial(world, setting, run) as trial:
                    trial.train(
                        self._stops, self.probes(trial, {name: scores[name].curve[row] for name in self._probed}), halt
                    )
                with np.errstate(all="ignore"):
                    self._score(trial, scores, row)
                if trial.agent.estimates.diverged:
                    last_sound[row] = min(trial.log.time, self.config.length - 1)
            for name, metric in self.metrics.items():
                scores[name].with_divergence(metric.points, last_sound, bool(metric.higher_is_better))
            yield Outcome(scores, last_sound < np.inf)

    def _score(self, trial: Trial, scores: dict[str, Scores], row: int) -> None:
        share = self.options.final_share
        for name, metric in self._chosen.items():
            curve, auc, final = scores[name]
            if isinstance(metric, ProbedMetric):
                # Where nothing was learned, as in a warm-up, there is no mean over the updates.
                values = curve[row][~np.isnan(curve[row])] if isinstance(metric, WatchedMetric) else curve[row]
                tail = values[-final_count(len(values), share) :]
                auc[row], final[row] = values.sum() / len(values), tail.sum() / len(tail)
            else:
                score = metric.scores_by_step if self.config.by_step else metric.scores
                curve[row], auc[row], final[row] = score(trial.log.finished, self.points, share)
            if not trial.agent.has_learned:  # so its score would say nothing about its setting
                auc[row] = final[row] = np.nan

    def stops(self, trial: Trial, points: Array, halt: Array) -> Iterator[None]:
        """Train, and pause at each point."""
        probes = self.probes(trial, {})  # they measure nothing, but spare the loop a second compilation
        for index in range(len(points)):
            trial.train(points[index : index + 1], probes, halt)
            yield

    def states(self, setting: Array, run: Run, halt: Array) -> Iterator[dict[str, Array]]:
        with self.trial(self.config.setup.world(run), setting, run) as trial:
            for _ in self.stops(trial, self.points, halt):
                if trial.agent.estimates.diverged:
                    return
                yield trial.agent.estimates.approximator.fields()

    def kept_weights(self, runs: int) -> int:
        config = self.config
        features = config.setup.first.features(slots=0)
        if config.networks:
            one = config.members * config.networks.parameter_count(features)
        else:
            one = config.members * features[MAIN].size * config.shape.actions
        return max(one, min(runs * len(self.points) * one, MAX_WEIGHTS))

    def inspect(self, setting: Array, runs: int, halt: Array) -> dict[str, Array]:
        return inspect_control(self, setting, runs, halt)
