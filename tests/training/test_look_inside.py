"""Metrics of a learner's own numbers and of its weights, and replays of any setting."""

import shutil
from typing import NamedTuple

import numpy as np
import pytest

import rlrun
from rlrun.learners import Scalar, Transition, Weights, td_error


class Watching(NamedTuple):
    w: Weights
    size: Scalar
    count: Scalar


def watching(s: Watching, t: Transition, p) -> Watching:
    delta = td_error(s.w, t)
    return Watching(s.w + p.alpha * t.rho * delta * t.x, abs(delta), s.count + 1)


def norm(w):
    return np.linalg.norm(w)


def gap(w, v):
    return np.abs(w - v).sum()


def whole(w):
    return w


def curve(results, metric):
    return results.curves.query("metric == @metric")["mean"].to_numpy()


PREDICTION = {"task": "collision", "steps": 400, "every": 100}
CONTROL = {"task": "cliff", "steps": 400, "task.max_steps": 40, "agent.evaluate_every": 100}
NETWORK = {"network": "mlp", "network.hidden": [8]}
ONLINE = {"agent.replay": 0, "agent.batch": None, "agent.warmup": 0}


@pytest.mark.parametrize(
    "keys",
    [
        PREDICTION,
        PREDICTION | {"engine": "arrays"},
        PREDICTION | {"engine": "numpy"},
        PREDICTION | NETWORK,
        CONTROL,
        CONTROL | NETWORK | ONLINE,
    ],
    ids=["lanes", "arrays", "numpy", "network", "control", "control on a network"],
)
def test_a_point_is_the_mean_over_the_updates_since_the_last(keys):
    results = rlrun.run(
        learner=watching, alpha=0.01, metrics=["td_error", "size", "count"], runs=2, fresh_runs=0, **keys
    )
    assert curve(results, "count") == pytest.approx([50.5, 150.5, 250.5, 350.5])
    assert curve(results, "td_error") == pytest.approx(curve(results, "size"), rel=1e-6)
    assert (curve(results, "td_error") > 0).all()


def test_with_no_learning_the_td_error_is_the_mean_reward():
    keys = CONTROL | {"task": "catch", "steps": 900, "agent.evaluate_every": 90}  # ±1 in every ninth step
    assert curve(rlrun.run(alpha=0, metrics=["td_error"], runs=1, **keys), "td_error") == pytest.approx([1 / 9] * 10)


@pytest.mark.parametrize("engine", ["auto", "numpy"])
def test_masks_do_not_bias_a_batchs_mean_and_a_warm_up_is_left_out(engine):
    keys = {"exploration": "bootstrapped", "exploration.heads": 2, "exploration.mask_probability": 0.5}
    keys |= CONTROL | NETWORK | {"agent.warmup": 100, "agent.batch": 4, "task": "mountain_car", "engine": engine}
    keys |= {"target": "one_step_q", "task.gamma": 0, "exploration.prior_scale": 0, "agent.initial_value": 1000}
    results = rlrun.run(alpha=0, metrics=["td_error"], runs=1, fresh_runs=0, **keys)
    assert curve(results, "td_error") == pytest.approx([np.nan, 1001, 1001, 1001], abs=1, nan_ok=True)
    assert results.summary.auc.item() == pytest.approx(1001, abs=1)


@pytest.mark.parametrize("keys", [PREDICTION | {"learner": "etd"}, CONTROL | {"learner": "tdrc"}])
def test_watching_changes_no_other_metric(keys):
    first = "rmsve" if keys["task"] == "collision" else "return"
    plain, watched = (rlrun.run(metrics=[first, *more], runs=3, **keys) for more in ([], ["td_error", norm]))
    assert curve(watched, first)[20:] == pytest.approx(curve(plain, first)[20:], rel=1e-12)  # after an episode


def test_a_metric_that_only_some_learners_have_gets_a_notice_and_one_that_none_has_is_refused():
    results = rlrun.run(learner=["td", "etd", "gtd"], metrics=["rmsve", "F", gap], runs=1, **PREDICTION)
    had = results.summary.groupby("learner").metric.agg(list).to_dict()
    assert had == {"td": ["rmsve"], "etd": ["rmsve", "F"], "gtd": ["rmsve", "gap"]}
    assert "There is no F for learner=td on task=collision." in results.notices
    for metric, complaint in [("F", "no metric F"), (gap, "gap reads v"), (whole, "must return one number")]:
        with pytest.raises(rlrun.InputError, match=complaint):
            rlrun.run(learner="td", metrics=["rmsve", metric], runs=1, **PREDICTION)


@pytest.mark.parametrize("keys", [PREDICTION | {"learner": "td"}, PREDICTION | {"learner": "lstd"}, CONTROL])
def test_a_metric_of_the_weights_sees_those_that_the_plots_show(keys):
    results = rlrun.run(metrics=[norm], runs=2, **keys)
    weights = results.detail(results.best.setting_id.item())["weights"]
    assert list(results.summary.metric) == ["norm"]
    assert curve(results, "norm") == pytest.approx(
        np.linalg.norm(weights.reshape(*weights.shape[:2], -1), axis=2).mean(0)
    )


def test_an_edited_metric_is_computed_anew_and_a_folder_keeps_it(cli, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    for factor in (1, 20):
        (home / "my_counts.py").write_text(f"def features(w):\n    return {factor} * len(w)\n")
        results = rlrun.run(
            "metrics=[rmsve,my_counts.features]", runs=1, plots=False, out=tmp_path / "out", **PREDICTION
        )
        assert set(curve(results, "features")) == {6 * factor}
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(home)
    cli("rerun", "out", "out=again", "plots=false")
    assert set(curve(rlrun.load("again"), "features")) == {120}


@pytest.mark.parametrize("is_loaded", [False, True])
def test_any_setting_gives_its_runs_and_its_state(tmp_path, is_loaded):
    out = tmp_path / "out" if is_loaded else None
    results = rlrun.run(learner=watching, alpha=[0.001, 0.05], runs=3, plots=False, out=out, **PREDICTION)
    results = rlrun.load(out) if is_loaded else results
    (loser,) = set(results.summary.setting_id) - set(results.best.setting_id)
    curves, points, states = rlrun.replay(results, loser)
    assert curves.groupby("step").value.mean().to_numpy() == pytest.approx(results.curves_of(loser)["mean"].to_numpy())
    assert {name: one.shape for name, one in states.items()} == {
        "w": (3, 5, 1, 6),
        "size": (3, 5, 1),
        "count": (3, 5, 1),
    }
    assert (states["count"][:, :, 0] == points).all()
    assert (rlrun.replay(results, loser, runs=[2]).states["w"] == states["w"][2:]).all()
    with pytest.raises(rlrun.InputError, match="from 0 to 2"):
        rlrun.replay(results, loser, runs=[3])


def test_weights_that_decay_lazily_are_shown_as_the_plain_form_has_them():
    keys = {"task": "mountain_car", "learner": "tdrc", "target": "one_step_q", "steps": 300, "every": 150, "runs": 1}
    keys |= {"exploration": "epsilon_greedy", "exploration.epsilon": 1, "fresh_runs": 0, "metrics": ["return"]}
    fast, plain = (rlrun.run(engine=engine, **keys) for engine in ("auto", "numpy"))
    fast, plain = (rlrun.replay(one, one.summary.setting_id.item()).states for one in (fast, plain))
    assert np.abs(plain["v"]).max() > 0
    for field in ("w", "v"):
        assert fast[field] == pytest.approx(plain[field], abs=1e-12)
