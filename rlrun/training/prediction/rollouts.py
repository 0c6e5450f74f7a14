"""What stands in for exact answers on a simulator: a sample of the behaviour's states, and returns from them."""

from typing import Any, NamedTuple

import numpy as np

from rlrun.compiler import compiled
from rlrun.errors import InputError
from rlrun.experience.step import draw
from rlrun.notices import notify
from rlrun.seeds import Purpose, Run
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
    observations: Array
    error: ErrorOfValues


def measured_sample(task: SimulatedPrediction, max_steps: int, use_numpy: bool) -> Sample:
    """It depends on no seed, so that all runs are measured alike."""
    count, rng = task.measured_states, Run(0, 0).generator(Purpose.MODEL)
    with task.simulator.open(rng) as opened:
        dynamics: Any = opened
        rollouts = Rollouts(task, dynamics, rng, max_steps)
        states, observations = np.zeros((count, len(dynamics.state))), np.zeros((count, len(dynamics.observation)))
        compiled(Rollouts.visit, use_numpy)(rollouts, states, observations)

        def returns() -> Array:
            compiled(Rollouts.follow_target, use_numpy)(rollouts, states, found := np.zeros(count))
            return found

        values = returns()
        if (gaps := returns() - values).any():
            values += (gaps + sum(returns() - values for _ in range(task.rollouts - 2))) / task.rollouts
            notify(
                f"Returns are random here, so each true value is the mean of {task.rollouts:,}. Even perfect weights "
                f"would show an RMSVE of about {np.sqrt(np.mean(gaps**2) / 2 / task.rollouts):.2g}. "
                "More rollouts lower that."
            )
    return Sample(observations, ErrorOfValues(np.arange(count), values, np.full(count, 1 / count)))


class Rollouts:
    def __init__(self, task: SimulatedPrediction, dynamics: Any, rng: np.random.Generator, max_steps: int) -> None:
        self.dynamics, self.policies, self.rng = dynamics, ObservingPolicies(task, dynamics), rng
        self.gamma, self.max_steps = float(task.gamma), max_steps

    def visit(self, states: Array, observations: Array) -> None:
        self.dynamics.reset()
        length = 0
        for index in range(len(states)):
            for _ in range(1 + int(self.rng.random() * SAMPLE_GAP)):
                pi, mu = self.policies.target(0), self.policies.behavior(0)
                if ((pi > 0) & (mu == 0)).any():
                    raise InputError(
                        "The target policy takes an action that the behaviour never does, so its value cannot be "
                        "learned. Give it a probability above 0 there, as behavior_epsilon does."
                    )
                length += 1
                if self.dynamics.step(draw(mu, self.rng))[1] or length == self.max_steps:
                    self.dynamics.reset()
                    length = 0
            states[index], observations[index] = self.dynamics.state, self.dynamics.observation

    def follow_target(self, states: Array, returns: Array) -> None:
        for index in range(len(states)):
            self.dynamics.state[:] = states[index]
            returns[index] = self._return()

    def _return(self) -> float:
        total, discount = 0.0, 1.0
        for _ in range(MAX_RETURN_STEPS):
            reward, terminated, _truncated = self.dynamics.step(draw(self.policies.target(0), self.rng))
            total, discount = total + discount * reward, discount * self.gamma
            if terminated or discount < NEGLIGIBLE_DISCOUNT:
                return total
        raise InputError(_ENDLESS)
