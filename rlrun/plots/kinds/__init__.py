"""A file for each kind of figure that rlrun/results/kinds.py names. Its function `draw` fills one panel.

The docstring of `draw` opens the help of the kind's function in `rlrun.plots`.
"""

from collections.abc import Callable
from importlib import import_module

from rlrun.plots.panel import Panel


def drawing_function(kind: str) -> Callable[[Panel], None]:
    """Return the function that draws a panel of this kind."""
    return import_module(f"{__name__}.{kind}").draw
