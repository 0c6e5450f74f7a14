"""The learners' mathematics: where they converge, and when one is another."""

import numpy as np
import pytest

from rlrun.tasks.collision import collision
from tests.helpers import LEARNERS, assert_near, curve, detail, run

STEPPED = [name for name, learner in LEARNERS.items() if "alpha" in learner.keys]
SHORT = {"task": "collision", "runs": 2, "steps": 1000, "alpha": 0.01}


def test_the_default_command_reaches_its_documented_error():
    curves = curve(learner="gemetd", task="collision")
    assert curves[0, 0] == pytest.approx(0.689, abs=0.001)
    assert curves[0, -1] == pytest.approx(0.31, abs=0.05)


@pytest.mark.parametrize("name", sorted(set(LEARNERS) - {"gemetd_compat"}))
def test_defaults_learn_on_collision(name):
    summary = run(learner=name, task="collision", runs=20, metrics=["rmsve"]).summary
    assert summary.diverged.item() == 0
    assert summary.final.item() < 0.689 * 0.7


# Clipping ρ changes what is learned, as does taking a rate off the rewards of episodes.
# gemetd_compat forgets its emphasis in each episode.
@pytest.mark.parametrize("name", sorted(set(LEARNERS) - {"clipped_td", "differential_td", "gemetd_compat"}))
def test_tabular_features_reach_the_true_values(name):
    assert curve(learner=name, task="collision", task__features="tabular", steps=400_000, runs=2)[0, -1] < 1e-3


@pytest.mark.parametrize("n", [1, 3])
def test_gem_learns_the_closed_form_emphasis(n):
    task, keys = collision(), {"alpha": 0, "gem_alpha": 0.002, "gem_beta": 0, "target": "n_step", "target.n": n}
    expected = np.linalg.solve(np.eye(8) - np.linalg.matrix_power(0.9 * np.eye(8, k=-1), n), task.d) / task.d
    found = detail(learner="gemetd", task__features="tabular", steps=10_000_000, runs=1, **keys)
    assert found["true_emphasis"][0] == pytest.approx(expected)
    assert found["emphasis"][0, 0] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"learner": "etdlb", "beta": 0, "lmbda": 0.6}, {"learner": "td", "lmbda": 0.6}),
        ({"learner": "etdlb", "beta": 0.9, "lmbda": 0.6}, {"learner": "etd", "lmbda": 0.6}),
        ({"learner": "etd", "lmbda": 1}, {"learner": "td", "lmbda": 1}),
        ({"learner": "tdrc", "tdrc_beta": 0, "eta": 2, "lmbda": 0.6}, {"learner": "gtd", "eta": 2, "lmbda": 0.6}),
        ({"learner": "gtd", "eta": 0, "lmbda": 0.6}, {"learner": "td", "lmbda": 0.6}),
        ({"learner": "gtd", "lmbda": 1}, {"learner": "td", "lmbda": 1}),
        ({"learner": "tb", "lmbda": 0}, {"learner": "td"}),
        ({"learner": "vtrace", "lmbda": 0}, {"learner": "td"}),
        ({"learner": "stream_td", "kappa": 0, "lmbda": 0.6}, {"learner": "td", "lmbda": 0.6}),
        ({"learner": "abtd", "zeta": 0}, {"learner": "td"}),
        ({"learner": "td", "target": "n_step", "target.n": 1}, {"learner": "td"}),
        ({"learner": "htd", "lmbda": 0.6, "task": "boyan"}, {"learner": "td", "lmbda": 0.6, "task": "boyan"}),
        ({"learner": "clipped_td", "task": "boyan"}, {"learner": "td", "task": "boyan"}),
        ({"learner": "gtd2_rho", "task": "boyan"}, {"learner": "gtd2", "task": "boyan"}),
        ({"learner": "gemetd", "exploration": "epsilon_greedy", "exploration.epsilon": 1}, {"learner": "gemetd"}),
    ],
    ids=str,
)
def test_identity(first, second):
    assert curve(**SHORT | first) == pytest.approx(curve(**SHORT | second), rel=1e-10)


@pytest.mark.parametrize(
    ("streaming", "plain", "keys"),
    [
        ({"learner": "stream_td"}, "td", {"target": "one_step_q", "lmbda": 0.8, "exploration.epsilon": 0.5}),
        ({"learner": "stream_td"}, "td", {"target": "sarsa", "lmbda": 0.8}),
        (
            {"learner": "stream_ac", "lmbda": 0, "actor_kappa": 0},
            "actor_critic",
            {"actor_alpha": 0.01, "entropy": 0, "target.n": 1},
        ),
    ],
    ids=["Watkins's Q", "Sarsa", "actor-critic"],
)
def test_with_no_bound_a_streaming_agent_is_the_plain_one(streaming, plain, keys):
    keys = keys | {"task": "cliff", "alpha": 0.25, "steps": 100, "task.max_steps": 25}
    keys |= {"runs": 1, "metrics": ["return"], "engine": "numpy"}
    expected = detail(learner=plain, **keys)["weights"]
    assert expected.any()
    np.testing.assert_allclose(detail(kappa=0, **streaming, **keys)["weights"], expected, rtol=1e-10)


def test_lsetd_with_beta_0_is_lstd():
    keys = {"runs": 2, "steps": 1000, "lmbda": 0.5}
    assert curve(learner="lsetd", beta=0, **keys) == pytest.approx(curve(learner="lstd", **keys))


@pytest.mark.parametrize("step_rule", ["constant", "adagrad"])
@pytest.mark.parametrize("name", STEPPED)
def test_lanes_arrays_and_numpy_agree(name, step_rule):
    rule = step_rule if LEARNERS[name].choice.step_sizes and name != "stream_td" else "constant"
    keys = {"learner": name, "runs": 1, "steps": 200, "alpha": [0.003, 0.01], "step_rule": rule}
    keys |= {"lmbda": 0.7} if "lmbda" in LEARNERS[name].keys else {}
    metrics = ["rmsve", "rmspbe", "emphasis_error"]
    lanes, *others = (run(engine=engine, metrics=metrics, **keys) for engine in ("lanes", "arrays", "numpy"))
    for other in others:
        assert other.curves["mean"].tolist() == pytest.approx(lanes.curves["mean"].tolist(), rel=1e-9)
        assert other.summary.auc.tolist() == pytest.approx(lanes.summary.auc.tolist(), rel=1e-9)


def test_adagrads_first_step_has_length_alpha():
    weights = detail(task="boyan", learner="td", alpha=0.25, step_rule="adagrad", steps=1, runs=1)["weights"]
    assert weights[0, -1, 0] == pytest.approx([-0.25, 0, 0, 0])


def test_the_exact_emphasis_gives_etds_area_without_gems_cost():
    assert_near(run(learner="etd_exact", runs=100).runs.auc, 0.12, source_runs=400, precision=0.005)
