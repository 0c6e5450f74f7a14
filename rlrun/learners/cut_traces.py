"""Learners that keep ρ out of the trace and shorten it instead.

These are the prediction forms of Ghiassian and Sutton, arXiv 2106.00922.
"""

from typing import NamedTuple

from rlrun.learners import Parameters, Scalar, Trace, Transition, Weights, maximum, minimum, td_error
from rlrun.learners.td import TDState


class ABTDState(NamedTuple):
    """The weights w, their trace z, and the cut c that the next step applies to it."""

    w: Weights
    z: Trace
    c: Scalar  # how much of the trace the previous action lets through


def _cut_trace_step(w: Weights, z: Trace, t: Transition, p: Parameters, c: Scalar) -> TDState:
    z = t.gamma * c * z + t.x
    return TDState(w=w + p.alpha * t.rho * td_error(w, t) * z, z=z)


def tb(s: TDState, t: Transition, p: Parameters) -> TDState:
    """Tree Backup(λ). Precup, Sutton and Singh, ICML 2000."""
    return _cut_trace_step(s.w, s.z, t, p, c=p.lmbda * t.pi_in)


def vtrace(s: TDState, t: Transition, p: Parameters) -> TDState:
    """V-trace(λ), which on action values is Retrace(λ). Espeholt et al., ICML 2018."""
    return _cut_trace_step(s.w, s.z, t, p, c=p.lmbda * minimum(1, t.rho_in))


def abtd(s: ABTDState, t: Transition, p: Parameters) -> ABTDState:
    """ABTD(ζ), with action-dependent bootstrapping. Mahmood, Yu and Sutton, arXiv 1702.03006."""
    xi = 2 * p.zeta * t.xi_zero + maximum(0, 2 * p.zeta - 1) * (t.xi_max - 2 * t.xi_zero)
    nu = minimum(xi, 1 / maximum(t.pi, t.mu))
    w, z = _cut_trace_step(s.w, s.z, t, p, c=s.c)
    return ABTDState(w=w, z=z, c=nu * t.pi)
