"""Learning curves."""

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rlrun.plots.labels import plain
from rlrun.plots.panel import ERRORS, Panel, finite, padded
from rlrun.values import Array

MOST_LEVELS = 5
MOST_DRAWN_POINTS = 2_000


def curves(panel: Panel) -> None:
    """The learning curve of each line's best setting, with a band."""
    ax, data, view = panel.ax, panel.data, panel.view
    rows, means, counts, stable = [panel.best(rows) for rows in panel.lines], [], set(), []
    for index, row in enumerate(rows):
        fresh, style = view.fresh and data.was_rerun(row), panel.styles.of(row)
        points, curve = data.curves(np.array([row]), panel.metric, fresh)
        kept = slice(None, None, -(-len(points) // MOST_DRAWN_POINTS))
        spread = curve.se * np.sqrt(curve.n)
        ends = (curve.mean - spread, curve.mean + spread) if view.band == "sd" else curve.interval
        points, mean, low, high = points[kept], *(part[0, kept] for part in (curve.mean, *ends))
        diverged = int(data.by_run(np.array([row]), "diverged", fresh).sum())
        remarks = [panel.setting(row), f"{diverged} of {curve.n} runs diverged" * bool(diverged)]
        remark = "" if style.minor else "; ".join(filter(None, remarks))
        ax.plot(
            points,
            np.where(np.isfinite(mean), mean, np.nan),
            label=plain(style.label + f" ({remark})" * bool(remark)),
            markevery=(0.15 * index / len(rows), 0.15) if np.isfinite(mean).sum() > 1 else None,
            **(style if len(rows) > 1 or len(points) == 1 else style._replace(marker="")).line,
        )
        if not style.minor:
            ax.fill_between(points, low, high, color=style.color, alpha=0.18, linewidth=0)
        means.append(finite(mean))
        stable.append(not diverged)
        counts.add(f"{curve.n:,}{' fresh' * fresh}")
    panel.draw_references()
    if view.levels and panel.metric == "rmsve":
        _draw_levels(panel, rows)
    (_fit_errors if panel.metric in ERRORS else _fit_others)(panel, means, stable)
    time_axis(panel)
    ax.set_ylabel(plain(view.ylabel or panel.metric_label))
    band = "one standard deviation" if view.band == "sd" else "Student's 95% t intervals"
    panel.note = "One run." if counts == {"1"} else f"Means of {' or '.join(sorted(counts))} runs. Bands are {band}."


def time_axis(panel: Panel) -> None:
    ax = panel.ax
    ax.set_xlabel(f"{panel.unit.capitalize()}s")
    ax.margins(x=0.01)
    if panel.view.xscale == "log":
        ax.set_xscale("log", nonpositive="mask")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    millions = ax.get_xlim()[1] >= 1e6
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x / 1e6:g}M" if x >= 1e5 and millions else f"{x:,.0f}"))


def _draw_levels(panel: Panel, rows: list[int]) -> None:
    levels: dict[str, set[float]] = {}
    for detail in map(panel.data.detail, rows):
        for name, level in zip(detail.get("level_names", ()), detail.get("levels", ()), strict=True):
            levels.setdefault(name, set()).add(level)
    # Lines with different behaviours or targets have different fixed points, and one label cannot serve both.
    agreed = [(name, min(heights)) for name, heights in levels.items() if len(heights) == 1]
    for index, (name, height) in enumerate(agreed if len(agreed) <= MOST_LEVELS else agreed[:1]):
        panel.level(height, name, index)


def _fit_errors(panel: Panel, means: list[Array], stable: list[bool]) -> None:
    """Lines that run away leave the top. Only if all do is the axis theirs, and then it is logarithmic."""
    drawn = [(mean, ok) for mean, ok in zip(means, stable, strict=True) if len(mean)]
    tame = [mean for mean, ok in drawn if ok and mean[-1] <= 3 * mean[0]]
    if tame and panel.view.yscale != "log":
        top = max(min(mean.max(), 3 * max(mean[0], np.median(mean))) for mean in tame)
        panel.fit(0, (top or 1) * (1.1 if len(tame) == len(means) else 1.6))
        return
    values = np.concatenate([[], *means])
    values = values[values > 0] if (values > 0).any() else np.ones(1)
    panel.fit(values.min() / 1.3, values.max() * 1.3, log=values.max() > 10 * values.min())


def _fit_others(panel: Panel, means: list[Array], stable: list[bool]) -> None:
    """The first few episodes can be far worse than all the rest."""
    whole, later = (np.concatenate([mean[len(mean) * skip // 25 :] for mean in means]) for skip in (0, 1))
    outlying = len(whole) and np.ptp(whole) > 3 * np.ptp(later) > 0 and panel.view.yscale != "log"
    panel.fit(*padded(later if outlying else whole))
