"""Figures of any results. Each function takes the keys of a study's figure, and draws into `ax` or a new figure."""

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlrun.errors import InputError
from rlrun.experiment.study import checked_fields
from rlrun.plots.figure import KINDS, draw, draw_into
from rlrun.results.dataset import refuse_unknown
from rlrun.results.results import Results
from rlrun.results.views import View

__all__ = [
    "action_values",
    "bars",
    "curves",
    "emphasis",
    "heatmap",
    "policy",
    "sensitivity",
    "values",
    "waterfall",
    "weights",
]


def _public(kind: str) -> Callable[..., Figure]:
    def plot(results: Results, ax: Axes | None = None, **keys: Any) -> Figure:
        data, view = results._data, View(**checked_fields(View, keys | {"kind": kind}))
        refuse_unknown(data.records, view.keys, [view.metric] if view.metric else [])
        if not view.panel_rows(data):
            raise InputError(f"These results have no setting that a plot of {kind} can show with these keys.")
        if ax is not None:
            return draw_into(ax, data, view)
        import matplotlib.pyplot as plt  # so that a notebook shows the figure

        return draw(data, view, plt.figure)

    plot.__name__ = plot.__qualname__ = kind
    plot.__doc__ = KINDS[kind].__doc__
    return plot


curves = _public("curves")
sensitivity = _public("sensitivity")
heatmap = _public("heatmap")
waterfall = _public("waterfall")
bars = _public("bars")
values = _public("values")
emphasis = _public("emphasis")
weights = _public("weights")
policy = _public("policy")
action_values = _public("action_values")
