"""A policy's exact value on a finite model."""

import numpy as np

from rlrun.compiler import in_python
from rlrun.tasks.model import Model
from rlrun.values import END, Array

NEGLIGIBLE = 1e-13
MAX_SWEEPS = 3_000  # after which a direct solve is the cheaper way to the rest


class PolicyValue:
    """The expected discounted return from some states, weighted by `start`. Fill in `policy`, and then call it.

    It pushes the *mass*, which is the discounted probability of being in each state, forward one step at a time, and
    collects rewards until nothing is left. At γ = 1 a policy that can loop for ever has no such return, so only for
    such a policy does `max_steps` count.
    """

    def __init__(self, model: Model, start: Array, gamma: float, max_steps: int) -> None:
        self.model = model
        self.table = model.table
        self.start = start
        self.gamma = float(gamma)
        self.max_steps = max_steps
        self.policy = np.zeros(model.shape)
        # Compiled code cannot make arrays as long as these, so they are made here.
        self.mass = np.zeros(len(start))
        self.next_mass = np.zeros(len(start))
        self.can_end = np.zeros(len(start), bool)
        self.can_loop = np.zeros(len(start), bool)
        self.rest = np.zeros(1)

    def __call__(self, halt: Array) -> float:
        """Return the value of `self.policy`."""
        self.mass[:] = self.start
        is_capped = self.gamma == 1 and self._can_loop_from_start()
        most_sweeps = self.max_steps if is_capped else MAX_SWEEPS
        value = 0.0
        mass_left = 1.0
        sweeps = 0
        while mass_left > NEGLIGIBLE and sweeps < most_sweeps and not halt[0]:
            reward, mass_left = self._sweep()
            value += reward
            sweeps += 1
        if mass_left > NEGLIGIBLE and not is_capped and not halt[0]:
            self._solve_rest()
            value += self.rest[0]
        return value

    def _sweep(self) -> tuple[float, float]:
        """Move the mass on by one step. Return the expected reward, and how much mass is left."""
        table = self.table
        reward = 0.0
        mass_left = 0.0
        for state in range(len(self.mass)):
            if self.mass[state] < NEGLIGIBLE**2:
                continue
            for action in range(table.actions):
                share = self.mass[state] * self.policy[state, action]
                if share == 0:
                    continue
                for outcome in self._outcomes(state, action):
                    flow = share * table.probability[outcome]
                    reward += flow * table.reward[outcome]
                    next_state = table.next_state[outcome]
                    if next_state != END:
                        self.next_mass[next_state] += self.gamma * flow
                        mass_left += self.gamma * flow
        self.mass[:] = self.next_mass
        self.next_mass[:] = 0.0
        return reward, mass_left

    def _outcomes(self, state: int, action: int) -> range:
        pair = state * self.table.actions + action
        return range(self.table.first[pair], self.table.first[pair + 1])

    def _can_loop_from_start(self) -> bool:
        """Whether the policy can get from a start to a state from which it never ends."""
        self.can_end[:] = False
        self._mark_predecessors(self.can_end, end_is_marked=True)
        for state in range(len(self.can_end)):
            self.can_loop[state] = not self.can_end[state]
        self._mark_predecessors(self.can_loop, end_is_marked=False)
        return any(self.start[state] > 0 and self.can_loop[state] for state in range(len(self.start)))

    def _mark_predecessors(self, marked: Array, end_is_marked: bool) -> None:
        """Mark every state from which the policy can reach a marked one."""
        count = len(marked)
        changed = True
        downward = True
        while changed:
            changed = False
            for k in range(count):
                state = count - 1 - k if downward else k
                if not marked[state] and self._leads_to_marked(state, marked, end_is_marked):
                    marked[state] = True
                    changed = True
            downward = not downward  # so that a long chain of states takes few passes, whichever way it runs

    def _leads_to_marked(self, state: int, marked: Array, end_is_marked: bool) -> bool:
        for action in range(self.table.actions):
            if self.policy[state, action] == 0:
                continue
            for outcome in self._outcomes(state, action):
                next_state = self.table.next_state[outcome]
                is_marked = end_is_marked if next_state == END else marked[next_state]
                if is_marked:
                    return True
        return False

    @in_python
    def _solve_rest(self) -> None:
        """Put the value of the mass that is left into `rest`, by solving (I − γP)v = r."""
        from scipy.sparse import coo_array, eye_array, linalg  # slow to import, and seldom needed

        model = self.model
        size = len(self.mass)
        reached = model.reachable(self.mass > 0, self.policy)
        used = reached[model.state] & (model.next_state != END)
        places = (model.state[used], model.next_state[used])
        P = coo_array((model.flow(self.policy)[used], places), shape=(size, size))
        rewards = reached * (self.policy * model.expectation(model.reward)).sum(axis=1)
        values = linalg.spsolve((eye_array(size) - self.gamma * P).tocsc(), rewards)
        self.rest[0] = self.mass @ np.ravel(values)
