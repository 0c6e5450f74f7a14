"""Least-squares learners. They sum up A and b, and solve for w only when it is measured."""

from typing import NamedTuple

import numpy as np

from rlrun.learners import Emphasis, Matrix, Parameters, Trace, Transition, Weights, outer
from rlrun.learners.emphatic import emphatic_traces
from rlrun.learners.td import importance_trace


def _solve(A: Matrix, b: Weights) -> Weights:
    """w = A⁺b, for a stack of states at once."""
    b_as_column = b[..., None]
    w_as_column = np.linalg.pinv(A, rcond=1e-10) @ b_as_column
    return w_as_column[..., 0]


class LSTDState(NamedTuple):
    """The sums A and b of the equations Aw = b, and the eligibility trace z."""

    A: Matrix
    b: Weights
    z: Trace

    def solve(self) -> Weights:
        """Return the weights that solve Aw = b."""
        return _solve(self.A, self.b)


class LSETDState(NamedTuple):
    """The fields of `LSTDState`, and the follow-on trace F."""

    A: Matrix
    b: Weights
    z: Trace
    F: Emphasis

    def solve(self) -> Weights:
        """Return the weights that solve Aw = b."""
        return _solve(self.A, self.b)


def _sums(A: Matrix, b: Weights, z: Trace, t: Transition) -> tuple[Matrix, Weights]:
    A = A + outer(z, t.x - t.gamma_next * t.x_next)
    b = b + t.reward * z
    return A, b


def lstd(s: LSTDState, t: Transition, p: Parameters) -> LSTDState:
    """Off-policy LSTD(λ), as in Ghiassian and Sutton, arXiv 2106.00922."""
    z = importance_trace(s.z, t, p.lmbda)
    A, b = _sums(s.A, s.b, z, t)
    return LSTDState(A, b, z)


def lsetd(s: LSETDState, t: Transition, p: Parameters) -> LSETDState:
    """Least-squares emphatic TD(λ, β), as in Ghiassian and Sutton, arXiv 2106.00922."""
    z, F = emphatic_traces(s.z, s.F, t, p.lmbda, p.beta)
    A, b = _sums(s.A, s.b, z, t)
    return LSETDState(A, b, z, F)
