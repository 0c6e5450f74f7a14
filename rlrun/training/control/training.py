"""One setting's runs under way in control. Each is a row of one block."""

import copy
from collections.abc import Mapping, Sequence
from functools import cache, partial

import numpy as np

from rlrun.compiler.python.block import Block
from rlrun.training.control import loop
from rlrun.training.control.inspection import final_picture, learned_values, truth
from rlrun.training.control.log import VALUE_STATISTICS, EpisodeLog
from rlrun.training.control.metric_kinds import ControlMetric, EpisodeMetric, ProbedMetric, RewardMetric
from rlrun.training.control.observers import Observer, ProbeReader, UpdateReader, WeightReader
from rlrun.training.control.setup import ModelWorld, RunInWorld
from rlrun.training.control.trial import Trial
from rlrun.training.measures.recorder import thinned
from rlrun.training.measures.scoring import Scoring
from rlrun.training.snapshot import Snapshot
from rlrun.training.training import Detail, Measured, Part, Shared, Training, Watch
from rlrun.values import Array


class ControlTraining(Training):
    """Takes as many of the `runs` as fit a block. The `trial` is that of the first, and the template of them all."""

    def __init__(
        self,
        trial: Trial,
        row: int,
        runs: Sequence[RunInWorld],
        metrics: Mapping[str, tuple[ControlMetric, Scoring]],
        shared: Shared,
        watch: Watch,
        halt: Array,
    ) -> None:
        """`row` is the setting's among those that the problem was given."""
        measured = {}
        for name, (metric, scoring) in metrics.items():
            measured[name] = Measured(scoring, scoring.new_readings(), bool(metric.higher_is_better))
        super().__init__(shared, measured, watch, halt, settings=1)
        self.trial = trial
        config = trial.config
        self._truth = cache(partial(truth, trial))

        self._weights = WeightReader()
        if watch.keeps_detail:
            places = trial.agent.estimates.approximator.weight_places(config.shape.acting)
            self._weights = WeightReader(thinned(shared.points, places.size), places)
            self.records["weights"] = self._weights.recording
        self.log, observers = self._readers({name: metric for name, (metric, _) in metrics.items()})

        use_numpy = config.backend.use_numpy
        self.can_be_saved = not use_numpy and not trial.world.holds_gil
        arguments = (trial.agent, trial.environment, self.log, (*observers, self._weights), self.course)
        can_be_copied = self.can_be_saved and not config.has_random_memory
        block = self.new_block(loop.run, arguments, use_numpy, most_rows=len(runs) if can_be_copied else 1)
        self.blocks = [block]
        rows = np.array([row])
        self.parts = [Part(rows, one.run) for one in runs[: block.rows]]
        if isinstance(block, Block):
            self._start_rows(block, runs)

    def _readers(self, metrics: Mapping[str, ControlMetric]) -> tuple[EpisodeLog, list[Observer]]:
        trial = self.trial
        of_episodes = []
        rewards = None
        observers: list[Observer] = []
        for name, metric in metrics.items():
            scoring, readings, _ = self.metrics[name]
            if isinstance(metric, EpisodeMetric):
                of_episodes.append((copy.deepcopy(metric.value), readings))
            elif isinstance(metric, RewardMetric):
                rewards = readings
            elif isinstance(metric, ProbedMetric):
                observers.append(ProbeReader(metric.make_probe(trial), scoring.points, readings))
            else:
                observers.append(UpdateReader(name, trial.agent.estimates, scoring.points, readings))
        watches_values = any(name in VALUE_STATISTICS for name in metrics)
        scheduled = trial.config.exploration.scheduled
        log = EpisodeLog(trial.config.by_step, scheduled, trial.world.marked, watches_values, of_episodes, rewards)
        return log, observers

    def _start_rows(self, block: Block, runs: Sequence[RunInWorld]) -> None:
        """Runs differ only in their generators, in their starting weights, and in the effects of their worlds."""
        trial = self.trial
        memories = block.of(trial.agent.estimates.approximator.memory)
        for row in range(1, block.rows):
            run, world = runs[row]
            for purpose, rng in trial.generators:
                block.seed(row, rng, partial(run.generator, purpose))
            trial.start_copy(memories[row], run, world)
            if world is not trial.world:
                assert isinstance(world, ModelWorld)
                for table, other in zip(trial.model_world.effects, world.effects, strict=True):
                    block.replace(row, table, other)

    def trials_without_scores(self) -> Array:
        """Those are the agents that never made an update."""
        return np.flatnonzero(~self.blocks[0].of(self.course.has_learned))

    def snapshot(self, part: int, setting: int) -> Snapshot | None:
        self.blocks[0].load(part)
        trial = self.trial
        if self.course.last_sound[0] < np.inf:
            return None
        return Snapshot(trial.agent.estimates.approximator.fields, partial(learned_values, trial), self._truth)

    def detail(self, part: int, setting: int, runs: int) -> Detail:
        """The weights are points × weight sets × features × actions, or for a network × its parameters."""
        self.blocks[0].load(part)
        recorder = self._weights
        weights = recorder.weights.copy()
        after_divergence = recorder.recording.times > recorder.timetable.done_at
        if after_divergence.any():
            memory = self.trial.agent.estimates.approximator.memory
            weights[after_divergence] = memory[recorder.places].reshape(recorder.shape)

        common = {}
        if self.parts[part].run.number == 0:
            common["weight_points"] = recorder.recording.times
            if self.course.last_sound[0] == np.inf:
                common |= final_picture(self.trial, self.course.halt)
        return Detail({"weights": weights}, common)
