"""The types that learners and the engine agree on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Annotated, Any, Self

from numpy import dot

from rlrun.errors import nearest


class Role(Enum):
    """What a field of a learner's state holds."""

    WEIGHTS = "Weights"
    TRACE = "Trace"
    SCALAR = "Scalar"
    SCALARS = "Scalars"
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
Scalars = Annotated[Any, Role.SCALARS]  # a list, as in Annotated[Scalars, "the key that gives its length"]
Emphasis = Annotated[Any, Role.EMPHASIS]
Matrix = Annotated[Any, Role.MATRIX]
Vector = Annotated[Any, "a vector of a transition"]


FEATURE_SETS = ("emphasis", "critic")  # beside the main one. Each has a key, such as task.emphasis_features


@dataclass(frozen=True, kw_only=True)
class Transition:
    """One step of a continuing stream. An episode's end is a transition with `gamma_next` 0."""

    x: Vector
    x_next: Vector
    reward: Scalar
    gamma: Scalar  # the discount into this state, which is 0 at an episode's first step
    gamma_next: Scalar
    rho: Scalar  # the weight of this step's update: π/μ for state values, and 1 for action values
    pi: Scalar
    mu: Scalar
    # Those of the action that led to x: the one before for state values, and this one for action values.
    rho_in: Scalar = 1.0
    pi_in: Scalar = 1.0
    interest: Scalar
    interest_next: Scalar
    exact_emphasis: Scalar  # m of this state, from the model
    xi_zero: Scalar  # 1 over the task's largest max(π, μ)
    xi_max: Scalar  # 1 over its smallest
    _vectors_by_set: Mapping[str, Mapping[str, Vector]] = field(default_factory=dict, repr=False)

    def with_features(self, name: str) -> Self:
        """The same step as it looks to weights that are annotated with this set, as in `Annotated[Weights, name]`."""
        if name not in FEATURE_SETS:
            raise ValueError(f"there is no set of features called {name}. {nearest(name, FEATURE_SETS)}")
        return replace(self, **self._vectors_by_set.get(name, {}))


@dataclass(frozen=True, kw_only=True)
class ActorTransition(Transition):
    """A transition with the directions in which an actor's weights can move."""

    score: Vector  # ∇ log π(a|s)
    entropy_gradient: Vector
    toward_action: Vector  # (a − mean action) x, for continuous actions
    # For a critic of action values, with discrete actions: φ(s, a) and Σ π(a'|s') φ(s', a').
    y: Vector = None
    y_next: Vector = None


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
