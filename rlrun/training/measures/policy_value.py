"""A policy's exact value on a finite model."""

import numpy as np

from rlrun.compiler import in_python
from rlrun.tasks.model import Model
from rlrun.values import END, Array

NEGLIGIBLE = 1e-13
MAX_SWEEPS = 3_000  # after which a direct solve is the cheaper way to the rest


class PolicyValue:
    """The expected discounted return from some states, weighted by `start`.

    At γ = 1 a policy that can loop for ever has none, so only for such a policy does the step cap count.
    """

    def __init__(self, model: Model, start: Array, gamma: float, max_steps: int) -> None:
        self.model, self.table, self.start = model, model.table, start
        self.gamma, self.max_steps = float(gamma), max_steps
        self.policy = np.zeros(model.shape)
        self.mass, self.next_mass = np.zeros((2, len(start)))
        self.ends, self.may_loop = np.zeros((2, len(start)), bool)
        self.rest = np.zeros(1)

    def __call__(self, halt: Array) -> float:
        """For `self.policy`: push the state distribution forward, collecting rewards, until nothing is left of it."""
        self.mass[:] = self.start
        value, left, time = 0.0, 1.0, 0
        is_capped = self.gamma == 1 and self._can_loop()
        while left > NEGLIGIBLE and time < (self.max_steps if is_capped else MAX_SWEEPS) and not halt[0]:
            reward, left = self._sweep()
            value, time = value + reward, time + 1
        if left > NEGLIGIBLE and not is_capped and not halt[0]:
            self._solve_rest()
            value += self.rest[0]
        return value

    def _sweep(self) -> tuple[float, float]:
        table, reward, left = self.table, 0.0, 0.0
        for state in range(len(self.mass)):
            if self.mass[state] < NEGLIGIBLE**2:
                continue
            for action in range(table.actions):
                pair, share = state * table.actions + action, self.mass[state] * self.policy[state, action]
                for outcome in range(table.first[pair], table.first[pair + 1] if share else 0):
                    flow = share * table.probability[outcome]
                    reward += flow * table.reward[outcome]
                    if table.next_state[outcome] != END:
                        self.next_mass[table.next_state[outcome]] += self.gamma * flow
                        left += self.gamma * flow
        self.mass[:], self.next_mass[:] = self.next_mass, 0.0
        return reward, left

    def _can_loop(self) -> bool:
        self.ends[:] = False
        self._mark_predecessors(self.ends, of_end=True)
        for state in range(len(self.ends)):
            self.may_loop[state] = not self.ends[state]
        self._mark_predecessors(self.may_loop, of_end=False)
        found = False
        for start in range(len(self.start)):
            found |= self.start[start] > 0 and self.may_loop[start]
        return found

    def _mark_predecessors(self, marked: Array, of_end: bool) -> None:
        """Sweeps go down and up in turns, so that a long chain of states takes few."""
        table, count, changed, downward = self.table, len(marked), True, True
        while changed:
            changed = False
            for k in range(count):
                state = count - 1 - k if downward else k
                for action in range(0 if marked[state] else table.actions):
                    pair = state * table.actions + action
                    for outcome in range(table.first[pair], table.first[pair + 1] if self.policy[state, action] else 0):
                        arrival = table.next_state[outcome]
                        if of_end if arrival == END else marked[arrival]:
                            marked[state] = changed = True
            downward = not downward

    @in_python
    def _solve_rest(self) -> None:
        from scipy.sparse import coo_array, eye_array, linalg  # slow to import, and seldom needed

        model, size = self.model, len(self.mass)
        reached = model.reachable(self.mass > 0, self.policy)
        used = reached[model.state] & (model.next_state != END)
        P = coo_array((model.flow(self.policy)[used], (model.state[used], model.next_state[used])), shape=(size, size))
        rewards = reached * (self.policy * model.expectation(model.reward)).sum(axis=1)
        self.rest[0] = self.mass @ np.ravel(linalg.spsolve((eye_array(size) - self.gamma * P).tocsc(), rewards))
