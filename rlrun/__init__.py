"""An experiment runner for temporal-difference learning research."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlrun.errors import InputError, JobsFailed

if TYPE_CHECKING:
    from rlrun import plots
    from rlrun.api import run
    from rlrun.results.results import Results, load
    from rlrun.sweep.replay import replay
    from rlrun.tasks.arrays import MDP
    from rlrun.tasks.simulation import Simulation

__all__ = ["MDP", "InputError", "JobsFailed", "Results", "Simulation", "load", "plots", "replay", "run"]

# Imported on first use, so that `rlrun --help` and a user's learner file do not wait for LLVM and pandas.
_HOMES = {
    "run": "api",
    "replay": "sweep.replay",
    "load": "results.results",
    "Results": "results.results",
    "MDP": "tasks.arrays",
    "Simulation": "tasks.simulation",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"rlrun.{_HOMES[name]}"), name)
    if name == "plots":
        return import_module("rlrun.plots")
    raise AttributeError(f"module 'rlrun' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
