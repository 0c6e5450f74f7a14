"""The keys that belong to the whole command, and leave every run's numbers as they are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from rlrun.config.limits import MAX_RUNS
from rlrun.values import Range, keys_of

Plots = Literal["auto", "all", False, True]  # true is the same as auto


@dataclass(frozen=True)
class OutputOptions:
    """Where the results go, what is made of them, and who does the work. conf/config.yaml has the defaults."""

    select: Literal["auc", "final"]
    fresh_runs: Annotated[int, Range(0, MAX_RUNS)] | None
    curves: Literal["auto", "all"]
    plots: Plots
    out: str | None
    threads: Annotated[int, Range(1, 1024)] | None
    shards: Annotated[int, Range(1, 10_000)] | None

    @property
    def folder(self) -> Path | None:
        """The results folder that `out` names, if it names one."""
        return Path(self.out).expanduser() if self.out else None


OUTPUT_KEYS = keys_of(OutputOptions)
