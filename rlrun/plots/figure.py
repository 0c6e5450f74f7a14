"""Turns a view into a figure: draws each panel, and adds the titles, the note and the colour bars around them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from rlrun.errors import InputError
from rlrun.plots import captions
from rlrun.plots.divergence import write_diverged
from rlrun.plots.fonts import add_fallback_font, no_glyph_warnings
from rlrun.plots.kinds import drawing_function
from rlrun.plots.layout import Layout
from rlrun.plots.legends import entries_of
from rlrun.plots.limits import apply_xlim
from rlrun.plots.line_styles import LineStyles
from rlrun.plots.panel import Panel
from rlrun.plots.placement import Cell, Page
from rlrun.plots.rc import NARROW, drawing_rc, saving_rc, set_by_user
from rlrun.plots.sizing import column_count, wanted_size
from rlrun.plots.ticks import drop_offset, fit_names, thin
from rlrun.results.across import keys_of_methods
from rlrun.results.dataset import Dataset
from rlrun.results.settings import Rows
from rlrun.results.views import INSIDE, LegendPlace, View

MAX_PANELS = 24
_TITLE_X = {"left": 0, "center": 0.5, "right": 1}


class PaperFigure(Figure):
    """A Matplotlib figure that is saved with fonts that journals accept."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Save the figure, with the arguments of Matplotlib's `savefig`."""
        with rc_context(saving_rc()):
            super().savefig(*arguments, **options)


class Drawing(NamedTuple):
    """A finished figure, the layout that arranged it, and what the user should be told about it."""

    figure: Figure
    layout: Layout
    notices: list[str]
    unmet: list[str]  # a sentence on each key that cannot take effect on these results


def draw(
    data: Dataset,
    view: View,
    new_figure: Callable[[tuple[float, float]], Figure],
    draw_kind: Callable[[Panel], None] | None = None,
) -> Drawing:
    """Draw a view into a new figure, which `new_figure` makes from a first guess at its size.

    `draw_kind` draws each panel, in place of the function of the view's kind.
    """
    if view.size is None and set_by_user("figure.figsize"):
        view = replace(view, size=list(rcParams["figure.figsize"]))
    view = view.arranged(data)
    data = data.with_labels(view.labels)
    groups = view.panel_rows(data)
    shown = groups[:MAX_PANELS]
    columns = column_count(view, len(shown))
    rows = math.ceil(len(shown) / columns)
    notices = []
    if rcParams["text.usetex"]:
        notices.append("text.usetex is ignored. Give math=True for formulas.")

    rc = drawing_rc(narrow=view.size is not None and view.size[0] < NARROW)
    with rc_context(rc), no_glyph_warnings(), np.errstate(all="ignore"):  # diverged runs bring infinities
        styles = _line_styles(data, view, groups)
        figure = new_figure((4 * columns, 3 * rows))
        panels = []
        for index, group in enumerate(shown):
            ax = figure.add_subplot(rows, columns, index + 1)
            panels.append(Panel(ax, data, view, group, styles))
            _draw_panel(panels[-1], draw_kind or drawing_function(view.kind))
        page = _page(figure, panels, groups, columns)
        layout = Layout(page, _legend_place(view), rc)
        layout.arrange(wanted_size(panels, columns))
        notices += add_fallback_font(figure.findobj(Text))

    if view.size and not np.allclose(figure.get_size_inches()[: len(view.size)], view.size):
        notices.append(
            f"size={view.size} cannot hold this figure, so it is {figure.get_figwidth():.2f} by "
            f"{figure.get_figheight():.2f} inches. Draw fewer panels or lines, or give legend=False or note=False."
        )
    if not view.note:  # the note would have named them
        notices += captions.omissions(panels)
    return Drawing(figure, layout, notices, _unmet(panels))


def draw_into(ax: Axes, data: Dataset, view: View) -> list[str]:
    """Draw a view of one panel into the user's axes, and return the notices. The size and the fonts stay the user's."""
    view = view.arranged(data)
    data = data.with_labels(view.labels)
    groups = view.panel_rows(data)
    if len(groups) > 1:
        keys = " and ".join(captions.title_keys(data, view, groups))
        raise InputError(f"These results need {len(groups)} panels, by {keys}. Choose one with where=, or give no ax.")

    with no_glyph_warnings(), np.errstate(all="ignore"):
        panel = Panel(ax, data, view, groups[0], _line_styles(data, view, groups))
        _draw_panel(panel, drawing_function(view.kind))
        if panel.unmet:
            raise InputError(" ".join(_unmet([panel])))
        if view.title:
            ax.set_title(panel.escaped(captions.figure_title([panel])))
        _add_plain_legend(ax, view.legend_place)
        if panel.shading:
            extend = "max" if panel.shading.is_clipped else "neither"
            ax.figure.colorbar(panel.shading.mesh, ax=ax, label=panel.shading.label, extend=extend)
        for axis in (ax.xaxis, ax.yaxis):
            if axis in panel.tick_names:
                font_size = float(axis.get_ticklabels()[0].get_fontsize())
                fit_names(axis, panel.tick_names[axis], font_size)
            else:
                thin(axis)
        font_notices = add_fallback_font(ax.findobj(Text))
    return captions.omissions([panel]) + font_notices


