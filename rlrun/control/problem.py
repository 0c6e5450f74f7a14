"""An agent on a control task."""

from collections.abc import Iterator, Sequence

import numpy as np

from rlrun.control.agent import Design
from rlrun.control.inspection import inspect_control
from rlrun.control.measures import (
    MEASURES,
    NEED_MODEL,
    VALUE_STATISTICS,
    Logged,
    Probed,
    mark_diverged,
    of_task,
    optimum,
    points,
)
from rlrun.control.options import AgentOptions
from rlrun.control.refusals import check_design, check_settings, episodes_of
from rlrun.control.setup import ModelStage, Setup, SimulatorStage, Stage
from rlrun.engine.forms import Forms
from rlrun.exploration.rules import Exploration
from rlrun.problem import CURVE_POINTS, Learner, Metric, Mode, Outcome, RunOptions, Scores
from rlrun.seeds import Run
from rlrun.targets.rules import Target
from rlrun.tasks.task import ControlTask, TaskOptions
from rlrun.values import Array

EVALUATIONS = 20
_CHUNK_UPDATES = 500_000  # of one setting; about a second for a chunk of settings
_TYPICAL_LENGTH = 100


class Control:
    unit = "episode"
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
    ) -> None:
        setup, episodes, self.options = Setup(task, task_options), episodes_of(options), options
        known = MEASURES | {name: of_task(measure) for name, measure in task.measures.items()}
        absent = _absent_metrics(setup, exploration, mode)
        names = options.chosen_metrics(["return", "length", *task.measures, "evaluation_return"], list(known), absent)
        self.notices = [
            f"There is no {name}: {why}." for name, why in absent.items() if name in (options.metrics or ())
        ]
        forms = Forms(learner.rule(options), options.engine == "numpy")
        self.fingerprint = forms.fingerprint
        is_actor, watches_values = mode != Mode.ACTION_VALUES, any(name in VALUE_STATISTICS for name in names)
        self.design = Design(setup, exploration, target, learner, forms, agent, episodes, is_actor, watches_values)
        check_design(self.design)
        if "rmsve" in names and isinstance(setup.first, ModelStage):
            optimum(setup.first)

        self.points = points(episodes, options.every or max(1, episodes // CURVE_POINTS))
        self._probe_points = points(episodes, agent.evaluate_every or max(1, episodes // EVALUATIONS))
        self._logged = {name: measure for name in names if isinstance(measure := known[name], Logged)}
        self._probed = {name: measure for name in names if isinstance(measure := known[name], Probed)}
        self.metrics = {
            name: Metric(
                known[name].label,
                self.points if name in self._logged else self._probe_points,
                known[name].higher_is_better,
            )
            for name in names
        }
        in_python = forms.plain or (isinstance(setup.first, SimulatorStage) and setup.first.simulator.holds_gil)
        per_step = 500 if in_python else exploration.heads * (1 + agent.replay)
        self.updates = episodes * min(setup.max_steps, _TYPICAL_LENGTH) * per_step
        self.runs_per_chunk = int(np.clip(_CHUNK_UPDATES // self.updates, 1, 200))
        self.settings_per_chunk = int(np.clip(8 * _CHUNK_UPDATES // self.updates, 1, 8))

    def check(self, settings: Array) -> None:
        check_settings(self.design, settings)

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        for run in runs:
            scores = {
                name: Scores(np.zeros((len(settings), len(metric.points))), *np.zeros((2, len(settings))))
                for name, metric in self.metrics.items()
            }
            stage = self.design.setup.stage(run)
            with np.errstate(all="ignore"):
                diverged = [self._score(stage, setting, run, halt, scores, row) for row, setting in enumerate(settings)]
            yield Outcome(scores, np.array(diverged))

    def _score(self, stage: Stage, setting: Array, run: Run, halt: Array, scores: dict[str, Scores], row: int) -> bool:
        """Fill one row of the scores, and say whether the run diverged."""
        if halt[0]:
            return False
        with self.design.open(stage, setting, run, halt) as agent:
            for index, until in enumerate(self._probe_points if self._probed else self.points[-1:]):
                agent.train(until)
                if agent.diverged or halt[0]:
                    break
                for name, probe in self._probed.items():
                    scores[name].curve[row, index] = probe.read(agent)
        for name in self._probed:
            curve, auc, final = scores[name]
            auc[row], final[row] = curve[row].mean(), curve[row, -self.options.final_count(curve.shape[1]) :].mean()
        final_count = self.options.final_count(len(agent.log))
        for name, logged in self._logged.items():
            curve, auc, final = scores[name]
            curve[row], auc[row], final[row] = logged.scores(agent.log, self.points, final_count)
        for name, metric in self.metrics.items() if agent.diverged else ():
            lost = metric.points > min(agent.episodes, len(agent.log) - 1)
            mark_diverged(scores[name], row, lost, metric.higher_is_better)
        return agent.diverged

    def inspect(self, setting: Array, runs: int, halt: Array) -> dict[str, Array]:
        with np.errstate(all="ignore"):
            return inspect_control(self.design, setting, self.options.seed, runs, self.points, self.updates, halt)


def _absent_metrics(setup: Setup, exploration: Exploration, mode: Mode) -> dict[str, str]:
    absent = {name: "this exploration has none" for name in ("epsilon", "temperature") if name != exploration.scheduled}
    if mode != Mode.CONTINUOUS_ACTOR:
        absent["noise"] = "the actions are discrete"
    if mode != Mode.ACTION_VALUES:
        absent |= dict.fromkeys((*VALUE_STATISTICS, "rmsve"), "an actor has no action values")
    if isinstance(setup.first, SimulatorStage):
        absent |= dict.fromkeys(NEED_MODEL, "this task has no finite model")
    return absent
