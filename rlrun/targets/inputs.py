"""What a target can read of the steps from a closed one to its window's end."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from rlrun.compiler import unchecked
from rlrun.experience.window import Window
from rlrun.values import Array


class LearnedValues(Protocol):
    """The values that a target can read. Each input, such as `q_next`, is a method that takes a step's time."""

    @property
    def actions(self) -> int:
        """The number of actions, which is the length of a row."""


class Steps(NamedTuple):
    """The steps from the one at `time` to its window's end. Each input of a target is a property, named after it."""

    window: Window
    time: int
    estimates: LearnedValues | None = None  # prediction provides no values

    @property
    def length(self) -> int:
        """The number of steps."""
        return self.window.length(self.time)

    @property
    def rewards(self) -> Array:
        """Each step's reward."""
        return self.window.column("reward", self.time)

    @property
    def discounts(self) -> Array:
        """Each step's discount γ', which is 0 at termination."""
        return self.window.column("gamma_next", self.time)

    @property
    def actions(self) -> Array:
        """Each step's action."""
        return self.window.column("action", self.time, int)

    @property
    def next_action(self) -> int:
        """The action that was taken after the last step."""
        return int(self.window[self.time + self.length - 1].next_action)

    @property
    def mu(self) -> Array:
        """Each action's probability under the behaviour."""
        return self.window.column("mu", self.time)

    @property
    def pi(self) -> Array:
        """Each action's probability under the target policy."""
        pi = self.window.column("pi", self.time)
        if self.estimates is not None:
            # A policy that follows the values may have changed since an action was taken, so it is asked again.
            for k in range(1, len(pi)):
                action = self.window[self.time + k].action
                pi[k] = self.pi_next[k - 1][action]
        return pi

    @property
    def rho(self) -> Array:
        """Each action's importance ratio π/μ."""
        return self.window.column("pi", self.time) / self.mu

    @property
    def q(self) -> "Rows":
        """The action values of each step's state."""
        return Rows(self, "q")

    @property
    def q_frozen(self) -> "Rows":
        """The target network's action values of each step's state."""
        return Rows(self, "q_frozen")

    @property
    def q_next(self) -> "Rows":
        """The action values of each step's next state, from the target network if there is one."""
        return Rows(self, "q_next")

    @property
    def q_next_online(self) -> "Rows":
        """The action values of each step's next state, from the weights that learn."""
        return Rows(self, "q_next_online")

    @property
    def q_other(self) -> "Rows":
        """The second estimator's action values of each step's next state."""
        return Rows(self, "q_other")

    @property
    def pi_next(self) -> "Rows":
        """The target policy's probabilities in each step's next state."""
        return Rows(self, "pi_next")

    @property
    def v_next(self) -> "Rows":
        """The critic's value of each step's next state."""
        return Rows(self, "v_next")


class Rows(NamedTuple):
    """An input such as `q_next`. It is indexed like a table with a row for each step, but works out only rows that are
    read. A row is a vector, or for `v_next` a number.
    """

    steps: Steps
    name: str

    def __len__(self) -> int:
        return int(self.steps.length)

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, tuple):
            return self._row(index)
        if len(index) != 2:
            raise IndexError(f"{self.name} takes a step and an action as its indices, and no more")
        step, action = index
        return self._row(step)[action]

    def _row(self, step: int | slice) -> Any:
        if isinstance(step, slice):
            raise TypeError(f"{self.name} gives one step's row at a time, and takes no slice")
        if not -len(self) <= step < len(self):
            raise IndexError(f"{self.name} has no row for a step outside the window")
        from_start = step + len(self) if step < 0 else step
        return self._row_at(self.steps.time + from_start)

    @unchecked
    def _row_at(self, time: int) -> Any:
        return getattr(self.steps.estimates, self.name)(time)
