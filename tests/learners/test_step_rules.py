"""Step rules: their equations, their keys, and where they apply."""

import numpy as np
import pytest

from rlrun.compiler.graph.update import Update
from rlrun.errors import InputError
from rlrun.learners.gradient import gtd
from tests.helpers import curve, detail, planned, run

RULES = ["decay", "rmsprop", "adam"]
# At random, so that rounding cannot decide between actions.
RANDOM = {"exploration": "epsilon_greedy", "exploration.epsilon": 1}
REPLAY = RANDOM | {"agent.replay": 2, "metrics": "q_mean", "task.max_steps": 20}
COUNTING = """
from typing import NamedTuple
from rlrun.learners import Scalar, Weights, td_error

class State(NamedTuple):
    w: Weights
    v: Weights
    n: Scalar

def counting(s: State, t, p):
    return State(s.w + p.alpha / (1 + s.n / p.tau) * t.rho * td_error(s.w, t) * t.x, s.v, s.n + 1)
"""


def own(folder, more=""):
    (folder / "learner").mkdir(exist_ok=True)
    (folder / "learner/counting.py").write_text(COUNTING)
    text = "update: counting.py:counting\nmodes: [prediction, action_values]\nalpha: 0.1\ntau: 50\n"
    (folder / "learner/counting.yaml").write_text(text + more)
    return {"config_dir": folder, "learner": "counting"}


def episodes_of(steps):
    """Each curve point then has an episode that ended."""
    return {"task.max_steps": steps, "every": steps, "metrics": ["q_mean"]}


def textbook_steps(rule, g, alpha):
    """From all the directions so far, as sums."""
    t = len(g)
    ages = np.arange(t)[::-1, None]
    if rule == "decay":
        return alpha / (1 + (t - 1) / 3) ** 0.7 * g[-1]
    if rule == "rmsprop":
        return alpha * g[-1] / (np.sqrt((0.2 * 0.8**ages * g**2).sum(0)) + 0.01)
    mean, squares = (0.4 * 0.6**ages * g).sum(0) / (1 - 0.6**t), (0.2 * 0.8**ages * g**2).sum(0) / (1 - 0.8**t)
    return alpha * mean / (np.sqrt(squares) + 0.01)


@pytest.mark.parametrize(
    ("rule", "keys"),
    [
        ("decay", {"decay_time": 3, "decay_power": 0.7}),
        ("rmsprop", {"rmsprop_beta": 0.8, "rmsprop_epsilon": 0.01}),
        ("adam", {"adam_beta1": 0.6, "adam_beta2": 0.8, "adam_epsilon": 0.01}),
    ],
)
def test_each_weight_vector_follows_the_rules_equations(rule, keys):
    parameters, rng = {"alpha": 0.1, "eta": 0.5, "lmbda": 0} | keys, np.random.default_rng(0)
    update = Update(gtd, tuple(parameters), {"w": ("alpha",), "v": ("eta", "alpha")}, rule)
    inputs = {name: np.zeros((3,) * kind.rank) for name, kind in update.inputs.items()}
    inputs |= {f"p.{name}": value for name, value in parameters.items()}
    g_w, g_v = [], []
    for _ in range(12):
        x, x_next, w, v = *rng.normal(size=(2, 3)), inputs["s.w"], inputs["s.v"]
        delta = 1 + 0.9 * w @ x_next - w @ x
        g_w.append(delta * x - 0.9 * (x @ v) * x_next)
        g_v.append((delta - x @ v) * x)
        new = update(inputs | {"t.x": x, "t.x_next": x_next, "t.reward": 1, "t.gamma_next": 0.9, "t.rho": 1})
        assert new["w"] - w == pytest.approx(textbook_steps(rule, np.array(g_w), 0.1))
        assert new["v"] - v == pytest.approx(textbook_steps(rule, np.array(g_v), 0.05))
        inputs |= {f"s.{name}": value for name, value in new.items()}


def test_adams_first_step_is_alpha_times_the_sign():
    weights = detail(task="boyan", learner="td", alpha=0.25, step_rule="adam", steps=1, runs=1)["weights"]
    assert weights[0, -1, 0] == pytest.approx([-0.25, 0, 0, 0])


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    "keys",
    [
        {"learner": "gemetd", "steps": 200},
        {"learner": "tdrc", "task": "random_walk19", "steps": 200, "engine": "arrays"},
        {"learner": "tdrc", "task": "mountain_car", "steps": 100, "target": "one_step_q"} | REPLAY | episodes_of(20),
    ],
    ids=["lanes", "sparse", "tiles and replay"],
)
def test_kernels_agree_with_numpy(keys, rule):
    keys = keys | {"step_rule": rule, "alpha": 0.01, "runs": 1}
    assert curve(**keys) == pytest.approx(curve(**keys | {"engine": "numpy"}), rel=1e-6)


def test_a_rules_keys_share_a_job_and_go_to_that_rule_only():
    assert len(planned(learner="td", step_rule="adam", adam_beta1=[0, 0.9], alpha=[0.1, 0.2]).settings) == 4
    results = run(learner="td", step_rule=["constant", "decay"], decay_power=[0, 1], steps=2000, runs=2)
    constant, undecayed, decayed = results.summary.auc
    assert constant == pytest.approx(undecayed) and decayed != pytest.approx(constant)
    assert "decay_power goes to decay only, not to constant." in results.notices


@pytest.mark.parametrize(
    "keys",
    [{"target": "n_step", "target.n": 2, "steps": 500}, {"task": "cliff", "steps": 500} | REPLAY | episodes_of(50)],
    ids=["n-step", "replay"],
)
def test_a_counter_in_a_learners_state_is_not_a_trace(tmp_path, keys):
    decayed = curve(learner="td", alpha=0.1, step_rule="decay", decay_time=50, runs=1, **keys)
    assert curve(**own(tmp_path), alpha=0.1, runs=1, **keys) == pytest.approx(decayed)


def test_weights_that_a_rule_leaves_alone_are_reported(tmp_path):
    (notice,) = run(**own(tmp_path), step_rule="adam", runs=1, steps=10).notices
    assert "leaves the steps of v as they are" in notice


def test_mistakes_are_named(tmp_path):
    for keys, message in [
        ({"adam_beta1": 0.5}, "adam_beta1 belongs to step_rule=adam, and this is step_rule=constant"),
        ({"step_rule": "adam", "adam_beta1": 1}, "adam_beta1 must be a number from 0 to"),
        ({"step_rule": "decay", "learner": "lstd"}, "no step size for step_rule=decay"),
        ({"network": "mlp", "learner": "lstd"}, "lstd cannot run on a network: it keeps the matrix"),
    ]:
        with pytest.raises(InputError, match=message):
            run(**keys)
    with pytest.raises(InputError, match="has no field u"):
        run(**own(tmp_path, "step_sizes: {u: [alpha]}"), step_rule="adam")
    with pytest.raises(InputError, match="decay_time is a key of step_rule=decay"):
        run(**own(tmp_path, "decay_time: 1"), step_rule="decay")
