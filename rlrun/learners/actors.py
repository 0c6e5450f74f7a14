"""Actors with a linear critic. The target makes δ the advantage G − V(s)."""

from typing import Annotated, NamedTuple

from rlrun.learners import ActorTransition, Parameters, Weights, td_error, where
from rlrun.learners.td import weighted_td0


class ActorState(NamedTuple):
    """The critic's weights w, and the actor's weights θ."""

    w: Annotated[Weights, "critic"]
    theta: Weights


def actor_critic(s: ActorState, t: ActorTransition, p: Parameters) -> ActorState:
    """Advantage actor-critic with an entropy bonus. Mnih et al., ICML 2016."""
    critic = t.with_features("critic")
    delta = td_error(s.w, critic)
    theta = s.theta + p.actor_alpha * (delta * t.score + p.entropy * t.entropy_gradient)
    return ActorState(w=weighted_td0(s.w, critic, p.alpha, 1.0), theta=theta)


def cacla(s: ActorState, t: ActorTransition, p: Parameters) -> ActorState:
    """CACLA: move the mean toward an action that beat the critic. Van Hasselt and Wiering, ADPRL 2007."""
    critic = t.with_features("critic")
    delta = td_error(s.w, critic)
    theta = s.theta + where(delta > 0, p.actor_alpha, 0) * t.toward_action
    return ActorState(w=weighted_td0(s.w, critic, p.alpha, 1.0), theta=theta)
