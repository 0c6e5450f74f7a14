"""Streams, scores and divergence."""

import os

import numpy as np
import pandas as pd
import pytest

from tests.helpers import curve, planned, run, shell, transitions


def events(**keys):
    return transitions(planned(**keys).problem)


def test_a_run_does_not_depend_on_the_grid_the_number_of_runs_or_the_threads():
    alone = run(learner="gtd", alpha=2**-6, runs=3, steps=2000, threads=1).runs
    among = run(learner=["td", "gtd"], alpha="2**-12..2**0", eta="2**-6..2**4", runs=51, steps=2000, threads=3).runs
    same = among[(among.setting_id == alone.setting_id[0]) & (among.run < 3)]
    assert same.auc.tolist() == alone.auc.tolist()


@pytest.mark.parametrize("task", ["collision", "rooms"])
def test_a_short_run_is_the_start_of_a_long_one(task):
    short, long = (curve(task=task, steps=steps, every=100, runs=3) for steps in (500, 2000))
    assert short[0].tolist() == long[0, :6].tolist()


def test_another_seed_gives_other_runs():
    first, second = (set(run(steps=500, runs=3, seed=seed).runs.auc) for seed in (0, 1))
    assert not first & second


def test_results_do_not_depend_on_the_simd_width(monkeypatch):
    found = []
    for width in (4, 8):
        monkeypatch.setattr("rlrun.training.prediction.lanes.simd_width", lambda width=width: width)
        found.append(curve(learner="gtd", alpha="2**-14..2**-4", lmbda=0.9, runs=2, steps=500).tolist())
    assert found[0] == found[1]


def test_a_cpu_without_avx_or_fused_multiply_adds_differs_only_by_rounding():
    words = ("learner=gtd", "alpha=2**-12..2**-4", "lmbda=0.9", "runs=2", "steps=500")
    narrow = os.environ | {"RLRUN_CPU": "generic"}
    assert shell(*words, "plots=false", "out=plain", env=narrow).returncode == 0
    assert pd.read_csv("plain/summary.csv").auc.tolist() == pytest.approx(run(*words).summary.auc.tolist(), rel=1e-11)


@pytest.mark.parametrize("task", ["collision", "rooms"])
def test_auc_is_the_mean_over_every_step_and_final_over_the_last_hundredth(task):
    keys = {"task": task, "learner": "gtd", "steps": 1000, "runs": 2}
    errors, summary = curve(every=1, **keys)[0, :-1], run(**keys).summary
    assert summary.auc.item() == pytest.approx(errors.mean(), rel=1e-12)
    assert summary.final.item() == pytest.approx(errors[-10:].mean(), rel=1e-12)
    assert run(measure_every=10, **keys).summary.auc.item() == pytest.approx(errors[::10].mean(), rel=1e-12)


def test_rmspbe_follows_its_definition():
    results = run(task="baird", learner="gtd", alpha=0.005, steps=100, runs=1, metrics=["rmspbe"])
    w = results.detail(results.best.setting_id[0])["weights"][0, -1, 0]
    X = np.column_stack([np.diag([2.0] * 6 + [1]), [1.0] * 6 + [2]])
    A, C = X.T @ (X - 0.99 * X[6]) / 7, X.T @ X / 7
    assert results.curves["mean"].iloc[-1] == pytest.approx(np.sqrt(A @ w @ np.linalg.pinv(C) @ A @ w))


def test_an_episodes_end_leads_to_the_restart_with_discount_0():
    steps = events(steps=500)
    assert (steps["next_state"][:-1] == steps["state"][1:]).all()
    assert (steps["gamma"] == np.append(0, steps["gamma_next"][:-1])).all()
    assert set(steps["next_state"][steps["gamma_next"] == 0]) == {0, 1, 2, 3}


def test_n_step_transitions_sum_up_their_one_step_ones():
    one, three = events(steps=500), events(steps=500, target="n_step", target__n=3)
    for t, step in enumerate(three[:490]):
        window = one[t : t + 3]
        discounts = np.cumprod(np.append(1, window["gamma_next"]))
        assert step["reward"] == pytest.approx(discounts[:3] @ window["reward"])
        assert step["gamma_next"] == pytest.approx(discounts[3])
        assert step["rho"] == pytest.approx(window["rho"][discounts[:3] > 0].prod())
        assert (step["state"], step["next_state"]) == (one[t]["state"], one[t + 3]["state"])


def test_rho_uses_each_steps_own_epsilon():
    keys = {"exploration.epsilon": 1, "exploration.final_epsilon": 0.2, "exploration.decay_steps": 400}
    steps = events(steps=600, exploration="epsilon_greedy", **keys)
    epsilon, chose = np.interp(np.arange(600), [0, 400], [1, 0.2]), (steps["state"] >= 4) & (steps["pi"] == 1)
    assert steps["rho"][chose] == pytest.approx(1 / (1 - epsilon[chose] / 2))


@pytest.mark.parametrize("engine", ["lanes", "arrays"])
def test_a_diverged_run_is_counted_and_never_ranked_as_good(engine):
    results = run(learner="td", alpha=[2**-5, 1], runs=10, steps=3000, engine=engine)
    good, bad = results.summary.itertuples()
    assert (good.diverged, bad.auc, bad.final) == (0, np.inf, np.inf)
    assert bad.diverged == results.runs.diverged.sum() > 0
    assert np.isnan(bad.auc_se)
    assert results.best.alpha.item() == 2**-5
    lost = results.curves[results.curves.alpha == 1]
    assert np.isfinite(lost["mean"].iloc[0])
    assert lost["mean"].iloc[-1] == np.inf
    assert lost[["se", "lo", "hi"]].iloc[-1].isna().all()


def test_divergence_begins_at_a_million_times_the_starting_error():
    errors = curve(task="baird", learner="td", alpha=0.05, runs=1, steps=3000, every=1)[0]
    finite = errors[np.isfinite(errors)]
    assert 0.5e6 * errors[0] < finite.max() <= 1e6 * errors[0]
    assert np.isinf(errors[len(finite) :]).all()
