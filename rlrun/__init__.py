"""An experiment runner for temporal-difference learning research.

Start with `run`. It takes the same keys as the `rlrun` command, and a list is a sweep:

    import rlrun

    results = rlrun.run(task="collision", learner=["td", "gtd"], alpha=[0.01, 0.03], runs=10)
    results.best                   # a table with the best setting of each learner
    rlrun.plots.curves(results)    # a figure of their learning curves

Then see the help of:

    rlrun.Results        the tables. Give `run` a folder as `out=` to keep them, and `rlrun.load` opens it again
    rlrun.plots          the figures
    rlrun.learners       writing a learner of your own, as one function
    rlrun.MDP            a task of your own, as arrays
    rlrun.Simulation     a task of your own, as two functions
    rlrun.agent          a trained agent, which acts in Gymnasium
    rlrun.replay         playing one setting's runs again, to look inside them

In a shell, `rlrun --help` lists the built-in tasks and learners. The manual begins at docs/index.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rlrun.errors import InputError, JobsFailed
from rlrun.version import VERSION

if TYPE_CHECKING:
    from rlrun import plots
    from rlrun.api import run
    from rlrun.results.results import Results, load
    from rlrun.sweep.replay import replay
    from rlrun.sweep.trained_agent import agent
    from rlrun.tasks.arrays import MDP
    from rlrun.tasks.simulation import Simulation

__all__ = ["MDP", "InputError", "JobsFailed", "Results", "Simulation", "agent", "load", "plots", "replay", "run"]
__version__ = VERSION

# Imported on first use, so that `rlrun --help` and a user's learner file do not wait for LLVM and pandas.
_HOMES = {
    "run": "rlrun.api",
    "agent": "rlrun.sweep.trained_agent",
    "replay": "rlrun.sweep.replay",
    "load": "rlrun.results.results",
    "Results": "rlrun.results.results",
    "MDP": "rlrun.tasks.arrays",
    "Simulation": "rlrun.tasks.simulation",
}


def __getattr__(name: str) -> object:
    """Python calls this for a name that the package does not have yet."""
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name == "plots":
        return import_module("rlrun.plots")
    raise AttributeError(f"module 'rlrun' has no attribute {name!r}")


def __dir__() -> list[str]:
    """The names that help() and tab completion show."""
    return __all__
