"""The kinds of figure, with the keys that each takes. A sweep must know these before Matplotlib is imported.

A kind is drawn by the function `draw` in the file of its name in rlrun/plots/kinds.
"""

from typing import NamedTuple

COMMON_KEYS = (
    *("where", "panels", "metric", "select"),
    *("size", "columns", "title", "xlabel", "ylabel", "labels", "note", "math"),
)
_X_AXIS = ("xlim", "xscale")
_Y_AXIS = ("ylim", "yscale")


class Kind(NamedTuple):
    """What a kind of figure takes and needs. By default, a panel has one task and a line for each method."""

    own_keys: tuple[str, ...]  # those that it takes beside the COMMON_KEYS. Any other is refused
    detail: str | None = None  # for a kind that shows what one setting learned: the array of its detail that it needs
    spans_tasks: bool = False  # whether a panel sums up several tasks
    spans_cases: bool = False  # whether a panel has a column for each value of the task's keys
    automatic: bool = False  # whether `plots=all` draws it, with no keys, for every sweep that has something to show

    @property
    def keys(self) -> tuple[str, ...]:
        """All the keys that it takes."""
        return (*COMMON_KEYS, *self.own_keys)


KINDS = {
    "curves": Kind(
        ("lines", "fresh", "levels", "band", "reference", "smooth", "settings", "legend", "colors", *_X_AXIS, *_Y_AXIS)
    ),
    "sensitivity": Kind(
        ("lines", "x", "fresh", "band", "statistic", "reference", "legend", "colors", *_X_AXIS, *_Y_AXIS)
    ),
    "heatmap": Kind(("x", "y", "fresh", "statistic", "xscale", *_Y_AXIS)),
    "waterfall": Kind(("lines", "statistic", "colors", *_Y_AXIS)),
    "bars": Kind(("lines", "fresh", "band", "statistic", "reference", "colors", *_Y_AXIS)),
    "winners": Kind(("lines", "fresh", "legend"), spans_cases=True),
    "across": Kind(("lines", "band", "legend", "colors", "xlim"), spans_tasks=True, automatic=True),
    "profile": Kind(("lines", "band", "legend", "colors", "xlim", *_Y_AXIS), spans_tasks=True, automatic=True),
    "values": Kind(("band", "settings", "legend", "colors", *_Y_AXIS), detail="true_values", automatic=True),
    "predictions": Kind(("settings", "legend", "colors", *_X_AXIS, *_Y_AXIS), detail="predictions", automatic=True),
    "emphasis": Kind(("band", "settings", "legend", "colors", *_Y_AXIS), detail="true_emphasis", automatic=True),
    "weights": Kind(("smooth", "settings", "legend", *_X_AXIS, *_Y_AXIS), detail="weights"),
    "policy": Kind(("settings",), detail="greedy", automatic=True),
    "action_values": Kind(("settings", "legend", "xlim", *_Y_AXIS), detail="episode_values", automatic=True),
}
