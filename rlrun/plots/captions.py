"""The words of a figure's titles, and of the note below it."""

from collections.abc import Sequence

import numpy as np

from rlrun.job import CHOICES
from rlrun.plots.panel import Panel
from rlrun.results.across import Contest, keys_of_methods, left_out
from rlrun.results.columns import is_comparison_key
from rlrun.results.dataset import Dataset
from rlrun.results.fields import filter_keys
from rlrun.results.labels import describe, key_name, listed, method_keys, method_name
from rlrun.results.settings import Rows
from rlrun.results.swept import tuned_keys
from rlrun.results.views import View

_MAX_NAMED = 3  # settings in a note


def title_keys(data: Dataset, view: View, groups: Sequence[Rows]) -> list[str]:
    """Return the keys that tell a figure's panels apart."""
    firsts = np.array([rows[0] for rows in groups])
    return data.differing(firsts, view.panels or [], missing_counts=True)


def figure_title(panels: Sequence[Panel]) -> str:
    """Return the view's own title, or else what all panels have in common."""
    data = panels[0].data
    view = panels[0].view
    if view.title is False:
        return ""
    if view.title is not None and view.title is not True:
        return str(view.title)

    rows = np.concatenate([panel.rows for panel in panels])
    tasks = {data.label(of_job[0], "task") for of_job in data.by_job(np.sort(rows))}
    keys = ["task"] if len(tasks) == 1 else []
    if len(panels) > 1:
        if not data.differing(rows, ["learner"]):
            keys.append("learner")
        return describe(data, rows[0], keys)
    if view.spans_tasks:
        return "Across tasks"
    if view.of_one_method:
        keys += [key for key in method_keys(data, rows[0]) if not data.differing(rows, [key])]
    return _with_setting(panels[0], describe(data, rows[0], keys))


def panel_title(panel: Panel, keys: Sequence[str]) -> str:
    """Return the title of one of several panels, which gives its values of these keys."""
    title = describe(panel.data, panel.rows[0], keys)
    if not title:
        title = f"No {key_name('|'.join(keys))}"
    return _with_setting(panel, title)


def _with_setting(panel: Panel, title: str) -> str:
    """A panel of what one setting learned says in its title which setting that is."""
    if not panel.view.detail:
        return title
    setting = panel.setting_text(panel.best_row)
    return f"{title} ({setting})" if setting else title


def note(panels: Sequence[Panel], panel_count: int) -> str:
    """Return the note on how to read a figure. `panel_count` includes the panels that there was no room for."""
    view = panels[0].view
    sentences = []
    if panels[0].subject:
        runs = _runs_text(panels)
        sentences.append("One run." if runs == "1 run" else f"{panels[0].subject} of {runs}.")
    for panel in panels:
        sentences += panel.notes
    if view.smooth > 1:
        sentences.append(f"Smoothed over {view.smooth} points.")
    if len(panels) < panel_count:
        sentences.append(f"The first {len(panels)} of {panel_count} panels.")
    return " ".join([*dict.fromkeys(sentences), *_unfiltered(panels[0].data, view), *omissions(panels)])


def _runs_text(panels: Sequence[Panel]) -> str:
    """Return how many runs of which sort a figure shows, as in "30 or 50 fresh runs"."""
    counts: set[int] = set()
    for panel in panels:
        counts.update(panel.runs(np.array(panel.drawn_rows)))
    text = " or ".join(f"{count:,}" for count in sorted(counts))
    if _shows_fresh_runs(panels):  # the `omissions` name any setting that has none
        text += " fresh"
    elif any(any(map(panel.is_tuning, panel.drawn_rows)) for panel in panels):
        text += " tuning"
    return f"{text} run" if counts == {1} else f"{text} runs"


def _shows_fresh_runs(panels: Sequence[Panel]) -> bool:
    return any(any(map(panel.is_fresh, panel.drawn_rows)) for panel in panels)


def _not_rerun(panels: Sequence[Panel]) -> list[str]:
    """Return a sentence on the settings that are drawn from their tuning runs, beside others' fresh runs."""
    if not _shows_fresh_runs(panels):
        return []
    data = panels[0].data
    names = []
    for panel in panels:
        for row in filter(panel.is_tuning, panel.drawn_rows):
            of_method = data.matching({choice: data.job_of(row).config[choice] for choice in CHOICES})
            names.append(describe(data, row, [*method_keys(data, row), *tuned_keys(data, of_method)]))
    names = list(dict.fromkeys(names))
    if not names:
        return []
    which = "; ".join(names) if len(names) <= _MAX_NAMED else "all but each method's best setting"
    return [f"From tuning runs, for lack of fresh ones: {which}."]


def _unfiltered(data: Dataset, view: View) -> list[str]:
    """Return sentences on the methods that are drawn although they lack a key of `where`."""
    rows = np.setdiff1d(view.rows(data), data.matching(view.where))
    sentences = []
    for key in dict.fromkeys(filter_keys(view.where)):
        if is_comparison_key(key):
            continue
        names = _method_names(data, rows[data.codes(key)[rows] < 0])
        if names:
            sentences.append(f"{_have_no(names, key_name(key))}.")
    return sentences


def omissions(panels: Sequence[Panel]) -> list[str]:
    """Return sentences on the methods that `where` asks for, and that cannot be drawn, or not from fresh runs."""
    data = panels[0].data
    view = panels[0].view
    sentences = _not_rerun(panels)
    for lacked, rows in _rows_that_lack(data, view).items():
        if not len(rows):
            continue
        drawn = _method_names(data, view.rows(data))
        names = [name for name in _method_names(data, rows) if name not in drawn]
        if names:
            sentences.append(f"Not shown: {_have_no(names, lacked)}.")
    if view.spans_tasks:
        for panel in panels:
            keys = keys_of_methods(data, panel.rows, view.lines)
            names = left_out(data, Contest(panel.rows, panel.overall), keys)
            if names:
                sentences.append(f"Not shown: {_have_no(names, 'setting on every task')}.")
    return list(dict.fromkeys(sentences))


def _rows_that_lack(data: Dataset, view: View) -> dict[str, Rows]:
    """Return the wanted rows that lack an axis's key or the metric, by the name of what they lack."""
    wanted = view.wanted_rows(data)
    lacking = {key_name(key): wanted[data.codes(key)[wanted] < 0] for key in view.axes}
    if view.metric:
        lacking[data.metric_label(view.metric, wanted)] = np.setdiff1d(wanted, data.having(view.metric, wanted))
    return lacking


def _method_names(data: Dataset, rows: Rows) -> list[str]:
    names = [method_name(data, of_job[0]) for of_job in data.by_job(np.sort(rows))]
    return list(dict.fromkeys(names))


def _have_no(names: list[str], what: str) -> str:
    verb = "has" if len(names) == 1 else "have"
    return f"{listed(names)} {verb} no {what}"
