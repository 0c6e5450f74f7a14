"""The kinds of figure, with what a sweep must know of each before Matplotlib is imported.

A kind is drawn by the function `draw` in the file of its name in rlrun/plots/kinds.
"""

from typing import NamedTuple


class Kind(NamedTuple):
    """What a kind of figure needs of the results. By default, a panel has one task and a line for each method."""

    key_axes: int = 0  # 1 if the key `x` lies along an axis, and 2 if `y` does too
    detail: str | None = None  # for a kind that shows what one setting learned: the array of its detail that it needs
    spans_tasks: bool = False  # whether a panel sums up several tasks
    takes_smooth: bool = False  # whether the key `smooth` applies to it
    automatic: bool = False  # whether every sweep that has something to show gets it, with no keys


KINDS = {
    "curves": Kind(takes_smooth=True),
    "sensitivity": Kind(key_axes=1),
    "heatmap": Kind(key_axes=2),
    "waterfall": Kind(),
    "bars": Kind(),
    "across": Kind(spans_tasks=True, automatic=True),
    "profile": Kind(spans_tasks=True, automatic=True),
    "values": Kind(detail="true_values", automatic=True),
    "predictions": Kind(detail="predictions", automatic=True),
    "emphasis": Kind(detail="true_emphasis", automatic=True),
    "weights": Kind(detail="weights", takes_smooth=True),
    "policy": Kind(detail="greedy", automatic=True),
    "action_values": Kind(detail="episode_values", automatic=True),
}
