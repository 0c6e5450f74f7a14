"""A learner is refused where a number that it reads would not be what the manual says."""

import pytest

from rlrun import InputError
from rlrun.learners import dot, maximum, minimum, td_error, total
from rlrun.learners.differential import DifferentialState
from rlrun.learners.td import TD0State
from rlrun.targets import ActionReturn, Greedy
from tests.helpers import plan_of, run, scores_of


def emphasis_of(t):
    return t.exact_emphasis


def emphatic(s: TD0State, t, p):
    return TD0State(s.w + p.alpha * emphasis_of(t) * td_error(s.w, t) * t.x)


def emphatic_with_if(s: TD0State, t, p):
    if t.rho == 0:
        return s
    return emphatic(s, t, p)


@pytest.mark.parametrize(("learner", "engine"), [(emphatic, "auto"), (emphatic, "numpy"), (emphatic_with_if, "numpy")])
def test_the_exact_emphasis_needs_prediction_with_a_model(learner, engine):
    keys = {"learner": learner, "alpha": 0.1, "engine": engine}
    plan_of(**keys, task="collision")
    with pytest.raises(InputError, match="the exact emphasis needs a finite task"):
        plan_of(**keys, task="series")
    with pytest.raises(InputError, match="known only in prediction"):
        plan_of(**keys, task="cliff")


def averages_rewards(s: DifferentialState, t, p):
    delta = td_error(s.w, t) - s.average_reward
    average = s.average_reward + p.alpha * (t.reward - s.average_reward)
    return DifferentialState(s.w + p.alpha * delta * t.x, average)


def clips_rewards(s: TD0State, t, p):
    reward = minimum(maximum(t.reward, -1), 1)
    return TD0State(s.w + p.alpha * (reward + t.gamma_next * dot(s.w, t.x_next) - dot(s.w, t.x)) * t.x)


def clips_errors(s: TD0State, t, p):
    delta = t.reward + t.gamma_next * dot(s.w, t.x_next) - dot(s.w, t.x)
    return TD0State(s.w + p.alpha * minimum(maximum(delta, -1), 1) * t.x / (1 + total(abs(s.w))))


@pytest.mark.parametrize("lender", [{"agent.target_period": 10}, {"target": "double_q"}])
def test_a_reward_that_holds_a_borrowed_value_cannot_be_read_by_itself(lender):
    keys = {"task": "cliff", "alpha": 0.1}
    for learner in (averages_rewards, clips_rewards):
        plan_of(**keys, learner=learner)
        with pytest.raises(InputError, match=r"reads t\.reward outside the sum"):
            plan_of(**keys, **lender, learner=learner)
    plan_of(**keys, **lender, learner=clips_errors)


def test_a_default_target_network_gives_way_to_such_a_learner():
    plan = plan_of(task="access_control", network="mlp", learner=averages_rewards)
    assert not plan.jobs[0].config.get("agent.target_period")
    assert any("without these defaults: agent.target_period=100" in notice for notice in plan.notices)


def keeps_discount(s: DifferentialState, t, p):
    return DifferentialState(s.w + p.alpha * td_error(s.w, t) * t.x, average_reward=t.gamma_next)


def test_the_discount_stays_in_the_transition_beside_a_target_network():
    keys = {"task": "access_control", "task.gamma": 0.9, "agent.target_period": 10, "steps": 100, "alpha": 0.1}
    scores = scores_of(**keys, learner=keeps_discount, metrics=["average_reward", "rmsve"])
    assert scores["average_reward"].curve == pytest.approx(0.9)
    assert scores["rmsve"].curve == pytest.approx(scores_of(**keys, learner="td", metrics=["rmsve"])["rmsve"].curve)


def gives_values(rewards, discounts, q_next) -> ActionReturn:
    return ActionReturn(rewards[0], discounts[0], action=Greedy(q_next[0]), values=q_next[0])


@pytest.mark.parametrize("engine", ["auto", "numpy"])
def test_a_targets_own_values_are_only_for_a_learner_of_the_td_error(engine):
    keys = {"task": "random_mdp", "episodes": 3, "runs": 1, "alpha": 0.1, "metrics": ["rmsve"], "engine": engine}
    expected = run(**keys, learner="td", target="one_step_q").runs.auc.item()
    assert run(**keys, learner="td", target=gives_values).runs.auc.item() == pytest.approx(expected)
    for learner in ("gtd", clips_rewards):
        with pytest.raises(InputError, match="The target gives `values`"):
            run(**keys, learner=learner, target=gives_values)
