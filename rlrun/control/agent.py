"""One agent in one run: builds what the compiled loops take, and drives them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from rlrun.control.acting import Policy
from rlrun.control.desk import Desk, new_desk
from rlrun.control.environment import Environment
from rlrun.control.evaluation import Evaluation, evaluate
from rlrun.control.exact import tabulate
from rlrun.control.learning import Backup
from rlrun.control.linear import Estimates, Rows
from rlrun.control.loop import EPISODE, PROGRESS, Training, train
from rlrun.control.memory import new_memory
from rlrun.control.options import AgentOptions
from rlrun.control.setup import ModelStage, Setup, Stage
from rlrun.engine.forms import Forms
from rlrun.exploration.rules import PROBABILITIES, Exploration
from rlrun.exploration.schedules import Schedule, level
from rlrun.jit import plug_in
from rlrun.problem import Learner
from rlrun.seeds import Purpose, Run
from rlrun.targets.rules import BOOTSTRAP, Target
from rlrun.values import Array

DIVERGENCE = 1e9  # times the largest of 1, a reward and an initial value


@dataclass(frozen=True, eq=False)
class Design:
    """Everything about an agent but its learner's setting and its run."""

    setup: Setup
    exploration: Exploration
    target: Target
    learner: Learner
    forms: Forms
    options: AgentOptions
    episodes: int
    is_actor: bool
    watches_values: bool

    @property
    def members(self) -> int:
        return self.exploration.heads * self.target.estimators

    @property
    def states(self) -> int:
        return self.members * (2 if self.options.target_period else 1)

    @property
    def kept_steps(self) -> int:
        replayable = min(self.options.replay_capacity, self.episodes * self.setup.max_steps)
        return self.target.n + (replayable if self.options.replay else 0)

    @property
    def caps(self) -> tuple[int, int]:
        return self.setup.max_steps, self.options.evaluation_steps or self.setup.max_steps

    @property
    def schedule(self) -> Schedule:
        assert self.exploration.schedule is not None
        return self.exploration.schedule

    @cached_property
    def training(self) -> Training:
        exploration, options = self.exploration, self.options
        return Training(
            *(float(self.setup.task.gamma), self.schedule, exploration.noise, self.is_actor),
            *(float(exploration.mask_probability), options.replay, options.replay_capacity, options.target_period),
            *(options.warmup, self.watches_values),
        )

    @cached_property
    def backup(self) -> Backup:
        target = self.target
        return Backup(
            *(plug_in(target.bootstrap, BOOTSTRAP).address, target.n, target.sliding, target.cut, target.off_policy),
            *(target.needs_next_action, target.needs_probabilities, self.states - self.members),
        )

    @contextmanager
    def open(self, stage: Stage, setting: Array, run: Run, halt: Array) -> Iterator["Agent"]:
        zeros, actions = self.learner.zeros(setting), len(stage.actions)
        step_sizes = {factors[0] for factors in self.learner.step_sizes.values()}
        parameters = setting / [stage.tilings if name in step_sizes else 1 for name in self.learner.parameters]
        size, sparse = stage.feature_count * actions, _is_sparse(self.forms, zeros)
        with (
            self.forms.array_kernel(halt, zeros) as kernel,
            stage.open(run, self.kept_steps, self.caps, halt) as (rows, *environments),
        ):
            desk = new_desk(kernel, parameters, self.forms.layout, sparse, size, 2 * stage.width * actions)
            yield Agent(self, stage, run, desk, rows, environments, halt)


@lru_cache(maxsize=512)
def _is_sparse(forms: Forms, zeros: frozenset[str]) -> bool:
    return not forms.plain and forms.program.given_zero(zeros).is_sparse


