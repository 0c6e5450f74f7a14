"""A figure's titles, and the note below it."""

from collections.abc import Sequence

import numpy as np

from rlrun.plots.panel import Panel
from rlrun.results.across import methods_of, overall
from rlrun.results.columns import is_circumstance
from rlrun.results.dataset import Dataset, filter_keys
from rlrun.results.labels import describe, key_name, listed, method_keys, method_name
from rlrun.results.views import View
from rlrun.values import Array


def title_keys(data: Dataset, view: View, groups: Sequence[Array]) -> list[str]:
    return data.differing(np.array([rows[0] for rows in groups]), view.panels or [], missing_counts=True)


def figure_title(panels: Sequence[Panel]) -> str:
    """What all panels have in common, unless the view has a title."""
    data, view = panels[0].data, panels[0].view
    if view.title is not None:
        return "" if view.title is False else str(view.title)
    rows = np.concatenate([panel.rows for panel in panels])
    tasks = {data.label(of_job[0], "task") for of_job in data.by_job(np.sort(rows))}
    keys = ["task"] if len(tasks) == 1 else []
    if len(panels) > 1:
        return describe(data, rows[0], keys if data.differing(rows, ["learner"]) else [*keys, "learner"])
    if view.spans_tasks:
        return "Across tasks"
    if view.of_one_method:
        keys += [key for key in method_keys(data, rows[0]) if not data.differing(rows, [key])]
    return _with_setting(panels[0], describe(data, rows[0], keys))


def panel_title(panel: Panel, keys: Sequence[str]) -> str:
    return _with_setting(panel, describe(panel.data, panel.rows[0], keys) or f"No {key_name('|'.join(keys))}")


def _with_setting(panel: Panel, title: str) -> str:
    setting = panel.setting(panel.best(panel.rows)) if panel.view.detail else ""
    return f"{title} ({setting})" if setting else title


def note(panels: Sequence[Panel], panel_count: int) -> str:
    view, sentences = panels[0].view, []
    for panel in panels:
        sentences += [sentence.rstrip(".") for sentence in panel.note.split(". ") if sentence]
    if view.smooth > 1:
        sentences.append(f"Smoothed over {view.smooth} points")
    if len(panels) < panel_count:
        sentences.append(f"The first {len(panels)} of {panel_count} panels")
    kept = (f"{sentence}." for sentence in dict.fromkeys(sentences))
    return " ".join([*kept, *_unfiltered(panels[0].data, view), *omissions(panels)])


def _names(data: Dataset, rows: Array) -> list[str]:
    return list(dict.fromkeys(method_name(data, of_job[0]) for of_job in data.by_job(np.sort(rows))))


def _have_no(names: list[str], what: str) -> str:
    return f"{listed(names)} {'has' if len(names) == 1 else 'have'} no {what}"


def _unfiltered(data: Dataset, view: View) -> list[str]:
    """The methods that are drawn although they lack a key of `where`."""
    rows = np.setdiff1d(view.rows(data), data.matching(view.where))
    keys = [key for key in dict.fromkeys(filter_keys(view.where)) if not is_circumstance(key)]
    lacking = {key: _names(data, rows[data.codes(key)[rows] < 0]) for key in keys}
    return [f"{_have_no(names, key_name(key))}." for key, names in lacking.items() if names]


def omissions(panels: Sequence[Panel]) -> list[str]:
    """The methods that `where` asks for, and that cannot be drawn."""
    data, view = panels[0].data, panels[0].view
    wanted, found = view.wanted_rows(data), []
    dropped = {key_name(key): wanted[data.codes(key)[wanted] < 0] for key in view.axes}
    if view.metric:
        dropped[data.metric_label(view.metric, wanted)] = np.setdiff1d(wanted, data.having(view.metric, wanted))
    for what, rows in dropped.items():
        drawn = _names(data, view.rows(data)) if len(rows) else []
        if names := [name for name in _names(data, rows) if name not in drawn]:
            found.append(f"Not shown: {_have_no(names, what)}.")
    for panel in panels if view.spans_tasks else ():
        shown = [method.rows[0] for method in overall(data, panel.rows, panel.score, view.metric, view.lines)]
        keys, methods = methods_of(data, panel.rows, view.lines)
        if names := [describe(data, rows[0], keys) for rows in methods if not np.isin(rows, shown).any()]:
            found.append(f"Not shown: {_have_no(names, 'setting on every task')}.")
    return list(dict.fromkeys(found))
