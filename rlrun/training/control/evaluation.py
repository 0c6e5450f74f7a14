"""The evaluation episodes. They learn nothing, and have their own environment and random numbers."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from rlrun.compiler import in_python
from rlrun.experience.step import Step, draw
from rlrun.exploration.epsilon_greedy import epsilon_greedy, noisy_mean
from rlrun.modes import Mode
from rlrun.tasks.environment import Environment
from rlrun.tasks.simulator import Simulator
from rlrun.training.control.agent import Agent
from rlrun.training.control.config import AgentConfig
from rlrun.values import Array


class Interlude:
    """Keeps evaluation apart from training, where the simulator runs in Python and so can reach anything."""

    def __init__(self, simulator: Simulator, twin: Any, training: Any, rng: np.random.Generator) -> None:
        self._simulator, self._twin, self._training, self._rng = simulator, twin, training, rng
        self._global_state, self._undo = simulator.global_state(), ExitStack()
        self.changes_twin = simulator.holds_gil

    @in_python
    def begin(self) -> None:
        self._undo.enter_context(self._global_state.set_aside(self._rng))
        self._simulator.catch_up(self._twin, self._training, self._rng)

    @in_python
    def end(self) -> None:
        self._undo.close()


class Evaluation:
    """The mean return. `actions` and `values` keep the first steps of the last episode."""

    def __init__(
        self,
        config: AgentConfig,
        environment: Environment,
        rng: np.random.Generator,
        step_type: np.dtype[Any],
        episodes: int,
        recorded_steps: int,
        interlude: Interlude | None,
    ) -> None:
        self.interlude = interlude
        self.environment, self.rng, self.episodes, self.step = environment, rng, episodes, np.zeros(1, step_type)
        self.samples, self.epsilon = (
            config.exploration.evaluation == "sample",
            float(config.exploration.evaluation_epsilon),
        )
        self.is_continuous, self.has_noise = config.mode is Mode.CONTINUOUS_ACTOR, "noise" in config.exploration.values
        self.records = recorded_steps > 0
        self.actions = np.full(recorded_steps, -1)
        self.values = np.zeros((recorded_steps, len(config.setup.first.actions)))

    def __call__(self, agent: Agent, halt: Array) -> float:
        if self.interlude is None:
            return self._mean_return(agent, halt)
        self.interlude.begin()
        if self.interlude.changes_twin:
            self.environment.abandon_episode()
        mean_return = self._mean_return(agent, halt)
        self.interlude.end()
        return mean_return

    def _mean_return(self, agent: Agent, halt: Array) -> float:
        total, ended, step = 0.0, 0, self.step[0]
        while ended < self.episodes and not halt[0]:
            step.state = self.environment.state
            self._choose(agent, step)
            if self.records and self.environment.length < len(self.actions):
                self.actions[self.environment.length] = step.action
                self.values[self.environment.length] = agent.estimates.mean(step.state)
            self.environment.step(step)
            total += self.environment.own_reward(step)
            ended += step.ended
        return total / self.episodes

    def _choose(self, agent: Agent, step: Step) -> None:
        estimates, world = agent.estimates, agent.method.world
        if self.is_continuous:
            noise = agent.behavior.value("noise") if self.has_noise else 0.0
            mean = agent.method.mean(step.state)
            action = noisy_mean(mean, world.scale, self.rng, 1.0 if self.samples else self.epsilon, noise)
            step.taken = world.clipped(action.value)
        elif self.samples:
            step.action = draw(agent.method.training_policy(estimates.of_head(0, step.state), step.state), self.rng)
        else:
            policy = epsilon_greedy(estimates.plurality(step.state), estimates.allowed(step.state), self.epsilon)
            step.action = draw(policy, self.rng)
