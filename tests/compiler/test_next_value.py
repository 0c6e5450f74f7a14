"""Which learners can take the next state's value as part of their reward."""

from typing import NamedTuple

import pytest

from rlrun.compiler.graph.next_value import needs_only_next_value
from rlrun.learners import Weights, dot, minimum, sqrt, td_error
from tests.helpers import planned


class State(NamedTuple):
    w: Weights


def written_out(s: State, t, p) -> State:
    delta = t.reward + t.gamma_next * s.w @ t.x_next - s.w @ t.x
    return State(s.w + p.alpha * delta * t.x)


def clipped_error(s: State, t, p) -> State:
    return State(s.w + p.alpha * minimum(td_error(s.w, t), 1) * t.x / sqrt(dot(t.x, t.x)))


def clipped_reward(s: State, t, p) -> State:
    delta = minimum(t.reward, 1) + t.gamma_next * dot(s.w, t.x_next) - dot(s.w, t.x)
    return State(s.w + p.alpha * delta * t.x)


def slightly_larger_reward(s: State, t, p) -> State:
    return State(s.w + p.alpha * (td_error(s.w, t) + 1e-30 * t.reward) * t.x)


def slower_at_the_end(s: State, t, p) -> State:
    return State(s.w + p.alpha * (1 + t.gamma_next) * td_error(s.w, t) * t.x)


def residual_gradient(s: State, t, p) -> State:
    return State(s.w + p.alpha * td_error(s.w, t) * (t.x - t.gamma_next * t.x_next))


@pytest.mark.parametrize(
    ("learner", "expected"),
    [
        ("td", True),
        (written_out, True),
        (clipped_error, True),
        ("gtd", False),
        (clipped_reward, False),
        (slightly_larger_reward, False),
        (slower_at_the_end, False),
        (residual_gradient, False),
    ],
)
def test_only_a_learner_of_the_whole_target_can(learner, expected):
    program = planned(task="cliff", learner=learner).problem.config.backend.program
    assert needs_only_next_value(program) is expected
