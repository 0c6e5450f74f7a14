"""A run that is counted in steps has values only from episodes that have ended."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import rlrun
from tests.helpers import run

KEYS = {"every": 10, "runs": 1, "metrics": ["return"], "threads": 1}


def corridor(length):
    """Every episode takes so many steps, which pay -1."""
    chances = np.eye(length + 1, k=1)[:, None]
    return rlrun.MDP(chances, -np.ones((length + 1, 1)), 1, np.eye(length + 1)[0], terminal=[length])


def one_try():
    """Quitting costs 5, and is greedy until it has been tried. Waiting costs 1 a step until the episode is cut off."""
    chances = np.zeros((3, 2, 3))
    chances[0, 0, 2] = chances[0, 1, 1] = chances[1, 1, 1] = 1
    return rlrun.MDP(chances, [[-5, 0], [0, -1], [0, 0]], 0.9, [1, 0, 0], terminal=[2])


def test_a_curve_has_no_value_before_an_episode_has_ended():
    results = run(task=corridor(100), steps=230, **KEYS)
    curve = results.curves.set_index("step")["mean"]
    assert curve.loc[:90].isna().all()
    assert curve.loc[100:].tolist() == [-100] * 14
    assert results.best[["auc", "final", "diverged"]].to_numpy().tolist() == [[-100, -100, 0]]


def test_part_of_an_episode_has_no_score_and_is_no_divergence():
    results = run(task=corridor(100), steps=30, alpha=[0.1, 0.5], **KEYS)
    assert results.curves["mean"].isna().all()
    assert results.summary[["auc", "final"]].isna().all(axis=None)
    assert not results.summary.diverged.any()
    assert results.best.empty
    assert "2 of 2 settings: half of a run or more was one unfinished episode" in " ".join(results.notices)
    assert "diverged" not in " ".join(results.notices)


def coin_tosses(steps, max_steps):
    """Runs in which every episode quits or waits at random. A point is a step."""
    keys = KEYS | {"every": 1, "runs": 12, "steps": steps, "task.max_steps": max_steps}
    return run(task=one_try(), exploration__epsilon=1, **keys)


def test_an_agent_that_is_stuck_after_a_lucky_episode_has_no_score():
    results = coin_tosses(steps=50, max_steps=1000)
    each = rlrun.replay(results, results.summary.setting_id[0], states=False).curves
    assert (each.value == -5).any()
    assert results.runs[["auc", "final"]].isna().all(axis=None)


def test_a_long_episode_weighs_as_much_as_it_lasts():
    """Half of the episodes take 1 step and are worth -5. The others take 20, and are worth -19."""
    areas = coin_tosses(steps=2000, max_steps=20).runs.auc
    assert areas.mean() == pytest.approx((-5 * 1 - 19 * 20) / 21, abs=4 * areas.sem())


def test_a_mean_waits_for_every_run():
    """The runs that end an episode first are the lucky ones."""
    keys = KEYS | {"runs": 10, "steps": 60, "task.max_steps": 20}
    results = run(task=one_try(), exploration__epsilon=1, **keys)
    each = rlrun.replay(results, results.summary.setting_id[0], states=False).curves
    assert 0 < each[each.step == 10].value.count() < 10
    assert results.curves["mean"].notna().tolist() == [False, True, True, True, True, True]


def test_a_setting_without_a_score_ranks_last_and_is_not_drawn_as_diverged():
    results = run(task="mountain_car", alpha=[0, 0.5], steps=6000, runs=2, metrics=["return"], threads=1)
    assert results.summary.auc.isna().tolist() == [True, False]
    assert results.best.alpha.tolist() == [0.5]
    ax = Figure().subplots()
    rlrun.plots.sensitivity(results, ax)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), results.summary.auc)


def test_the_files_leave_a_missing_value_empty(cli):
    printed = cli("task=mountain_car", "alpha=[0,0.5]", "steps=50", "runs=2", "metrics=[return]", "out=short")
    assert "There is no best setting" in printed
    assert "There is no best setting" in Path("short/report.html").read_text(encoding="utf-8")
    assert pd.read_csv("short/best.csv").empty
    assert pd.read_csv("short/curves.csv", keep_default_na=False)["mean"].eq("").all()
    assert rlrun.load("short").summary.auc.isna().all()
