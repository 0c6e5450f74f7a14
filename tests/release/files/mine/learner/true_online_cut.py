"""true_online.py with the changelog's upgrade step: on action values, a learner makes Watkins's cut itself."""

from typing import NamedTuple

from rlrun.learners import Parameters, Scalar, Trace, Transition, Weights, dot


class State(NamedTuple):
    w: Weights
    z: Trace
    v_old: Scalar


def true_online_cut(s: State, t: Transition, p: Parameters) -> State:
    v, v_next = dot(s.w, t.x), dot(s.w, t.x_next)
    delta = t.reward + t.gamma_next * v_next - v
    decay = t.gamma * p.lmbda * (t.pi > 0)
    z = decay * s.z + (1 - p.alpha * decay * dot(s.z, t.x)) * t.x
    w = s.w + p.alpha * (delta + v - s.v_old) * z - p.alpha * (v - s.v_old) * t.x
    return State(w=w, z=z, v_old=v_next)
