"""The types that learners and the engine agree on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Annotated, Any, Self

from numpy import dot

from rlrun.errors import nearest


class Role(Enum):
    """What a field of a learner's state holds. Each role has an annotation of the same name, below."""

    WEIGHTS = "Weights"
    TRACE = "Trace"
    MOMENT = "Moment"
    SCALAR = "Scalar"
    LEARNED_SCALAR = "LearnedScalar"
    SCALARS = "Scalars"
    EMPHASIS = "Emphasis"
    MATRIX = "Matrix"

    @property
    def rank(self) -> int:
        """The number of axes that such a field has: 0 for a number, 1 for a vector and 2 for a matrix."""
        if self is Role.MATRIX:
            return 2
        if self in (Role.WEIGHTS, Role.TRACE, Role.MOMENT):
            return 1
        return 0

    @property
    def is_learned(self) -> bool:
        """Whether such a field sums up all experience. The others describe the last few steps."""
        return self in (Role.WEIGHTS, Role.MOMENT, Role.LEARNED_SCALAR, Role.MATRIX)

    @property
    def takes_steps(self) -> bool:
        """Whether such a field can have a step size."""
        return self.is_learned and self is not Role.MOMENT


# At run time these are NumPy values, or the engine's stand-ins for them. `help` shows an annotation's `__doc__`.
Weights = Annotated[Any, Role.WEIGHTS]
Weights.__doc__ = """Marks a field of a learner's state as a learned vector, with an entry for each feature.

A state needs `w: Weights`, whose values w·x are the ones that are measured. Weights start at 0, unless the task starts
them elsewhere. `Annotated[Weights, "emphasis"]` puts them on task.emphasis_features, and "critic" on the critic's.
"""

Trace = Annotated[Any, Role.TRACE]
Trace.__doc__ = """Marks a field as a vector about the last few steps, such as an eligibility trace. It starts at 0.

A trace needs every step once and in order, so a learner that uses one is refused with n-step targets and replay.
"""

Moment = Annotated[Any, Role.MOMENT]
Moment.__doc__ = """Marks a field as one number for each weight, such as a running mean of its squared steps.

Write `Annotated[Moment, "w"]`, where w names the weights. It starts at 0. Unlike a `Trace`, it does not need the steps
in order, so replay is allowed.
"""

Scalar = Annotated[Any, Role.SCALAR]
Scalar.__doc__ = """Marks a field as one number about the last few steps. It starts at 0, and its name is a metric."""

LearnedScalar = Annotated[Any, Role.LEARNED_SCALAR]
LearnedScalar.__doc__ = """Marks a field as one number that is learned, such as a reward rate. It starts at 0.

Unlike a `Scalar`, it does not need the steps in order, so replay is allowed. In a batch it moves by the mean of its
changes. Its name is a metric.
"""

Scalars = Annotated[Any, Role.SCALARS]
Scalars.__doc__ = """Marks a field as a list of numbers.

Write `Annotated[Scalars, "n"]`, where the parameter n gives the list's length. "target.n" can give it too.
"""

Emphasis = Annotated[Any, Role.EMPHASIS]
Emphasis.__doc__ = """Marks a field as a `Scalar` that estimates the emphasis: how much this state's update counts.

The learner then has the metric emphasis_error, and a plot of its emphasis beside the true one.
"""

Matrix = Annotated[Any, Role.MATRIX]
Matrix.__doc__ = """Marks a field as a learned matrix, with a row and a column for each feature. It starts at 0.

A state with a `solve` method that returns the weights needs no `w`, as in LSTD.
"""

Vector = Annotated[Any, "a vector of a transition"]

FEATURE_SETS = ("emphasis", "critic")  # beside the main one. Each has a key, such as task.emphasis_features


@dataclass(frozen=True, kw_only=True)
class Transition:
    """One step of experience, which a learner gets as `t`. An episode's end is a transition with `gamma_next` 0.

    Attributes:
        x: The features of this state. With action values, they are φ(s, a), those of the state and the action.
        x_next: The features of the next state. With action values, those that the target bootstraps from.
        reward: The reward r. With an n-step target, it is the discounted sum of n rewards.
        gamma: The discount into this state, which is 0 at an episode's first step. A trace decays by it.
        gamma_next: The discount on the next state's value, which is 0 at termination.
        rho: The weight of this step's update: π/μ for state values, and 1 for action values.
        pi: The action's probability under the target policy.
        mu: The action's probability under the behaviour policy.
        rho_in: π/μ of the action that led to x. That is the action before for state values, and this one for action
            values.
        pi_in: π of that same action.
        interest: How much the error in this state matters.
        interest_next: How much the error in the next state matters.
        exact_emphasis: This state's true emphasis m, from the task's model.
        xi_zero: A constant of ABTD: 1 over the task's largest max(π, μ).
        xi_max: The other constant of ABTD: 1 over the task's smallest max(π, μ).
    """

    x: Vector
    x_next: Vector
    reward: Scalar
    gamma: Scalar
    gamma_next: Scalar
    rho: Scalar
    pi: Scalar
    mu: Scalar
    rho_in: Scalar = 1.0
    pi_in: Scalar = 1.0
    interest: Scalar
    interest_next: Scalar
    exact_emphasis: Scalar
    xi_zero: Scalar
    xi_max: Scalar
    _vectors_by_set: Mapping[str, Mapping[str, Vector]] = field(default_factory=dict, repr=False)

    def with_features(self, name: str) -> Self:
        """Return the same step on the "emphasis" or "critic" features, for a field of `Annotated[Weights, name]`."""
        if name not in FEATURE_SETS:
            raise ValueError(f"there is no set of features called {name}. {nearest(name, FEATURE_SETS)}")
        return replace(self, **self._vectors_by_set.get(name, {}))


@dataclass(frozen=True, kw_only=True)
class ActorTransition(Transition):
    """A `Transition` with the directions in which an actor's weights `theta` can move.

    Attributes:
        score: ∇ log π(a|s), the direction that makes this action more likely.
        entropy_gradient: The direction that spreads the policy more evenly over discrete actions.
        toward_action: (a − mean action) x, the direction that moves the mean toward a continuous action.
        y: φ(s, a), for a critic of the values of discrete actions.
        y_next: Σ π(a'|s') φ(s', a'), which such a critic bootstraps from.
    """

    score: Vector
    entropy_gradient: Vector
    toward_action: Vector
    y: Vector = None
    y_next: Vector = None


class Parameters:
    """The values of a learner's parameters in one setting, which it gets as `p`.

    Each parameter of the learner's YAML file is an attribute, such as `p.alpha` or `p.lmbda`.

    Examples:
        To call a learner by hand, make one yourself:

        >>> Parameters(alpha=0.1, lmbda=0.9).alpha
        0.1
    """

    def __init__(self, /, **values: Scalar) -> None:
        vars(self).update(values)

    def __getattr__(self, name: str) -> Scalar:
        raise AttributeError(f"the learner's YAML file has no parameter {name}. {nearest(name, vars(self))}")

    def __repr__(self) -> str:
        return f"Parameters({vars(self)})"


def td_error(w: Weights, t: Transition) -> Scalar:
    """Return the TD error δ = r + γ' w·x' − w·x.

    Args:
        w: The weights that give the values, usually `s.w`.
        t: The transition.
    """
    # Arranged so that all settings share the work on the features.
    return t.reward + dot(w, t.gamma_next * t.x_next - t.x)
