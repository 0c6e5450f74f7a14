"""Which figures a command draws, and what becomes of an earlier command's."""

from pathlib import Path

import pytest

from rlrun.plots.automatic import all_views, main_views
from tests.helpers import run

TINY = {"runs": 2, "steps": 100}
THREE_KEYS = {"alpha": "2**-8..2**-6", "gem_alpha": "2**-8..2**-6", "gem_beta": [0, 0.1, 1]}


def drawn():
    return {path.stem for path in Path("out/plots").glob("*.png")}


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ({}, ["curves_rmsve"]),
        ({"metrics": ["rmsve", "emphasis_error"]}, ["curves_rmsve", "curves_emphasis_error"]),
        ({"alpha": [0.01, 0.02]}, ["curves_rmsve", "sensitivity_alpha", "tuning_curves_rmsve"]),
        ({"learner": ["td", "gemetd"], "alpha": "2**-9..2**-4"}, ["curves_rmsve", "sensitivity_alpha", "bars"]),
        (THREE_KEYS, ["curves_rmsve", "sensitivity_alpha", "heatmap_gemetd", "sensitivity_gem_alpha"]),
        ({"task": ["collision", "boyan"], "learner": ["td", "gemetd"]}, ["curves_rmsve", "across", "bars"]),
    ],
)
def test_a_command_gets_the_few_figures_that_answer_it(keys, names):
    data = run(**TINY | keys).dataset
    assert list(main_views(data)) == names
    assert set(names) <= set(all_views(data))


def test_report_takes_plots_and_leaves_only_what_it_drew(cli):
    cli("runs=2", "steps=100", "plots=false", "out=out")
    cli("report", "out", "plots=all")
    assert drawn() == {"curves_rmsve", "curves_emphasis_error", "values", "emphasis"}
    cli("report", "out", "plots=true")
    assert drawn() == {"curves_rmsve"}
    cli("report", "out", "plots=false")
    assert drawn() == set()
    assert "plots=some is not known" in cli("report", "out", "plots=some", status=2)


def test_a_study_draws_what_it_lists_and_all_adds_the_rest(cli):
    Path("mine/experiment").mkdir(parents=True)
    study = "shared: {learner: td, runs: 2, steps: 100}\nfigures: {mine: {kind: weights}}"
    Path("mine/experiment/small.yaml").write_text(study)
    cli("-cd", "mine", "experiment=small", "out=out")
    assert drawn() == {"mine"}
    cli("report", "out", "plots=all")
    assert drawn() == {"mine", "curves_rmsve", "values"}


def test_a_series_and_a_grid_world_show_what_was_learned():
    assert list(main_views(run(task="series", steps=500).dataset)) == ["curves_return_error", "predictions"]
    assert list(main_views(run(task="cliff", runs=1, episodes=5).dataset)) == ["curves_return", "policy"]
