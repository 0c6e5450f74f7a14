"""Every key of every kind changes the figure, or is refused by its name."""

from dataclasses import fields
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

import rlrun
from rlrun import plots
from rlrun.results.kinds import KINDS
from rlrun.results.views import View
from tests.helpers import run

# For each key, a value that is not its default.
VALUES = {
    "where": {"learner": "gemetd", "gem_alpha": 2**-8},
    "lines": ["alpha"],
    "metric": "td_error",
    "select": "final",
    "x": "gem_beta",
    "y": "gem_beta",
    "fresh": False,
    "levels": True,
    "band": "none",
    "statistic": "median",
    "reference": {"learner": "td"},
    "smooth": 5,
    "legend": "center",
    "title": "A title",
    "xlabel": "Across",
    "ylabel": "Up",
    "xlim": [0.01, 0.5],
    "ylim": [0.01, 0.5],
    "xscale": "log",
    "yscale": "log",
    "labels": {"td": "One", "gemetd": "Other"},
    "colors": ["pink"],
    "settings": False,
    "math": True,
}
OF_THE_PAGE = {"panels": ["learner"], "size": 7, "columns": 1, "note": False}
# What to ask of a kind that lacks the key, since VALUES asks for what such a kind does anyway.
OPPOSITES = {"fresh": True, "band": "interval", "settings": True}
# A kind that shows one setting draws these into its title, or uses them only to choose that setting.
TESTED_APART = ("where", "metric", "select", "labels", "settings")
# The kind takes the key, but these results give it no way to work.
REFUSED_HERE = {
    ("sensitivity", "fresh"),
    ("heatmap", "fresh"),
    ("heatmap", "xscale"),
    ("heatmap", "yscale"),
    ("action_values", "yscale"),
    ("predictions", "yscale"),
    ("weights", "yscale"),
    ("values", "yscale"),
    ("winners", "metric"),
}


@cache
def results_for(kind):
    if kind == "predictions":
        return run(task="series", learner="td", alpha=0.01, runs=1, steps=3000)
    if kind in ("policy", "action_values"):
        return run(task="cliff", runs=1, episodes=20, metrics=["return"])
    if kind != "curves":
        return results_for("curves")
    grid = {"alpha": [2**-5, 2**-3, 2**-2], "gem_alpha": [2**-8, 2**-6], "gem_beta": [0, 0.5]}
    keys = {"runs": 3, "fresh_runs": 3, "steps": 300, "metrics": ["rmsve", "td_error"]}
    return run(task=["collision", "boyan"], learner=["td", "gemetd"], **grid, **keys)


def usual_keys(kind):
    """Keys that leave one panel."""
    if kind in ("values", "emphasis", "weights"):
        return {"where": {"task": "collision", "learner": "gemetd"}}
    if kind == "heatmap":
        return {"where": {"task": "collision", "learner": "gemetd"}, "y": "gem_alpha"}
    if KINDS[kind].detail or KINDS[kind].spans_tasks:
        return {}
    return {"where": {"task": "collision"}}


def contents(kind, **keys):
    """All that a panel shows, as text."""
    figure = Figure()
    ax = figure.add_subplot()
    usual = usual_keys(kind) | {"xlabel": "$x$"}
    if "where" in keys:
        keys["where"] = usual.get("where", {}) | keys["where"]
    getattr(plots, kind)(results_for(kind), ax, **usual | keys)
    found = [ax.get_title(), ax.get_xlabel(), ax.get_xlim(), ax.get_ylim(), ax.get_xscale(), ax.get_yscale()]
    found += [(other.get_ylabel(), other.get_ylim()) for other in figure.axes]  # a colour bar is one of these
    found += [label.get_text() for label in [*ax.get_xticklabels(), *ax.get_yticklabels(), *ax.texts]]
    found += [(line.get_label(), line.get_color(), line.get_xydata().tolist()) for line in ax.lines]
    found += [(bar.get_height(), bar.get_facecolor()) for bar in ax.patches if kind == "bars"]
    found += [np.ravel(shading.get_array()).tolist() for shading in ax.collections]
    if ax.get_legend():
        found.append(ax.get_legend().get_window_extent().bounds)
    return repr(found)


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def test_the_table_has_every_key():
    assert {*VALUES, *OF_THE_PAGE, "kind"} == {field.name for field in fields(View)}


