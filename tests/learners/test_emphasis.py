"""Emphasis on features of its own, on action values, and in off-policy actors."""

from pathlib import Path

import numpy as np
import pytest

from rlrun.compiler.graph.inputs import NUMBERS
from rlrun.learners import Parameters, Transition, emphatic_control, gem
from rlrun.learners.emphatic import EmphaticState
from tests.helpers import assert_near, curve, detail, planned, run

MDP = {"task": "random_mdp", "task.states": 6, "episodes": 10, "runs": 1, "alpha": 0.25, "metrics": ["rmsve"]}
THREE_STATES = """
gamma: 1
start: S0
transitions:
  - [S0, A0, 1, S1, 0]
  - [S0, A1, 1, S2, 0]
  - [S1, A0, 1, end, 2]
  - [S1, A1, 1, end, 0]
  - [S2, A0, 1, end, 0]
  - [S2, A1, 1, end, 1]
behavior_policy: {S0: &mu {A0: 0.25, A1: 0.75}, S1: *mu, S2: *mu}
features: {S0: [1, 0], S1: [0, 1], S2: [0, 1]}
"""


def transition(x, x_next, **numbers):
    return Transition(x=x, x_next=x_next, **dict.fromkeys(NUMBERS, 1.0) | numbers)


def own_task(more=""):
    Path("three.yaml").write_text(THREE_STATES + more, encoding="utf-8")
    return {"task": "file", "task.path": "three.yaml"}


def test_a_tabular_emphasis_halves_the_area_on_collision():
    keys = {"task": "collision", "learner": "gemetd", "task.emphasis_features": "tabular", "metrics": ["rmsve"]}
    assert_near(run(**keys, engine="lanes", runs=100).runs.auc, 0.149, source_runs=200)


def test_with_a_tabular_emphasis_gem_has_etds_fixed_point(cli):
    def errors(*words):
        lines = cli("analyze", "task=collision", "runs=200", *words, as_printed=True).splitlines()
        return [float(line.split("point")[1].split()[0]) for line in lines if "fixed point  " in line]

    td, etd, shared = errors("gem_beta=0.1")
    assert [td, etd, shared] == pytest.approx([0.311, 0.109, 0.326], rel=0.12)  # of 200 other feature sets
    assert errors("task.emphasis_features=tabular") == [td, etd, etd]


def test_gem_on_action_values_has_the_mean_step_of_gem_on_the_chain_of_pairs():
    rng, gamma, p = np.random.default_rng(0), 0.9, Parameters(alpha=0, gem_alpha=1, gem_beta=0.1, cap=0)
    P, pi, mu = (rng.dirichlet(np.ones(size), shape) for size, shape in ((3, (3, 2)), (2, 3), (2, 3)))
    X, interest = rng.normal(size=(3, 2, 4)), rng.random(3)
    d = np.linalg.matrix_power(np.einsum("sa,sat->st", mu, P), 200)[0]
    start = gem.GemState(*rng.normal(size=(3, 4)), m=0.0)
    in_control = on_pairs = np.zeros((2, 4))
    for s, a, s_next, a_next in np.ndindex(3, 2, 3, 2):
        chance = d[s] * mu[s, a] * P[s, a, s_next] * mu[s_next, a_next]
        numbers = {"gamma_next": gamma, "interest": interest[s], "interest_next": interest[s_next]}
        new = emphatic_control.gemetd(start, transition(X[s, a], pi[s_next] @ X[s_next], **numbers), p)
        in_control = in_control + chance * np.array([new.u, new.k])
        rho = pi[s_next, a_next] / mu[s_next, a_next]
        new = gem.gemetd(start, transition(X[s, a], X[s_next, a_next], rho=rho, **numbers), p)
        on_pairs = on_pairs + chance * np.array([new.u, new.k])
    assert in_control == pytest.approx(on_pairs)


@pytest.mark.parametrize(("cap", "value"), [(0, 15), (1, 1), (0.5, 0.5), (100, 15)])
def test_the_cap_is_the_share_of_the_way_to_the_target(cap, value):
    x, zero = np.array([1.0, 2]), np.zeros(2)
    t = transition(x, x, reward=1, gamma_next=0, rho_in=2.0)
    new = emphatic_control.etd(EmphaticState(zero, zero, F=1.0), t, Parameters(alpha=1, lmbda=0, cap=cap))
    assert (new.F, new.w @ x) == pytest.approx((3, value))


