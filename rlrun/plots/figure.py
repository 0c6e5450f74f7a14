"""A view becomes a figure: its size, its panels, and the texts, legends and colour bars around them."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.text import Text

from rlrun.errors import InputError
from rlrun.plots import captions
from rlrun.plots.agents import action_values, policy
from rlrun.plots.curves import curves
from rlrun.plots.fonts import GLYPH_WARNINGS, lacking_characters, lacking_notice
from rlrun.plots.layout import Cell, Layout, Size
from rlrun.plots.learned import emphasis, values, weights
from rlrun.plots.legends import entries_of
from rlrun.plots.overall import across, profile
from rlrun.plots.panel import Panel, own_limits
from rlrun.plots.scores import bars, heatmap, sensitivity, waterfall
from rlrun.plots.style import NARROW, Styles, default_rc, users_own
from rlrun.plots.ticks import drop_offset, fit_names, thin
from rlrun.results.across import methods_of
from rlrun.results.dataset import Dataset
from rlrun.results.views import INSIDE, View
from rlrun.values import Array

_OF_SCORES = (curves, sensitivity, heatmap, waterfall, bars, across, profile)
_OF_ONE_SETTING = (values, emphasis, weights, policy, action_values)
KINDS: dict[str, Callable[[Panel], None]] = {kind.__name__: kind for kind in (*_OF_SCORES, *_OF_ONE_SETTING)}
MAX_PANELS = 24
_NAME_ROOM = 0.2  # inches along an axis for each name on it


class PaperFigure(Figure):
    def savefig(self, *arguments: Any, **options: Any) -> None:
        """With fonts that journals accept."""
        with rc_context({key: value for key, value in default_rc().items() if key.endswith("fonttype")}):
            super().savefig(*arguments, **options)


class Drawing(NamedTuple):
    figure: Any
    layout: Layout | None
    notices: list[str]


def draw(data: Dataset, view: View, new_figure: Callable[..., Figure]) -> Drawing:
    if view.size is None and users_own("figure.figsize"):
        view = replace(view, size=list(rcParams["figure.figsize"]))
    data, view = data.with_labels(view.labels), view.arranged(data)
    groups = view.panel_rows(data)
    shown = groups[:MAX_PANELS]
    columns = _columns(view, len(shown))
    rows = math.ceil(len(shown) / columns)
    notices = ["text.usetex is ignored. Give math=True for formulas."] if rcParams["text.usetex"] else []
    rc = default_rc(narrow=view.size is not None and view.size[0] < NARROW)
    with rc_context(rc), _quietly():
        styles = _styles(data, view, groups)
        figure = new_figure(figsize=(4 * columns, 3 * rows), layout="none")
        panels = [
            _drawn(Panel(figure.add_subplot(rows, columns, index + 1), data, view, group, styles))
            for index, group in enumerate(shown)
        ]
        title = figure.suptitle(_add_titles(panels, groups))
        note = figure.supxlabel(
            panels[0].text(captions.note(panels, len(groups))) if view.note else "", fontsize="small", alpha=0.75
        )
        note.set_fontweight("normal")
        _drop_repeated_labels(panels, columns)
        cells = [Cell(panel.ax, entries_of(panel.ax), panel.names) for panel in panels]
        _add_color_bars(figure, cells, columns)
        layout = Layout(figure, cells, columns, title, note, _legend_place(view), rc)
        size = _size(panels, columns)
        layout.arrange(size)
        if lacking := lacking_characters(figure.findobj(Text)):
            notices.append(lacking_notice(lacking))
    if view.size and not np.allclose(figure.get_size_inches()[: len(view.size)], view.size):
        notices.append(
            f"size={view.size} cannot hold this figure, so it is {figure.get_figwidth():.2f} by "
            f"{figure.get_figheight():.2f} inches. Draw fewer panels or lines, or give legend=False or note=False."
        )
    return Drawing(figure, layout, notices if view.note else notices + captions.omissions(panels))


def draw_into(ax: Axes, data: Dataset, view: View) -> Drawing:
    """The size, the fonts and the layout are then the user's."""
    data, view = data.with_labels(view.labels), view.arranged(data)
    groups = view.panel_rows(data)
    if len(groups) > 1:
        keys = " and ".join(captions.title_keys(data, view, groups))
        raise InputError(f"These results need {len(groups)} panels, by {keys}. Choose one with where=, or give no ax.")
    if view.size:
        raise InputError("size is for a new figure, so give no ax with it.")
    figure: Any = ax.figure
    with _quietly():
        panel = _drawn(Panel(ax, data, view, groups[0], _styles(data, view, groups)))
        if view.title:
            ax.set_title(panel.text(view.title))
        if (entries := entries_of(ax)) and view.legend_place != "none":
            ax.legend(entries.values(), entries, **_legend_options(view.legend_place))
        for mesh in _meshes(ax):
            figure.colorbar(mesh, ax=ax, label=mesh.get_label()[1:])
        for axis in (ax.xaxis, ax.yaxis):
            if axis in panel.names:
                fit_names(axis, panel.names[axis], float(axis.get_ticklabels()[0].get_fontsize()))
            else:
                thin(axis)
        lacking = lacking_characters(ax.findobj(Text))
    return Drawing(figure, None, captions.omissions([panel]) + ([lacking_notice(lacking)] if lacking else []))


