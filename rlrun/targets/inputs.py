"""What a target can read of the steps from a closed one to its window's end."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rlrun.compiler import unchecked
from rlrun.experience.window import Window
from rlrun.values import Array


class Rows(NamedTuple):
    """One row for each step, which is worked out only when it is read."""

    steps: Any
    name: str

    def __len__(self) -> int:
        return int(self.steps.window.length(self.steps.time))

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    def __getitem__(self, k: Any) -> Any:
        if not isinstance(k, tuple):
            return self._row(k)
        if len(k) != 2:
            raise IndexError(f"{self.name} takes a step and an action as its indices, and no more")
        return self._row(k[0])[k[1]]

    def _row(self, k: int) -> Any:
        if isinstance(k, slice):
            raise TypeError(f"{self.name} gives one step's row at a time, and takes no slice")
        if not -len(self) <= k < len(self):
            raise IndexError(f"{self.name} has no row for a step outside the window")
        return self._worked_out(self.steps.time + (k + len(self) if k < 0 else k))

    @unchecked
    def _worked_out(self, time: int) -> Any:
        return getattr(self.steps.estimates, self.name)(time)


class Steps(NamedTuple):
    """`estimates` has a method for each kind of row, which takes a step's time."""

    window: Window
    time: int
    estimates: Any = None

    @property
    def rewards(self) -> Array:
        return self.window.column("reward", self.time)

    @property
    def discounts(self) -> Array:
        return self.window.column("gamma_next", self.time)

    @property
    def actions(self) -> Array:
        return self.window.column("action", self.time, int)

    @property
    def next_action(self) -> int:
        return int(self.window[self.time + self.window.length(self.time) - 1].next_action)

    @property
    def mu(self) -> Array:
        return self.window.column("mu", self.time)

    @property
    def pi(self) -> Array:
        """A policy that follows the values may have changed since an action was taken, so it is asked again."""
        pi = self.window.column("pi", self.time)
        if self.estimates is not None:
            for k in range(1, len(pi)):
                pi[k] = self.pi_next[k - 1][self.window[self.time + k].action]
        return pi

    @property
    def rho(self) -> Array:
        return self.window.column("pi", self.time) / self.mu

    @property
    def q(self) -> Rows:
        return Rows(self, "q")

    @property
    def q_frozen(self) -> Rows:
        return Rows(self, "q_frozen")

    @property
    def q_next_online(self) -> Rows:
        return Rows(self, "q_next_online")

    @property
    def q_next(self) -> Rows:
        return Rows(self, "q_next")

    @property
    def q_other(self) -> Rows:
        return Rows(self, "q_other")

    @property
    def pi_next(self) -> Rows:
        return Rows(self, "pi_next")

    @property
    def v_next(self) -> Rows:
        return Rows(self, "v_next")
