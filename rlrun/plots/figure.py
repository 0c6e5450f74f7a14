"""A view becomes a figure: its panels, their titles, and the legend or colour bar that they share."""

import math
import textwrap
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from rlrun.errors import InputError
from rlrun.plots.agents import action_values, policy
from rlrun.plots.curves import curves
from rlrun.plots.labels import describe, method_keys, plain
from rlrun.plots.learned import emphasis, values, weights
from rlrun.plots.panel import Panel
from rlrun.plots.scores import bars, heatmap, sensitivity, waterfall
from rlrun.plots.style import DARK, RC, Styles
from rlrun.results.dataset import Dataset
from rlrun.results.views import View
from rlrun.values import Array

KINDS: dict[str, Callable[[Panel], None]] = {
    kind.__name__: kind
    for kind in (curves, sensitivity, heatmap, waterfall, bars, values, emphasis, weights, policy, action_values)
}
MOST_PANELS = 24
MOST_LEGEND_ENTRIES = 24


def draw(data: Dataset, view: View, new_figure: Callable[..., Figure] = Figure) -> Figure:
    groups = view.panel_rows(data)
    count = min(len(groups), MOST_PANELS)
    columns = min(count, view.columns or (2 if view.kind == "policy" or count == 4 else 3 if count <= 9 else 4))
    rows = math.ceil(count / columns)
    width, height = (5.2, 3.5) if count == 1 else (4.0, 3.0) if columns <= 2 else (3.1, 2.5)
    if view.kind == "policy":
        across, up = data.detail(view.best(data, groups[0]))["cells"].max(axis=0) + 1
        width = max(width, min(0.4 * across, 5.2))
        height = min(height, 0.6 + 0.8 * width * up / across)
    with matplotlib.rc_context(RC), np.errstate(all="ignore"):
        figure = new_figure(figsize=(width * columns, height * rows + 0.3), layout="constrained")
        styles, keys = Styles(data, view), _title_keys(data, view, groups)
        panels = [
            Panel(figure.add_subplot(rows, columns, index + 1), data, view, group, styles)
            for index, group in enumerate(groups[:count])
        ]
        for index, panel in enumerate(panels):
            KINDS[view.kind](panel)
            title = _title(panel, keys if count > 1 else []) if count > 1 or not view.title else view.title
            panel.ax.set_title(plain(textwrap.fill(title, int(width * 12))), pad=17 if view.kind == "waterfall" else 7)
            if index % columns and panel.ax.get_ylabel() == panels[index - index % columns].ax.get_ylabel():
                panel.ax.set_ylabel("")
        if count > 1 and (title := view.title or _common_title(panels)):
            figure.suptitle(plain(title), fontsize=11)
        _add_keys(figure, [panel.ax for panel in panels])
        note = max((panel.note for panel in panels), key=len)
        note += f" The first {count} of {len(groups)} panels." * (count < len(groups))
        figure.supxlabel(textwrap.fill(note, int(figure.get_figwidth() * 17)), fontsize=7.5, color=DARK)
    return figure


def draw_into(ax: Axes, data: Dataset, view: View) -> Figure:
    groups = view.panel_rows(data)
    if len(groups) > 1:
        keys = " and ".join(_title_keys(data, view, groups))
        raise InputError(f"These results need {len(groups)} panels, by {keys}. Choose one with where=, or give no ax.")
    with np.errstate(all="ignore"):
        KINDS[view.kind](Panel(ax, data, view, groups[0], Styles(data, view)))
    if view.title:
        ax.set_title(plain(view.title))
    if entries := _entries([ax]):
        ax.legend(entries.values(), entries)
    figure: Any = ax.figure
    for mesh in _meshes([ax]):
        figure.colorbar(mesh, ax=ax, label=mesh.get_label()[1:])
    return figure


def _title_keys(data: Dataset, view: View, groups: list[Array]) -> list[str]:
    return data.differing(np.array([rows[0] for rows in groups]), view.panel_keys(data), missing_counts=True)


def _title(panel: Panel, keys: list[str]) -> str:
    data, row = panel.data, panel.best(panel.rows)
    of_one_method = panel.view.kind == "heatmap" or panel.view.detail
    title = describe(data, row, keys or ["task", *(method_keys(data, row) if of_one_method else ())])
    setting = panel.setting(row) if panel.view.detail else ""
    return f"{title} ({setting})" if setting else title


def _common_title(panels: list[Panel]) -> str:
    data, rows = panels[0].data, np.concatenate([panel.rows for panel in panels])
    return describe(data, rows[0], [key for key in ("task", "learner") if not data.differing(rows, [key])])


def _entries(axes: list[Axes]) -> dict[str, Any]:
    pairs = (pair for ax in axes for pair in zip(*ax.get_legend_handles_labels(), strict=True))
    return dict(list({label: handle for handle, label in pairs}.items())[:MOST_LEGEND_ENTRIES])


def _meshes(axes: list[Axes]) -> list[Any]:
    return [mesh for ax in axes for mesh in ax.collections if isinstance(mesh, QuadMesh)]


def _add_keys(figure: Figure, axes: list[Axes]) -> None:
    """One legend or colour bar beside all panels, unless a style or a colour means different things in them."""
    meshes = _meshes(axes)
    shared = len({mesh.get_clim() for mesh in meshes}) == 1
    for mesh in meshes[:1] if shared else meshes:
        above = any((one.get_array() > one.norm.vmax).any() for one in meshes)
        look = {"label": mesh.get_label()[1:], "extend": "max" if above else "neither", "shrink": 0.8}
        figure.colorbar(mesh, ax=axes if shared else mesh.axes, **look)
    entries, each = _entries(axes), [_entries([ax]) for ax in axes]
    if not entries:
        return
    # A line's label names its setting, so the same learner can have another label in each panel.
    looks = {(line.get_color(), line.get_marker()) for line in entries.values() if line.get_marker() != "None"}
    marked = sum(line.get_marker() != "None" for line in entries.values())
    if len(axes) == 1 or len(looks) == marked:
        figure.set_figwidth(figure.get_figwidth() + 0.6 + 0.06 * max(map(len, entries)))
        figure.legend(entries.values(), entries, loc="outside right center")
        return
    for ax, own in zip(axes, each, strict=True):
        ax.legend(own.values(), own, loc="upper center", bbox_to_anchor=(0.5, -0.22), fontsize=7.5)
    rows = axes[0].get_gridspec().nrows  # type: ignore[union-attr]
    figure.set_figheight(figure.get_figheight() + rows * (0.15 + 0.16 * max(map(len, each))))
