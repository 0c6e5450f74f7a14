"""What prediction and control have in common: the sweeps, the store and the plots see only this."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from rlrun.compiler.graph.program import Program
from rlrun.compiler.graph.update import Update
from rlrun.errors import Conflict, InputError, nearest
from rlrun.job import RunOptions
from rlrun.seeds import Run
from rlrun.training.measures.scores import Scores
from rlrun.values import Array


def chosen_metrics(
    options: RunOptions, default: Sequence[str], known: Sequence[str], absent: Mapping[str, str]
) -> "Chosen":
    """`absent` gives the reasons why some exist elsewhere but not here."""
    if options.metrics == []:
        raise InputError(f"metrics is empty. Choose from: {', '.join(known)}.")
    asked = list(dict.fromkeys(options.metrics or default))
    names = [name for name in asked if name in known and name not in absent]
    unknown = {
        name: f"This task and learner have no metric {name}. {nearest(name, known)}"
        for name in asked
        if name not in known and name not in absent
    }
    if not names:
        raise InputError(unknown.get(asked[0]) or f"There is no {asked[0]} here: {absent[asked[0]]}.")
    notices = [f"There is no {name}: {why}." for name, why in absent.items() if name in (options.metrics or ())]
    return Chosen(names, notices, unknown)


class Chosen(NamedTuple):
    names: list[str]
    notices: list[str]
    unknown: dict[str, str]  # with the complaint, which holds unless another job of the sweep has that metric


class Obstacle(NamedTuple):
    """Something that keeps a learner from seeing every step once and in order, as a trace must."""

    name: str
    cure: str
    keys: list[str]  # those that ask for it


@dataclass(frozen=True)
class Learner:
    name: str
    function: Callable[..., Any]
    parameters: tuple[str, ...]
    step_sizes: Mapping[str, tuple[str, ...]]
    refuses: tuple[str, ...] = ()
    lengths: Mapping[str, int] = field(default_factory=dict)

    def update(self, options: RunOptions, separate_sets: Iterable[str]) -> Update:
        if options.step_rule != "constant" and not self.step_sizes:
            raise InputError(
                f"learner={self.name} has no step size for step_rule={options.step_rule} to adapt. Use "
                "step_rule=constant, or name its step sizes under `step_sizes` in its YAML file."
            )
        return Update(
            self.function,
            self.parameters,
            self.step_sizes,
            step_rule=options.step_rule,
            separate_sets=tuple(separate_sets),
            lengths=self.lengths,
        )

    def unused_features(self, update: Update) -> list[str]:
        plain = [name for name, role in update.own_roles.items() if role.is_learned and name not in update.adapted]
        unadapted = (
            f"step_rule={update.step_rule} leaves the steps of {', '.join(plain)} as they are, since the `step_sizes` "
            f"of learner={self.name} do not name them."
        )
        return [unadapted] * bool(update.adapted and plain) + [
            f"learner={self.name} has no weights on task.{name}_features."
            for name in update.separate_sets
            if name not in update.feature_sets
        ]

    def refuse_traces(self, program: Program, settings: Array, obstacles: Sequence[Obstacle]) -> None:
        if not obstacles:
            return
        culprits = " or ".join(obstacle.name for obstacle in obstacles)
        cure = " and ".join(obstacle.cure for obstacle in obstacles)
        sides = [[key for obstacle in obstacles for key in obstacle.keys]]
        for zeros in set(map(program.update.zeros, settings)):
            if not program.given_zero(zeros).carries_trace:
                continue
            if "lmbda" in self.parameters and not program.given_zero({*zeros, "p.lmbda"}).carries_trace:
                cure = f"lmbda=0, or {cure}"
                sides.insert(0, ["lmbda"])
            reason = f"learner={self.name} carries a trace from step to step, which has no meaning with {culprits}."
            raise Conflict(reason, cure, sides)


class Metric(NamedTuple):
    label: str
    points: Array  # the steps or episodes of its curve
    higher_is_better: bool | None = False  # None where neither way is better


class Outcome(NamedTuple):
    scores: dict[str, Scores]
    diverged: Array


class Problem(Protocol):
    """A task, an exploration, a target and a learner, ready to run at any setting of the learner's parameters."""

    metrics: dict[str, Metric]
    unit: str  # "step" or "episode"
    notices: list[str]
    unknown_metrics: dict[str, str]
    points: Array  # the steps or episodes at which `states` looks
    fields: list[str]  # of the learner's state
    settings_per_chunk: int
    runs_per_chunk: int  # must not depend on the grid, since the order of summing over runs follows it
    can_be_fresh: bool
    holds_gil: bool  # so that threads cannot share its work

    @property
    def fingerprint(self) -> str:
        """Changes when the learner's code does."""

    def check(self, settings: Array) -> None:
        """Refuse settings that have no sound meaning here."""

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        """Each run's outcome, in order. Setting `halt[0]` from another thread ends it early, with a useless result."""

    def states(self, setting: Array, run: Run, halt: Array) -> Iterator[dict[str, Array]]:
        """Every field at each point, with a row for each target policy or member. An agent that diverges ends it."""

    def kept_weights(self, runs: int) -> int:
        """At most how many weights `inspect` keeps."""

    def inspect(self, setting: Array, runs: int, halt: Array) -> dict[str, Array]:
        """Replay a setting's first runs, and keep the weights and whatever else the plots show."""