@contextmanager
def _quietly() -> Iterator[None]:
    """Diverged runs bring infinities."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", GLYPH_WARNINGS)
        yield


def _styles(data: Dataset, view: View, groups: Sequence[Array]) -> Styles:
    if view.spans_tasks:
        return Styles(data, view, groups, methods_of(data, np.concatenate(groups), view.lines)[0])
    return Styles(data, view, groups, view.line_keys)


def _drawn(panel: Panel) -> Panel:
    KINDS[panel.view.kind](panel)
    if panel.view.xlim:
        limits = own_limits(panel.view.xlim)
        if panel.log2_x and any(limit is not None and limit <= 0 for limit in limits):
            raise InputError("xlim must be above 0 on a logarithmic axis. Give xscale=linear for a plain one.")
        panel.ax.set_xlim(*(math.log2(limit) if limit and panel.log2_x else limit for limit in limits))
    for axis in (panel.ax.xaxis, panel.ax.yaxis):
        drop_offset(axis)
    return panel


def _columns(view: View, count: int) -> int:
    if view.columns:
        return min(count, view.columns)
    if view.size is None:
        if view.kind == "policy" or count == 4:
            return min(count, 2)
        return min(count, 3 if count <= 9 else 4)
    if len(view.size) == 1:
        return int(np.clip(view.size[0] // (1.6 if count > 3 else 2.1), 1, count))
    width, height = view.size
    # With the largest panels, if each is a third wider than high, and the legend and the note take an inch.
    return max(range(1, count + 1), key=lambda n: min(0.75 * width / n, (height - 1) / math.ceil(count / n)))


def _size(panels: Sequence[Panel], columns: int) -> Size:
    view, ax = panels[0].view, panels[0].ax
    across_names, up_names = (
        max(len(panel.names.get(getattr(panel.ax, axis), ())) for panel in panels) for axis in ("xaxis", "yaxis")
    )
    if view.size:
        width = view.size[0] / columns
    else:
        width = 5.2 if len(panels) == 1 else 4.0 if columns <= 2 else 3.1
        width = max(width, 1 + _NAME_ROOM * across_names)
    height = max(0.62 * (width - 0.5), _NAME_ROOM * up_names)
    if view.kind == "policy":
        cells_across, cells_up = np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim())
        width = width if view.size else max(width, min(0.45 * cells_across, 5.4))
        height = min(height, (width - 0.7) * cells_up / cells_across)
    elif view.kind == "across":
        height = max(0.8, 1.5 * _NAME_ROOM * up_names)
    given_height = view.size[1] if view.size and len(view.size) == 2 else None
    return Size(view.size[0] if view.size else width * columns, given_height, height, may_widen=view.size is None)


def _add_titles(panels: Sequence[Panel], groups: Sequence[Array]) -> str:
    """Gives each panel its title, and returns the figure's."""
    first = panels[0]
    common = first.text(captions.figure_title(panels))
    keys = captions.title_keys(first.data, first.view, groups)
    for panel in panels:
        title = panel.text(captions.panel_title(panel, keys)) if len(panels) > 1 else common
        # A given height spares Matplotlib from measuring the axes again each time that it draws the title.
        text = panel.ax.set_title(title, y=rcParams["axes.titley"] or 1, loc="center")
        side = rcParams["axes.titlelocation"]
        text.set(x={"left": 0, "center": 0.5, "right": 1}[side], horizontalalignment=side, verticalalignment="bottom")
    return common if len(panels) > 1 else ""


def _drop_repeated_labels(panels: Sequence[Panel], columns: int) -> None:
    for index, panel in enumerate(panels):
        if index % columns and panel.ax.get_ylabel() == panels[index - index % columns].ax.get_ylabel():
            panel.ax.set_ylabel("")


def _meshes(ax: Axes) -> list[Any]:
    return [mesh for mesh in ax.collections if isinstance(mesh, QuadMesh)]


def _add_color_bars(figure: Figure, cells: Sequence[Cell], columns: int) -> None:
    """One at the end of the first row, unless a colour means different things in the panels."""
    meshes = [(cell, mesh) for cell in cells for mesh in _meshes(cell.ax)]
    clipped = any((mesh.get_array() > mesh.norm.vmax).any() for _, mesh in meshes)
    if len({mesh.get_clim() for _, mesh in meshes}) == 1:
        meshes = [(cells[columns - 1], meshes[0][1])]
    for cell, mesh in meshes:
        cell.color_bar = figure.add_axes((0, 0, 0.05, 0.3))
        figure.colorbar(mesh, cax=cell.color_bar, label=mesh.get_label()[1:], extend="max" if clipped else "neither")
        drop_offset(cell.color_bar.yaxis)


def _legend_place(view: View) -> str:
    if view.legend_place == "auto" and users_own("legend.loc") and rcParams["legend.loc"] in INSIDE:
        return str(rcParams["legend.loc"])
    return view.legend_place


def _legend_options(place: str) -> dict[str, Any]:
    if place == "right":
        return {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    if place == "below":
        return {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2), "ncols": 2}
    return {"loc": place} if place in INSIDE else {}
