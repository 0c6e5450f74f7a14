"""Prediction on a time series, against a plain loop and against series whose answers are known."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import rlrun
from rlrun import InputError
from rlrun.learners import LearnedScalar, Weights, td_error
from rlrun.learners.differential import DifferentialState, differential_td
from rlrun.tasks.series import series
from rlrun.training.prediction.series import horizon
from tests.figure_checks import drawn_texts, faults
from tests.helpers import LEARNERS, finished, plan_of, planned, run, scores_of

ROWS = 300
GAMMA = 0.8
STEPS = ROWS - 31  # 0.8³¹ is the first power below 0.001
SERIES = {"task": "series", "task.path": "walk.csv", "task.cumulant": "a", "task.gamma": GAMMA}
NETWORK = {"network": "mlp", "network.hidden": [8], "runs": 1}
TWO_STEP = {"target": "n_step", "target.n": 2}


@pytest.fixture(autouse=True)
def table():
    """Three random walks of unlike sizes, saved as walk.csv."""
    walks = np.random.default_rng(0).normal(size=(ROWS, 3)).cumsum(axis=0) * [1, 100, 0.01] + [20, 0, -3]
    saved(walks)
    return walks


def saved(table, columns="abc"):
    pd.DataFrame(table, columns=list(columns)).to_csv("walk.csv", index=False)


def features_of(table):
    features = np.ones((len(table), table.shape[1] + 1))
    features[0, :-1] = 0
    for row in range(1, len(table)):
        so_far = table[: row + 1]
        features[row, :-1] = (table[row] - so_far.mean(axis=0)) / np.sqrt(so_far.var(axis=0, ddof=1) + 1e-8)
    return features


def returns_of(cumulant):
    return np.array([cumulant[row + 1 :] @ GAMMA ** np.arange(ROWS - row - 1) for row in range(STEPS)])


def plain_predictions(table, alpha, lmbda=0.0, n=1, eta=0.0):
    """n-step TD(λ), which with `eta` also learns a rate. Each prediction comes before the next row is looked at."""
    x = features_of(table)
    w = np.zeros(x.shape[1])
    z = np.zeros(x.shape[1])
    rate = 0.0
    predictions = []
    for row in range(STEPS):
        predictions.append(w @ x[row] + rate / (1 - GAMMA))
        first = row + 1 - n
        if first >= 0:
            reward = table[first + 1 : row + 2, 0] @ GAMMA ** np.arange(n)
            delta = reward - rate + GAMMA**n * w @ x[row + 1] - w @ x[first]
            z = GAMMA * lmbda * z + x[first]
            w = w + alpha * delta * z
            rate += eta * alpha * delta
    return np.array(predictions)


def detail_of(**keys):
    """Of the command's last setting."""
    part = planned(**SERIES | keys)
    *_, training = finished(part.problem, part.settings, keeps_detail=True)
    detail = training.detail(0, len(training.parts[0].rows) - 1, runs=1)
    return detail.by_run | detail.common


