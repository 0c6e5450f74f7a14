"""Acting on action values, and learning them: x is φ(s, a), and x' the features that the target bootstraps from."""

from typing import Any, NamedTuple

import numpy as np

from rlrun.experience.step import Step, draw
from rlrun.experience.transition import Numbers, OneAction, Vector, plus_value
from rlrun.experience.window import Window
from rlrun.exploration.behavior import Behavior
from rlrun.exploration.probabilities import greedy_policy, softmax_policy
from rlrun.targets.inputs import Steps
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.estimates import Estimates
from rlrun.training.control.situation import Situation
from rlrun.values import END, Array


class ActionValues:
    def __init__(
        self, config: AgentConfig, world: Any, estimates: Estimates, behavior: Behavior, window: Window
    ) -> None:
        self.world, self.estimates, self.behavior, self.window = world, estimates, behavior, window
        self.target, self.rng, self.is_masked = config.target, behavior.rng, config.masked_heads > 0
        self.has_target_network, self.frozen = config.options.target_period > 0, config.members
        self.keeps_x_next = config.keeps_x_next

    def training_policy(self, values: Array, state: int) -> Array:
        return self.behavior.probabilities(Situation(state, values, self.estimates.allowed(state), self.world))

    def target_policy(self, values: Array, state: int) -> Array:
        if self.target.policy == "behavior":
            return self.training_policy(values, state)
        if self.target.policy == "task":
            return self.world.target_policy[state]
        return (
            softmax_policy(values, self.target.temperature)
            if self.target.policy == "softmax"
            else greedy_policy(values)
        )

    def choose(self, step: Step, head: int) -> None:
        values = self.estimates.of_head(head, step.state)
        mu = self.training_policy(values, step.state)
        pi = mu if self.target.policy == "behavior" else self.target_policy(values, step.state)
        step.action = action = draw(mu, self.rng)
        step.pi, step.mu = pi[action], mu[action]

    def learn(self, time: int) -> None:
        for head in range(self.estimates.heads):
            if not self.is_masked or self.window[time].mask[head]:
                member, other = self.members(head)
                numbers, vectors = self.transition(time, member, other)
                self.estimates.approximator.update(member, numbers.only(self.estimates.approximator.numbers), vectors)

    def learn_batch(self, times: Array) -> None:
        approximator = self.estimates.approximator
        for head in range(self.estimates.heads):
            member, other = self.members(head)
            approximator.start_batch(member)
            for time in times:
                numbers, vectors = self.transition(time, member, other)
                counts = not self.is_masked or self.window[time].mask[head]
                approximator.add(numbers.only(approximator.numbers), vectors, counts)
            approximator.finish_batch()

    def members(self, head: int) -> tuple[int, int]:
        """The one that learns, and the other of Double Q's two."""
        if self.estimates.estimators == 1:
            return head, head
        coin = int(self.rng.random() < 0.5)
        return 2 * head + coin, 2 * head + 1 - coin

    def transition(self, time: int, member: int, other: int) -> tuple[Numbers, dict[str, Vector]]:
        step, rows = self.window[time], ValueRows(self, member, other)
        result = self.target(Steps(self.window, time, rows))
        last = time + result.steps - 1
        bootstraps = result.discount > 0 and self.window[last].next_state != END
        next_state = self.window[last].next_state if bootstraps else step.state
        x_next = result.bootstrap(next_state, 1.0 * bootstraps, self.rng.random() if bootstraps else 0.0)
        reward, discount = result.reward, result.discount * bootstraps
        vectors = {"x": OneAction(step.state, step.action), "x_next": x_next}
        if result.values is not None or self.has_target_network:
            # A learner has only its own weights, so a value that other weights give has to be part of the reward.
            reward = plus_value(reward, discount, x_next, rows.q_next(last) if result.values is None else result.values)
            if self.keeps_x_next:
                reward = plus_value(reward, -discount, x_next, self.estimates.of_member(member, next_state))
            else:
                discount, vectors = 0.0, {"x": vectors["x"]}
        numbers = Numbers(
            reward=reward,
            gamma=step.gamma,
            gamma_next=discount,
            rho=1.0,
            pi=step.pi,
            mu=step.mu,
            rho_in=step.pi / step.mu,
            pi_in=step.pi,
            interest=self.world.interest_in(step.state),
            interest_next=self.world.interest_in(next_state),
        )
        return numbers, vectors


class ValueRows(NamedTuple):
    """What a target reads of one member's values, by the time of a step. After a termination they are 0."""

    method: ActionValues
    member: int
    other: int

    @property
    def actions(self) -> int:
        return self.method.estimates.actions

    def _after(self, time: int, member: int, frozen: bool) -> Array:
        state = self.method.window[time].next_state
        if state == END:
            return np.zeros(self.actions)
        return self.method.estimates.of_member(member + self.method.frozen if frozen else member, state)

    def q(self, time: int) -> Array:
        return self.method.estimates.of_member(self.member, self.method.window[time].state)

    def q_frozen(self, time: int) -> Array:
        member = self.member + self.method.frozen if self.method.has_target_network else self.member
        return self.method.estimates.of_member(member, self.method.window[time].state)

    def q_next_online(self, time: int) -> Array:
        return self._after(time, self.member, frozen=False)

    def q_next(self, time: int) -> Array:
        """Double Q picks its action by the weights that learn."""
        return self._after(time, self.member, self.method.has_target_network and self.method.estimates.estimators == 1)

    def q_other(self, time: int) -> Array:
        return self._after(time, self.other, self.method.has_target_network)

    def pi_next(self, time: int) -> Array:
        state = self.method.window[time].next_state
        if state == END:
            return np.zeros(self.actions)
        return self.method.target_policy(self.q_next(time), state)
