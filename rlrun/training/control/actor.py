"""Acting with an actor, and learning it beside its critic.

The critic's weights are as many as the actor's, and a state's value uses those of action 0. There is one weight set.
"""

from abc import ABC, abstractmethod

import numpy as np

from rlrun.experience.step import Step, draw
from rlrun.experience.transition import Mixture, Numbers, OneAction, Vector
from rlrun.experience.window import Window
from rlrun.exploration.behavior import Behavior
from rlrun.exploration.probabilities import softmax_policy
from rlrun.targets.inputs import Steps
from rlrun.targets.returns import Return
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.estimates import Estimates
from rlrun.training.control.setup import AnyWorld, SimulatedWorld
from rlrun.training.control.situation import Situation
from rlrun.values import END, Array


class Actor(ABC):
    """What actors of discrete and of continuous actions share: making steps into the learner's transitions."""

    def __init__(
        self, config: AgentConfig, world: AnyWorld, estimates: Estimates, behavior: Behavior, window: Window
    ) -> None:
        self.world = world
        self.estimates = estimates
        self.actions = estimates.actions
        self.behavior = behavior
        self.window = window
        self.target = config.target
        self.rng = behavior.rng
        self.has_action_critic = config.has_action_critic

    @abstractmethod
    def choose(self, step: Step, head: int) -> None:
        """Choose an action in the step's state, and write it into the step with its probabilities."""

    @abstractmethod
    def directions(self, step: Step, next_state: int) -> dict[str, Vector]:
        """Return the vectors that an `ActorTransition` adds, such as `score`."""

    def learn(self, time: int) -> None:
        """Update the actor and the critic from one closed step."""
        approximator = self.estimates.approximator
        numbers, vectors = self._transition(time)
        approximator.update(0, numbers.only(approximator.numbers), vectors)

    def learn_batch(self, times: Array) -> None:
        """Update the actor and the critic once, from several closed steps."""
        networks = self.estimates.networks
        networks.start_batch(0)
        for time in times:
            numbers, vectors = self._transition(time)
            networks.add(numbers.only(networks.numbers), vectors)
        networks.finish_batch()

    def v_next(self, time: int) -> float:
        """Return the critic's value of a step's next state, for a target that reads it."""
        state = self.window[time].next_state
        if state == END:
            return 0.0
        return self.estimates.approximator.values(0, state, "w")[0]

    def _situation(self, outputs: Array, state: int) -> Situation:
        return Situation(state, outputs, self.estimates, self.world)

    def _transition(self, time: int) -> tuple[Numbers, dict[str, Vector]]:
        step = self.window[time]
        before = self.window[max(0, time - 1)]
        steps = Steps(self.window, time, self)
        result = self.target(steps)
        assert isinstance(result, Return)
        last = self.window[time + result.steps - 1]
        has_terminated = last.next_state == END
        next_state = last.restart if has_terminated else last.next_state
        numbers = Numbers(
            reward=result.reward,
            gamma=step.gamma,
            gamma_next=0.0 if has_terminated else result.discount,
            rho=self.target.weight(steps, result),
            pi=self.window.column("pi", time)[: result.steps].prod(),
            mu=self.window.column("mu", time)[: result.steps].prod(),
            rho_in=before.pi / before.mu if time > 0 else 1.0,
            pi_in=before.pi if time > 0 else 1.0,
            interest=self.world.interest_in(step.state),
            interest_next=self.world.interest_in(next_state),
        )
        x = OneAction(step.state, 0)
        x_next = OneAction(next_state, 0)
        return numbers, {"x": x, "x_next": x_next, **self.directions(step, next_state)}


class SoftmaxActor(Actor):
    """An actor of discrete actions. It learns a *preference* for each, and its policy is their softmax."""

    def policy(self, state: int) -> Array:
        """Return the probabilities π that the actor has learned."""
        return softmax_policy(self.estimates.of_head(0, state))

    def training_policy(self, preferences: Array, state: int) -> Array:
        """Return the probabilities μ that the exploration makes of a state's preferences."""
        return self.behavior.probabilities(self._situation(preferences, state))

    def choose(self, step: Step, head: int) -> None:
        preferences = self.estimates.of_head(0, step.state)
        mu = self.training_policy(preferences, step.state)
        action = draw(mu, self.rng)
        step.action = action
        step.pi = softmax_policy(preferences)[action]
        step.mu = mu[action]

    def directions(self, step: Step, next_state: int) -> dict[str, Vector]:
        pi = self.policy(step.state)
        log_pi = np.log(np.where(pi > 0, pi, 1.0))
        is_taken = np.arange(len(pi)) == step.action
        vectors: dict[str, Vector] = {
            "score": Mixture(step.state, is_taken - pi),
            "entropy_gradient": Mixture(step.state, -pi * (log_pi - pi @ log_pi)),
        }
        if not self.has_action_critic:
            return vectors
        y = OneAction(step.state, step.action)
        y_next = Mixture(next_state, self.policy(next_state))
        return {**vectors, "y": y, "y_next": y_next}


class GaussianActor(Actor):
    """An actor of continuous actions. It learns the mean action, and the exploration adds the noise."""

    world: SimulatedWorld

    def mean(self, state: int) -> Array:
        """Return the mean action. Outputs start at 0, so an actor starts in the middle of the box of actions."""
        return self.world.middle + self.estimates.of_head(0, state)

    def choose(self, step: Step, head: int) -> None:
        action = self.behavior.action(self._situation(self.mean(step.state), step.state))
        step.proposed = action.value
        step.sd = action.sd
        step.taken = self.world.clipped(action.value)
        step.pi = 1.0
        step.mu = 1.0

    def directions(self, step: Step, next_state: int) -> dict[str, Vector]:
        mean = self.mean(step.state)
        is_noisy = step.sd > 0
        score = np.where(is_noisy, (step.proposed - mean) / step.sd**2, 0.0)
        toward_action = np.where(is_noisy, step.taken - mean, 0.0)
        return {"score": Mixture(step.state, score), "toward_action": Mixture(step.state, toward_action)}
