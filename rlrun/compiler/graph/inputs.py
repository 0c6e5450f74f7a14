"""The names of a graph's inputs.

They are named as the learner sees them: `s.w` is of the state, `t.reward` of the transition, and `p.alpha` is a
parameter. A transition's vector on other features than the main ones says so, as in `t.x on emphasis`.
"""

from dataclasses import fields
from typing import NamedTuple

from rlrun.learners.contract import Scalar, Transition

MAIN = "main"  # the features of task.features
NUMBERS = tuple(part.name for part in fields(Transition) if part.type is Scalar)  # those of a transition


class Input(NamedTuple):
    """The shape of an input. Its rank is 0 for a number, 1 for a vector and 2 for a matrix."""

    rank: int
    features: str | None = None  # the set that a vector or a matrix lives on


def vector_input(name: str, features: str) -> str:
    """The input's name for one of a transition's vectors, on a set of features."""
    if features == MAIN:
        return f"t.{name}"
    return f"t.{name} on {features}"


def without_features(name: str) -> str:
    """An input's name without its set of features: `t.x` for `t.x on emphasis`."""
    return name.partition(" on ")[0]
