"""What a setting learned in prediction: its values and emphasis beside the true ones, and its weights."""

import numpy as np

from rlrun.plots.curves import time_axis
from rlrun.plots.labels import plain, short
from rlrun.plots.panel import WIDE_RANGE, Panel, finite, padded
from rlrun.plots.style import DASHES, GREY, MARKERS, learner_color, nth_line
from rlrun.values import Array

MOST_NAMED_STATES = 24
MOST_WEIGHTS = 18


def values(panel: Panel) -> None:
    """The best setting's learned values as learning goes on, beside the true ones."""
    detail = panel.data.detail(panel.best(panel.rows))
    labels = [f"after {point:,} {panel.unit}{'s' * int(point != 1)}" for point in detail["value_points"]]
    _by_state(panel, detail["true_values"], dict(zip(labels, np.moveaxis(detail["values"], 1, 0), strict=True)))
    panel.ax.set_ylabel(plain(panel.view.ylabel or "Value"))


def emphasis(panel: Panel) -> None:
    """The best setting's emphasis in each state, beside the true one."""
    detail = panel.data.detail(panel.best(panel.rows))
    _by_state(panel, detail["true_emphasis"], {"last tenth of the run": detail["emphasis"]})
    panel.ax.set_ylabel(plain(panel.view.ylabel or "Emphasis"))


def _by_state(panel: Panel, true: Array, stages: dict[str, Array]) -> None:
    """`true` is questions × states, and each stage has an axis for the runs before those."""
    ax, row = panel.ax, panel.best(panel.rows)
    known, color = np.flatnonzero(np.isfinite(true)), learner_color(panel.data, row)
    named = len(true) == 1 and len(known) <= MOST_NAMED_STATES
    known = known if named else known[np.argsort(true.ravel()[known], kind="stable")]
    x, truth = np.arange(len(known)), true.ravel()[known]
    ax.plot(x, truth, color="black", linewidth=1.5, label="true", zorder=3)
    shown = [truth]
    for age, (label, learned) in zip(range(len(stages) - 1, -1, -1), stages.items(), strict=True):
        learned = learned.reshape(len(learned), -1)[:, known]
        mean = _seen_mean(learned)
        look = {"linestyle": DASHES[age], "markersize": 4} if named else {"linestyle": "", "markersize": 2}
        ax.plot(x, mean, marker=MARKERS[age], color=(color, "#777777", GREY)[age], label=label, linewidth=1.2, **look)
        shown.append(finite(mean))
        if named and age == 0 and len(learned) > 1:
            ax.fill_between(x, *np.quantile(learned, [0.1, 0.9], axis=0), color=color, alpha=0.18, linewidth=0)
        runs = len(learned)
        panel.note = "The first run." if runs == 1 else f"Means of the first {runs} runs."
        panel.note += " The band holds the middle 80% of them." * (named and runs > 1)
    reach = 3 * np.abs(truth).max() or np.inf
    drawn = np.concatenate(shown)
    if truth.min() > 0 and truth.max() > WIDE_RANGE * truth.min() and panel.view.kind == "emphasis":
        panel.fit(truth.min() / 2, truth.max() * 2, log=True)
    else:
        panel.fit(*padded(np.clip(drawn, -reach, reach)))
    if named:
        names = [plain(short(name)) for name in panel.data.detail(row)["states"][known]]
        crowded = sum(map(len, names)) > 30
        ax.set_xticks(x, names, rotation=90 * crowded)
    ax.set_xlabel("State" if named else "States" + " of all target policies" * (len(true) > 1) + ", by true value")


def _seen_mean(learned: Array) -> Array:
    """A run has no emphasis for a state that it did not visit."""
    seen = ~np.isnan(learned)
    mean = np.where(seen, learned, 0).sum(axis=0) / seen.sum(axis=0)
    return np.where(np.isfinite(mean), mean, np.nan)


def weights(panel: Panel) -> None:
    """The best setting's weights over time, in its first run."""
    detail = panel.data.detail(panel.best(panel.rows))
    history = detail["weights"][0].reshape(len(detail["weight_points"]), -1)
    for index, weight in enumerate(history.T[:MOST_WEIGHTS]):
        panel.ax.plot(detail["weight_points"], weight, label=f"w{index + 1}", **nth_line(index))
    panel.fit(*padded(np.clip(finite(history), -1e12, 1e12)))
    time_axis(panel)
    panel.ax.set_ylabel(plain(panel.view.ylabel or "Weight"))
    panel.note = "The first run" + (
        f", and its first {MOST_WEIGHTS} weights." if history.shape[1] > MOST_WEIGHTS else "."
    )
