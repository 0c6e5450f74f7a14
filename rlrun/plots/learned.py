"""What a setting learned in prediction: its values and emphasis beside the true ones, and its weights."""

import numpy as np

from rlrun.plots.curves import smoothed, time_axis
from rlrun.plots.panel import WIDE_RANGE, Panel, finite, padded
from rlrun.plots.style import DASHES, GREY, MARKERS, ink, nth_line
from rlrun.results.labels import counted, short
from rlrun.values import Array

MAX_NAMED_STATES = 24
MAX_WEIGHTS = 18


def values(panel: Panel) -> None:
    """The best setting's learned values as learning goes on, beside the true ones."""
    detail = panel.data.detail(panel.best(panel.rows))
    labels = [f"after {counted(point, panel.unit)}" for point in detail["value_points"]]
    stages = dict(zip(labels, np.moveaxis(detail["values"], 1, 0), strict=True))
    _by_state(panel, detail["true_values"], stages, "Value")


def emphasis(panel: Panel) -> None:
    """The best setting's emphasis in each state, beside the true one."""
    detail = panel.data.detail(panel.best(panel.rows))
    _by_state(panel, detail["true_emphasis"], {"last tenth of the run": detail["emphasis"]}, "Emphasis")


def _by_state(panel: Panel, true: Array, stages: dict[str, Array], ylabel: str) -> None:
    """`true` is questions × states, and each stage has an axis for the runs before those."""
    ax, row = panel.ax, panel.best(panel.rows)
    known, color = np.flatnonzero(np.isfinite(true)), panel.styles.of(row).color
    named = len(true) == 1 and len(known) <= MAX_NAMED_STATES
    known = known if named else known[np.argsort(true.ravel()[known], kind="stable")]
    x, truth = np.arange(len(known)), true.ravel()[known]
    ax.plot(x, truth, color=ink(), label="true", zorder=3)
    shown = [truth]
    for age, (label, learned) in zip(range(len(stages) - 1, -1, -1), stages.items(), strict=True):
        learned = learned.reshape(len(learned), -1)[:, known]
        mean = _seen_mean(learned)
        look = {"linestyle": DASHES[age]} if named else {"linestyle": "", "markersize": 2}
        ax.plot(x, mean, marker=MARKERS[age], color=(color, "#777777", GREY)[age], label=label, **look)
        shown.append(finite(mean))
        if named and age == 0 and len(learned) > 1:
            low, high = np.quantile(learned, [0.1, 0.9], axis=0)
            panel.draw_band(x, low, high, color)
    runs = len(learned)
    panel.note = "The first run." if runs == 1 else f"Means of the first {runs} runs."
    if named and runs > 1:
        panel.note += panel.band_note("the middle 80% of them")
    reach = 3 * np.abs(truth).max() or np.inf
    drawn = np.concatenate(shown)
    if truth.min() > 0 and truth.max() > WIDE_RANGE * truth.min() and panel.view.kind == "emphasis":
        panel.fit(truth.min() / 2, truth.max() * 2, log=True)
    else:
        panel.fit(*padded(np.clip(drawn, -reach, reach)))
    if named:
        panel.name_ticks(ax.xaxis, [short(name) for name in panel.data.detail(row)["states"][known]])
        panel.label_axes("State", ylabel)
    else:
        panel.label_axes(f"{'States of all target policies' if len(true) > 1 else 'States'}, by true value", ylabel)


def _seen_mean(learned: Array) -> Array:
    """A run has no emphasis for a state that it did not visit."""
    seen = ~np.isnan(learned)
    mean = np.where(seen, learned, 0).sum(axis=0) / seen.sum(axis=0)
    return np.where(np.isfinite(mean), mean, np.nan)


def weights(panel: Panel) -> None:
    """The best setting's weights over time, in its first run."""
    detail = panel.data.detail(panel.best(panel.rows))
    history = detail["weights"][0].reshape(len(detail["weight_points"]), -1)
    for index, weight in enumerate(history.T[:MAX_WEIGHTS]):
        line = smoothed(weight, panel.view.smooth)
        panel.ax.plot(detail["weight_points"], line, label=f"w{index + 1}", **nth_line(index))
    panel.fit(*padded(np.clip(finite(history), -1e12, 1e12)))
    time_axis(panel, "Weight")
    panel.note = "The first run."
    if history.shape[1] > MAX_WEIGHTS:
        panel.note += f" The first {MAX_WEIGHTS} of {history.shape[1]:,} weights."
