from typing import NamedTuple

from rlrun.learners import Parameters, Trace, Transition, Weights, td_error


class State(NamedTuple):
    w: Weights


class TraceState(NamedTuple):
    w: Weights
    z: Trace


def no_trace(s: State, t: Transition, p: Parameters) -> State:
    return State(s.w + p.alpha * td_error(s.w, t) * t.x)


def with_trace(s: TraceState, t: Transition, p: Parameters) -> TraceState:
    z = t.gamma * 0.9 * s.z + t.x
    return TraceState(s.w + p.alpha * td_error(s.w, t) * z, z)
