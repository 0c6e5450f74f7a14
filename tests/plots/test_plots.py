"""Figures show the tables' numbers, and the report shows users' text as text."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import rlrun
from rlrun import plots
from tests.helpers import run


@pytest.fixture(scope="module")
def sweep():
    return run(learner=["td", "gemetd"], alpha="2**-8..2**0", gem_alpha=[2**-8, 2**-7], runs=4, steps=2000)


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    plt.close(figure)


def test_curves_draw_each_winners_mean(sweep, ax):
    plots.curves(sweep, ax)
    for line, winner in zip(ax.lines, sweep.best.setting_id, strict=True):
        assert line.get_ydata().tolist() == sweep.curves_of(winner).query("metric == 'rmsve'")["mean"].tolist()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Steps", "RMSVE")


def test_sensitivity_has_a_log2_axis_that_divergence_cannot_wreck(sweep, ax):
    plots.sensitivity(sweep, ax, where={"learner": "td"})
    areas = sweep.summary.query("learner == 'td'").auc.to_numpy()
    assert np.isinf(areas[-1])
    assert ax.lines[0].get_xdata().tolist() == list(range(-8, 1))
    assert ax.lines[0].get_ydata()[:5].tolist() == areas[:5].tolist()
    assert ax.get_yticks().max() < 1


def test_a_heat_map_leaves_diverged_cells_blank(sweep, ax):
    plots.heatmap(sweep, ax, y="gem_alpha", where={"learner": "gemetd"})
    areas = sweep.summary.query("learner == 'gemetd' and metric == 'rmsve'")
    table = areas.pivot(index="gem_alpha", columns="alpha", values="auc").to_numpy()
    assert ax.collections[0].get_array().filled(np.inf).tolist() == table.tolist()


def test_a_learner_has_one_colour_in_every_figure(sweep):
    colors = [
        {line.get_color() for line in figure.axes[0].lines if line.get_label().startswith("GEM-ETD")}
        for figure in (plots.curves(sweep), plots.sensitivity(sweep, where={"learner": "gemetd"}))
    ]
    plt.close("all")
    assert colors[0] == colors[1] != set()


def test_a_mistyped_key_is_refused(sweep):
    with pytest.raises(rlrun.InputError, match="Did you mean alpha"):
        plots.sensitivity(sweep, x="alhpa")


def test_the_policy_plot_points_along_the_greedy_path(ax):
    plots.policy(run(task="cliff", runs=1), ax)
    arrows = ax.collections[-1]
    along_the_edge = (arrows.Y == 1) & (arrows.X < 10)
    assert along_the_edge.sum() == 11
    assert (arrows.U[along_the_edge] > 0).all()


def test_a_sweep_in_which_everything_diverges_still_draws(cli):
    cli("task=baird", "alpha=[4,8]", "gem_alpha=[4,8]", "runs=2", "steps=500", "out=out")
    assert Path("out/plots/heatmap_gemetd.pdf").read_bytes().startswith(b"%PDF")
    assert "Every setting diverged" in Path("out/report.html").read_text(encoding="utf-8")


def test_report_redraws_from_the_store_alone(cli):
    cli("runs=2", "steps=100", "out=out")
    files = {
        path: path.read_bytes() for pattern in ("*.csv", "*.html", "plots/*.p*") for path in Path("out").glob(pattern)
    }
    for path in files:
        path.unlink()
    cli("report", "out")
    assert files == {path: path.read_bytes() for path in files}


def test_users_names_stay_text():
    Path("mine/learner").mkdir(parents=True)
    Path("mine/learner/=1+1.yaml").write_text("update: rlrun.learners.td.td\nlabel: _$\\oops{$\nalpha: 0.1\nlmbda: 0\n")
    out, escaped = ("&b;", "&amp;b;") if sys.platform == "win32" else ("<b>", "&lt;b&gt;")  # no name there has a <
    rlrun.run(config_dir="mine", learner=["=1+1", "td"], runs=2, steps=100, out=out)
    assert pd.read_csv(f"{out}/summary.csv").learner[0] == "'=1+1"
    page = Path(out, "report.html").read_text(encoding="utf-8")
    assert out not in page
    assert escaped in page


def test_rmsve_is_labelled_by_its_own_task_in_a_mixed_folder():
    keys = {"learner": "td", "alpha": [0.1, 0.2], "runs": 2, "steps": 100, "metrics": ["rmsve"]}
    results = run(task=["cliff", "collision"], plots="auto", out="out", **keys)
    for plot in (plots.curves, plots.sensitivity):
        labels = [plot(results, where={"task": task}).axes[0].get_ylabel() for task in ("cliff", "collision")]
        assert ["q*" in label for label in labels] == [True, False]
    assert Path("out/best.tex").read_text(encoding="utf-8").count("against") == 1
