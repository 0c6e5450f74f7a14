"""What stands in for exact values on a simulator: a sample of the behaviour's states, and returns from them."""

from typing import NamedTuple

import numpy as np

from rlrun.compiler import compiled
from rlrun.errors import InputError
from rlrun.experience.step import draw
from rlrun.notices import notify
from rlrun.seeds import Purpose, Run
from rlrun.tasks.simulator import Equations
from rlrun.tasks.task import SimulatedPrediction
from rlrun.training.measures.errors import ErrorOfValues
from rlrun.training.prediction.policies import ObservingPolicies
from rlrun.values import Array

SAMPLE_GAP = 500  # the most steps of the behaviour from one measured state to the next
NEGLIGIBLE_DISCOUNT = 1e-9
MAX_RETURN_STEPS = 1_000_000
_ENDLESS = (
    f"The target policy's return is not settled after {MAX_RETURN_STEPS:,} steps. "
    "Use a lower gamma, or let its episodes end."
)


class Sample(NamedTuple):
    """The observations of the states that are measured, and the error against their true values."""

    observations: Array
    error: ErrorOfValues


def measured_sample(task: SimulatedPrediction, max_steps: int, use_numpy: bool) -> Sample:
    """Pick the states to measure, and find their true values. No seed plays a part, so all runs are measured alike."""
    count = task.measured_states
    rng = Run(0, 0).generator(Purpose.MODEL)
    with task.simulator.open(rng) as dynamics:
        assert isinstance(dynamics, Equations)  # only these can be put back into a state
        rollouts = Rollouts(task, dynamics, rng, max_steps)
        states = np.zeros((count, len(dynamics.state)))
        observations = np.zeros((count, len(dynamics.observation)))
        compiled(Rollouts.pick_states, use_numpy)(rollouts, states, observations)
        values = _true_values(rollouts, states, task.rollouts, use_numpy)
    error = ErrorOfValues(states=np.arange(count), true=values, weights=np.full(count, 1 / count))
    return Sample(observations, error)


def _true_values(rollouts: "Rollouts", states: Array, count: int, use_numpy: bool) -> Array:
    """Each state's mean return over `count` rollouts, or its only return if the first two rollouts agree everywhere."""

    def roll_out() -> Array:
        returns = np.zeros(len(states))
        compiled(Rollouts.fill_returns, use_numpy)(rollouts, states, returns)
        return returns

    first = roll_out()
    gaps = roll_out() - first
    if not gaps.any():
        return first
    later_gaps = sum(roll_out() - first for _ in range(count - 2))
    variance = np.mean(gaps**2) / 2  # of one return, since a gap is the difference of two
    noise = np.sqrt(variance / count)
    notify(
        f"Returns are random here, so each true value is the mean of {count:,}. Even perfect weights "
        f"would show an RMSVE of about {noise:.2g}. More rollouts lower that."
    )
    return first + (gaps + later_gaps) / count


class Rollouts:
    """Follows a simulator's policies, with no learning."""

    def __init__(
        self, task: SimulatedPrediction, dynamics: Equations, rng: np.random.Generator, max_steps: int
    ) -> None:
        self.dynamics = dynamics
        self.policies = ObservingPolicies(task, dynamics)
        self.rng = rng
        self.gamma = float(task.gamma)
        self.max_steps = max_steps

    def pick_states(self, states: Array, observations: Array) -> None:
        """Follow the behaviour, and at random gaps fill in the next row of `states` and of `observations`."""
        self.dynamics.reset()
        episode_length = 0
        for index in range(len(states)):
            gap = 1 + int(self.rng.random() * SAMPLE_GAP)
            for _ in range(gap):
                _reward, terminated, _truncated = self.dynamics.step(self._behavior_action())
                episode_length += 1
                if terminated or episode_length == self.max_steps:
                    self.dynamics.reset()
                    episode_length = 0
            states[index] = self.dynamics.state
            observations[index] = self.dynamics.observation

    def fill_returns(self, states: Array, returns: Array) -> None:
        """Follow the target policy once from each of the states, and fill in its return."""
        for index in range(len(states)):
            self.dynamics.state[:] = states[index]
            returns[index] = self._return()

    def _behavior_action(self) -> int:
        pi = self.policies.target(0)  # they read the current observation, and ignore the number
        mu = self.policies.behavior(0)
        if ((pi > 0) & (mu == 0)).any():
            raise InputError(
                "The target policy takes an action that the behaviour never does, so its value cannot be "
                "learned. Give it a probability above 0 there, as behavior_epsilon does."
            )
        return draw(mu, self.rng)

    def _return(self) -> float:
        total = 0.0
        discount = 1.0
        for _ in range(MAX_RETURN_STEPS):
            action = draw(self.policies.target(0), self.rng)
            reward, terminated, _truncated = self.dynamics.step(action)
            total += discount * reward
            discount *= self.gamma
            if terminated or discount < NEGLIGIBLE_DISCOUNT:
                return total
        raise InputError(_ENDLESS)
