"""The part of a finite prediction problem that no learner affects: trajectories, features and exact answers."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rlrun.compiler import compiled
from rlrun.compiler.graph.update import MAIN
from rlrun.errors import InputError
from rlrun.experience.step import step_type
from rlrun.exploration.behavior import Behavior
from rlrun.exploration.contract import Exploration
from rlrun.exploration.given import task_behavior
from rlrun.job import MAX_STEPS, RunOptions
from rlrun.seeds import Purpose, Run
from rlrun.targets.contract import Target
from rlrun.targets.state_values import n_step
from rlrun.tasks.environment import Environment, SampledModel
from rlrun.tasks.exact import stationary_distribution
from rlrun.tasks.inputs.log import read_log
from rlrun.tasks.task import PredictionTask, TaskOptions
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.prediction.policies import Situation, TabulatedPolicies, TabulatedQuestion
from rlrun.training.prediction.stream import Stream
from rlrun.training.prediction.trajectory import LogReader, Sampler, Trajectory, fill_logged_probabilities
from rlrun.values import END, Array

NO_LIMIT = 2**62


class Setup:
    def __init__(
        self,
        task: PredictionTask,
        options: TaskOptions,
        exploration: Exploration,
        target: Target,
        use_numpy: bool = False,
    ) -> None:
        if options.max_steps is not None:
            raise InputError("task.max_steps is for control. In prediction, steps or episodes sets a run's length.")
        self.task, self.exploration, self.target, self.n, self.use_numpy = (
            task,
            exploration,
            target,
            target.n,
            use_numpy,
        )
        self.feature_choices = options.feature_choices(task.feature_sets, task.model)
        self.features, self.separate_sets = self.feature_choices[MAIN], options.separate_sets
        self.policies, self.follows_task = TabulatedPolicies(task), exploration.function is task_behavior
        self.error_d = task.d if options.weighting == "visits" else np.ones(len(task.d))
        if not all((self.error_d[answer.states] * answer.interest).any() for answer in task.exact_values):
            raise InputError(
                f"{task.source}: every state that is visited has interest 0, so there is no error to measure."
            )
        self.ends_per_step = task.d @ (task.behavior * task.model.expectation(task.model.next_state == END)).sum(axis=1)
        if self.ends_per_step == 0 and any(schedule.by_episode for schedule in exploration.schedules.values()):
            raise InputError("This task never ends, so a schedule cannot count episodes. Use exploration.decay_steps.")
        self._refuse_lack_of_coverage()
        self.log = self._read(Path(options.log)) if options.log else None

    def _behavior(self, rng: np.random.Generator, exploration: Exploration | None = None) -> Behavior:
        return Behavior(exploration or self.exploration, *self.task.model.shape, rng)

    @cached_property
    def behavior_policies(self) -> list[Array]:
        """μ in each state, at each knot of its schedules. There is none if it depends on more than that."""
        exploration, schedules = self.exploration, self.exploration.schedules
        if self.follows_task:
            return [self.task.behavior]
        if not exploration.is_pure or exploration.memory_type:
            return []
        knots = max((len(schedule.values) for schedule in schedules.values()), default=1)
        levels = [
            {key: one.values[min(k, len(one.values) - 1)] for key, one in schedules.items()} for k in range(knots)
        ]
        states = np.flatnonzero(self.task.model.allowed.any(axis=1))
        tables = np.zeros((knots, *self.task.model.shape))
        for table, level in zip(tables, levels, strict=True):
            behavior = self._behavior(
                np.random.default_rng(0), replace(exploration, values={**exploration.values, **level})
            )
            compiled(_tabulate, self.use_numpy)(behavior, self.policies, states, table)
        return list(np.nan_to_num(tables))

    def _refuse_lack_of_coverage(self) -> None:
        for mu in [] if self.follows_task else self.behavior_policies:
            for question in self.task.target_policies:
                never = (question.policy > 0) & (mu == 0) & (question.members() & (self.task.d > 0))[:, None]
                if never.any():
                    state, action = np.argwhere(never)[0]
                    raise InputError(
                        f"exploration={self.exploration.name} never takes action {self.task.model.actions[action]} in "
                        f"state {self.task.model.states[state]}, but the target policy does, "
                        "so its value cannot be learned."
                    )

    @cached_property
    def d(self) -> Array | None:
        """The behaviour's state distribution, for the exact emphasis and fixed points.

        There is none while it changes, if runs get stuck in different places, or for a target whose algebra is unknown.
        """
        if self.target.function is not n_step or not self.target.sliding:
            return None
        if self.follows_task:
            return self.task.d
        try:
            policies = self.behavior_policies
            return stationary_distribution(self.task.model, policies[0], "") if len(policies) == 1 else None
        except InputError:
            return None

    @cached_property
    def xi(self) -> tuple[float, float]:
        if self.follows_task and self.task.xi:
            return float(self.task.xi[0]), float(self.task.xi[1])
        larger = np.concatenate(
            [
                np.maximum(question.policy, mu)[question.members()[:, None] & (mu > 0)]
                for question in self.task.target_policies
                for mu in self.behavior_policies or [self.task.behavior]
            ]
        )
        return float(1 / larger.max()), float(1 / larger.min())

    def _read(self, path: Path) -> Array:
        model = self.task.model
        log = read_log(path, model)
        steps = np.zeros(len(log.state), step_type())
        for name in ("state", "action", "reward", "next_state"):
            steps[name] = getattr(log, name)
        steps["ended"] = log.truncated | (log.next_state == END)
        if "rng" in self.exploration.reads:
            raise InputError(
                f"exploration={self.exploration.name} reads `rng`, so it cannot say how likely a log's actions were."
            )
        compiled(fill_logged_probabilities, self.use_numpy)(
            steps, self._behavior(np.random.default_rng(0)), self.policies
        )
        if (steps["mu"] == 0).any():
            row = int(np.argmax(steps["mu"] == 0))
            raise InputError(
                f"{path}, line {log.line[row]}: the behaviour policy never takes action "
                f"{model.actions[log.action[row]]} in state {model.states[log.state[row]]}."
            )
        return steps

    def length(self, options: RunOptions) -> int:
        """How many steps or episodes a run has."""
        unit, asked = ("episodes", options.episodes) if options.episodes else ("steps", options.steps)
        if self.log is not None:
            logged = int(self.log["ended"].sum()) if options.episodes else len(self.log)
            if (asked or 0) > logged:
                raise InputError(f"{unit}={asked}, but the log has only {logged:,}. Use at most {unit}={logged}.")
            return asked or logged
        if asked is None:
            raise InputError("Give steps or episodes.")
        if options.episodes and self.ends_per_step == 0:
            raise InputError("This task never ends, so it has no episodes to count. Use steps.")
        if options.episodes and asked / self.ends_per_step > MAX_STEPS:
            raise InputError(f"{asked:,} episodes would take more than the limit of {MAX_STEPS:,} steps.")
        return asked

    def expected_steps(self, schedule: MeasurementSchedule) -> float:
        return schedule.length / (self.ends_per_step or 1) if schedule.by_episode else schedule.length

    @property
    def runs_differ(self) -> bool:
        first, second = (self.initial_weights(1, Run(0, number)) for number in (0, 1))
        return self.log is None or any(one.vary for one in self.feature_choices.values()) or first != second

    def initial_weights(self, features: int, run: Run) -> dict[str, Array]:
        return self.task.initial(features, run.generator(Purpose.WEIGHTS)) if self.task.initial else {}

    @cached_property
    def emphasis(self) -> list[Array] | None:
        """m for the behaviour and the n in use."""
        return None if self.d is None else [answer.emphasis(self.d, self.n) for answer in self.task.exact_values]

    @cached_property
    def _questions(self) -> list[TabulatedQuestion]:
        return [
            TabulatedQuestion(self.task, question, np.zeros(len(self.task.d))) for question in self.task.target_policies
        ]

    @cached_property
    def _questions_with_emphasis(self) -> list[TabulatedQuestion]:
        tables = np.zeros((len(self.task.exact_values), len(self.task.d)))
        for table, answer, emphasis in zip(tables, self.task.exact_values, self.emphasis or (), strict=False):
            table[answer.states] = emphasis
        return [TabulatedQuestion(self.task, *pair) for pair in zip(self.task.target_policies, tables, strict=True)]

    def trajectory(self, run: Run, schedule: MeasurementSchedule, numbers: tuple[str, ...]) -> Trajectory:
        task, steps = self.task, self.expected_steps(schedule)
        questions = self._questions_with_emphasis if "exact_emphasis" in numbers else self._questions
        shares = [1 if one.members is None else 1.2 * task.d[one.members].sum() for one in questions]
        streams = tuple(
            Stream(question, self.target, task.gamma, self.xi, numbers, room=int(share * steps) + 1)
            for question, share in zip(questions, shares, strict=True)
        )
        if self.log is not None:
            return Trajectory(LogReader(self.log), streams, schedule)
        rng = run.generator(Purpose.TRAJECTORY)
        environment = Environment(SampledModel(task.model.table, rng), task.gamma, NO_LIMIT)
        return Trajectory(Sampler(environment, self._behavior(rng), self.policies), streams, schedule)


def _tabulate(behavior: Behavior, policies: TabulatedPolicies, states: Array, table: Array) -> None:
    for state in states:
        table[state] = behavior.probabilities(Situation(policies, state))
