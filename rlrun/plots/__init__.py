"""Figures of any results. Each function takes the keys of a study's figure, and draws into `ax` or a new figure."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlrun.errors import InputError
from rlrun.plots.figure import KINDS, Drawing, PaperFigure, draw, draw_into
from rlrun.results.dataset import Dataset, refuse_unknown
from rlrun.results.fields import checked_fields
from rlrun.results.results import Results
from rlrun.results.views import View

__all__ = [
    "across",
    "action_values",
    "bars",
    "curves",
    "emphasis",
    "heatmap",
    "policy",
    "profile",
    "sensitivity",
    "values",
    "waterfall",
    "weights",
]


def _in_pyplot(data: Dataset, view: View) -> Drawing:
    """So that a notebook shows the figure, and no half-drawn one after an error."""
    import matplotlib.pyplot as plt

    earlier = plt.get_fignums()
    try:
        drawing = draw(data, view, partial(plt.figure, FigureClass=PaperFigure))
    except InputError:
        for number in set(plt.get_fignums()) - set(earlier):
            plt.close(number)
        raise
    drawing.figure.set_layout_engine(drawing.layout)
    return drawing


def _public(kind: str) -> Callable[..., Figure]:
    def plot(results: Results, ax: Axes | None = None, **keys: Any) -> Figure:
        data, view = results.dataset, View(**checked_fields(View, keys | {"kind": kind}))
        refuse_unknown(data.jobs, view.keys, [view.metric] if view.metric else [])
        if not view.panel_rows(data):
            raise InputError(f"These results have no setting that a plot of {kind} can show with these keys.")
        drawing = _in_pyplot(data, view) if ax is None else draw_into(ax, data, view)
        for notice in drawing.notices:
            warnings.warn(notice, stacklevel=2)
        return drawing.figure

    plot.__name__ = plot.__qualname__ = kind
    plot.__doc__ = KINDS[kind].__doc__
    return plot


curves = _public("curves")
sensitivity = _public("sensitivity")
heatmap = _public("heatmap")
waterfall = _public("waterfall")
bars = _public("bars")
across = _public("across")
profile = _public("profile")
values = _public("values")
emphasis = _public("emphasis")
weights = _public("weights")
policy = _public("policy")
action_values = _public("action_values")
