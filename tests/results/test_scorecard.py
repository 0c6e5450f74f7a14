"""Each kind of check can agree, differ, and say that it cannot tell."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import rlrun
from rlrun.results.checks import Check
from rlrun.results.statistics import Estimate

SHARED = {"task": "collision", "learner": "td", "runs": 8, "steps": 500, "alpha": [0.01, 0.03], "fresh_runs": 0}


def write_study(checks, sweeps=({},), **shared):
    checks = [{"name": f"check {number}", "source": "simulated"} | one for number, one in enumerate(checks)]
    Path("mine/experiment").mkdir(parents=True, exist_ok=True)
    study = {"shared": SHARED | shared, "sweeps": list(sweeps), "checks": checks}
    Path("mine/experiment/own.yaml").write_text(yaml.safe_dump(study | {"figures": {"one": {"kind": "bars"}}}))


def study(checks, sweeps=({},), **shared):
    write_study(checks, sweeps, **shared)
    return rlrun.run(experiment="own", config_dir="mine")


@pytest.mark.parametrize(
    ("keys", "mean", "se", "verdict"),
    [
        ({"expected": [0.32]}, 0.33, 0.005, "agrees"),
        ({"expected": [0.32]}, 0.34, 0.005, "differs"),
        ({"expected": [0.32]}, 0.32, 0.03, "inconclusive"),
        ({"expected": [0.32], "se": 0.03}, 0.32, 0.001, "inconclusive"),
        ({"expected": [0.32]}, 0.5, 0.03, "differs"),
        ({"expected": [0.32]}, 0.32, np.nan, "inconclusive"),
        ({"expected": [0.32]}, np.inf, np.nan, "differs"),
        ({"expected": [11, 19]}, 21.5, 1, "inconclusive"),
        ({"expected": [11, 19]}, 20, 1, "agrees"),
        ({"expected": [0], "precision": 0.01}, 0.005, 0.001, "agrees"),
        ({"expected": [0], "precision": 0.01}, 0.005, 0.1, "inconclusive"),
        ({"at_most": 1}, 0.5, 0.1, "agrees"),
        ({"at_most": 1}, 0.9, 0.1, "inconclusive"),
        ({"at_most": 1}, 1.5, 0.1, "differs"),
        ({"at_most": 1}, np.inf, np.nan, "differs"),
        ({"at_least": 1}, np.inf, np.nan, "agrees"),
        ({"at_least": 1}, 0.5, 0.1, "differs"),
        ({"beats": {}}, -0.5, 0.1, "agrees"),
        ({"beats": {}}, -0.1, 0.1, "inconclusive"),
        ({"beats": {}}, 0, 0, "differs"),
        ({"beats": {}}, np.nan, np.nan, "inconclusive"),
        ({"diverged": 30, "runs": 30}, 50, np.nan, "agrees"),
        ({"diverged": 30, "runs": 30}, 25, np.nan, "differs"),
        ({"diverged": 3, "runs": 3}, 50, np.nan, "inconclusive"),
    ],
)
def test_verdicts_on_fifty_runs(keys, mean, se, verdict):
    assert Check("name", "simulated", **keys).judge(Estimate(mean, se, 50), sign=1).verdict == verdict


def test_a_scorecard_measures_what_each_check_names():
    checks = [
        {"at": 0, "expected": 0.689, "precision": 0.0005},
        {"at": 0, "expected": 0.7, "precision": 0.0005},
        {"where": {"alpha": 0.03}, "beats": {"alpha": 0.01}},
        {"where": {"alpha": 0.01}, "beats": {"alpha": 0.03}},
        {"expected": 0.45, "runs": 8},
        {"where": {"alpha": 8}, "diverged": 0, "runs": 100},
    ]
    results = study(checks, alpha=[0.01, 0.03, 8])
    card = results.scorecard
    assert card.verdict.tolist() == ["agrees", "differs", "agrees", "differs", "inconclusive", "differs"]
    assert card.tolerance[4] == pytest.approx(3 * 2**0.5 * results.best.auc_se.item())
    assert card.ours[5] == results.summary.diverged.max() > 0


def test_a_checks_fresh_runs_make_it_tight_and_are_kept(cli):
    write_study([{"expected": 0.45, "source": "figure", "se": 0.1}, {"expected": 0.45, "fresh_runs": 250}])
    text = cli("-cd", "mine", "experiment=own", "plots=false", "out=out")
    card = rlrun.load("out").scorecard
    assert card.runs.tolist() == [8, 250]
    assert card.on_fresh_runs.tolist() == [False, True]
    assert card.ours[1] == pytest.approx(rlrun.run(**SHARED | {"fresh_runs": 250}).best.fresh.item())
    assert "Published numbers: 0 of 1 agree, 1 inconclusive. Simulated numbers:" in text
    assert set(pd.read_csv("out/summary.csv").runs) == {8}


def test_a_check_is_judged_on_each_task_and_beats_only_a_rival_on_the_same():
    checks = [{"at_most": 10}, {"where": {"alpha": 0.03}, "beats": {"alpha": 0.01}}]
    results = study(checks, task=["collision", "boyan"])
    card, areas = results.scorecard, results.summary.pivot(index="task", columns="alpha", values="auc")
    assert card.check[:2].tolist() == ["check 0, task=collision", "check 0, task=boyan"]
    assert card.ours[:2].tolist() == results.best.auc.tolist()
    assert card.ours[2:].tolist() == pytest.approx((areas[0.03] - areas[0.01])[["collision", "boyan"]].tolist())


def test_a_check_names_the_learner_that_its_filter_leaves_out():
    card = study([{"where": {"lmbda": 0}, "at_most": 1}], learner=["td", "gemetd"]).scorecard
    assert "GEM-ETD" in card.note.item()


@pytest.mark.parametrize("check", [{}, {"expected": 1, "at_most": 2}, {"diverged": 3}, {"expected": [1, 2, 3]}])
def test_a_check_that_expects_nothing_clear_is_refused(check):
    with pytest.raises(rlrun.InputError, match="check 1: "):
        study([check])
