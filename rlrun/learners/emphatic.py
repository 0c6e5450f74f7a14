"""Emphatic TD, which weights each update by the follow-on trace F.

F sums the interest i of the states that have bootstrapped from this one. A subscript ₋ marks the step before.
"""

from typing import Annotated, NamedTuple

from rlrun.learners import Emphasis, Parameters, Scalar, Scalars, Trace, Transition, Weights, td_error, where
from rlrun.learners.td import TD0State, importance_trace, weighted_td0


class EmphaticState(NamedTuple):
    """The weights w, their trace z, and the follow-on trace F."""

    w: Weights
    z: Trace
    F: Emphasis


class TruncatedState(NamedTuple):
    """The weights w, the follow-on traces that look back fewer than n steps, and the emphasis M."""

    w: Weights
    F: Annotated[Scalars, "truncation"]  # F⁰ to Fⁿ⁻¹
    M: Emphasis


class NETDState(NamedTuple):
    """The weights w, what recent transitions pass on to the states that they end in, and the follow-on trace F."""

    w: Weights
    passed: Annotated[Scalars, "target.n"]  # γ'ρF of the last n transitions, the oldest first
    F: Emphasis


def follow_on(F: Scalar, t: Transition, b: Scalar) -> Scalar:
    """Return the next follow-on trace, bρ₋F + i. It starts afresh with each episode, whatever the decay b is."""
    return where(t.gamma > 0, b, 0) * t.rho_in * F + t.interest


def truncated_follow_ons(F: Scalars, t: Transition) -> Scalars:
    """Return the follow-on traces that look back 0 to n steps: F⁰ = i, and Fʲ = i + γρ₋Fʲ⁻¹₋."""
    longer = [t.interest + t.gamma * t.rho_in * earlier for earlier in F]
    return [t.interest, *longer]


def emphatic_traces(z: Trace, F: Scalar, t: Transition, lmbda: Scalar, b: Scalar) -> tuple[Trace, Scalar]:
    """Return the next trace ρ(γλz + Mx), with the emphasis M = λi + (1−λ)F, and the next F."""
    F = follow_on(F, t, b)
    M = lmbda * t.interest + (1 - lmbda) * F
    return importance_trace(z, t, lmbda, emphasis=M), F


def _emphatic_step(s: EmphaticState, t: Transition, p: Parameters, b: Scalar) -> EmphaticState:
    z, F = emphatic_traces(s.z, s.F, t, p.lmbda, b)
    return EmphaticState(w=s.w + p.alpha * td_error(s.w, t) * z, z=z, F=F)


def etd(s: EmphaticState, t: Transition, p: Parameters) -> EmphaticState:
    """Emphatic TD(λ). Sutton, Mahmood and White, JMLR 17, 2016."""
    return _emphatic_step(s, t, p, b=t.gamma)


def etdlb(s: EmphaticState, t: Transition, p: Parameters) -> EmphaticState:
    """Emphatic TD(λ, β), whose F decays by β in place of γ. Hallak et al., AAAI 2016."""
    return _emphatic_step(s, t, p, b=p.beta)


def truncated_etd(s: TruncatedState, t: Transition, p: Parameters) -> TruncatedState:
    """Truncated emphatic TD, whose F looks back only n steps. Zhang and Whiteson, JMLR 23, 2022."""
    *F, M = truncated_follow_ons(s.F, t)
    return TruncatedState(w=weighted_td0(s.w, t, p.alpha, M * t.rho), F=F, M=M)


def netd(s: NETDState, t: Transition, p: Parameters) -> NETDState:
    """Emphatic TD for n-step targets: F comes from the transition that ends here. Jiang et al., arXiv 2106.11779."""
    passed = [where(t.gamma > 0, earlier, 0) for earlier in s.passed]  # nothing passes into a new episode
    F = t.interest + passed[0]
    w = weighted_td0(s.w, t, p.alpha, F * t.rho)
    return NETDState(w=w, passed=[*passed[1:], t.gamma_next * t.rho * F], F=F)


def etd_exact(s: TD0State, t: Transition, p: Parameters) -> TD0State:
    """ETD(0) of Sutton, Mahmood and White with the model's emphasis in place of F: what a perfect GEM would give."""
    return TD0State(w=weighted_td0(s.w, t, p.alpha, t.exact_emphasis * t.rho))
