"""Learners that keep ρ out of the trace and shorten it instead.

These are the prediction forms of Ghiassian and Sutton, arXiv 2106.00922.
"""

from typing import NamedTuple

from rlrun.learners import Parameters, Scalar, Trace, Transition, Weights, maximum, minimum, td_error


class CutState(NamedTuple):
    w: Weights
    z: Trace
    c: Scalar  # how much of the trace the previous action lets through


def _cut_trace_step(s: CutState, t: Transition, p: Parameters, c: Scalar) -> CutState:
    z = t.gamma * s.c * s.z + t.x
    return CutState(w=s.w + p.alpha * t.rho * td_error(s.w, t) * z, z=z, c=c)


def tb(s: CutState, t: Transition, p: Parameters) -> CutState:
    """Tree Backup(λ). Precup, Sutton and Singh, ICML 2000."""
    return _cut_trace_step(s, t, p, c=p.lmbda * t.pi)


def vtrace(s: CutState, t: Transition, p: Parameters) -> CutState:
    """V-trace(λ). Espeholt et al., ICML 2018."""
    return _cut_trace_step(s, t, p, c=p.lmbda * minimum(1, t.rho))


def abtd(s: CutState, t: Transition, p: Parameters) -> CutState:
    """ABTD(ζ), with action-dependent bootstrapping. Mahmood, Yu and Sutton, arXiv 1702.03006."""
    xi = 2 * p.zeta * t.xi_zero + maximum(0, 2 * p.zeta - 1) * (t.xi_max - 2 * t.xi_zero)
    nu = minimum(xi, 1 / maximum(t.pi, t.mu))
    return _cut_trace_step(s, t, p, c=nu * t.pi)
