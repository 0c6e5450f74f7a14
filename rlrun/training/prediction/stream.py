"""One target policy's transitions, made of the steps in its own states."""

from functools import cache
from typing import Any

import numpy as np

from rlrun.compiler import Constant
from rlrun.experience.step import Step, step_type
from rlrun.experience.transition import Numbers
from rlrun.experience.window import Window
from rlrun.targets.contract import Target
from rlrun.targets.inputs import Steps
from rlrun.values import END, Array


@cache
def transition_type(numbers: int) -> np.dtype[Any]:
    """`measurement` is the first one that comes after the transition is learned from, which is at `step`."""
    whole = [(name, np.int32) for name in ("step", "measurement", "state", "next_state")]
    return np.dtype(
        (np.record, np.dtype([("numbers", float, (max(1, numbers),)), *whole, ("rho_is_zero", bool)], align=True))
    )


class Stream:
    """An episode's end is a transition with γ' = 0, whose next state is the one n visits on, in a later episode.

    A transition holds only the `numbers` that its learner reads.
    """

    interest_next: Constant[int | None]

    def __init__(
        self, question: Any, target: Target, gamma: float, xi: tuple[float, float], numbers: tuple[str, ...], room: int
    ) -> None:
        self.question, self.target, self.gamma, self.xi, self.numbers = question, target, float(gamma), xi, numbers
        self.interest_next = numbers.index("interest_next") if "interest_next" in numbers else None
        self.window = Window(target.n, target.sliding, step_type())
        self._transitions = np.empty(room, transition_type(len(numbers)))
        self.visits, self.last_arrival = 0, END
        self.gamma_in, self.rho_in, self.pi_in = 0.0, 1.0, 1.0

    @property
    def transitions(self) -> Array:
        return self._transitions[: self.window.closed]

    @property
    def is_full(self) -> bool:
        return self.window.count == len(self._transitions)

    def grow(self) -> None:
        if self.is_full:
            self._transitions = np.resize(self._transitions, len(self._transitions) * 5 // 4 + 256)

    @property
    def awaits_restart(self) -> bool:
        return self.visits < self.window.closed + self.window.n

    def add(self, step: Step, number: int, measurement: int) -> None:
        question = self.question
        if question.contains(step.state):
            self._visit(step)
            stays, own = step.next_state != END and question.contains(step.next_state), self.window.coming
            own.state, own.action, own.reward = step.state, step.action, question.reward(step)
            own.pi, own.mu = question.pi(step), step.mu
            own.next_state, own.ended = step.next_state if stays else END, step.ended or not stays
            own.gamma, own.gamma_next = self.gamma_in, self.gamma if stays else 0.0
            self.gamma_in = 0.0 if own.ended else self.gamma
            for time in self.window.add():
                self._write(time, number, measurement)

    def look_ahead(self, step: Step) -> None:
        if self.question.contains(step.state):
            self._visit(step)

    def finish(self) -> None:
        """At a log's end there is no later episode."""
        for time in range(max(0, self.visits - self.window.n), self.window.closed):
            self._restart(time, self.question.no_state if self.last_arrival == END else self.last_arrival)

    def _visit(self, step: Step) -> None:
        if 0 <= self.visits - self.window.n < self.window.closed:
            self._restart(self.visits - self.window.n, step.state)
        self.visits, self.last_arrival = self.visits + 1, step.next_state

    def _restart(self, time: int, state: int) -> None:
        transition = self._transitions[time]
        if transition.next_state == END:
            transition.next_state = state
            if self.interest_next is not None:
                transition.numbers[self.interest_next] = self.question.interest_in(state)

    def _write(self, time: int, number: int, measurement: int) -> None:
        steps, step, transition = Steps(self.window, time), self.window[time], self._transitions[time]
        result = self.target(steps)
        next_state, pi = self.window[time + result.steps - 1].next_state, steps.pi[: result.steps].prod()
        rho = self.target.weight(steps, result)
        transition.step, transition.measurement = number, measurement
        transition.state, transition.next_state = step.state, next_state
        transition.rho_is_zero = rho == 0
        transition.numbers = Numbers(
            reward=result.reward,
            gamma=step.gamma,
            gamma_next=0.0 if next_state == END else result.discount,
            rho=rho,
            pi=pi,
            mu=steps.mu[: result.steps].prod(),
            rho_in=self.rho_in,
            pi_in=self.pi_in,
            interest=self.question.interest_in(step.state),
            interest_next=self.question.interest_in(max(next_state, 0)),
            exact_emphasis=self.question.emphasis_in(step.state),
            xi_zero=self.xi[0],
            xi_max=self.xi[1],
        ).only(self.numbers)
        self.rho_in, self.pi_in = rho, pi