def _line_styles(data: Dataset, view: View, groups: Sequence[Rows]) -> LineStyles:
    keys = view.line_keys
    if view.spans_tasks:
        keys = keys_of_methods(data, np.concatenate(groups), view.lines)
    return LineStyles(data, view, groups, keys)


def _draw_panel(panel: Panel, draw_kind: Callable[[Panel], None]) -> None:
    draw_kind(panel)
    if panel.view.detail:
        write_diverged(panel)
    if panel.view.fresh and any(map(panel.is_tuning, panel.drawn_rows)):
        panel.unmet["fresh"] = "fresh=True cannot hold, since some of these settings have only their tuning runs."
    apply_xlim(panel)
    drop_offset(panel.ax.xaxis)
    drop_offset(panel.ax.yaxis)


def _unmet(panels: Sequence[Panel]) -> list[str]:
    """Return a sentence on each key that some panel could not honour."""
    sentences: dict[str, str] = {}
    for panel in panels:
        sentences |= panel.unmet
    for key in ("levels", "reference"):  # these have an effect if only some panels have such a line
        if not all(key in panel.unmet for panel in panels):
            sentences.pop(key, None)
    return list(sentences.values())


def _page(figure: Figure, panels: Sequence[Panel], groups: Sequence[Rows], columns: int) -> Page:
    """Add the titles, the note and the colour bars to panels that are drawn."""
    first = panels[0]
    common_title = first.escaped(captions.figure_title(panels))
    if len(panels) == 1:
        _set_title(first.ax, common_title)
        title = figure.suptitle("")
    else:
        keys = captions.title_keys(first.data, first.view, groups)
        for panel in panels:
            _set_title(panel.ax, panel.escaped(captions.panel_title(panel, keys)))
        title = figure.suptitle(common_title)

    note_text = first.escaped(captions.note(panels, len(groups))) if first.view.note else ""
    note = figure.supxlabel(note_text, fontsize="small", alpha=0.75)
    note.set_fontweight("normal")

    _drop_repeated_labels(panels, columns)
    cells = [Cell(panel.ax, entries_of(panel.ax), panel.tick_names) for panel in panels]
    page = Page(figure, cells, columns, title, note)
    _add_color_bars(page, panels)
    return page


def _set_title(ax: Axes, title: str) -> None:
    # A given height spares Matplotlib from measuring the axes again each time that it draws the title.
    text = ax.set_title(title, y=rcParams["axes.titley"] or 1, loc="center")
    # The layout measures only the centre title, so that one is moved to the side that the user wants.
    side = rcParams["axes.titlelocation"]
    text.set(x=_TITLE_X[side], horizontalalignment=side, verticalalignment="bottom")


def _drop_repeated_labels(panels: Sequence[Panel], columns: int) -> None:
    """Clear each vertical label that repeats the first one in its row."""
    for start in range(0, len(panels), columns):
        first, *others = panels[start : start + columns]
        for panel in others:
            if panel.ax.get_ylabel() == first.ax.get_ylabel():
                panel.ax.set_ylabel("")


def _add_color_bars(page: Page, panels: Sequence[Panel]) -> None:
    """Add one at the end of the first row, or one to each panel if a colour means different things in them."""
    by_cell = {index: panel.shading for index, panel in enumerate(panels) if panel.shading}
    shadings = list(by_cell.values())
    extend = "max" if any(shading.is_clipped for shading in shadings) else "neither"
    if len({shading.mesh.get_clim() for shading in shadings}) == 1:
        by_cell = {page.columns - 1: shadings[0]}
    for index, shading in by_cell.items():
        bar = page.figure.add_axes((0, 0, 0.05, 0.3))  # the layout moves it to its place
        page.figure.colorbar(shading.mesh, cax=bar, label=shading.label, extend=extend)
        drop_offset(bar.yaxis)
        page.cells[index].color_bar = bar


def _legend_place(view: View) -> LegendPlace:
    if view.legend_place == "auto" and set_by_user("legend.loc") and rcParams["legend.loc"] in INSIDE:
        return rcParams["legend.loc"]
    return view.legend_place


def _add_plain_legend(ax: Axes, place: LegendPlace) -> None:
    """Add a legend without measuring, to axes whose layout is the user's."""
    entries = entries_of(ax)
    if not entries or place == "none":
        return
    lines = list(entries.values())
    labels = list(entries)
    if place == "auto":
        ax.legend(lines, labels)
    elif place == "right":
        ax.legend(lines, labels, loc="center left", bbox_to_anchor=(1, 0.5))
    elif place == "below":
        ax.legend(lines, labels, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2)
    else:
        ax.legend(lines, labels, loc=place)
