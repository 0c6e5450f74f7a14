"""Figures of any results, with a function for each kind, as in `rlrun.plots.curves(results)`.

Every function is called in the same way, and returns a Matplotlib figure:

- `results`: What `rlrun.run` or `rlrun.load` returned.
- `ax`: The Matplotlib axes to draw into, if the figure has one panel. By default a new figure is made.
- `**keys`: What to show and how, such as `where={"learner": "td"}` or `size=3.25`. Each function's help explains the
  keys that it takes. A key that cannot take effect raises `rlrun.InputError`.

Examples:
    >>> results = rlrun.run(task="collision", learner=["td", "etd"], runs=5, steps=1000)
    >>> figure = rlrun.plots.curves(results, size=3.25, labels={"td": "Baseline"})
    >>> figure.savefig("curves.pdf")
"""

import inspect
import re
import warnings
from collections.abc import Callable
from functools import cache
from typing import cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlrun.errors import InputError
from rlrun.plots.figure import Drawing, PaperFigure, draw, draw_into
from rlrun.plots.kinds import drawing_function
from rlrun.results.dataset import Dataset
from rlrun.results.fields import refuse_unknown
from rlrun.results.figure_keys import checked_figure
from rlrun.results.kinds import KINDS
from rlrun.results.results import Results
from rlrun.results.views import View
from rlrun.values import keys_of

__all__ = sorted(KINDS)

_FOR_A_NEW_FIGURE = ("size", "columns", "note")

_ARGUMENTS = """\
Args:
    results: What `rlrun.run` or `rlrun.load` returned.
    ax: The Matplotlib axes to draw into, if the figure has one panel. By default a new figure is made.

Returns:
    The Matplotlib figure, which `figure.savefig("name.pdf")` saves.

Raises:
    rlrun.InputError: If a key cannot take effect, or if the keys leave nothing to show."""


def __getattr__(name: str) -> Callable[..., Figure]:
    if name not in KINDS:
        raise AttributeError(f"module 'rlrun.plots' has no attribute {name!r}")
    return _plot_function(name)


def __dir__() -> list[str]:
    return __all__


@cache
def _plot_function(kind: str) -> Callable[..., Figure]:
    """Make the public function of one kind. Its help joins that of the kind with that of the keys."""

    def plot(results: Results, ax: Axes | None = None, **keys: object) -> Figure:
        data = results.dataset
        view = _checked_view(data, kind, keys)
        if ax is None:
            drawing = _draw_in_pyplot(data, view)
            figure = drawing.figure
            notices = drawing.notices
        else:
            for key in _FOR_A_NEW_FIGURE:
                if keys.get(key):
                    raise InputError(f"{key} is for a new figure, so give no ax with it.")
            figure = cast(Figure, ax.figure)  # a SubFigure, if the user has put the axes into one
            notices = draw_into(ax, data, view)
        for notice in notices:
            warnings.warn(notice, stacklevel=2)
        return figure

    plot.__name__ = kind
    plot.__qualname__ = kind
    plot.__doc__ = f"{inspect.getdoc(drawing_function(kind))}\n\n{_ARGUMENTS}\n\n{_about_keys(kind)}"
    return plot


def _about_keys(kind: str) -> str:
    """Return the help of `View`, less the entries of the keys that a kind does not take."""
    _, _, text = (inspect.getdoc(View) or "").partition("\n\n")
    for key in keys_of(View):
        if key not in KINDS[kind].keys:
            text = re.sub(rf"\n    {key}: .*(\n        .*)*", "", text)
    return text


def _checked_view(data: Dataset, kind: str, keys: dict[str, object]) -> View:
    view = View(**checked_figure(keys | {"kind": kind}))
    refuse_unknown(data.jobs, view.keys, [view.metric] if view.metric else [])
    if not view.panel_rows(data):
        raise InputError(f"These results have no setting that a plot of {kind} can show with these keys.")
    return view


def _draw_in_pyplot(data: Dataset, view: View) -> Drawing:
    """Draw into a figure that pyplot knows, so that a notebook shows it."""
    import matplotlib.pyplot as plt

    def new_figure(size: tuple[float, float]) -> Figure:
        return plt.figure(figsize=size, layout="none", FigureClass=PaperFigure)

    earlier = plt.get_fignums()
    try:
        drawing = draw(data, view, new_figure)
        if drawing.unmet:
            raise InputError(" ".join(drawing.unmet))
    except InputError:
        for number in set(plt.get_fignums()) - set(earlier):
            plt.close(number)  # or the notebook would show it half drawn
        raise
    drawing.figure.set_layout_engine(drawing.layout)
    return drawing
