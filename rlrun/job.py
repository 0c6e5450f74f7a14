"""A job: all that a setting is, but for the values of the learner's parameters."""

from dataclasses import dataclass
from typing import Annotated, Literal

from rlrun.values import Count, Range

MAX_STEPS = 50_000_000
MAX_EPISODES = 5_000_000


@dataclass(frozen=True)
class RunOptions:
    """The top-level keys that decide a run's numbers."""

    seed: Annotated[int, Range(0, 2**53)]
    steps: Annotated[int, Range(1, MAX_STEPS)] | None
    episodes: Annotated[int, Range(1, MAX_EPISODES)] | None
    every: Count | None
    measure_every: Count
    final_share: Annotated[float, Range(0, 1)]
    metrics: list[str] | None
    step_rule: Literal["constant", "decay", "adagrad", "rmsprop", "adam"]
    engine: Literal["auto", "lanes", "arrays", "numpy"]


def metric_name(asked: str) -> str:
    """A user's metric is asked for as `module.function`, and goes by its function's name."""
    return asked.replace(":", ".").rpartition(".")[2]
