"""Figures of sweeps that are no grids: random searches, and parameters that follow others."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from rlrun import plots
from rlrun.plots.automatic import all_views
from tests.figure_checks import faults
from tests.helpers import run

TINY = {"runs": 2, "steps": 300, "metrics": ["rmsve"]}


@pytest.fixture(scope="module")
def search():
    return run(learner="td", alpha="tag(log,interval(2**-8,16))", lmbda="interval(0.01,1)", samples=20, **TINY)


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def marked(figure, marker):
    return np.concatenate([line.get_xydata() for line in figure.axes[0].lines if line.get_marker() == marker])


@pytest.mark.parametrize(("key", "place"), [("alpha", np.log2), ("lmbda", np.positive)])
def test_a_search_has_a_dot_for_each_setting_on_the_scale_that_it_was_drawn_on(search, key, place):
    figure, table = plots.sensitivity(search, x=key, ylim=[0, 1e300], yscale="linear"), search.summary
    kept, lost = table[table.diverged == 0], table[table.diverged > 0]
    np.testing.assert_allclose(marked(figure, "o"), np.column_stack([place(kept[key]), kept.auc]))
    np.testing.assert_allclose(marked(figure, "*"), [[place(search.best[key][0]), search.best.auc[0]]])
    assert marked(figure, "x")[:, 0].tolist() == place(lost[key]).tolist() != []


def test_a_searchs_heat_map_colours_each_setting(search):
    figure, kept = plots.heatmap(search, y="lmbda", size=3.25), search.summary.query("diverged == 0")
    kept, (dots,) = kept.sort_values("lmbda"), figure.axes[0].collections
    np.testing.assert_allclose(dots.get_offsets(), np.column_stack([np.log2(kept.alpha), kept.lmbda]))
    np.testing.assert_allclose(dots.get_array(), kept.auc)
    assert figure.axes[1].get_ylabel().startswith("RMSVE")
    assert not faults(figure)


def test_a_searchs_heat_map_has_a_colour_bar_in_the_users_axes_too(search):
    figure, ax = plt.subplots()
    plots.heatmap(search, ax, y="lmbda", xscale="linear")
    assert figure.axes[1].get_ylabel().startswith("RMSVE")
    assert ax.collections[0].get_offsets()[:, 0].min() == search.summary.alpha.min()


def test_a_tied_parameter_moves_along_the_curve_and_is_no_axis():
    results = run(alpha=[0.01, 0.02, 0.04], gem_alpha="${alpha}", **TINY)
    for key in ("alpha", "gem_alpha"):
        np.testing.assert_allclose(plots.sensitivity(results, x=key).axes[0].lines[0].get_ydata(), results.summary.auc)
    views = {name: view for name, view in all_views(results.dataset).items() if view.axes}
    assert list(views) == ["sensitivity_alpha"]
    assert "gem_alpha" not in views["sensitivity_alpha"].lines


def test_a_swept_ratio_is_an_axis():
    results = run(alpha=[0.01, 0.02], ratio=[1, 2], gem_alpha="${mul:${alpha},${ratio}}", **TINY)
    assert {"sensitivity_gem_alpha", "heatmap_gemetd"} <= all_views(results.dataset).keys()


def test_a_search_stays_one_when_a_setting_is_added():
    run(learner="td", alpha="interval(0,0.1)", samples=3, out="search", **TINY)
    figure = plots.sensitivity(run(learner="td", alpha=0.2, plots="auto", out="search", **TINY))
    assert len(marked(figure, "*")) == 1
