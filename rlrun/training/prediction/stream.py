"""One target policy's transitions, made of the steps in its own states."""

from functools import cache
from typing import Protocol

import numpy as np

from rlrun.compiler import Constant
from rlrun.experience.step import Step, step_type
from rlrun.experience.transition import Numbers
from rlrun.experience.window import Window
from rlrun.targets.contract import Target
from rlrun.targets.inputs import Steps
from rlrun.targets.returns import Return
from rlrun.training.prediction.policies import StreamPolicy
from rlrun.values import END, Array, read_only


class StreamTransition(Protocol):
    """One transition of a stream. It is an entry of a NumPy array of `transition_type`."""

    numbers: Array  # only those that the learner reads
    step: int  # the step of the trajectory at which it is learned from
    measurement: int  # the first one that comes after that
    state: int
    next_state: int
    rho_is_zero: bool


@cache
def transition_type(numbers: int) -> np.dtype[np.void]:
    """Return the NumPy type of a `StreamTransition` that holds so many numbers."""
    fields = [
        ("numbers", float, (max(1, numbers),)),
        ("step", np.int32),
        ("measurement", np.int32),
        ("state", np.int32),
        ("next_state", np.int32),
        ("rho_is_zero", bool),
    ]
    return np.dtype((np.record, np.dtype(fields, align=True)))


class Stream:
    """Takes a trajectory's steps one by one, and writes the transitions of one target policy.

    A *visit* is a step that starts in one of the policy's states, and leaving those states ends its episode. An
    episode's end is a transition with γ' = 0. Its next state is the *restart*: the one n visits on, in a later episode.
    """

    interest_next_index: Constant[int | None]  # its place among the numbers, if the learner reads it

    def __init__(
        self,
        policy: StreamPolicy,
        target: Target,
        gamma: float,
        xi: tuple[float, float],
        numbers: tuple[str, ...],
        room: int,
    ) -> None:
        """`numbers` names those that the learner reads, and `room` is a guess at the number of transitions."""
        self.policy = policy
        self.target = target
        self.gamma = float(gamma)
        self.xi = xi
        self.numbers = numbers
        self.interest_next_index = numbers.index("interest_next") if "interest_next" in numbers else None
        self.window = Window(target.n, target.sliding, step_type())
        self._transitions = np.empty(room, transition_type(len(numbers)))
        self.visits = 0
        self.last_arrival = END  # the next state of the latest visit
        # What the latest visit and the latest transition pass on to the next.
        self.gamma_in = 0.0
        self.rho_in = 1.0
        self.pi_in = 1.0

    @property
    def transitions(self) -> Array:
        """The transitions that have been written so far."""
        return read_only(self._transitions[: self.window.closed])

    @property
    def is_full(self) -> bool:
        """Whether it must `grow` before it takes another step."""
        return self.window.count == len(self._transitions)

    @property
    def awaits_restart(self) -> bool:
        """Whether one of its transitions may still lack its restart."""
        return self.visits < self.window.closed + self.window.n

    def grow(self) -> None:
        """Make room for more transitions, if it is full."""
        if self.is_full:
            self._transitions = np.resize(self._transitions, len(self._transitions) * 5 // 4 + 256)

    def add(self, step: Step, number: int, measurement: int) -> None:
        """Take the trajectory's step of this `number`, which comes just before a `measurement`."""
        if not self.policy.contains(step.state):
            return
        self._visit(step)
        self._fill_coming(step)
        for time in self.window.add():
            self._write(time, number, measurement)

    def look_ahead(self, step: Step) -> None:
        """Take a step from after the run's end, which serves only as a restart."""
        if self.policy.contains(step.state):
            self._visit(step)

    def finish(self) -> None:
        """Give a next state to the transitions that never got a restart, as at a log's end."""
        state = self.policy.no_state if self.last_arrival == END else self.last_arrival
        for time in range(max(0, self.visits - self.window.n), self.window.closed):
            self._restart(time, state)

    def _visit(self, step: Step) -> None:
        earlier = self.visits - self.window.n
        if 0 <= earlier < self.window.closed:
            self._restart(earlier, step.state)
        self.visits += 1
        self.last_arrival = step.next_state

    def _restart(self, time: int, state: int) -> None:
        """If a transition ends an episode, make this its next state."""
        transition: StreamTransition = self._transitions[time]
        if transition.next_state == END:
            transition.next_state = state
            if self.interest_next_index is not None:
                transition.numbers[self.interest_next_index] = self.policy.interest_in(state)

    def _fill_coming(self, step: Step) -> None:
        """Put the step into the window, as this target policy sees it."""
        stays = step.next_state != END and self.policy.contains(step.next_state)
        own = self.window.coming
        own.state = step.state
        own.action = step.action
        own.reward = self.policy.reward(step)
        own.pi = self.policy.pi(step)
        own.mu = step.mu
        own.next_state = step.next_state if stays else END
        own.ended = step.ended or not stays
        own.gamma = self.gamma_in
        own.gamma_next = self.gamma if stays else 0.0
        self.gamma_in = 0.0 if own.ended else self.gamma

    def _write(self, time: int, number: int, measurement: int) -> None:
        """Write the transition of a closed step."""
        step = self.window[time]
        steps = Steps(self.window, time)
        result = self.target(steps)
        assert isinstance(result, Return)
        next_state = self.window[time + result.steps - 1].next_state
        pi = steps.pi[: result.steps].prod()
        rho = self.target.weight(steps, result)

        transition: StreamTransition = self._transitions[time]
        transition.step = number
        transition.measurement = measurement
        transition.state = step.state
        transition.next_state = next_state
        transition.rho_is_zero = rho == 0
        numbers = Numbers(
            reward=result.reward,
            gamma=step.gamma,
            gamma_next=0.0 if next_state == END else result.discount,
            rho=rho,
            pi=pi,
            mu=steps.mu[: result.steps].prod(),
            rho_in=self.rho_in,
            pi_in=self.pi_in,
            interest=self.policy.interest_in(step.state),
            interest_next=self.policy.interest_in(max(next_state, 0)),  # after an end, `_restart` corrects it
            exact_emphasis=self.policy.emphasis_in(step.state),
            xi_zero=self.xi[0],
            xi_max=self.xi[1],
        )
        transition.numbers = numbers.only(self.numbers)
        self.rho_in = rho
        self.pi_in = pi
