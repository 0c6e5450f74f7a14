"""Streaming learners, which take one bounded step for each transition. Elsayed, Vasan and Mahmood, arXiv 2410.14606."""

from typing import Annotated, NamedTuple

from rlrun.learners import ActorTransition, Parameters, Scalar, Trace, Transition, Weights, maximum, td_error, total
from rlrun.learners.td import TDState, importance_trace


class StreamActorState(NamedTuple):
    """The critic's weights w and the actor's weights θ, each with its trace."""

    w: Annotated[Weights, "critic"]
    z: Annotated[Trace, "critic"]
    theta: Weights
    z_theta: Trace


def bounded_step(z: Trace, delta: Scalar, alpha: Scalar, kappa: Scalar) -> Weights:
    """Return the step αδz, shortened where it could overshoot its target. The paper calls this ObGD."""
    overshoot = alpha * kappa * maximum(abs(delta), 1) * total(abs(z))
    return alpha / maximum(1, overshoot) * delta * z


def stream_td(s: TDState, t: Transition, p: Parameters) -> TDState:
    """Stream TD(λ). On action values, the target makes it Stream Q(λ) or Stream Sarsa(λ)."""
    z = importance_trace(s.z, t, p.lmbda)
    return TDState(w=s.w + bounded_step(z, td_error(s.w, t), p.alpha, p.kappa), z=z)


def stream_ac(s: StreamActorState, t: ActorTransition, p: Parameters) -> StreamActorState:
    """Stream AC(λ). The entropy's gradient takes the sign of δ, so that δ times it points toward more entropy."""
    critic = t.with_features("critic")
    delta = td_error(s.w, critic)
    sign = (delta > 0) - (delta < 0)
    z = t.gamma * p.lmbda * s.z + critic.x
    z_theta = t.gamma * p.lmbda * s.z_theta + t.score + p.entropy * sign * t.entropy_gradient
    w = s.w + bounded_step(z, delta, p.alpha, p.kappa)
    theta = s.theta + bounded_step(z_theta, delta, p.actor_alpha, p.actor_kappa)
    return StreamActorState(w=w, z=z, theta=theta, z_theta=z_theta)
