"""What prediction and control have in common: the sweeps, the store and the plots see only this."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple, Protocol

from rlrun.engine.program import Program
from rlrun.errors import InputError, nearest
from rlrun.learners.rule import Rule
from rlrun.seeds import Run
from rlrun.values import Array, Count, Range

MOST_STEPS = 50_000_000
MOST_EPISODES = 5_000_000
CURVE_POINTS = 200


class Mode(StrEnum):
    """A way of learning. The four choices fit together if they have one in common."""

    PREDICTION = "prediction"
    ACTION_VALUES = "action_values"
    DISCRETE_ACTOR = "discrete_actor"
    CONTINUOUS_ACTOR = "continuous_actor"


@dataclass(frozen=True)
class RunOptions:
    """The top-level keys that decide a run's numbers."""

    seed: Annotated[int, Range(0, 2**53)]
    steps: Annotated[int, Range(1, MOST_STEPS)] | None
    episodes: Annotated[int, Range(1, MOST_EPISODES)] | None
    every: Count | None
    measure_every: Count
    final_share: Annotated[float, Range(0, 1)]
    metrics: list[str] | None
    step_rule: Literal["constant", "adagrad"]
    engine: Literal["auto", "lanes", "arrays", "numpy"]

    def chosen_metrics(self, default: Sequence[str], known: Sequence[str], absent: Mapping[str, str]) -> list[str]:
        """The metrics to take. `absent` gives the reasons why some exist elsewhere but not here."""
        if self.metrics == []:
            raise InputError(f"metrics is empty. Choose from: {', '.join(known)}.")
        for name in self.metrics or ():
            if name not in known and name not in absent:
                raise InputError(f"This task has no metric {name}. {nearest(name, known)}")
        chosen = [name for name in dict.fromkeys(self.metrics or default) if name not in absent]
        if not chosen:
            name = (self.metrics or default)[0]
            raise InputError(f"There is no {name} here: {absent[name]}.")
        return chosen

    def final_count(self, count: int) -> int:
        return max(1, int(count * self.final_share + 1e-9))


@dataclass(frozen=True)
class Learner:
    name: str
    update: Callable[..., Any]
    parameters: tuple[str, ...]
    step_sizes: Mapping[str, tuple[str, ...]]
    refuses: tuple[str, ...] = ()

    def rule(self, options: RunOptions, measures_emphasis: bool = False) -> Rule:
        if options.step_rule == "adagrad" and not self.step_sizes:
            raise InputError(f"learner={self.name} has no step size for Adagrad to adapt. Use step_rule=constant.")
        adagrad = self.step_sizes if options.step_rule == "adagrad" else {}
        return Rule(self.update, self.parameters, adagrad, measures_emphasis)

    def zeros(self, setting: Array) -> frozenset[str]:
        """The names, as a program's inputs, of the parameters that are 0 in a setting."""
        return frozenset(f"p.{name}" for name, value in zip(self.parameters, setting, strict=True) if value == 0)

    def refuse_traces(self, program: Program, settings: Array, culprit: str, alternative: str) -> None:
        for zeros in {self.zeros(setting) for setting in settings}:
            if program.given_zero(zeros).carries_trace:
                cure = "lmbda" in self.parameters and not program.given_zero({*zeros, "p.lmbda"}).carries_trace
                raise InputError(
                    f"learner={self.name} carries a trace from step to step, which has no meaning with {culprit}. "
                    f"Use {'lmbda=0, or ' if cure else ''}{alternative}."
                )


class Metric(NamedTuple):
    label: str
    points: Array  # the steps or episodes of its curve
    higher_is_better: bool = False


class Scores(NamedTuple):
    """One metric in one run, with a row for each setting."""

    curve: Array
    auc: Array
    final: Array


class Outcome(NamedTuple):
    scores: dict[str, Scores]
    diverged: Array


class Problem(Protocol):
    """A task, an exploration, a target and a learner, ready to run at any setting of the learner's parameters."""

    metrics: dict[str, Metric]
    unit: str  # "step" or "episode"
    notices: list[str]
    settings_per_chunk: int
    runs_per_chunk: int  # must not depend on the grid, since the order of summing over runs follows it
    can_be_fresh: bool

    @property
    def fingerprint(self) -> str:
        """Changes when the learner's code does."""

    def check(self, settings: Array) -> None:
        """Refuse settings that have no sound meaning here."""

    def run(self, settings: Array, runs: Sequence[Run], halt: Array) -> Iterator[Outcome]:
        """Each run's outcome, in order. Setting `halt[0]` from another thread ends it early, with a useless result."""

    def inspect(self, setting: Array, runs: int, halt: Array) -> dict[str, Array]:
        """Replay a setting's first runs, and keep the weights and whatever else the plots show."""