@pytest.mark.parametrize(
    ("emphatic", "shared"),
    [
        ({"learner": "gemetd", "gem_alpha": 0}, {"target": "double_q", "agent.replay": 2}),
        ({"learner": "gemrc", "gem_alpha": 0}, {"exploration": "bootstrapped", "agent.target_period": 5}),
        ({"learner": "etd"}, {"target": "sarsa", "lmbda": 1}),
        ({"learner": "etdlb", "beta": 0}, {"target": "sarsa", "lmbda": 0.5}),
    ],
    ids=str,
)
def test_without_emphasis_it_is_td(emphatic, shared):
    assert curve(**MDP | shared | emphatic) == pytest.approx(curve(**MDP | shared, learner="td"), rel=1e-9)


def test_gemetd_learns_the_cliff_as_it_is():
    assert_near(
        run(task="cliff", learner="gemetd", runs=10, final_share=0.2, metrics=["return"]).runs.final, -49.2, 100
    )


def test_bairds_control_task_starts_at_the_published_error():
    assert curve(task="baird_control", alpha=0, steps=1, runs=1) * 14**0.5 == pytest.approx(14.318, abs=5e-4)
    errors = curve(task="baird_control", alpha=0, steps=1, runs=1, agent__initial_value=2)
    assert errors == pytest.approx(np.sqrt(np.mean((np.array([3] * 6 + [12] + [1] * 7) + 2) ** 2)))


@pytest.mark.parametrize("keys", [{"learner": "td"}, {"learner": "etd", "cap": 0}, {"learner": "gemetd"}], ids=str)
def test_these_diverge_on_bairds_control_task(keys):
    assert run(task="baird_control", runs=2, **keys).summary.diverged.item() == 2


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"learner": "etd"}, 1e-5),
        ({"learner": "gemrc"}, 0.04),
        ({"learner": "gemrc", "task.emphasis_features": "tabular"}, 1e-5),
    ],
    ids=str,
)
def test_these_solve_bairds_control_task(keys, error):
    assert curve(task="baird_control", runs=2, **keys)[0, -1] * 14**0.5 < error


@pytest.mark.parametrize("interest", [(1, 1, 1), (2, 0, 0.5)])
def test_the_objective_is_exact(interest):
    task, p = own_task("interest: {{S0: {}, S1: {}, S2: {}}}".format(*interest)), 0.9
    values = [2 * p * p + (1 - p) ** 2, 2 * p, 1 - p]
    found = curve(**task, learner="offpac", actor_alpha=0, agent__initial_policy=[p, 1 - p], episodes=1, runs=1)
    assert found == pytest.approx(np.sum(np.array([1 / 2, 1 / 8, 3 / 8]) * interest * values))


def test_ace_without_emphasis_is_offpac():
    keys = own_task("interest: {S0: 2, S1: 1, S2: 0.5}") | {"episodes": 100, "runs": 1}
    assert curve(**keys, learner="ace", lambda_a=0) == pytest.approx(curve(**keys, learner="offpac"), rel=1e-10)


@pytest.mark.parametrize(("learner", "objective"), [("offpac", 0.8645), ("ace", 1.2475), ("cofpac", 1.2474)])
def test_only_emphasis_finds_the_optimum_of_three_states(learner, objective):
    assert_near(run(task="three_state", learner=learner, runs=8).runs.final, objective, 200, precision=5e-5)


def test_a_task_file_gives_what_the_built_in_task_gives():
    keys = {"learner": "cofpac", "episodes": 300, "runs": 1, "agent.initial_policy": [0.9, 0.1]}
    keys |= {"task.critic_features": "tabular", "task.emphasis_features": "tabular"}
    assert detail(**own_task(), **keys)["weights"] == pytest.approx(detail(task="three_state", **keys)["weights"])


@pytest.mark.parametrize(("task", "exploration"), [("random_mdp", "behavior"), ("cliff", "policy")])
def test_an_off_policy_actor_follows_the_tasks_behaviour_if_it_has_one(task, exploration):
    config = planned(task=task, learner="ace").job.config
    assert (config["exploration"], config["target.n"]) == (exploration, 1)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("task=three_state learner=cofpac target.n=2", "Use target.n=1"),
        ("task=three_state learner=ace target.n=2", "Use target.n=1"),
        ("task=cliff learner=etd agent.replay=1", "Use agent.replay=0"),
        ("task=cliff metrics=[objective]", "no behaviour policy"),
        ("task=collision learner=etd cap=1", "has no cap"),
    ],
)
def test_what_has_no_meaning_is_refused(cli, words, advice):
    assert advice in cli(*words.split(), status=2)
