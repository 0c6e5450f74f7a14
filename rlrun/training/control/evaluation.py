"""The evaluation episodes. They learn nothing, and have their own environment and random numbers."""

from contextlib import ExitStack

import numpy as np

from rlrun.compiler import in_python
from rlrun.compiler.python.generators import go_to_place
from rlrun.experience.step import Step, draw
from rlrun.exploration.epsilon_greedy import epsilon_greedy, noisy_mean
from rlrun.tasks.environment import Environment
from rlrun.tasks.simulator import Dynamics, Simulator
from rlrun.training.control.actor import GaussianActor
from rlrun.training.control.agent import Agent
from rlrun.training.control.config import AgentConfig
from rlrun.values import Array


class Isolation:
    """Keeps evaluation apart from training, where the simulator runs in Python and so can reach anything.

    `training` are the dynamics that training steps, and `twin` is the second instance that evaluation steps.
    """

    def __init__(self, simulator: Simulator, twin: Dynamics, training: Dynamics, rng: np.random.Generator) -> None:
        self._simulator = simulator
        self._twin = twin
        self._training = training
        self._rng = rng
        self._global_state = simulator.global_state()
        self._undo = ExitStack()

    @in_python
    def begin(self) -> None:
        """Set the global generators aside, and give the twin what training's instance keeps between episodes."""
        self._undo.enter_context(self._global_state.set_aside(self._rng))
        self._simulator.catch_up(self._twin, self._training, self._rng)

    @in_python
    def end(self) -> None:
        """Put the global generators back as training left them."""
        self._undo.close()


class Evaluation:
    """A probe that plays some episodes, and gives their mean return.

    `actions` and `values` keep the first `recorded_steps` of the last episode, with action −1 for steps not taken.
    """

    def __init__(
        self,
        config: AgentConfig,
        environment: Environment,
        rng: np.random.Generator,
        episodes: int,
        recorded_steps: int,
        isolation: Isolation | None,
    ) -> None:
        self.environment = environment
        self.rng = rng
        self.episodes = episodes
        self.isolation = isolation
        self.step = np.zeros(1, config.step_type)
        self.samples = config.exploration.evaluation == "sample"  # from the training policy, in place of being greedy
        self.epsilon = float(config.exploration.evaluation_epsilon)
        self.has_noise = "noise" in config.exploration.values
        self.records = recorded_steps > 0
        self.actions = np.full(recorded_steps, -1)
        self.values = np.zeros((recorded_steps, len(config.setup.first.actions)))

    def __call__(self, agent: Agent, halt: Array) -> float:
        # Each evaluation starts afresh, so that it comes out the same however many there have been before it.
        go_to_place(self.rng, agent.window.count)
        self.environment.abandon_episode()
        if self.isolation is None:
            return self._mean_return(agent, halt)
        self.isolation.begin()
        mean_return = self._mean_return(agent, halt)
        self.isolation.end()
        return mean_return

    def _mean_return(self, agent: Agent, halt: Array) -> float:
        step: Step = self.step[0]
        total = 0.0
        finished = 0
        while finished < self.episodes and not halt[0]:
            step.state = self.environment.state
            self._choose(agent, step)
            if self.records:
                self._record(agent, step)
            self.environment.step(step)
            total += self.environment.own_reward(step)
            if step.ended:
                finished += 1
        return total / self.episodes

    def _choose(self, agent: Agent, step: Step) -> None:
        method = agent.method
        estimates = agent.estimates
        if isinstance(method, GaussianActor):
            noise = agent.behavior.value("noise") if self.has_noise else 0.0
            chance_of_noise = 1.0 if self.samples else self.epsilon
            action = noisy_mean(method.mean(step.state), method.world.scale, self.rng, chance_of_noise, noise)
            step.taken = method.world.clipped(action.value)
        elif self.samples:
            policy = method.training_policy(estimates.of_head(0, step.state), step.state)
            step.action = draw(policy, self.rng)
        else:
            policy = epsilon_greedy(estimates.plurality(step.state), estimates.allowed(step.state), self.epsilon)
            step.action = draw(policy, self.rng)

    def _record(self, agent: Agent, step: Step) -> None:
        time = self.environment.length
        if time < len(self.actions):
            self.actions[time] = step.action
            self.values[time] = agent.values(step.state)
