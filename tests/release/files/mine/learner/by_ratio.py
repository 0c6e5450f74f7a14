"""A learner that reads ρ and the interest."""

from typing import NamedTuple

from rlrun.learners import Parameters, Transition, Weights, sqrt, td_error


class State(NamedTuple):
    w: Weights


def by_ratio(s: State, t: Transition, p: Parameters) -> State:
    return State(w=s.w + p.alpha * sqrt(t.rho) * t.interest * td_error(s.w, t) * t.x)
