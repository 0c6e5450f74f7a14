"""What a learner is written with. A learner is one pure function `(state, transition, parameters) -> state`.

Its state is a NamedTuple, in which each field's annotation says what it holds. This is off-policy TD(λ):

    class State(NamedTuple):
        w: Weights
        z: Trace

    def td(s: State, t: Transition, p: Parameters) -> State:
        z = t.rho * (t.gamma * p.lmbda * s.z + t.x)
        return State(w=s.w + p.alpha * td_error(s.w, t) * z, z=z)

rlrun calls the function once on symbols to record its arithmetic, and compiles that. So it cannot index a vector, or
branch on a value with `if`. Beside the operators, it can use these functions, which are NumPy's own:

- `dot(a, b)`: The inner product of two vectors.
- `outer(a, b)`: Their outer product, to add to a `Matrix`.
- `where(condition, a, b)`: a where the condition holds, and b elsewhere.
- `minimum(a, b)`, `maximum(a, b)`: The smaller or the larger, entry by entry.
- `sqrt(a)`: The square root, entry by entry.
- `total(a)`: The sum of a vector's entries, so that `total(abs(z))` is the norm ‖z‖₁.

docs/own-learner.md shows how to run one.
"""

from numpy import dot, maximum, minimum, outer, sqrt, where
from numpy import sum as total

from rlrun.learners.contract import (
    ActorTransition,
    Emphasis,
    LearnedScalar,
    Matrix,
    Moment,
    Parameters,
    Scalar,
    Scalars,
    Trace,
    Transition,
    Weights,
    td_error,
)

__all__ = [
    "ActorTransition",
    "Emphasis",
    "LearnedScalar",
    "Matrix",
    "Moment",
    "Parameters",
    "Scalar",
    "Scalars",
    "Trace",
    "Transition",
    "Weights",
    "dot",
    "maximum",
    "minimum",
    "outer",
    "sqrt",
    "td_error",
    "total",
    "where",
]
