"""Gradient emphasis learning (GEM): u·x estimates the expected emphasis, in place of ETD's noisy F."""

from dataclasses import replace
from typing import Annotated, NamedTuple

from rlrun.learners import (
    Emphasis,
    LearnedScalar,
    Parameters,
    Scalar,
    Trace,
    Transition,
    Weights,
    dot,
    maximum,
    td_error,
    where,
)
from rlrun.learners.td import importance_trace, weighted_td0

MEAN_STEP = 0.01  # of GEM-RC's running mean of the emphasis, which so remembers about 100 steps


class GemState(NamedTuple):
    """The weights w, the emphasis weights u, GEM's second weights k, and this state's emphasis m = u·x."""

    w: Weights
    u: Annotated[Weights, "emphasis"]
    k: Annotated[Weights, "emphasis"]
    m: Emphasis


class GemLambdaState(NamedTuple):
    """The fields of `GemState`, and an eligibility trace z."""

    w: Weights
    z: Trace
    u: Annotated[Weights, "emphasis"]
    k: Annotated[Weights, "emphasis"]
    m: Emphasis


class GemRCState(NamedTuple):
    """The fields of `GemState`, and the running mean of m."""

    w: Weights
    u: Annotated[Weights, "emphasis"]
    k: Annotated[Weights, "emphasis"]
    m: Emphasis
    mean_m: LearnedScalar


class XETDState(NamedTuple):
    """The weights w, the emphasis weights u, and this state's emphasis m = u·x."""

    w: Weights
    u: Annotated[Weights, "emphasis"]
    m: Emphasis


def _emphasis_error(u: Weights, t: Transition) -> Scalar:
    """δ̄ = i' + γ'ρ u·x − u·x', the TD error with time reversed."""
    return t.interest_next - dot(u, t.x_next - t.gamma_next * t.rho * t.x)


def _k_step(u: Weights, k: Weights, t: Transition, p: Parameters) -> Weights:
    return k + p.gem_alpha * (_emphasis_error(u, t) - dot(k, t.x_next)) * t.x_next


def _u_step(u: Weights, k: Weights, t: Transition, p: Parameters) -> Weights:
    return u + p.gem_alpha * ((t.x_next - t.gamma_next * t.rho * t.x) * dot(k, t.x_next) - p.gem_beta * u)


def gem_step(u: Weights, k: Weights, t: Transition, p: Parameters) -> tuple[Weights, Weights]:
    """Return GEM's next u and k, given a transition on their features."""
    return _u_step(u, k, t, p), _k_step(u, k, t, p)


def gemetd(s: GemState, t: Transition, p: Parameters) -> GemState:
    """GEM-ETD(0). Zhang, Liu, Yao and Whiteson, ICML 2020."""
    e = t.with_features("emphasis")
    u, k = gem_step(s.u, s.k, e, p)
    m = dot(u, e.x)
    return GemState(w=weighted_td0(s.w, t, p.alpha, m * t.rho), u=u, k=k, m=m)


def gemetd_lambda(s: GemLambdaState, t: Transition, p: Parameters) -> GemLambdaState:
    """ETD(λ) with GEM's estimate in place of F. Our own extension, with no proof."""
    e = t.with_features("emphasis")
    u, k = gem_step(s.u, s.k, e, p)
    m = dot(u, e.x)
    z = importance_trace(s.z, t, p.lmbda, emphasis=p.lmbda * t.interest + (1 - p.lmbda) * m)
    return GemLambdaState(w=s.w + p.alpha * td_error(s.w, t) * z, z=z, u=u, k=k, m=m)


def gemrc(s: GemRCState, t: Transition, p: Parameters) -> GemRCState:
    """GEM-ETD(0) whose emphasis is learned by TDRC's step in place of GTD2's. Our own variant, with no proof."""
    e = t.with_features("emphasis")
    error = _emphasis_error(s.u, e)
    expected_error = dot(s.k, e.x_next)
    u = s.u + p.gem_alpha * (error * e.x_next - e.gamma_next * e.rho * expected_error * e.x)
    k = s.k + p.gem_alpha * ((error - expected_error) * e.x_next - p.tdrc_beta * s.k)
    m = maximum(dot(u, e.x), t.interest)  # the true emphasis is never below the interest
    mean_m = s.mean_m + MEAN_STEP * (m - s.mean_m)
    relative_m = m / maximum(mean_m, 1)  # about 1 on average, so that TD's step sizes fit
    return GemRCState(w=weighted_td0(s.w, t, p.alpha, relative_m * t.rho), u=u, k=k, m=m, mean_m=mean_m)


def xetd(s: XETDState, t: Transition, p: Parameters) -> XETDState:
    """X-ETD, which learns the emphasis by semi-gradient TD with time reversed. Jiang et al., arXiv 2107.05405."""
    e = t.with_features("emphasis")
    m = dot(s.u, e.x)
    u = s.u + p.gem_alpha * _emphasis_error(s.u, e) * e.x_next
    return XETDState(w=weighted_td0(s.w, t, p.alpha, m * t.rho), u=u, m=m)


def gemetd_compat(s: GemState, t: Transition, p: Parameters) -> GemState:
    """GEM-ETD (Zhang et al., ICML 2020) as Ghiassian's OffpolicyAlgorithms runs it, for comparison with that code.

    It gives u the new k, takes x' = 0 at an episode's end, and forgets u and k there.
    """
    continues = t.gamma_next > 0
    e = t.with_features("emphasis")
    e = replace(e, x_next=where(continues, e.x_next, 0))
    k = _k_step(s.u, s.k, e, p)
    u = _u_step(s.u, k, e, p)
    m = dot(u, e.x)
    w = weighted_td0(s.w, t, p.alpha, m * t.rho)
    return GemState(w=w, u=where(continues, u, 0), k=where(continues, k, 0), m=m)