def largest_value(values):
    return values.max()


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize("engine", ["lanes", "arrays", "numpy"])
@pytest.mark.parametrize(
    ("keys", "plain"),
    [
        ({"lmbda": 0.7}, {"lmbda": 0.7}),
        ({"measure_every": 5} | TWO_STEP, {"n": 2}),
        ({"learner": "differential_td", "eta": 0.5}, {"eta": 0.5}),
    ],
)
def test_the_scores_and_predictions_are_those_of_a_plain_loop(table, engine, keys, plain):
    keys = keys | {"alpha": [0.01, 0.03], "every": 50, "final_share": 0.1, "engine": engine}
    stride = keys.get("measure_every", 1)
    scores = scores_of(**SERIES | keys)["return_error"]
    for row, alpha in enumerate(keys["alpha"]):
        predictions = plain_predictions(table, alpha, **plain)
        errors = predictions - returns_of(table[:, 0])
        curve = [rms(errors[start : start + 50 : stride]) for start in range(0, STEPS, 50)]
        measured = errors[::stride]
        assert scores.curve[row] == pytest.approx(curve, rel=1e-9)
        assert scores.auc[row] == pytest.approx(rms(measured), rel=1e-9)
        assert scores.final[row] == pytest.approx(rms(measured[-(len(measured) // 10) :]), rel=1e-9)
    assert detail_of(**keys)["predictions"] == pytest.approx(predictions[::stride], rel=1e-9)


def test_a_network_with_no_hidden_layer_is_the_linear_learner(table):
    found = detail_of(network="mlp", network__hidden=[], step_rule="constant", alpha=0.03)
    assert found["predictions"] == pytest.approx(plain_predictions(table, 0.03), rel=1e-4)


def test_least_squares_solves_for_each_row(table):
    x = features_of(table)
    expected = []
    for row in range(20, STEPS):
        A = x[:row].T @ (x[:row] - GAMMA * x[1 : row + 1])
        b = x[:row].T @ table[1 : row + 1, 0]
        expected.append(np.linalg.solve(A, b) @ x[row])
    assert detail_of(learner="lstd", lmbda=0)["predictions"][20:] == pytest.approx(expected, rel=1e-7)


def test_the_forecast_is_measured_on_the_same_rows(table):
    found = detail_of(every=100)
    errors = table[:STEPS, 0] / (1 - GAMMA) - returns_of(table[:, 0])
    assert found["returns"] == pytest.approx(returns_of(table[:, 0]))
    assert found["forecast_points"].tolist() == [100, 200, STEPS]
    assert found["forecast_errors"] == pytest.approx([rms(errors[:100]), rms(errors[100:200]), rms(errors[200:])])
    assert found["levels"] == pytest.approx([rms(errors)])


@pytest.mark.parametrize(
    "keys",
    [{}, TWO_STEP, {"engine": "arrays"}, {"learner": "lstd"}, NETWORK | TWO_STEP, NETWORK | {"learner": "stream_td"}],
)
def test_a_prediction_uses_its_own_row_and_no_later_one(table, keys):
    before = detail_of(**keys)["predictions"]
    table[100:] = 3 * table[100:] + 1
    saved(table)
    after = detail_of(**keys)["predictions"]
    assert (after[:100] == before[:100]).all()
    assert after[100] != before[100]


def test_a_sine_is_predicted_from_its_cosine_and_not_without_it():
    angles = 2 * np.pi * np.arange(20_000) / 25
    saved(np.column_stack([np.sin(angles), np.cos(angles)]), columns="ab")
    turn = np.exp(2j * np.pi / 25)
    gain = turn / (1 - GAMMA * turn)  # the return is the imaginary part of gain · exp(i · angle)
    found = detail_of(alpha=0.02)
    exact = (gain * np.exp(1j * angles[found["prediction_points"]])).imag
    # The return's cut at the series' end and the drift of the running mean are each about a thousandth of it.
    assert found["returns"] == pytest.approx(exact, abs=0.002 * abs(gain))
    assert found["predictions"] == pytest.approx(exact, abs=0.002 * abs(gain))
    alone = detail_of(alpha=2**-9, task__inputs=["a"])
    assert rms(alone["predictions"] - exact) > 0.9 * abs(gain.imag) / np.sqrt(2)


def test_on_the_generated_series_a_network_beats_any_linear_weights():
    setup = planned(task="series").problem.setup
    rows = slice(1000, setup.measured_rows)
    weights, *_ = np.linalg.lstsq(setup.features[rows], setup.returns[rows])
    least_linear = rms(setup.features[rows] @ weights - setup.returns[rows])
    scores = scores_of(task="series", **NETWORK | {"network.hidden": [32], "alpha": 0.002})["return_error"]
    assert scores.final[0] < least_linear / 2


def test_each_learner_runs_or_is_refused_by_name():
    for name in LEARNERS:
        if name == "etd_exact":
            for engine in ("auto", "numpy"):
                with pytest.raises(InputError, match="learner=etd_exact cannot run here"):
                    plan_of(**SERIES, learner=name, engine=engine)
        else:
            scores = scores_of(**SERIES, learner=name, steps=20, engine="numpy")
            assert np.isfinite(scores["return_error"].auc).all(), name


@pytest.mark.parametrize("engine", ["lanes", "arrays"])
def test_divergence_goes_by_the_size_of_the_returns(table, engine):
    table[:60, 0] = 0  # so the first error is small beside the later ones
    saved(table * 1e9)
    scores = scores_of(**SERIES, alpha=[0.001, 8], engine=engine)["return_error"]
    assert np.isfinite(scores.auc).tolist() == [True, False]


@pytest.mark.parametrize(("gamma", "rows"), [(0, 1), (0.1, 3), (0.9, 66), (0.99, 688)])
def test_the_horizon_is_where_the_discount_reaches_a_thousandth(gamma, rows):
    assert horizon(gamma) == rows


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"runs": 3}, "runs can have no effect"),
        ({"seed": [0, 1]}, "seed can have no effect"),
        ({"fresh_runs": 2}, "fresh_runs=2 can have no effect"),
        ({"steps": STEPS + 1}, f"Use at most steps={STEPS}"),
        ({"episodes": 3}, "no episodes"),
        ({"task.gamma": 1}, "task.gamma must be below 1"),
        ({"task.gamma": 0.99}, "next 688 rows"),
        ({"task.features": "tabular"}, "task.features has no meaning"),
        ({"task.weighting": "uniform"}, "task.weighting has no meaning"),
        ({"task.inputs": []}, "task.inputs is empty"),
        ({"exploration": "epsilon_greedy"}, "exploration=epsilon_greedy needs actions"),
        ({"metrics": ["rmsve"]}, "no true values"),
        ({"metrics": [largest_value]}, "no true values"),
    ],
)
def test_a_key_that_cannot_take_effect_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        run(**SERIES | keys)


