"""True online learners, whose Dutch trace gives at each step the weights of the online λ-return algorithm."""

from typing import NamedTuple

from rlrun.learners import Emphasis, Parameters, Scalar, Trace, Transition, Weights, dot, td_error
from rlrun.learners.emphatic import follow_on


class TrueOnlineState(NamedTuple):
    """The weights w, the Dutch trace z, and this state's value from before the last update."""

    w: Weights
    z: Trace
    v_old: Scalar


class TrueOnlineEmphaticState(NamedTuple):
    """The fields of `TrueOnlineState`, and the follow-on trace F."""

    w: Weights
    z: Trace
    v_old: Scalar
    F: Emphasis


def _dutch_step(w: Weights, z: Trace, v_old: Scalar, t: Transition, lmbda: Scalar, a: Scalar) -> TrueOnlineState:
    """`a` is this step's step size."""
    decay = t.rho * t.gamma * lmbda
    rho_a_x = t.rho * a * t.x
    z = decay * z + (1 - decay * dot(z, t.x)) * rho_a_x
    step = td_error(w, t) * z + (dot(w, t.x) - v_old) * (z - rho_a_x)
    return TrueOnlineState(w=w + step, z=z, v_old=dot(w, t.x_next))


def true_online_td(s: TrueOnlineState, t: Transition, p: Parameters) -> TrueOnlineState:
    """True online TD(λ), with importance sampling. Van Seijen and Sutton, ICML 2014."""
    return _dutch_step(s.w, s.z, s.v_old, t, p.lmbda, a=p.alpha)


def true_online_etd(s: TrueOnlineEmphaticState, t: Transition, p: Parameters) -> TrueOnlineEmphaticState:
    """True online emphatic TD(λ). Sutton, arXiv 1507.07147."""
    F = follow_on(s.F, t, t.gamma)
    M = p.lmbda * t.interest + (1 - p.lmbda) * F
    w, z, v_old = _dutch_step(s.w, s.z, s.v_old, t, p.lmbda, a=p.alpha * M)
    return TrueOnlineEmphaticState(w, z, v_old, F)
