"""The part of a finite prediction problem that no learner affects: trajectories, features and exact values."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rlrun.compiler import compiled
from rlrun.compiler.graph.inputs import MAIN
from rlrun.errors import InputError
from rlrun.experience.step import step_type
from rlrun.exploration.behavior import Behavior
from rlrun.exploration.contract import Exploration
from rlrun.exploration.given import task_behavior
from rlrun.job import MAX_STEPS, RunOptions
from rlrun.seeds import Purpose, Run
from rlrun.targets.contract import Target
from rlrun.targets.state_values import n_step
from rlrun.tasks.environment import NO_LIMIT, Environment, SampledModel
from rlrun.tasks.exact import stationary_distribution
from rlrun.tasks.inputs.log import read_log
from rlrun.tasks.task import PredictionTask, TaskOptions, is_differential
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.prediction.policies import Situation, TabulatedPolicies, TabulatedTargetPolicy
from rlrun.training.prediction.stream import Stream
from rlrun.training.prediction.trajectory import LogReader, Sampler, Trajectory, fill_logged_probabilities
from rlrun.values import END, Array


class Setup:
    """A finite task with its exploration and its target. All the learners of a sweep share one."""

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
        self.task = task
        self.exploration = exploration
        self.target = target
        self.n = target.n
        self.use_numpy = use_numpy
        self.feature_choices = options.feature_choices(task.feature_sets, task.model)
        self.features = self.feature_choices[MAIN]
        self.features_vary = any(choice.vary for choice in self.feature_choices.values())  # from run to run
        self.separate_sets = options.separate_sets
        self.policies = TabulatedPolicies(task)
        self.follows_task = exploration.function is task_behavior

        # How much each state counts in the errors, before its interest.
        self.error_d = task.d if options.weighting == "visits" else np.ones(len(task.d))
        chance_of_end = task.model.expectation(task.model.next_state == END)
        self.ends_per_step = task.d @ (task.behavior * chance_of_end).sum(axis=1)

        self._refuse_lack_of_interest()
        if self.ends_per_step == 0 and any(schedule.by_episode for schedule in exploration.schedules.values()):
            raise InputError("This task never ends, so a schedule cannot count episodes. Use exploration.decay_steps.")
        # The true values are solved over the states that the task's own behaviour visits, whatever the exploration.
        self._refuse_lack_of_coverage(task.behavior, "The task's behaviour policy")
        if not self.follows_task:
            for mu in self.behavior_policies:
                self._refuse_lack_of_coverage(mu, f"exploration={exploration.name}")
        self.log = self._read_log(Path(options.log)) if options.log else None

    @cached_property
    def behavior_policies(self) -> list[Array]:
        """The table of μ at each knot of the exploration's schedules. It is empty if μ depends on more than that."""
        if self.follows_task:
            return [self.task.behavior]
        if not self.exploration.is_pure or self.exploration.memory_type:
            return []
        schedules = self.exploration.schedules.values()
        knots = max((len(schedule.values) for schedule in schedules), default=1)
        return [self._behavior_table(knot) for knot in range(knots)]

    @cached_property
    def d(self) -> Array | None:
        """The behaviour's state distribution, for the exact emphasis and fixed points.

        There is none while it changes, if runs get stuck in different places, or for a target whose algebra is unknown.
        Nor are those defined for differential values.
        """
        if is_differential(self.task):
            return None
        if self.target.function is not n_step or not self.target.sliding:
            return None
        if self.follows_task:
            return self.task.d
        if len(self.behavior_policies) != 1:
            return None
        try:
            return stationary_distribution(self.task.model, self.behavior_policies[0], "")
        except InputError:
            return None

    @cached_property
    def emphasis(self) -> list[Array] | None:
        """Each target policy's exact emphasis m, for the behaviour and the n in use, or None if there is no `d`."""
        if self.d is None:
            return None
        return [exact.emphasis(self.d, self.n) for exact in self.task.exact_values]

    @cached_property
    def xi(self) -> tuple[float, float]:
        """ABTD's constants: 1 over the largest max(π, μ) of an action that is taken, and 1 over the smallest."""
        if self.follows_task and self.task.xi:
            return float(self.task.xi[0]), float(self.task.xi[1])
        behaviors = self.behavior_policies or [self.task.behavior]
        parts = []
        for policy in self.task.target_policies:
            for mu in behaviors:
                is_taken = policy.members()[:, None] & (mu > 0)
                parts.append(np.maximum(policy.policy, mu)[is_taken])
        larger = np.concatenate(parts)
        return float(1 / larger.max()), float(1 / larger.min())

    @property
    def runs_differ(self) -> bool:
        """Whether two runs can differ. With a log, they do so only in their features or their starting weights."""
        if self.log is None or self.features_vary:
            return True
        return self.initial_weights(1, Run(0, 0)) != self.initial_weights(1, Run(0, 1))

    def length(self, options: RunOptions) -> int:
        """Return how many steps or episodes a run has."""
        has_no_episodes = self.task.continuing or (self.log is None and self.ends_per_step == 0)
        if options.episodes and has_no_episodes:
            raise InputError("This task never ends, so it has no episodes to count. Use steps.")
        if self.log is not None:
            return _length_within_log(self.log, options)
        if options.episodes:
            if options.episodes / self.ends_per_step > MAX_STEPS:
                raise InputError(
                    f"{options.episodes:,} episodes would take more than the limit of {MAX_STEPS:,} steps."
                )
            return options.episodes
        if options.steps is None:
            raise InputError("Give steps or episodes.")
        return options.steps

    def expected_steps(self, schedule: MeasurementSchedule) -> float:
        """Return about how many steps a run takes."""
        if schedule.by_episode and self.ends_per_step > 0:
            return schedule.length / self.ends_per_step
        return schedule.length

    def initial_weights(self, features: int, run: Run) -> dict[str, Array]:
        """Return the task's starting weights for so many features, by the names of the learner's fields."""
        if self.task.initial is None:
            return {}
        return self.task.initial(features, run.generator(Purpose.WEIGHTS))

    def trajectory(self, run: Run, schedule: MeasurementSchedule, numbers: tuple[str, ...]) -> Trajectory:
        """Return a run's trajectory, not yet followed. Its transitions will hold the `numbers` that are named."""
        task = self.task
        policies = self._target_policies_with_emphasis if "exact_emphasis" in numbers else self._target_policies
        streams = []
        for policy in policies:
            share = 1 if policy.states is None else 1.2 * task.d[policy.states].sum()  # with some to spare
            room = int(share * self.expected_steps(schedule)) + 1
            streams.append(Stream(policy, self.target, task.gamma, self.xi, numbers, room))
        if self.log is not None:
            return Trajectory(LogReader(self.log), streams, schedule)
        rng = run.generator(Purpose.TRAJECTORY)
        environment = Environment(SampledModel(task.model.table, rng), task.gamma, NO_LIMIT)
        sampler = Sampler(environment, self._behavior(self.exploration, rng), self.policies)
        return Trajectory(sampler, streams, schedule)

    @cached_property
    def _target_policies(self) -> list[TabulatedTargetPolicy]:
        """Their emphasis is NaN, since solving for it is slow and few learners read it."""
        no_emphasis = np.full(len(self.task.d), np.nan)
        return [TabulatedTargetPolicy(self.task, policy, no_emphasis) for policy in self.task.target_policies]

    @cached_property
    def _target_policies_with_emphasis(self) -> list[TabulatedTargetPolicy]:
        if self.emphasis is None:
            return self._target_policies
        tabulated = []
        for index, policy in enumerate(self.task.target_policies):
            by_state = np.zeros(len(self.task.d))
            by_state[self.task.exact_values[index].states] = self.emphasis[index]
            tabulated.append(TabulatedTargetPolicy(self.task, policy, by_state))
        return tabulated

    def _behavior(self, exploration: Exploration, rng: np.random.Generator) -> Behavior:
        states, actions = self.task.model.shape
        return Behavior(exploration, states, actions, rng)

    def _behavior_table(self, knot: int) -> Array:
        """μ in each state, with every schedule held at one of its knots, or at its last if it has fewer."""
        values = dict(self.exploration.values)
        for key, schedule in self.exploration.schedules.items():
            values[key] = schedule.values[min(knot, len(schedule.values) - 1)]
        behavior = self._behavior(replace(self.exploration, values=values), np.random.default_rng(0))
        states = np.flatnonzero(self.task.model.allowed.any(axis=1))
        table = np.zeros(self.task.model.shape)
        compiled(_tabulate, self.use_numpy)(behavior, self.policies, states, table)
        return np.nan_to_num(table)

    def _refuse_lack_of_interest(self) -> None:
        for exact in self.task.exact_values:
            if not (self.error_d[exact.states] * exact.interest).any():
                raise InputError(
                    f"{self.task.source}: every state that is visited has interest 0, so there is no error to measure."
                )

    def _refuse_lack_of_coverage(self, mu: Array, who: str) -> None:
        model = self.task.model
        for policy in self.task.target_policies:
            is_visited = policy.members() & (self.task.d > 0)
            is_missed = (policy.policy > 0) & (mu == 0) & is_visited[:, None]
            if is_missed.any():
                state, action = np.argwhere(is_missed)[0]
                raise InputError(
                    f"{who} never takes action {model.actions[action]} in "
                    f"state {model.states[state]}, but the target policy does, so its value cannot be learned."
                )

    def _read_log(self, path: Path) -> Array:
        """The log's steps, each with its action's probability under the exploration."""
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
        behavior = self._behavior(self.exploration, np.random.default_rng(0))
        compiled(fill_logged_probabilities, self.use_numpy)(steps, behavior, self.policies)
        if (steps["mu"] == 0).any():
            row = int(np.argmax(steps["mu"] == 0))
            raise InputError(
                f"{path}, line {log.line[row]}: the behaviour policy never takes action "
                f"{model.actions[log.action[row]]} in state {model.states[log.state[row]]}."
            )
        return steps


def _length_within_log(log: Array, options: RunOptions) -> int:
    """The length that is asked for, or by default the whole log's."""
    if options.episodes:
        _refuse_more_than_logged("episodes", options.episodes, int(log["ended"].sum()))
        return options.episodes
    if options.steps:
        _refuse_more_than_logged("steps", options.steps, len(log))
        return options.steps
    return len(log)


def _refuse_more_than_logged(unit: str, asked: int, logged: int) -> None:
    if asked > logged:
        raise InputError(f"{unit}={asked}, but the log has only {logged:,}. Use at most {unit}={logged}.")


def _tabulate(behavior: Behavior, policies: TabulatedPolicies, states: Array, table: Array) -> None:
    for state in states:
        table[state] = behavior.probabilities(Situation(policies, state))
