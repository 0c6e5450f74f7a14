"""Acting on action values, and learning them: x is φ(s, a), and x' the features that the target bootstraps from."""

from typing import NamedTuple

import numpy as np

from rlrun.compiler import independent
from rlrun.errors import InputError
from rlrun.experience.step import Step, draw
from rlrun.experience.transition import Numbers, OneAction, Vector, plus_value
from rlrun.experience.window import Window
from rlrun.exploration.behavior import SUM_TOLERANCE, Behavior
from rlrun.exploration.probabilities import greedy_policy, softmax_policy
from rlrun.targets.inputs import Steps
from rlrun.targets.returns import ActionReturn, Greedy
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.estimates import Estimates
from rlrun.training.control.setup import AnyWorld
from rlrun.training.control.situation import Situation
from rlrun.training.control.ties import Ties
from rlrun.values import END, Array


class ActionValues:
    """Chooses actions by their values, and makes steps into the learner's transitions."""

    def __init__(
        self, config: AgentConfig, world: AnyWorld, estimates: Estimates, behavior: Behavior, window: Window
    ) -> None:
        self.world = world
        self.estimates = estimates
        self.behavior = behavior
        self.window = window
        self.target = config.target
        self.rng = behavior.rng
        self.is_masked = config.masked_heads > 0
        self.has_target_network = config.has_target_network
        self.weight_sets = config.weight_sets
        self.has_x_next = config.has_x_next
        self.keeps_x_next = config.keeps_x_next
        self.refuses_targets_values = config.refuses_targets_values
        # A user's code raises errors on NaN, so the values that reach it through the target must be finite.
        asks_exploration = config.target.policy == "behavior" and "pi_next" in config.target.reads
        self.guards_targets_values = config.target.is_users or (config.exploration.is_users and asks_exploration)
        self.ties = Ties(self.rng, config.weight_sets)

    def training_policy(self, values: Array, state: int) -> Array:
        """Return the probabilities μ that the exploration makes of a state's values."""
        situation = Situation(state, values, self.estimates, self.world)
        return self.behavior.probabilities(situation)

    def target_policy(self, values: Array, state: int) -> Array:
        """Return the probabilities π of the policy that the values are about."""
        if self.target.policy == "behavior":
            return self.training_policy(values, state)
        if self.target.policy == "task":
            assert self.world.target_policy is not None
            return self.world.target_policy[state]
        if self.target.policy == "softmax":
            return softmax_policy(values, self.target.temperature)
        return greedy_policy(values)

    def choose(self, step: Step, head: int) -> None:
        """Draw an action by one head's values of the step's state, and write it into the step with π and μ."""
        if self.behavior.first:
            self.ties.start_episode()
        values = self.estimates.of_head(head, step.state)
        mu = self.training_policy(values, step.state)
        # An exploration must not be asked twice, since that may change its memory.
        pi = mu if self.target.policy == "behavior" else self.target_policy(values, step.state)
        action = draw(mu, self.rng)
        step.action = action
        step.pi = pi[action]
        step.mu = mu[action]

    def learn(self, time: int) -> None:
        """Update each head from one closed step."""
        approximator = self.estimates.approximator
        self.ties.start_update()
        for head in independent(self.estimates.heads):
            rows = self._rows_of(head)
            numbers, vectors = self._transition(time, rows)
            if self._learns_from(head, time):  # only this late can the heads with a mask still share SIMD lanes
                approximator.update(rows.weight_set, numbers.only(approximator.numbers), vectors)

    def learn_batch(self, times: Array) -> None:
        """Update each head once, from several closed steps."""
        networks = self.estimates.networks
        for head in range(self.estimates.heads):
            rows = self._rows_of(head)
            networks.start_batch(rows.weight_set)
            for time in times:
                self.ties.start_update()
                numbers, vectors = self._transition(time, rows)
                networks.add(numbers.only(networks.numbers), vectors, self._learns_from(head, time))
            networks.finish_batch()

    def frozen(self, weight_set: int) -> int:
        """Return the number of a weight set's copy in the target network, or its own if there is none."""
        if self.has_target_network:
            return weight_set + self.weight_sets
        return weight_set

    def _learns_from(self, head: int, time: int) -> bool:
        return not self.is_masked or self.window[time].mask[head]

    def _rows_of(self, head: int) -> "ValueRows":
        """The values of the head's weight set that learns next. A coin picks one of Double Q's two."""
        if self.estimates.estimators == 1:
            return ValueRows(self, weight_set=head, other=head)
        coin = int(self.rng.random() < 0.5)
        return ValueRows(self, weight_set=2 * head + coin, other=2 * head + 1 - coin)

    def _transition(self, time: int, rows: "ValueRows") -> tuple[Numbers, dict[str, Vector]]:
        step = self.window[time]
        result = self.target(Steps(self.window, time, rows))
        assert isinstance(result, ActionReturn)
        last = time + result.steps - 1
        bootstraps = result.discount > 0 and self.window[last].next_state != END
        next_state = self.window[last].next_state if bootstraps else step.state
        discount = result.discount * _goes_on(self.window[last])
        x = OneAction(step.state, step.action)

        # Where only the greatest value counts, no action has to be picked, and no tie has to be broken.
        if not self.has_x_next and _takes_greatest_next(result, rows, last):
            reward = result.reward + discount * rows.greatest_next(last)
            return self._numbers(step, reward, 0.0, next_state), {"x": x}

        x_next = result.bootstrap(next_state, float(bootstraps), self.ties.of(rows.weight_set))
        if self.target.is_users and result.values is None and self.estimates.facts.available is not None:
            self._refuse_absent_actions(x_next)
        if result.values is None and not self.has_target_network:
            if self.has_x_next:
                return self._numbers(step, result.reward, discount, next_state), {"x": x, "x_next": x_next}
            reward = result.reward + discount * self.estimates.value(rows.weight_set, x_next)
            return self._numbers(step, reward, 0.0, next_state), {"x": x}

        if self.refuses_targets_values:
            raise InputError(
                "The target gives `values`, which reach the learner as a part of t.reward. But this learner reads "
                "t.reward, t.gamma_next or t.x_next outside its TD error. Use learner=td, or leave `values` out."
            )

        # A learner has only its own weights, so a value that other weights give has to be part of the reward.
        borrowed = rows.q_next(last) if result.values is None else result.values
        reward = plus_value(result.reward, discount, x_next, borrowed)
        if not self.keeps_x_next:
            return self._numbers(step, reward, 0.0, next_state), {"x": x}

        # This learner needs x', and so will add its own value of x'. Take that out in advance.
        own = self.estimates.of_weight_set(rows.weight_set, next_state)
        reward = plus_value(reward, -discount, x_next, own)
        return self._numbers(step, reward, discount, next_state), {"x": x, "x_next": x_next}

    def _refuse_absent_actions(self, x_next: Vector) -> None:
        # If each absent action is worth 1 and all others 0, the value of x' is the probability of an absent one.
        values = np.where(self.estimates.allowed(x_next.state), 0.0, 1.0)
        probability_of_absent = plus_value(0.0, 1.0, x_next, values)
        if probability_of_absent > SUM_TOLERANCE:
            raise InputError(
                f"target={self.target.name} bootstraps from an action that the state lacks. "
                "Such an action has the value -1e300 in q_next, and must get no probability."
            )

    def _numbers(self, step: Step, reward: float, discount: float, next_state: int) -> Numbers:
        return Numbers(
            reward=reward,
            gamma=step.gamma,
            gamma_next=discount,
            rho=1.0,  # Q(s, a) is about the action that was taken, so it needs no correction
            pi=step.pi,
            mu=step.mu,
            rho_in=step.pi / step.mu,
            pi_in=step.pi,
            interest=self.world.interest_in(step.state),
            interest_next=self.world.interest_in(next_state),
        )


