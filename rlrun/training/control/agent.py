"""An agent in one run: it acts, and learns from each step once its window has closed."""

import numpy as np

from rlrun.compiler import Constant, prefetch
from rlrun.experience.step import Step
from rlrun.experience.window import Window
from rlrun.exploration.behavior import Behavior
from rlrun.training.control.action_values import ActionValues
from rlrun.training.control.actor import GaussianActor, SoftmaxActor
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.estimates import Estimates
from rlrun.training.reward_scale import RewardScale
from rlrun.values import END, Array

# What differs between action values and actors. Each has `choose`, `learn` and `learn_batch`.
Method = ActionValues | SoftmaxActor | GaussianActor


class Agent:
    """Decides when to act, to learn, to replay and to copy to the target network. Its `method` says how."""

    masked_heads: Constant[int]
    batch_times: Constant[Array]

    def __init__(
        self, config: AgentConfig, estimates: Estimates, behavior: Behavior, window: Window, method: Method
    ) -> None:
        self.estimates = estimates
        self.behavior = behavior
        self.window = window
        self.method = method
        self.rng = behavior.rng

        # Each flag, and each None, is fixed in the compiled code, so what is turned off costs nothing.
        options = config.options
        self.warmup = options.warmup
        self.chooses_ahead = "next_action" in config.target.reads  # as Sarsa must
        self.masked_heads = config.masked_heads
        self.mask_probability = float(config.exploration.mask_probability)
        self.replays = options.replay > 0
        self.only_replays = config.only_replays
        self.replay_capacity = options.replay_capacity
        self.train_every = options.train_every
        self.has_target_network = config.has_target_network
        self.target_period = options.target_period
        self.is_batched = config.batch > 1
        self.reward_scale = RewardScale() if options.scale_rewards else None

        self.head = 0  # the one that acts in this episode
        self.batch_times = np.zeros(config.batch, int)  # of the steps in the next batch
        self.batch_count = 0  # how many of those are filled in
        self.replayed_times = np.zeros(options.replay * config.batch, int)
        self.has_learned = False

    @property
    def value_unit(self) -> float:
        """What a learned value of 1 is worth in the units of the task, whose rewards may have been scaled."""
        if self.reward_scale is None:
            return 1.0
        return self.reward_scale.sd

    def values(self, state: int) -> Array:
        """Return a state's action values in the task's units, averaged over the heads and their estimators."""
        return self.estimates.mean(state) * self.value_unit

    def start_episode(self) -> None:
        """Draw the head that acts in the coming episode."""
        if self.estimates.heads > 1:
            self.head = int(self.rng.random() * self.estimates.heads)

    def act(self, state: int) -> Step:
        """Return the coming step, with its state and its action filled in."""
        is_chosen = self.chooses_ahead and not self.behavior.first
        if not is_chosen:
            self._choose(state)
        return self.window.coming

    def learn_from(self, step: Step) -> None:
        """Take in a step that the environment has completed, and learn whatever is due."""
        if self.masked_heads > 0:
            self._draw_mask(step)
        closed = self.window.add()
        self.behavior.observe(step)
        if self.behavior.gives_bonus:
            step.reward += self.behavior.bonus(step)
        if self.reward_scale is not None:
            step.reward = self.reward_scale.scaled(step.reward, step.gamma)
        steps_after_warmup = max(0, self.window.count - self.warmup)
        self.behavior.steps = steps_after_warmup
        if self.chooses_ahead and step.next_state != END:
            self._choose(step.next_state)
            step.next_action = self.window.coming.action
        if steps_after_warmup == 0:
            return

        if not self.only_replays:
            for time in closed:
                self._learn(time)
        if self.replays and self.window.closed > 0 and self._replays_at(steps_after_warmup):
            self._replay()
        if self.has_target_network and steps_after_warmup % self.target_period == 0:
            self.estimates.approximator.copy_to_targets()

    def end_episode(self) -> None:
        """Tell the exploration that an episode has ended."""
        self.behavior.end_episode(counts=self.behavior.steps > 0)

    def _choose(self, state: int) -> None:
        self.window.coming.state = state
        self.method.choose(self.window.coming, self.head)

    def _draw_mask(self, step: Step) -> None:
        for head in range(self.masked_heads):
            step.mask[head] = self.rng.random() < self.mask_probability

    def _replays_at(self, steps: int) -> bool:
        return self.train_every is None or steps % self.train_every == 0

    def _replay(self) -> None:
        """Old steps are seldom in a fast cache. So all are drawn first, and the CPU fetches them together."""
        for index in range(len(self.replayed_times)):
            time = self.window.sample(self.replay_capacity, self.rng)
            prefetch(self.window[time])
            self.replayed_times[index] = time
        for time in self.replayed_times:
            self._learn(time)

    def _learn(self, time: int) -> None:
        """Learn from a closed step at once, or when its batch is full."""
        if not self.is_batched:
            self.method.learn(time)
            self.has_learned = True
            return
        self.batch_times[self.batch_count] = time
        self.batch_count += 1
        if self.batch_count == len(self.batch_times):
            self._expect_batch()
            self.method.learn_batch(self.batch_times)
            self.has_learned = True
            self.batch_count = 0

    def _expect_batch(self) -> None:
        """The networks are told which states to expect, so that they can work out all their values together.

        Replayed steps are seldom in a fast cache. In this short loop, the CPU fetches them all at once.
        """
        for row, time in enumerate(self.batch_times):
            step = self.window[time]
            last = self.window[time + self.window.length(time) - 1]
            next_state = step.state if last.next_state == END else last.next_state
            self.estimates.networks.expect(row, step.state, next_state)