@pytest.mark.parametrize("kind", KINDS)
def test_a_key_works_or_is_refused(kind):
    usual = contents(kind)
    for key, value in VALUES.items():
        if key not in KINDS[kind].keys or (kind, key) in REFUSED_HERE:
            with pytest.raises(rlrun.InputError, match=key):
                contents(kind, **{key: OPPOSITES.get(key, value)})
        elif KINDS[kind].detail and key in TESTED_APART:
            continue
        elif (kind, key) == ("sensitivity", "xscale"):  # step sizes are on a logarithmic axis already
            assert contents(kind, xscale="linear") != usual
        elif (kind, key) != ("heatmap", "labels"):  # which names no method within its panel
            assert contents(kind, **{key: value}) != usual, key


@pytest.mark.parametrize("kind", KINDS)
def test_the_keys_of_the_page_work(kind):
    results = results_for(kind)
    keys = usual_keys(kind) | OF_THE_PAGE | {"labels": {results.best.learner.iloc[-1]: "Mine"}}
    figure = getattr(plots, kind)(results, **keys)
    panels = [ax for ax in figure.axes if ax.get_subplotspec()]
    assert len(panels) == (1 if KINDS[kind].detail or kind == "heatmap" else 2)
    assert {ax.get_subplotspec().get_gridspec().ncols for ax in panels} == {1}
    assert "Mine" in panels[-1].get_title()
    assert (figure.get_figwidth(), figure.get_supxlabel()) == (7, "")


def test_where_metric_and_select_choose_the_setting_that_is_shown():
    results = run(learner=["td", "etd"], alpha=2**-8, runs=3, steps=4000, metrics=["rmsve", "td_error"])

    def title(**keys):
        return plots.values(results, panels=[], **keys).axes[0].get_title()

    for metric in ("rmsve", "td_error"):
        for select in ("auc", "final"):
            best = results.summary.query("metric == @metric").sort_values(select).learner.iloc[0]
            assert title(metric=metric, select=select) == f"Collision ({best.upper()})"
    assert title(where={"learner": "td"}) == "Collision, TD"


def test_settings_leaves_the_setting_out_of_a_title():
    keys = usual_keys("values")
    assert "α" in plots.values(results_for("values"), **keys).axes[0].get_title()
    assert "α" not in plots.values(results_for("values"), settings=False, **keys).axes[0].get_title()


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        ("curves", {"statistic": "median"}, "curves does not take statistic, which is for sensitivity, heatmap"),
        ("bars", {"band": "sd"}, "band=sd, which is for curves"),
        ("curves", {"yscale": "log", "ylim": [0, 1]}, "ylim must be above 0"),
        ("curves", {"metric": "td_error", "levels": True}, "no exact level of td_error"),
        ("curves", {"lines": ["alpha"], "fresh": True}, "only their tuning runs"),
        ("bars", {"reference": {"learner": "etd"}}, "reference leaves no setting"),
        ("sensitivity", {"reference": {"learner": "etd"}}, "reference leaves no setting"),
        ("sensitivity", {"x": "gem_beta", "xscale": "log"}, "gem_beta is 0 in some setting"),
        ("sensitivity", {"x": "learner", "xlim": [0, 1]}, "xlim is for an axis of numbers"),
    ],
)
def test_what_the_results_cannot_honour_is_refused(kind, keys, message):
    with pytest.raises(rlrun.InputError, match=message):
        getattr(plots, kind)(results_for(kind), **usual_keys(kind), **keys)
    assert plt.get_fignums() == []


@pytest.mark.parametrize("kind", ["curves", "bars", "waterfall"])
def test_a_logarithmic_axis_is_refused_for_negative_scores(kind):
    with pytest.raises(rlrun.InputError, match="yscale=log cannot show -"):
        getattr(plots, kind)(results_for("policy"), yscale="log")


@pytest.mark.parametrize("key", ["size", "columns", "note"])
def test_the_keys_of_the_page_are_refused_with_the_users_axes(key):
    with pytest.raises(rlrun.InputError, match=f"{key} is for a new figure"):
        contents("curves", **{key: {"note": True}.get(key, 3)})


def test_a_study_is_refused_before_the_work_or_told_after_it(cli):
    study = Path("mine/experiment/small.yaml")
    study.parent.mkdir(parents=True)
    shared = "shared: {task: cliff, runs: 1, episodes: 20, metrics: [return]}\n"
    study.write_text(shared + "figures: {mine: {kind: curves, statistic: median}}")
    assert "figure mine: curves does not take statistic" in cli("-cd", "mine", "experiment=small", status=2)
    study.write_text(shared + "figures: {mine: {kind: curves, yscale: log}}")
    assert "In the figure mine, yscale=log cannot show" in cli("-cd", "mine", "experiment=small", "out=out")
    assert Path("out/plots/mine.png").exists()
