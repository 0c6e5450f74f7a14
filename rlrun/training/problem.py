"""What prediction and control have in common: the sweeps, the store and the plots see only this.

A *setting* is a row of values for the learner's parameters. A *run* is one seed's experience, for any setting.
"""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.update import Update
from rlrun.errors import Conflict, InputError
from rlrun.job import RunOptions
from rlrun.learners.contract import Role
from rlrun.seeds import Run
from rlrun.training.training import Training, Watch
from rlrun.values import Array


class Metric(NamedTuple):
    """What tables and plots need to know of a metric."""

    label: str
    points: Array  # the steps or episodes of its curve
    higher_is_better: bool | None = False  # None where neither way is better
    is_error: bool = False  # an error is never below 0, and can grow without bound


class Problem(Protocol):
    """A task, an exploration, a target and a learner, ready to run at any setting of the learner's parameters."""

    metrics: dict[str, Metric]
    unit: str  # what a run's length counts: "step" or "episode"
    notices: list[str]
    unknown_metrics: dict[str, str]  # each with its complaint, which holds unless another job of the sweep has it
    points: Array  # the steps or episodes at which users' metrics and `rlrun.replay` look
    fields: list[str]  # of the learner's state
    why_no_true_values: str | None  # for a user's metric to read. It is None if there are some
    fingerprint: str  # changes when the learner's code does
    updates: float  # roughly how many compiled linear updates take as long as one setting's run
    settings_per_chunk: int
    runs_per_chunk: int  # must not depend on the grid, since the order of summing over runs follows it
    recorded_runs: int  # how many of a setting's first runs its detail has
    recorded_weights: int  # and how many weights each of those keeps
    can_be_fresh: bool  # whether new seeds give new experience, which they do not with a log
    holds_gil: bool  # so that threads cannot share its work

    def check(self, settings: Array) -> None:
        """Refuse settings that have no sound meaning here."""

    def start(self, settings: Array, runs: Sequence[Run], watch: Watch, halt: Array) -> Generator[Training, None, None]:
        """Yield new trainings that have all these settings in all these runs, with each setting's runs in order.

        Be done with one before taking the next, and close the generator. Setting `halt[0]` from another thread pauses
        a training at once.
        """


class ProblemWrapper:
    """A `Problem` that is the same as another one, except where a subclass overrides it."""

    def __init__(self, inner: Problem) -> None:
        self.inner = inner
        self.metrics = inner.metrics
        self.unit = inner.unit
        self.notices = inner.notices
        self.unknown_metrics = inner.unknown_metrics
        self.points = inner.points
        self.fields = inner.fields
        self.why_no_true_values = inner.why_no_true_values
        self.fingerprint = inner.fingerprint
        self.updates = inner.updates
        self.settings_per_chunk = inner.settings_per_chunk
        self.runs_per_chunk = inner.runs_per_chunk
        self.recorded_runs = inner.recorded_runs
        self.recorded_weights = inner.recorded_weights
        self.can_be_fresh = inner.can_be_fresh
        self.holds_gil = inner.holds_gil

    def check(self, settings: Array) -> None:
        self.inner.check(settings)


class Obstacle(NamedTuple):
    """Something that keeps a learner from seeing every step once and in order, as a trace must."""

    name: str
    cure: str
    keys: list[str]  # those that ask for it


@dataclass(frozen=True)
class Learner:
    """A learner's function, with what its YAML file says about it."""

    name: str
    function: Callable[..., object]
    parameters: tuple[str, ...]  # the columns of a setting
    step_sizes: Mapping[str, tuple[str, ...]]  # for each field, the parameters whose product is its step size
    refuses: tuple[str, ...] = ()  # what it is not defined for, such as "n_step"
    lengths: Mapping[str, int] = field(default_factory=dict)  # the values of the keys that size its `Scalars`

    def update(self, options: RunOptions, separate_sets: Iterable[str], has_network: bool) -> Update:
        """Return the function in the form that the engine runs, with the step rule around it."""
        update = Update(
            self.function,
            self.parameters,
            self.step_sizes,
            step_rule=options.step_rule,
            separate_sets=tuple(separate_sets),
            lengths=self.lengths,
        )
        if has_network and Role.MATRIX in update.own_roles.values():
            return update  # the network will refuse it, and no other step rule would help
        if options.step_rule != "constant" and not self.step_sizes:
            raise InputError(
                f"learner={self.name} has no step size for step_rule={options.step_rule} to adapt. Use "
                "step_rule=constant, or name its step sizes under `step_sizes` in its YAML file."
            )
        return update

    def notices(self, update: Update) -> list[str]:
        """Return a notice for weights that the step rule leaves alone, and for each set of features that is unused."""
        notices = []
        learned = [name for name, role in update.own_roles.items() if role.takes_steps and role.rank > 0]
        unadapted = [name for name in learned if name not in update.adapted]
        if update.adapted and unadapted:
            notices.append(
                f"step_rule={update.step_rule} leaves the steps of {', '.join(unadapted)} as they are, since the "
                f"`step_sizes` of learner={self.name} do not name them."
            )
        for name in update.separate_sets:
            if name not in update.feature_sets:
                notices.append(f"learner={self.name} has no weights on task.{name}_features.")
        return notices

    def refuse_traces(self, program: Program, settings: Array, obstacles: Sequence[Obstacle]) -> None:
        """If there are obstacles, refuse any setting at which the learner carries a trace."""
        if not obstacles:
            return
        # Whether there is a trace depends only on which parameters are 0.
        for zeros in {program.update.zeros(setting) for setting in settings}:
            if program.given_zero(zeros).carries_trace:
                lmbda_cures = "lmbda" in self.parameters and not program.given_zero({*zeros, "p.lmbda"}).carries_trace
                raise self._trace_conflict(obstacles, lmbda_cures)

    def _trace_conflict(self, obstacles: Sequence[Obstacle], lmbda_cures: bool) -> Conflict:
        culprits = " or ".join(obstacle.name for obstacle in obstacles)
        reason = f"learner={self.name} carries a trace from step to step, which has no meaning with {culprits}."
        cure = " and ".join(obstacle.cure for obstacle in obstacles)
        keys = []
        for obstacle in obstacles:
            keys += obstacle.keys
        if lmbda_cures:
            return Conflict(reason, f"lmbda=0, or {cure}", [["lmbda"], keys])
        return Conflict(reason, cure, [keys])
