"""The types that learners and the engine agree on."""

from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any

from numpy import dot

from rlrun.errors import nearest


class Role(Enum):
    """What a field of a learner's state holds."""

    WEIGHTS = "Weights"
    TRACE = "Trace"
    SCALAR = "Scalar"
    EMPHASIS = "Emphasis"
    MATRIX = "Matrix"

    @property
    def rank(self) -> int:
        return {Role.WEIGHTS: 1, Role.TRACE: 1, Role.MATRIX: 2}.get(self, 0)

    @property
    def is_learned(self) -> bool:
        """Learned fields sum up all experience. The others describe the last few steps."""
        return self in (Role.WEIGHTS, Role.MATRIX)


# At run time these are NumPy values, or the engine's stand-ins for them.
Weights = Annotated[Any, Role.WEIGHTS]
Trace = Annotated[Any, Role.TRACE]
Scalar = Annotated[Any, Role.SCALAR]
Emphasis = Annotated[Any, Role.EMPHASIS]
Matrix = Annotated[Any, Role.MATRIX]
Vector = Any


@dataclass(frozen=True, kw_only=True)
class Transition:
    """One step of a continuing stream. An episode's end is a transition with `gamma_next` 0."""

    x: Vector
    x_next: Vector
    reward: Scalar
    gamma: Scalar  # the discount into this state: 0 where traces must start afresh
    gamma_next: Scalar
    rho: Scalar
    pi: Scalar
    mu: Scalar
    interest: Scalar
    interest_next: Scalar
    exact_emphasis: Scalar  # m of this state, from the model
    xi_zero: Scalar  # 1 over the task's largest max(π, μ)
    xi_max: Scalar  # 1 over its smallest


@dataclass(frozen=True, kw_only=True)
class ActorTransition(Transition):
    """A transition with the directions in which an actor's weights can move."""

    score: Vector  # ∇ log π(a|s)
    entropy_gradient: Vector
    toward_action: Vector  # (a − mean action) x, for continuous actions


class Parameters:
    """The parameters of the learner's YAML file, as attributes."""

    def __init__(self, /, **values: Any) -> None:
        vars(self).update(values)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the learner's YAML file has no parameter {name}. {nearest(name, vars(self))}")

    def __repr__(self) -> str:
        return f"Parameters({vars(self)})"


def td_error(w: Weights, t: Transition) -> Scalar:
    """δ = r + γ' w·x' − w·x, arranged so that all settings share the work on the features."""
    return t.reward + dot(w, t.gamma_next * t.x_next - t.x)
