"""Reads the probabilities and the interest, which are all 1 in control."""

from typing import NamedTuple

from rlrun.learners import Parameters, Transition, Weights, minimum, sqrt, td_error, where


class State(NamedTuple):
    w: Weights


def weighted(s: State, t: Transition, p: Parameters) -> State:
    delta = td_error(s.w, t)
    weight = minimum(t.rho, p.cap) * sqrt(t.mu) * (1 + t.pi) / 2 * t.interest
    return State(w=s.w + p.alpha * weight * where(delta > 0, delta, delta / 2) * t.x)
