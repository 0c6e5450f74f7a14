"""Acting with an actor, and learning it beside its critic.

The critic's weights are as many as the actor's, and a state's value uses those of action 0.
"""

from typing import Any

import numpy as np

from rlrun.experience.step import Step, draw
from rlrun.experience.transition import Mixture, Numbers, OneAction, Vector
from rlrun.experience.window import Window
from rlrun.exploration.behavior import Behavior
from rlrun.exploration.probabilities import softmax_policy
from rlrun.targets.inputs import Steps
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.estimates import Estimates
from rlrun.training.control.situation import Situation
from rlrun.values import END, Array


class Actor:
    def __init__(
        self, config: AgentConfig, world: Any, estimates: Estimates, behavior: Behavior, window: Window
    ) -> None:
        self.world, self.estimates, self.behavior, self.window = world, estimates, behavior, window
        self.target, self.rng, self.has_action_critic = config.target, behavior.rng, config.has_action_critic

    def situation(self, outputs: Array, state: int) -> Situation:
        return Situation(state, outputs, self.estimates.allowed(state), self.world)

    def directions(self, step: Step, next_state: int) -> dict[str, Vector]:
        raise NotImplementedError

    def v_next(self, time: int) -> float:
        state = self.window[time].next_state
        return 0.0 if state == END else self.estimates.approximator.values(0, state, "w")[0]

    def learn(self, time: int) -> None:
        numbers, vectors = self.transition(time)
        self.estimates.approximator.update(0, numbers.only(self.estimates.approximator.numbers), vectors)

    def learn_batch(self, times: Array) -> None:
        approximator = self.estimates.approximator
        approximator.start_batch(0)
        for time in times:
            numbers, vectors = self.transition(time)
            approximator.add(numbers.only(approximator.numbers), vectors)
        approximator.finish_batch()

    def transition(self, time: int) -> tuple[Numbers, dict[str, Vector]]:
        step, before, steps = self.window[time], self.window[time - 1], Steps(self.window, time, self)
        result = self.target(steps)
        last = self.window[time + result.steps - 1]
        next_state = last.restart if last.next_state == END else last.next_state
        pi, mu = (self.window.column(name, time)[: result.steps].prod() for name in ("pi", "mu"))
        numbers = Numbers(
            reward=result.reward,
            gamma=step.gamma,
            gamma_next=0.0 if last.next_state == END else result.discount,
            rho=self.target.weight(steps, result),
            pi=pi,
            mu=mu,
            rho_in=before.pi / before.mu if time else 1.0,
            pi_in=before.pi if time else 1.0,
            interest=self.world.interest_in(step.state),
            interest_next=self.world.interest_in(next_state),
        )
        return numbers, {
            "x": OneAction(step.state, 0),
            "x_next": OneAction(next_state, 0),
            **self.directions(step, next_state),
        }


class SoftmaxActor(Actor):
    def policy(self, state: int) -> Array:
        return softmax_policy(self.estimates.of_head(0, state))

    def training_policy(self, preferences: Array, state: int) -> Array:
        return self.behavior.probabilities(self.situation(preferences, state))

    def choose(self, step: Step, head: int) -> None:
        preferences = self.estimates.of_head(0, step.state)
        mu = self.training_policy(preferences, step.state)
        step.action = action = draw(mu, self.rng)
        step.pi, step.mu = softmax_policy(preferences)[action], mu[action]

    def directions(self, step: Step, next_state: int) -> dict[str, Vector]:
        pi = self.policy(step.state)
        log_pi = np.log(np.where(pi > 0, pi, 1.0))
        vectors: dict[str, Vector] = {
            "score": Mixture(step.state, (np.arange(len(pi)) == step.action) - pi),
            "entropy_gradient": Mixture(step.state, -pi * (log_pi - pi @ log_pi)),
        }
        if self.has_action_critic:
            return {
                **vectors,
                "y": OneAction(step.state, step.action),
                "y_next": Mixture(next_state, self.policy(next_state)),
            }
        return vectors


class GaussianActor(Actor):
    """It learns the mean. The exploration adds the noise."""

    def mean(self, state: int) -> Array:
        """Outputs start at 0, so an actor starts in the middle of the box of actions."""
        return self.world.middle + self.estimates.of_head(0, state)

    def choose(self, step: Step, head: int) -> None:
        action = self.behavior.action(self.situation(self.mean(step.state), step.state))
        step.proposed, step.sd, step.taken = action.value, action.sd, self.world.clipped(action.value)
        step.pi = step.mu = 1.0

    def directions(self, step: Step, next_state: int) -> dict[str, Vector]:
        mean, is_noisy = self.mean(step.state), step.sd > 0
        return {
            "score": Mixture(step.state, np.where(is_noisy, (step.proposed - mean) / step.sd**2, 0.0)),
            "toward_action": Mixture(step.state, np.where(is_noisy, step.taken - mean, 0.0)),
        }
