"""Emphatic TD, which weights each update by the follow-on trace F."""

from typing import NamedTuple

from rlrun.learners import Emphasis, Parameters, Scalar, Trace, Transition, Weights, td_error, where
from rlrun.learners.td import TD0State, importance_trace, weighted_td0


class EmphaticState(NamedTuple):
    w: Weights
    z: Trace
    F: Emphasis


def emphatic_traces(z: Trace, F: Scalar, t: Transition, lmbda: Scalar, b: Scalar) -> tuple[Trace, Scalar]:
    """F ← bρ₋F + i and z ← ρ(γλz + (λi + (1−λ)F)x). F starts afresh with each episode, whatever b is."""
    F = where(t.gamma > 0, b, 0) * t.rho_in * F + t.interest
    return importance_trace(z, t, lmbda, emphasis=lmbda * t.interest + (1 - lmbda) * F), F


def _emphatic_step(s: EmphaticState, t: Transition, p: Parameters, b: Scalar) -> EmphaticState:
    z, F = emphatic_traces(s.z, s.F, t, p.lmbda, b)
    return EmphaticState(w=s.w + p.alpha * td_error(s.w, t) * z, z=z, F=F)


def etd(s: EmphaticState, t: Transition, p: Parameters) -> EmphaticState:
    """Emphatic TD(λ). Sutton, Mahmood and White, JMLR 17, 2016."""
    return _emphatic_step(s, t, p, b=t.gamma)


def etdlb(s: EmphaticState, t: Transition, p: Parameters) -> EmphaticState:
    """Emphatic TD(λ, β), whose F decays by β in place of γ. Hallak et al., AAAI 2016."""
    return _emphatic_step(s, t, p, b=p.beta)


def etd_exact(s: TD0State, t: Transition, p: Parameters) -> TD0State:
    """ETD(0) of Sutton, Mahmood and White with the model's emphasis in place of F: what a perfect GEM would give."""
    return TD0State(w=weighted_td0(s.w, t, p.alpha, t.exact_emphasis * t.rho))
