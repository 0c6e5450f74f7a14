"""Learning on continuing tasks, where each reward counts by how much it is above the average."""

from typing import NamedTuple

from rlrun.learners import LearnedScalar, Parameters, Transition, Weights, td_error


class DifferentialState(NamedTuple):
    """The weights w, and the estimate r̄ of the reward per step."""

    w: Weights
    average_reward: LearnedScalar


def differential_td(s: DifferentialState, t: Transition, p: Parameters) -> DifferentialState:
    """Differential TD, which the target can make Q-learning or Sarsa. Wan, Naik and Sutton, arXiv 2006.16318."""
    delta = td_error(s.w, t) - s.average_reward
    step = p.alpha * t.rho * delta
    return DifferentialState(w=s.w + step * t.x, average_reward=s.average_reward + p.eta * step)
