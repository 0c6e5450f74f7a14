"""A method's only setting was not chosen, so its own runs serve as its fresh ones."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import rlrun
from rlrun.results.statistics import unpaired_difference
from tests.helpers import REFERENCE, assert_same_numbers

BRIEF = {"steps": 200, "runs": 6, "metrics": ["rmsve"], "plots": False, "threads": 1}


def fresh_chunks(folder="out"):
    return list(Path(folder).glob("store/*/fresh-*"))


def test_a_single_setting_is_not_rerun():
    results = rlrun.run(learner=["td", "etd"], out="out", **BRIEF)
    assert not fresh_chunks()
    best = results.best
    for end in ("", "_se", "_lo", "_hi"):
        assert best[f"fresh{end}"].tolist() == best[f"auc{end}"].tolist()
    assert best.fresh_runs.tolist() == [6, 6]
    pair = results.comparisons.iloc[0]
    first, second = (results.runs_of(name).auc for name in best.setting_id)
    assert [pair.lo, pair.hi] == pytest.approx(tuple(stats.ttest_rel(first, second).confidence_interval()))
    assert pair.paired
    assert pair.on_fresh_runs
    assert "6 fresh" not in results.latex() + Path("out/report.html").read_text(encoding="utf-8")
    assert "fresh" not in rlrun.plots.curves(results, fresh=True).get_supxlabel()
    assert not results.notices


def test_against_a_tuned_method_it_has_welchs_interval():
    rlrun.run(learner="td", alpha=[0.01, 0.02], out="out", fresh_runs=9, **BRIEF)
    results = rlrun.run(learner="etd", out="out", **BRIEF)
    (chunk,) = fresh_chunks()
    with np.load(chunk) as arrays:
        reruns = arrays["rmsve.auc"][0]
    own = results.runs.query("learner == 'etd'").auc
    pair = results.comparisons.iloc[0]
    welch = stats.ttest_ind(reruns, own, equal_var=False).confidence_interval()
    assert [pair.lo, pair.hi] == pytest.approx(tuple(welch))
    assert pair.difference == pytest.approx(results.best.fresh[0] - results.best.fresh[1])
    assert (pair.paired, pair.on_fresh_runs, pair.runs) == (False, True, 6)
    assert "6 unpaired" in Path("out/report.html").read_text(encoding="utf-8")
    assert "& 9 fresh " in results.latex()


@pytest.mark.parametrize("sizes", [(2, 2), (2, 30), (3, 4), (200, 50)])
@pytest.mark.parametrize("spread", [0.01, 1, 7])
def test_welchs_interval_is_scipys(sizes, spread):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=sizes[0]), spread * rng.normal(size=sizes[1])
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert unpaired_difference(first, second).interval == pytest.approx(tuple(expected), rel=1e-9)


def test_an_unpaired_difference_with_no_spread_one_run_or_a_diverged_run():
    assert unpaired_difference(np.full(3, 2.0), np.ones(4)).interval == (1, 1)
    assert np.isnan(unpaired_difference(np.ones(1), np.arange(4.0)).interval).all()
    diverged = unpaired_difference(np.array([1, np.inf]), np.arange(4.0))
    assert diverged.mean == np.inf
    assert np.isnan(diverged.interval).all()


def test_fresh_runs_that_are_asked_for_are_made():
    best = rlrun.run(learner="td", fresh_runs=4, out="out", **BRIEF).best
    assert best.fresh_runs.item() == 4
    assert best.fresh.item() != best.auc.item()
    assert rlrun.run(learner="td", fresh_runs=0, **BRIEF).best.fresh.isna().all()
    assert_same_numbers(rlrun.run(learner="td", out="out", **BRIEF), rlrun.run(learner="td", **BRIEF))


def test_a_log_has_no_fresh_runs_and_refuses_them():
    keys = {"learner": "td", "task.log": str(REFERENCE / "collision_log.csv"), "runs": 1, "steps": 50}
    assert rlrun.run(**keys).best.fresh.isna().all()
    with pytest.raises(rlrun.InputError, match="fresh_runs=3 can have no effect"):
        rlrun.run(fresh_runs=3, **keys)


def test_a_second_setting_makes_it_a_choice():
    rlrun.run(learner="td", alpha=0.02, out="out", **BRIEF)
    results = rlrun.run(learner="td", alpha=0.001, out="out", **BRIEF)
    assert results.best.alpha.item() == 0.02
    assert fresh_chunks()
    assert_same_numbers(results, rlrun.run(learner="td", alpha=[0.001, 0.02], **BRIEF))


def test_a_winner_that_a_merge_makes_is_told_to_lack_fresh_runs(cli):
    rlrun.run(learner="td", alpha=0.02, out="a", **BRIEF)
    rlrun.run(learner="td", alpha=0.001, out="b", **BRIEF)
    assert "A best setting has no fresh runs" in cli("merge", "a", "b", "out=out", "plots=false")
    assert rlrun.load("out").best.fresh.isna().all()
    results = rlrun.run(learner="td", alpha=0.02, out="out", **BRIEF)
    assert_same_numbers(results, rlrun.run(learner="td", alpha=[0.001, 0.02], **BRIEF))


def test_an_earlier_versions_folder_keeps_the_fresh_runs_of_a_single_setting():
    then = rlrun.run(learner="td", fresh_runs=6, out="out", **BRIEF)
    manifest = json.loads(Path("out/manifest.json").read_bytes())
    manifest["config"]["fresh_runs"] = None
    del manifest["jobs"][0]["reruns_only_if_chosen"]
    Path("out/manifest.json").write_text(json.dumps(manifest))
    assert_same_numbers(rlrun.load("out"), then)


@pytest.mark.parametrize(
    ("words", "count"),
    [([], 0), (["fresh_runs=4"], 4), (["alpha=[0.1,0.2]"], 6), (["target=n_step", "target.n=[2,3]"], 6)],
)
def test_a_dry_run_counts_only_the_fresh_runs_that_are_made(words, count, cli):
    text = cli("--dry-run", "learner=td", "steps=200", "runs=6", *words)
    assert (f"and {count} fresh runs" in text) if count else ("fresh" not in text)
