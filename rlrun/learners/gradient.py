"""Gradient-TD learners. Their second weight vector v estimates the expected TD error."""

from typing import NamedTuple

from rlrun.learners import Parameters, Scalar, Trace, Transition, Weights, dot, td_error
from rlrun.learners.contract import Vector
from rlrun.learners.td import TD0State, importance_trace


class GradientState(NamedTuple):
    """The weights w, the second weights v, and the eligibility trace z."""

    w: Weights
    v: Weights
    z: Trace


class HybridState(NamedTuple):
    """The fields of `GradientState`, and a trace z_b with no importance ratios."""

    w: Weights
    v: Weights
    z: Trace
    z_b: Trace


def _correction(v: Weights, z: Trace, t: Transition, p: Parameters) -> Vector:
    return t.gamma_next * (1 - p.lmbda) * dot(z, v) * t.x_next


def _v_direction(v: Weights, z: Trace, delta: Scalar, t: Transition) -> Vector:
    return delta * z - dot(t.x, v) * t.x


def gtd(s: GradientState, t: Transition, p: Parameters) -> GradientState:
    """GTD(λ), also called TDC. Sutton et al., ICML 2009."""
    z = importance_trace(s.z, t, p.lmbda)
    delta = td_error(s.w, t)
    w = s.w + p.alpha * (delta * z - _correction(s.v, z, t, p))
    v = s.v + p.alpha * p.eta * _v_direction(s.v, z, delta, t)
    return GradientState(w, v, z)


def tdrc(s: GradientState, t: Transition, p: Parameters) -> GradientState:
    """TD with regularised corrections: GTD(λ) with v pulled toward 0. Ghiassian et al., arXiv 2007.00611."""
    new = gtd(s, t, p)
    return new._replace(v=new.v - p.alpha * p.eta * p.tdrc_beta * s.v)


def _gtd2_step(s: GradientState, at: GradientState, t: Transition, p: Parameters) -> GradientState:
    """Step from `s`, in the directions found at `at`."""
    z = importance_trace(s.z, t, p.lmbda)
    w = s.w + p.alpha * (dot(t.x, at.v) * t.x - _correction(at.v, z, t, p))
    v = s.v + p.alpha * p.eta * _v_direction(at.v, z, td_error(at.w, t), t)
    return GradientState(w, v, z)


def gtd2(s: GradientState, t: Transition, p: Parameters) -> GradientState:
    """GTD2(λ). Sutton et al., ICML 2009."""
    return _gtd2_step(s, s, t, p)


def pgtd2(s: GradientState, t: Transition, p: Parameters) -> GradientState:
    """Proximal GTD2(λ): GTD2's step, in the directions found after a trial step. Liu et al., arXiv 2006.03976."""
    return _gtd2_step(s, gtd2(s, t, p), t, p)


def gtd2_rho(s: GradientState, t: Transition, p: Parameters) -> GradientState:
    """GTD2(0) with ρ on both of w's terms, as Ghiassian et al., arXiv 2007.00611, ran it."""
    z = t.rho * t.x
    w = s.w + p.alpha * t.rho * dot(t.x, s.v) * (t.x - t.gamma_next * t.x_next)
    v = s.v + p.alpha * p.eta * _v_direction(s.v, z, td_error(s.w, t), t)
    return GradientState(w, v, z)


def residual_gradient(s: TD0State, t: Transition, p: Parameters) -> TD0State:
    """Baird's residual algorithm, ICML 1995. At κ = 1 it descends the squared TD error, and at κ = 0 it is TD(0)."""
    return TD0State(w=s.w + p.alpha * t.rho * td_error(s.w, t) * (t.x - p.kappa * t.gamma_next * t.x_next))


def htd(s: HybridState, t: Transition, p: Parameters) -> HybridState:
    """Hybrid TD(λ), which is TD(λ) when on-policy. White and White, arXiv 1602.08771."""
    z = importance_trace(s.z, t, p.lmbda)
    z_b = t.gamma * p.lmbda * s.z_b + t.x
    delta = td_error(s.w, t)
    difference = t.x - t.gamma_next * t.x_next
    w = s.w + p.alpha * (delta * z + difference * dot(z - z_b, s.v))
    v = s.v + p.alpha * p.eta * (delta * z - difference * dot(z_b, s.v))
    return HybridState(w, v, z, z_b)