class Agent:
    def __init__(
        self, design: Design, stage: Stage, run: Run, desk: Desk, rows: Rows, worlds: list[Environment], halt: Array
    ) -> None:
        self.design, self.stage, self.halt = design, stage, halt
        self._run, self._desk, self._rows, self._worlds = run, desk, rows, worlds
        exploration, layout, actions = design.exploration, design.forms.layout, len(stage.actions)
        self._rngs = run.generator(Purpose.AGENT), run.generator(Purpose.TRAJECTORY)
        self._progress, self.log = np.zeros(1, PROGRESS), np.zeros(design.episodes, EPISODE)
        masked_heads = exploration.heads * (exploration.mask_probability < 1)
        self._memory = new_memory(design.kept_steps, masked_heads, stage.limits.shape[1])
        rule = plug_in(exploration.probabilities, PROBABILITIES).address
        self._policy = Policy(rule, exploration.heads, design.target.estimators, stage.limits, *np.zeros((4, actions)))
        limit = DIVERGENCE * max(1.0, stage.reward_scale, abs(design.options.initial_value), exploration.prior_scale)
        start = layout.field("theta" if design.is_actor else "w").offset(desk.size)
        states = np.zeros((design.states, layout.state_size(desk.size)))
        self._estimates = Estimates(states, start, limit, np.zeros(1, bool))
        self._initialise()

    def _initialise(self) -> None:
        design, stage, w = self.design, self.stage, self._field("w")
        if design.options.initial_value:
            w += design.options.initial_value * stage.unit_weights[:, None]
        if design.options.initial_policy:
            self._field("theta")[:] = np.outer(stage.unit_weights, np.log(design.options.initial_policy))
        if design.exploration.prior_scale:
            # A fixed linear prior added to weights that start at 0 is the same function as weights that start at it.
            sd = design.exploration.prior_scale / np.sqrt(stage.tilings)
            priors = self._run.generator(Purpose.WEIGHTS).normal(0, sd, (design.members, *w.shape[1:]))
            w += priors[np.arange(design.states) % design.members]

    def _field(self, name: str) -> Array:
        """A view of weights, as states × features × actions."""
        weights = self.design.forms.layout.field(name).view(self._estimates.states, self._desk.size)
        return weights.reshape(len(weights), self.stage.feature_count, -1)

    @property
    def weights(self) -> Array:
        """Those that choose the actions, as members × features × actions."""
        return self._field("theta" if self.design.is_actor else "w")[: self.design.members]

    @property
    def episodes(self) -> int:
        return int(self._progress["episodes"][0])

    @property
    def diverged(self) -> bool:
        return bool(self._estimates.diverged[0])

    def train(self, until: int) -> None:
        design, parts = self.design, (self._policy, self._estimates, self._rows, self._memory, self._desk)
        log = self.log[:until]
        train(design.training, design.backup, *parts, self._worlds[0], self._progress, log, *self._rngs, self.halt)
        # The loop sees only the values that it acts on. A critic's, or the very last update's, show up here.
        if until == design.episodes and not np.abs(self._field("w")).max() < self._estimates.limit:
            self._estimates.diverged[0] = True

    @cached_property
    def _evaluation_rng(self) -> np.random.Generator:
        return self._run.generator(Purpose.EVALUATION)

    def level(self, schedule: Schedule) -> float:
        return float(level(schedule, *self._progress[["trained_steps", "trained_episodes"]].item()))

    def evaluate(self, episodes: int, recorded_steps: int = 0) -> tuple[float, Array]:
        """The mean return, and for the first steps of the episode, a row with the action and the action values."""
        exploration = self.design.exploration
        epsilon, noise = float(exploration.evaluation_epsilon), self.level(exploration.noise)
        evaluation = Evaluation(episodes, epsilon, exploration.evaluation_samples, noise)
        trail = np.full((recorded_steps, 1 + len(self.stage.actions)), np.nan)
        parts = (self._policy, self._unwatched, self._rows, self._worlds[1])
        return evaluate(evaluation, *parts, trail, self._evaluation_rng, self.halt), trail[~np.isnan(trail[:, 0])]

    def table(self, head: int) -> Array:
        """What `tabulate` gives, for each state and action of a model."""
        assert isinstance(self.stage, ModelStage)
        out, epsilon = np.zeros(self.stage.model.shape), self.level(self.design.schedule)
        tabulate(self._policy, self._unwatched, self._rows, self.stage.reached, head, epsilon, out)
        return out

    @property
    def _unwatched(self) -> Estimates:
        """The estimates with a flag of their own, so that measuring a run can never change its course."""
        return self._estimates._replace(diverged=np.zeros(1, bool))