def _goes_on(step: Step) -> float:
    """0 after a termination, and otherwise 1. It takes no branch, since in replay the CPU could not predict one."""
    return min(1.0, float(step.next_state - END))


def _takes_greatest_next(result: ActionReturn, rows: "ValueRows", time: int) -> bool:
    """Whether a return bootstraps from the greatest of a step's `q_next`, as Q-learning's does."""
    if result.values is not None or not isinstance(result.action, Greedy):
        return False
    picked_by = result.action.values
    q_next = rows.q_next(time)
    # With < and >, unlike ==, the compiler sees that a vector equals itself, and then no test is left to run.
    return not ((picked_by < q_next).any() or (picked_by > q_next).any())


class ValueRows(NamedTuple):
    """What a target reads of one weight set's values, by the time of a step. After a termination they are 0."""

    method: ActionValues
    weight_set: int  # the one that learns
    other: int  # the other of Double Q's two

    @property
    def actions(self) -> int:
        """The number of actions."""
        return self.method.estimates.actions

    def q(self, time: int) -> Array:
        """Return the values of a step's state."""
        return self._in_state(time, self.weight_set)

    def q_frozen(self, time: int) -> Array:
        """Return the target network's values of a step's state."""
        return self._in_state(time, self.method.frozen(self.weight_set))

    def q_next_online(self, time: int) -> Array:
        """Return the values of a step's next state, from the weights that learn."""
        return self._in_next_state(time, self.weight_set)

    def q_next(self, time: int) -> Array:
        """Return the target network's values of a step's next state. But Double Q picks by the weights that learn."""
        return self._in_next_state(time, self._picking_set)

    def greatest_next(self, time: int) -> float:
        """Return the greatest of `q_next`. After a termination it is not 0, which is left to the discount."""
        return self._after(time, self._picking_set).max()

    def q_other(self, time: int) -> Array:
        """Return the other estimator's values of a step's next state."""
        return self._in_next_state(time, self.method.frozen(self.other))

    def pi_next(self, time: int) -> Array:
        """Return the target policy's probabilities in a step's next state."""
        state = self.method.window[time].next_state
        if state == END:
            return np.zeros(self.actions)
        return self.method.target_policy(self.q_next(time), state)

    @property
    def _picking_set(self) -> int:
        if self.method.estimates.estimators > 1:
            return self.weight_set
        return self.method.frozen(self.weight_set)

    def _in_state(self, time: int, weight_set: int) -> Array:
        return self._values(weight_set, self.method.window[time].state)

    def _in_next_state(self, time: int, weight_set: int) -> Array:
        return _goes_on(self.method.window[time]) * self._after(time, weight_set)

    def _after(self, time: int, weight_set: int) -> Array:
        """After a termination, the step's own state stands in for the next one."""
        step = self.method.window[time]
        state = int(np.where(step.next_state == END, step.state, step.next_state))
        return self._values(weight_set, state)

    def _values(self, weight_set: int, state: int) -> Array:
        if self.method.guards_targets_values:
            return self.method.estimates.of_weight_set(weight_set, state)
        return self.method.estimates.unguarded(weight_set, state)
