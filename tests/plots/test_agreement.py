"""Figures show the numbers of the tables, say which runs those are, and hide neither a result nor a divergence."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import rlrun
from rlrun import plots
from tests.figure_checks import drawn_texts, faults
from tests.helpers import run

TINY = {"runs": 4, "steps": 300, "metrics": ["rmsve"]}


@pytest.fixture(scope="module")
def tuned():
    return rlrun.run(learner=["td", "gemetd"], task="collision", alpha="2**-7..2**-5", **TINY)


@pytest.fixture(scope="module")
def unstable():
    """TD diverges at both step sizes on Baird's task. At the small one, TDRC does not."""
    return run(task=["baird", "collision"], learner=["td", "tdrc"], alpha=[2**-5, 4], **TINY | {"steps": 3000})


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def note(figure):
    return figure.get_supxlabel().replace("\n", " ")


def crosses(figure):
    return [line.get_xdata().tolist() for line in figure.axes[0].lines if line.get_marker() == "x"]


@pytest.mark.parametrize(("keys", "column", "runs"), [({}, "fresh", "fresh"), ({"fresh": False}, "auc", "tuning")])
def test_bars_are_the_scores_of_the_table(tuned, keys, column, runs):
    figure = plots.bars(tuned, **keys)
    assert [bar.get_height() for bar in figure.axes[0].patches] == tuned.best[column].tolist()
    intervals = [segment[:, 1] for segment in figure.axes[0].collections[0].get_segments()]
    np.testing.assert_allclose(intervals, tuned.best[[f"{column}_lo", f"{column}_hi"]])
    assert f"of 4 {runs} runs" in note(figure)


def test_curves_are_those_of_the_fresh_runs():
    results = rlrun.run(task="cliff", alpha=[0.25, 0.5], runs=3, episodes=30, every=1, metrics=["return"])
    figure = plots.curves(results)
    assert figure.axes[0].lines[0].get_ydata().mean() == pytest.approx(results.best.fresh[0])
    assert results.best.fresh[0] != pytest.approx(results.best.auc[0])
    assert "Means of 3 fresh runs" in note(figure)


def test_a_reference_divides_by_its_fresh_score(tuned):
    figure = plots.bars(tuned, reference={"learner": "td"})
    assert figure.axes[0].patches[1].get_height() == pytest.approx(tuned.best.fresh[1] / tuned.best.fresh[0])


def test_bars_are_not_divided_by_a_reference_that_diverged(unstable):
    keys = {"reference": {"learner": "td"}}
    with pytest.raises(rlrun.InputError, match="reference has no score to divide by"):
        plots.bars(unstable, where={"task": "baird"}, **keys)
    figure = plots.bars(unstable, **keys)
    (on_baird,) = [ax for ax in figure.axes if "Baird" in ax.get_title()]
    (score,) = unstable.best.query("task == 'baird' and learner == 'tdrc'").auc
    assert on_baird.patches[1].get_height() == score
    assert "the bars are the scores themselves" in note(figure)


def test_winners_along_a_tasks_key_are_fresh_too():
    results = rlrun.run("task.gamma=[0.5,0.9]", learner="td", alpha=[0.01, 0.1], **TINY)
    figure = plots.sensitivity(results, x="task.gamma")
    assert figure.axes[0].lines[0].get_ydata().tolist() == results.best.fresh.tolist()
    assert "4 fresh runs" in note(figure)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [("sensitivity", {}), ("waterfall", {}), ("heatmap", {"y": "learner"}), ("values", {}), ("weights", {})],
)
def test_the_other_kinds_say_that_they_show_tuning_runs(tuned, kind, keys):
    assert "tuning run" in note(getattr(plots, kind)(tuned, **keys))


def test_a_line_without_fresh_runs_is_named(tuned):
    keys = {"where": {"learner": "td"}, "lines": ["alpha"]}
    assert "From tuning runs, for lack of fresh ones: TD, α\xa0=\xa02⁻⁷; TD" in note(plots.curves(tuned, **keys))
    with pytest.warns(UserWarning, match="From tuning runs"):
        plots.curves(tuned, note=False, **keys)


def test_a_studys_lines_get_fresh_runs(tmp_path):
    (tmp_path / "experiment").mkdir()
    shared = "shared: {learner: td, alpha: [0.01, 0.1], lmbda: [0, 0.5], runs: 2, steps: 100}\n"
    (tmp_path / "experiment/small.yaml").write_text(shared + "figures: {mine: {kind: bars, lines: [lmbda]}}")
    results = rlrun.run(config_dir=tmp_path, experiment="small")
    assert "2 fresh runs" in note(plots.bars(results, lines=["lmbda"], fresh=True))


def test_a_bar_is_never_cut_off():
    results = run(task="baird", learner=["td", "tdrc"], alpha=0.01, **TINY | {"steps": 3000})
    assert results.best.auc[0] > 100 * results.best.auc[1]
    for kind in ("bars", "curves"):
        ax = getattr(plots, kind)(results).axes[0]
        bottom, top = ax.get_ylim()
        assert ax.get_yscale() == "log"
        assert bottom < results.best.auc.min() < results.best.auc.max() < top
    (triangle,) = plots.bars(results, ylim=[0, 10]).axes[0].lines
    assert (triangle.get_marker(), triangle.get_xydata().tolist()) == ("^", [[0, 10]])


def test_the_cliffs_axis_shows_where_the_curve_ends_up():
    results = run(task="cliff", runs=10, metrics=["return"])
    figure = plots.curves(results)
    bottom, top = figure.axes[0].get_ylim()
    assert -200 < bottom < results.best.final[0] < top
    assert "is off the axis" in note(figure)


def test_sensitivity_marks_a_learner_that_diverged_everywhere(unstable):
    assert unstable.summary.query("task == 'baird'").diverged.gt(0).tolist() == [True, True, False, True]
    figure = plots.sensitivity(unstable, where={"task": "baird"})
    assert crosses(figure) == [[-5, 2], [2]]
    assert faults(figure) == []


def test_the_strip_of_diverged_runs_lies_beyond_the_users_limits(unstable):
    ax = plots.sensitivity(unstable, where={"task": "baird"}, ylim=[0, 8]).axes[0]
    (strip,) = ax.patches
    assert strip.get_y() * ax.get_ylim()[1] == pytest.approx(8)
    assert ax.get_yticks().max() == 8


def test_curves_mark_when_the_first_run_diverged(unstable):
    curve = unstable.curves_of(unstable.best.setting_id[0])
    assert crosses(plots.curves(unstable, where={"task": "baird"})) == [[curve.step[np.isinf(curve["mean"])].min()]]


@pytest.mark.parametrize(
    "kind", ["curves", "sensitivity", "bars", "waterfall", "across", "profile", "values", "weights"]
)
def test_divergence_is_written_in_the_panel_itself(unstable, kind):
    figure = getattr(plots, kind)(unstable, legend=False, note=False)
    assert any("diverged" in text.get_text() for text in drawn_texts(figure))


def test_a_legend_leaves_the_panel_its_width_and_gives_only_the_keys_that_were_tuned(tmp_path):
    (tmp_path / "experiment").mkdir()
    sweeps = "sweeps: [{alpha: 0.01, step_rule: adam}, {alpha: 0.1}]\n"
    (tmp_path / "experiment/small.yaml").write_text(sweeps + "shared: {learner: td, runs: 2, steps: 100}")
    figure = plots.curves(run(config_dir=tmp_path, experiment="small"), panels=[], lines=["step_rule"])
    assert figure.axes[0].get_position().width > 0.85
    assert not any("α" in text.get_text() for text in figure.legends[0].get_texts())
