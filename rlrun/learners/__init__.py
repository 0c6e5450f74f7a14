"""What a learner is written with. A learner is one pure function `(state, transition, parameters) -> state`."""

from numpy import dot, maximum, minimum, outer, sqrt, where

from rlrun.learners.contract import (
    ActorTransition,
    Emphasis,
    Matrix,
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
    "Matrix",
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
    "where",
]
