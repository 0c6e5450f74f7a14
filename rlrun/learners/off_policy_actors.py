"""Actors that learn from another policy's steps. They climb J = Σ d(s) i(s) v_π(s), with d the behaviour's."""

from typing import Annotated, NamedTuple

from rlrun.learners import ActorTransition, Emphasis, Parameters, Weights, dot, td_error
from rlrun.learners.actors import ActorState
from rlrun.learners.gem import gem_step
from rlrun.learners.td import weighted_td0


class AceState(NamedTuple):
    """The critic's weights w, the actor's weights θ, and the follow-on trace F."""

    w: Annotated[Weights, "critic"]
    theta: Weights
    F: Emphasis


class CofpacState(NamedTuple):
    """The critic's weights w and second weights h, GEM's u and k, and the actor's weights θ."""

    w: Annotated[Weights, "critic"]
    h: Annotated[Weights, "critic"]
    u: Annotated[Weights, "emphasis"]
    k: Annotated[Weights, "emphasis"]
    theta: Weights


def offpac(s: ActorState, t: ActorTransition, p: Parameters) -> ActorState:
    """Off-PAC, a semi-gradient, with off-policy TD(0) as its critic. Degris, White and Sutton, arXiv 1205.4839."""
    critic = t.with_features("critic")
    theta = s.theta + p.actor_alpha * t.rho * t.interest * td_error(s.w, critic) * t.score
    return ActorState(w=weighted_td0(s.w, critic, p.alpha, t.rho), theta=theta)


def ace(s: AceState, t: ActorTransition, p: Parameters) -> AceState:
    """Actor-critic with emphatic weightings: J's gradient at λ_a = 1. Imani, Graves and White, arXiv 1811.09013."""
    critic = t.with_features("critic")
    F = t.gamma * t.rho_in * s.F + t.interest
    M = (1 - p.lambda_a) * t.interest + p.lambda_a * F
    theta = s.theta + p.actor_alpha * t.rho * M * td_error(s.w, critic) * t.score
    return AceState(w=weighted_td0(s.w, critic, p.alpha, t.rho), theta=theta, F=F)


def cofpac(s: CofpacState, t: ActorTransition, p: Parameters) -> CofpacState:
    """COF-PAC: GEM learns the emphasis, and GQ2 the action values. Zhang, Liu, Yao and Whiteson, arXiv 1911.04384."""
    e = t.with_features("emphasis")
    c = t.with_features("critic")
    u, k = gem_step(s.u, s.k, e, p)
    difference = c.y - t.gamma_next * c.y_next
    delta = t.reward - dot(s.w, difference)
    h = s.h + p.alpha * (delta - dot(s.h, c.y)) * c.y
    w = s.w + p.alpha * (dot(s.h, c.y) * difference - p.critic_beta * s.w)
    theta = s.theta + p.actor_alpha * t.rho * dot(s.u, e.x) * dot(s.w, c.y) * t.score
    return CofpacState(w=w, h=h, u=u, k=k, theta=theta)
