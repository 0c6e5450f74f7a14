"""Results across tasks, against rliable's numbers and a calculation from the CSV files."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rlrun import plots
from rlrun.results import aggregates
from rlrun.results.results import write_tables
from tests.helpers import run

SCORES = (np.arange(21 * 3).reshape(21, 3) * 37 % 64 / 64) ** 2 * np.array([1, 2, 0.5])  # runs × tasks
TINY = {"task": ["collision", "boyan"], "runs": 5, "steps": 300, "metrics": ["rmsve"]}


@pytest.mark.parametrize(
    ("statistic", "value", "low", "high", "slack"),
    [  # from rliable 1.2.0's get_interval_estimates and create_performance_profile
        (aggregates.mean, 0.3786776103670635, 0.2878, 0.4768, 0.01),
        (aggregates.interquartile_mean, 0.25523792613636365, 0.1726, 0.3515, 0.01),
        (
            aggregates.profile(np.array([0, 0.25, 0.5, 1])),
            np.array([62, 29, 17, 6]) / 63,
            [0.9524, 0.3333, 0.1746, 0.0317],
            [1, 0.5714, 0.3651, 0.1587],
            1.01 / 63,
        ),
    ],
)
def test_aggregates_and_their_intervals_are_rliables(statistic, value, low, high, slack):
    estimate = aggregates.aggregate(list(SCORES.T), statistic)
    assert estimate.mean == pytest.approx(value, rel=1e-12)
    assert np.array(estimate.interval) == pytest.approx(np.array([low, high]), abs=slack)


def test_the_bootstrap_is_stratified_and_tasks_weigh_the_same():
    estimate = aggregates.aggregate([np.zeros(4), np.ones(100)], aggregates.interquartile_mean)
    assert [estimate.mean, *estimate.interval] == pytest.approx([0.5] * 3)


@pytest.fixture(scope="module")
def results():
    return run(learner=["td", "tdrc"], alpha="2**-7..2**3", **TINY)


def test_across_has_each_learners_best_setting_over_the_tasks(results):
    write_tables(results, Path())
    runs, curves, across = (pd.read_csv(f"{name}.csv") for name in ("runs", "curves", "across"))
    start = runs.task.map(curves.groupby("task")["mean"].first())
    best = runs.task.map(results.best.groupby("task").auc.min())
    runs["score"] = ((start - runs.auc) / (start - best)).clip(lower=0)
    assert runs.diverged.any()
    for row in across.itertuples():
        own = runs[runs.learner == row.learner]
        assert row.alpha == own.groupby("alpha").score.mean().idxmax()
        scores = own[own.alpha == row.alpha].score
        assert (row.mean, row.iqm) == pytest.approx((scores.mean(), stats.trim_mean(scores, 0.25)))
        assert row.iqm_lo < row.iqm < row.iqm_hi
        assert results.normalized.query("learner == @row.learner").normalized.tolist() == pytest.approx(scores.tolist())
    assert across.learner.tolist() == ["td", "tdrc"]


def test_the_figures_show_the_tables_numbers(results):
    line = plots.profile(results).axes[0].lines[0]
    scores = results.normalized.query("learner == 'td'").normalized.to_numpy()
    assert line.get_ydata() == pytest.approx((scores > line.get_xdata()[:, None]).mean(axis=1))
    interval = plots.across(results).axes[0].lines[1]
    assert interval.get_xdata().tolist() == results.across.loc[0, ["iqm_lo", "iqm_hi"]].tolist()
    plt.close("all")


def test_a_higher_return_is_a_higher_score():
    control = run(task="cliff", task__gamma=[0.9, 1], alpha=[0.001, 0.5], runs=3, episodes=60, metrics=["return"])
    cliff = control.normalized
    assert control.across.alpha.item() == 0.5
    assert cliff.normalized.mean() == pytest.approx(1)
    assert (cliff.score_at_0 < cliff.score_at_1).all()


def test_a_key_that_each_task_sets_is_left_empty_and_named():
    results = run(learner="td", **TINY | {"task": ["collision", "baird"]})
    assert results.best.alpha.nunique() == 2
    assert results.across.alpha.isna().all()
    assert any("α of TD" in notice for notice in results.notices)


def test_step_rules_are_compared_apart_and_one_task_has_nothing_across():
    assert run(learner="td", step_rule=["constant", "adagrad"], **TINY).across.step_rule.tolist() == [
        "constant",
        "adagrad",
    ]
    assert run(learner="td", runs=2, steps=50).across.empty
