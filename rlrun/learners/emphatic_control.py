"""Emphasis on action values. The step has no ρ, as its action is given: x is φ(s, a), and x' follows π."""

from rlrun.learners import Parameters, Scalar, Transition, Weights, dot, maximum, minimum, td_error, where
from rlrun.learners.contract import Vector
from rlrun.learners.emphatic import EmphaticState, TruncatedState, follow_on, truncated_follow_ons
from rlrun.learners.gem import GemState


def capped(step_size: Scalar, t: Transition, p: Parameters) -> Scalar:
    """Return the step size, but at most cap / (x·x). With cap = 1, no step takes w·x past its target. 0 is no cap."""
    return where(p.cap > 0, minimum(step_size, p.cap / dot(t.x, t.x)), step_size)


def _emphatic_step(s: EmphaticState, t: Transition, p: Parameters, b: Scalar) -> EmphaticState:
    F = follow_on(s.F, t, b)
    M = p.lmbda * t.interest + (1 - p.lmbda) * F
    z = t.gamma * p.lmbda * t.rho_in * s.z + capped(p.alpha * M, t, p) * t.x
    return EmphaticState(w=s.w + td_error(s.w, t) * z, z=z, F=F)


def etd(s: EmphaticState, t: Transition, p: Parameters) -> EmphaticState:
    """Emphatic Expected Sarsa. Zhang and Whiteson, JMLR 23, 2022."""
    return _emphatic_step(s, t, p, b=t.gamma)


def etdlb(s: EmphaticState, t: Transition, p: Parameters) -> EmphaticState:
    """Emphatic Expected Sarsa with an F that decays by β in place of γ."""
    return _emphatic_step(s, t, p, b=p.beta)


def truncated_etd(s: TruncatedState, t: Transition, p: Parameters) -> TruncatedState:
    """Truncated emphatic Expected Sarsa. Zhang and Whiteson, JMLR 23, 2022."""
    *F, M = truncated_follow_ons(s.F, t)
    return TruncatedState(w=s.w + capped(p.alpha * M, t, p) * td_error(s.w, t) * t.x, F=F, M=M)


def _emphasis_residual(u: Weights, e: Transition) -> Vector:
    """g = ix − (u·x)(x − γ'x'), whose mean is 0 where u·x is the emphasis."""
    return e.interest * e.x - dot(u, e.x) * (e.x - e.gamma_next * e.x_next)


def _weighted_step(s: GemState, u: Weights, k: Weights, t: Transition, p: Parameters) -> GemState:
    """The true emphasis is at least i. Without that floor, early estimates are negative and w diverges."""
    M = maximum(dot(u, t.with_features("emphasis").x), t.interest)
    return GemState(w=s.w + capped(p.alpha * M, t, p) * td_error(s.w, t) * t.x, u=u, k=k, m=M)


def gemetd(s: GemState, t: Transition, p: Parameters) -> GemState:
    """GEM-ETD on pairs of a state and an action, with no ratio. Our own derivation, with no proof."""
    e = t.with_features("emphasis")
    k = s.k + p.gem_alpha * (_emphasis_residual(s.u, e) - dot(s.k, e.x) * e.x)
    u = s.u + p.gem_alpha * (dot(s.k, e.x - e.gamma_next * e.x_next) * e.x - p.gem_beta * s.u)
    return _weighted_step(s, u, k, t, p)


def gemrc(s: GemState, t: Transition, p: Parameters) -> GemState:
    """GEM-ETD with TDRC's regularised correction in place of GTD2's step. Our own variant, with no proof."""
    e = t.with_features("emphasis")
    g = _emphasis_residual(s.u, e)
    k = s.k + p.gem_alpha * (g - dot(s.k, e.x) * e.x - p.tdrc_beta * s.k)
    u = s.u + p.gem_alpha * (g - e.gamma_next * dot(s.k, e.x_next) * e.x)
    return _weighted_step(s, u, k, t, p)
