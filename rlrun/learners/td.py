"""Semi-gradient TD."""

from typing import NamedTuple

from rlrun.learners import Parameters, Scalar, Trace, Transition, Weights, minimum, td_error


class TDState(NamedTuple):
    """The weights w, and their eligibility trace z."""

    w: Weights
    z: Trace


class TD0State(NamedTuple):
    """The weights w alone, for a learner with no trace."""

    w: Weights


def importance_trace(z: Trace, t: Transition, lmbda: Scalar, emphasis: Scalar = 1.0) -> Trace:
    """Return the next eligibility trace, ρ(γλz + Mx), where M is the emphasis.

    The factor (π > 0) is Watkins's cut: no trace passes an action that π never takes. For state values ρ = 0 makes that
    cut already, but for action values ρ is always 1.
    """
    return t.rho * t.gamma * (t.pi > 0) * lmbda * z + t.rho * emphasis * t.x


def weighted_td0(w: Weights, t: Transition, alpha: Scalar, weight: Scalar) -> Weights:
    """Return the weights after one weighted TD(0) step: w + α · weight · δx."""
    return w + alpha * weight * td_error(w, t) * t.x


def td(s: TDState, t: Transition, p: Parameters) -> TDState:
    """Off-policy TD(λ). Precup, Sutton and Dasgupta, ICML 2001."""
    z = importance_trace(s.z, t, p.lmbda)
    return TDState(w=s.w + p.alpha * td_error(s.w, t) * z, z=z)


def clipped_td(s: TD0State, t: Transition, p: Parameters) -> TD0State:
    """TD(0) with ρ clipped at 1: the V-trace of Ghiassian et al., arXiv 2007.00611."""
    return TD0State(w=weighted_td0(s.w, t, p.alpha, minimum(t.rho, 1)))
