"""GEM-RC in prediction: its equations, its identities, and one name for both of its forms."""

import numpy as np
import pytest

from rlrun.compiler.graph.inputs import NUMBERS
from rlrun.learners import Parameters, Transition
from rlrun.learners.gem import GemRCState, gemrc
from tests.helpers import assert_near, curve, detail, planned, run

SHORT = {"task": "collision", "runs": 2, "steps": 1000, "alpha": 0.01}


def test_one_step_by_hand():
    numbers = dict.fromkeys(NUMBERS, 1.0) | {"gamma_next": 0.5, "rho": 4.0}
    t = Transition(x=np.array([1.0, 0]), x_next=np.array([0, 1.0]), **numbers)
    state = GemRCState(w=np.zeros(2), u=np.array([6.0, 3]), k=np.array([4.0, 2]), m=0.0, mean_m=104.0)
    new = gemrc(state, t, Parameters(alpha=1, gem_alpha=0.5, tdrc_beta=1))
    # δ̄ = 1 + 2·6 − 3 = 10, k·x' = 2 and δ = 1.
    assert new.u == pytest.approx([6 - 0.5 * 2 * 2, 3 + 0.5 * 10])
    assert new.k == pytest.approx([4 - 0.5 * 4, 2 + 0.5 * (10 - 2 - 2)])
    assert (new.m, new.mean_m) == pytest.approx((4, 103))
    assert new.w == pytest.approx([4 / 103 * 4, 0])


@pytest.mark.parametrize("shared", [{}, {"target": "n_step", "target.n": 3}], ids=str)
def test_while_its_estimate_is_below_the_interest_it_is_td(shared):
    ours = curve(learner="gemrc", gem_alpha=1e-4, **SHORT | shared)
    assert ours == pytest.approx(curve(learner="td", **SHORT | shared), rel=1e-10)


def test_with_a_table_it_learns_the_true_emphasis():
    keys = {"task.emphasis_features": "tabular", "alpha": 0, "gem_alpha": 0.001, "steps": 1_000_000, "runs": 1}
    found = detail(learner="gemrc", task="collision", **keys)
    assert found["emphasis"][0, 0] == pytest.approx(found["true_emphasis"][0], rel=0.05)


@pytest.mark.parametrize(("emphasis_features", "area", "runs"), [(None, 0.26, 50), ("tabular", 0.112, 10)])
def test_its_best_area_on_collision(emphasis_features, area, runs):
    keys = {"alpha": "2**-7..2**-3", "gem_alpha": [2**-5, 2**-3], "task.emphasis_features": emphasis_features}
    results = run(learner="gemrc", task="collision", metrics=["rmsve"], **keys)
    best = results.runs[results.runs.setting_id == results.best.setting_id[0]]
    assert_near(best.auc, area, source_runs=runs)


@pytest.mark.parametrize(
    ("keys", "mode", "has_cap"),
    [
        ({"task": "collision"}, "prediction", False),
        ({"task": "cliff"}, "action_values", True),
        ({"task": "random_mdp"}, "action_values", True),
        ({"task": "random_mdp", "target": "one_step"}, "prediction", False),
    ],
    ids=str,
)
def test_one_name_serves_prediction_and_control(keys, mode, has_cap):
    job = planned(learner="gemrc", **keys).job
    assert (job.mode, "cap" in job.parameters) == (mode, has_cap)