def test_only_networks_take_runs_and_a_grid_is_in_lanes():
    plan = plan_of(**SERIES, network=["none", "mlp"], runs=3, alpha=[0.001, 0.002])
    assert [(job.runs, job.fresh_runs) for job in plan.jobs] == [(1, 0), (3, 3)]
    assert "runs goes to mlp only, not to a linear learner on a series." in plan.notices
    assert plan.factory.problem(plan.jobs[0]).config.in_lanes


class Centred(NamedTuple):
    w: Weights
    rate: LearnedScalar


def centred(s: Centred, t, p) -> Centred:
    delta = td_error(s.w, t) - s.rate
    return Centred(s.w + p.alpha * delta * t.x, s.rate + p.alpha * delta)


def test_a_learned_number_that_the_predictions_leave_out_is_named():
    assert any("leave out its rate" in notice for notice in plan_of(**SERIES, learner=centred, alpha=0.01).notices)


def test_a_rate_is_not_added_to_the_predictions_of_a_longer_target():
    def own(s: DifferentialState, t, p):
        return differential_td(s, t, p)

    with pytest.raises(InputError, match="holds for one-step targets"):
        plan_of(**SERIES, **TWO_STEP, learner=own, alpha=0.01, eta=1)


def test_the_scores_are_called_root_mean_squares():
    results = run(**SERIES, alpha=[0.01, 0.02], out="out")
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "For return_error, each of the two is a root mean square." in page
    assert "as the root mean square over the run" in page
    texts = [text.get_text().replace("\n", " ") for text in drawn_texts(rlrun.plots.sensitivity(results))]
    assert "Return error, root mean square over the run" in texts


def test_the_generated_series_takes_a_cumulant_and_inputs():
    task = series(cumulant="fast_sin", inputs=["fast_cos"])
    assert (task.cumulant_name, list(task.inputs)) == ("fast_sin", ["fast_cos"])
    assert task.cumulant**2 + task.inputs["fast_cos"] ** 2 == pytest.approx(1)


def test_a_folder_reruns_from_its_copy_and_knows_an_edited_file(table, cli):
    words = [f"{key}={value}" for key, value in SERIES.items()] + ["out=out", "plots=false", "threads=1"]
    cli(*words)
    saved(table + 1)
    assert "walk.csv" in cli(*words, status=2)
    Path("walk.csv").unlink()
    cli("rerun", "out", "out=again", "plots=false", "threads=1")
    assert rlrun.load("again").summary.auc[0] == rlrun.load("out").summary.auc[0]


def test_the_figures_show_a_columns_name_as_text(table):
    name = r"$\bad{$ <b>"
    saved(table, columns=[name, "b", "c"])
    results = run(**SERIES | {"task.cumulant": name})
    for figure in (rlrun.plots.predictions(results), rlrun.plots.curves(results, levels=True)):
        assert any(r"\$\bad{\$ <b>" in text.get_text() for text in drawn_texts(figure))
        assert faults(figure) == []
        assert len(figure.axes[0].lines) == 2
