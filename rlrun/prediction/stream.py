"""A trajectory becomes one stream of transitions for each question, merged in the order in which they are learned."""

from typing import NamedTuple

import numpy as np

from rlrun.engine.layout import STEP_FIELDS
from rlrun.jit import compiled, inlined
from rlrun.prediction.behavior import Trajectory
from rlrun.targets.rules import fold
from rlrun.tasks.model import END
from rlrun.tasks.task import PredictionTask
from rlrun.values import Array

# One transition fills one cache line. A `next_state` past the last state stands for features of 0.
EVENT = np.dtype(
    [(name, np.float64) for name in STEP_FIELDS]
    + [(name, np.int32) for name in ("tick", "question", "state", "next_state")]
)


class Questions(NamedTuple):
    member: Array  # questions × (states + 1); the last column, which END indexes, is False
    policy: Array
    bonus: Array
    gamma: float

    @classmethod
    def of(cls, task: PredictionTask) -> "Questions":
        parts = [(np.append(one.members(), False), one.policy, one.bonus()) for one in task.questions]
        member, policy, bonus = map(np.array, zip(*parts, strict=True))
        return cls(member, policy, bonus, float(task.gamma))


def stream(questions: Questions, trajectory: Trajectory, ticks: Array, n: int) -> Array:
    """The n-step transitions that can be learned from in the steps that `ticks` covers."""
    visits = [np.flatnonzero(member[trajectory.state]) for member in questions.member]
    bounds = np.cumsum([0, *map(len, visits)])
    events = np.empty(sum(int(np.searchsorted(one, len(ticks))) for one in visits), EVENT)
    count = _fill(questions, trajectory, ticks, n, np.concatenate(visits), bounds, bounds.copy(), bounds.copy(), events)
    return events[:count]


@compiled
def _fill(
    questions: Questions,
    steps: Trajectory,
    ticks: Array,
    n: int,
    visits: Array,
    bounds: Array,
    oldest: Array,
    newest: Array,
    events: Array,
) -> int:
    """Question q's steps are visits[bounds[q]:bounds[q + 1]]. Those from oldest[q] to newest[q] await their returns."""
    count = 0
    for t in range(len(ticks)):
        for q in range(len(questions.member)):
            if not questions.member[q, steps.state[t]]:
                continue
            ends = not questions.member[q, steps.next_state[t]]
            while oldest[q] <= newest[q] and (ends or steps.truncated[t] or newest[q] - oldest[q] + 1 == n):
                event, first = events[count], oldest[q]
                event.tick, event.question, event.state = ticks[t], q, steps.state[visits[first]]
                _sum_window(questions, steps, q, visits, first, newest[q], event)
                before = visits[first - 1]
                goes_on = first > bounds[q] and questions.member[q, steps.next_state[before]]
                event.gamma = questions.gamma if goes_on and not steps.truncated[before] else 0.0
                if not ends:
                    arrival = steps.next_state[t]
                elif first + n < bounds[q + 1]:
                    arrival = steps.state[visits[first + n]]
                else:
                    arrival = steps.next_state[visits[bounds[q + 1] - 1]]
                event.next_state = questions.member.shape[1] - 1 if arrival == END else arrival
                oldest[q] += 1
                count += 1
            newest[q] += 1
    return count


@inlined
def _sum_window(
    questions: Questions, steps: Trajectory, q: int, visits: Array, first: int, last: int, event: np.record
) -> None:
    reward, discount, rho, pi, mu = 0.0, 1.0, 1.0, 1.0, 1.0
    for visit in range(last, first - 1, -1):
        t = visits[visit]
        arrival, target = steps.next_state[t], questions.policy[q, steps.state[t], steps.action[t]]
        gamma = questions.gamma if questions.member[q, arrival] else 0.0
        reward, discount = fold(steps.reward[t] + questions.bonus[q, arrival], gamma, reward, discount)
        rho, pi, mu = rho * target / steps.mu[t], pi * target, mu * steps.mu[t]
    event["reward"], event["gamma_next"], event["rho"], event["pi"], event["mu"] = reward, discount, rho, pi, mu
