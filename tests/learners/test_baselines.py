"""The learners that GEM-ETD is compared with: their identities, and numbers from a separate simulation."""

import numpy as np
import pytest

from rlrun import InputError
from rlrun.learners import Parameters, Transition
from rlrun.learners.true_online import TrueOnlineEmphaticState, true_online_etd
from rlrun.tasks.baird import baird
from tests.helpers import assert_near, curve, detail, planned, run

SHORT = {"task": "collision", "runs": 2, "steps": 1000, "alpha": 0.01}
CONTROL = {"task": "cliff", "steps": 500, "metrics": "q_mean", "exploration.epsilon": 0.5, "task.max_steps": 6}
GEM = {"gem_alpha": 0.05, "gem_beta": 0.01}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"learner": "gemetd_lambda", "lmbda": 0} | GEM, {"learner": "gemetd"} | GEM),
        ({"learner": "gemetd_lambda", "lmbda": 1}, {"learner": "td", "lmbda": 1}),
        ({"learner": "true_online_td", "lmbda": 0}, {"learner": "td"}),
        ({"learner": "true_online_etd", "lmbda": 0}, {"learner": "etd"}),
        ({"learner": "true_online_etd", "lmbda": 1}, {"learner": "true_online_td", "lmbda": 1}),
        ({"learner": "residual_gradient", "kappa": 0}, {"learner": "td"}),
        ({"learner": "truncated_etd", "truncation": 0}, {"learner": "td"}),
        ({"learner": "truncated_etd", "truncation": 8}, {"learner": "etd"}),
        ({"learner": "truncated_etd", "truncation": 0} | CONTROL, {"learner": "td"} | CONTROL),
        ({"learner": "truncated_etd", "truncation": 6} | CONTROL, {"learner": "etd"} | CONTROL),
        ({"learner": "netd"}, {"learner": "etd"}),
    ],
    ids=str,
)
def test_identity(first, second):
    assert curve(**SHORT | first) == pytest.approx(curve(**SHORT | second), rel=1e-10, nan_ok=True)


def test_true_online_weights_are_those_of_the_online_forward_view():
    """Van Hasselt, Mahmood and Sutton, UAI 2014: at each horizon, all earlier steps are made again from the start."""
    rng, steps, alpha, lmbda, gamma = np.random.default_rng(0), 10, 0.05, 0.7, 0.9
    x, reward, rho = rng.normal(size=(steps + 1, 3)), rng.normal(size=steps), rng.uniform(0, 2, steps)
    F = [1.0]
    for k in range(steps - 1):
        F.append(1 + gamma * rho[k] * F[k])
    state, w = TrueOnlineEmphaticState(rng.normal(size=3), np.zeros(3), 0, 0), []
    unread = dict.fromkeys(("pi", "mu", "interest_next", "exact_emphasis", "xi_zero", "xi_max"))
    for now in range(steps):
        w.append(state.w)
        numbers = {"reward": reward[now], "gamma": gamma * (now > 0), "rho": rho[now], "rho_in": rho[now - 1]}
        t = Transition(x=x[now], x_next=x[now + 1], gamma_next=gamma, interest=1, **numbers, **unread)
        state = true_online_etd(state, t, Parameters(alpha=alpha, lmbda=lmbda))
        returns = {now: reward[now] + gamma * w[now] @ x[now + 1]}
        for k in reversed(range(now)):
            v = w[k] @ x[k + 1]
            returns[k] = reward[k] + gamma * (v + lmbda * rho[k + 1] * (returns[k + 1] - v))
        forward = w[0]
        for k in range(now + 1):
            forward = forward + alpha * (lmbda + (1 - lmbda) * F[k]) * rho[k] * (returns[k] - forward @ x[k]) * x[k]
        assert state.w == pytest.approx(forward, rel=1e-10)


def test_xetd_ends_at_gems_emphasis_with_no_ridge():
    keys = {"task": "random_walk", "task.features": "dependent", "task.gamma": 0.9, "alpha": 0, "runs": 1}
    keys |= {"steps": 1_000_000, "gem_alpha": 0.002}
    xetd, gem = detail(learner="xetd", **keys), detail(learner="gemetd", gem_beta=0, **keys)
    assert xetd["emphasis"] == pytest.approx(gem["emphasis"], rel=0.03)
    assert xetd["emphasis"][0] != pytest.approx(xetd["true_emphasis"], rel=0.1)


def test_the_residual_gradient_is_as_good_as_etd_on_collision():
    assert_near(run(learner="residual_gradient", runs=100).runs.auc, 0.120, source_runs=200, precision=0.0005)


def test_truncations_share_a_sweep_and_give_the_known_areas():
    summary = run(learner="truncated_etd", truncation=[4, 0, 2, 1], metrics="rmsve").summary
    areas = dict(zip(summary.truncation, summary.auc, strict=True))
    assert areas == pytest.approx({0: 0.397, 1: 0.265, 2: 0.181, 4: 0.132}, abs=0.0005)


def test_a_truncation_is_whole_and_from_1_on_a_trace():
    with pytest.raises(InputError, match="truncation must be a whole number"):
        planned(learner="truncated_etd", truncation=[1, 1.5])
    planned(learner="truncated_etd", task="cliff", truncation=0, agent__replay=1)
    with pytest.raises(InputError, match="carries a trace"):
        planned(learner="truncated_etd", task="cliff", truncation=[0, 1], agent__replay=1)


def test_the_least_stable_truncation_on_baird():
    def is_stable(pi_dashed, n):
        task = baird(pi_dashed=pi_dashed)
        P, X = task.exact_values[0].P, task.feature_sets["original"]
        mass = sum(np.linalg.matrix_power(P.T, k) for k in range(n + 1)) @ task.d
        return np.linalg.eigvals(X @ X.T @ np.diag(mass) @ (np.eye(7) - P)).real.min() > 0

    assert [min(n for n in range(9) if is_stable(0.02 * k, n)) for k in range(6)] == [6, 3, 2, 2, 1, 1]


def test_a_truncation_of_2_solves_baird_where_td_diverges():
    keys = {"task": "baird", "task.pi_dashed": 0.1, "alpha": 0.1 * 2**-9, "steps": 500_000, "runs": 6}
    curves = curve(learner="truncated_etd", truncation=[0, 2], metrics="rmsve", **keys)
    assert curves[0, -1] == np.inf
    assert np.sqrt(7) * curves[1, -1] == pytest.approx(9.6e-7, abs=4 * 3.3e-7 * np.sqrt(1 / 6 + 1 / 30))
