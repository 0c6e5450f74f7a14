"""Intervals, winners and comparisons, against SciPy and closed forms."""

import numpy as np
import pytest
from scipy import stats

import rlrun
from rlrun.results.statistics import Estimate, median_of, win_share
from tests.helpers import run

SWEEP = {"learner": ["td", "etd"], "alpha": "2**-10..2**-6", "steps": 1000, "runs": 12, "metrics": ["rmsve"]}


def test_bands_are_t_intervals_over_the_runs_even_across_chunks():
    results = run(learner="td", runs=230, steps=50, every=1, final_share=0)
    finals, point = results.runs.final, results.curves.iloc[-2]
    assert [point.lo, point.hi] == pytest.approx(stats.t.interval(0.95, 229, finals.mean(), stats.sem(finals)))
    assert results.summary.auc_se.item() == pytest.approx(stats.sem(results.runs.auc))


def test_the_t_interval_has_scipys_width_for_any_number_of_runs():
    for runs in [*range(2, 60), 200, 10**4, 10**7]:
        assert Estimate(0, 1, runs).interval[1] == pytest.approx(stats.t.ppf(0.975, runs - 1), rel=1e-10)


def test_one_run_has_no_interval():
    results = rlrun.run(runs=1, steps=100, out="out")
    assert results.summary.auc_se.isna().all()
    assert results.curves["mean"].notna().all()


def test_comparisons_are_paired():
    results = run(**SWEEP)
    pair = results.comparisons.iloc[0]
    first, second = (results.runs_of(name).auc.to_numpy() for name in (pair.setting_id, pair.other_id))
    assert [pair.lo, pair.hi] == pytest.approx(tuple(stats.ttest_rel(first, second).confidence_interval()))


def test_winners_run_again_on_other_seeds():
    results = rlrun.run(**SWEEP)
    assert results.best.auc.tolist() == results.summary.groupby("learner", sort=False).auc.min().tolist()
    gaps = (results.best.fresh - results.best.auc).abs()
    assert ((gaps > 0) & (gaps < 4 * np.hypot(results.best.auc_se, results.best.fresh_se))).all()
    assert results.comparisons.difference.item() == pytest.approx(-results.best.fresh.diff()[1])


def test_win_share_is_the_bootstrap_chance_of_staying_best():
    """The first row loses only when both draws are of the second run."""
    assert win_share(np.array([[0, 1.0], [2, 0], [0, np.inf]]), 0) == pytest.approx(
        0.75, abs=4 * np.sqrt(3 / 16 / 1000)
    )


def test_a_winner_on_the_grids_edge_is_flagged_unless_the_grid_cannot_go_on():
    keys = {"learner": "td", "steps": 1000, "runs": 5}
    results = run(alpha=[1e-5, 1e-4], **keys)
    assert results.best.on_edge.item()
    assert "highest alpha" in results.notices[0]
    assert not run(alpha=[1e-5, 0.05, 10], **keys).best.on_edge.item()
    assert not run(alpha=1e-4, lmbda=[0, 1], **keys).best.on_edge.item()


def test_select_chooses_the_score_and_each_metric_its_direction():
    results = run(task="cliff", alpha=[0.1, 0.5, 1], runs=5, episodes=100, select="final", metrics=["return"])
    assert results.best.final.item() == results.summary.final.max()


def test_a_medians_interval_is_that_of_the_order_statistics_and_stays_within_the_scores():
    # Of 101 scores, the number below the median is binomial, with sd 5.
    assert median_of(np.arange(101.0)).interval == pytest.approx((40, 60), abs=1)
    assert median_of(np.array([10.0] * 8 + [10_000] * 12)).interval == (10, 10_000)
