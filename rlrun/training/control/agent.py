"""An agent in one run: it acts, and learns from each step once its window has closed."""

from typing import Any

import numpy as np

from rlrun.compiler import Constant
from rlrun.experience.step import Step
from rlrun.experience.window import Window
from rlrun.exploration.behavior import Behavior
from rlrun.training.control.config import AgentConfig
from rlrun.training.control.estimates import Estimates
from rlrun.values import END, Array


class Agent:
    """`method` is what differs between action values and actors: `choose`, `learn` and `learn_batch`."""

    masked_heads: Constant[int]
    times: Constant[Array]  # of a batch's steps

    def __init__(
        self, config: AgentConfig, estimates: Estimates, behavior: Behavior, window: Window, method: Any
    ) -> None:
        self.estimates, self.behavior, self.window, self.method = estimates, behavior, window, method
        self.rng, self.head = behavior.rng, 0
        self.masked_heads, self.mask_probability = config.masked_heads, float(config.exploration.mask_probability)
        self.chooses_ahead = "next_action" in config.target.reads
        options = config.options
        self.warmup, self.capacity = options.warmup, options.replay_capacity
        self.replay, self.target_period = options.replay or None, options.target_period or None
        self.train_every, self.only_replays = options.train_every, bool(options.replay and options.batch)
        self.is_batched, self.times, self.gathered = config.batch > 1, np.zeros(config.batch, int), 0
        self.has_learned = False

    def start_episode(self) -> None:
        if self.estimates.heads > 1:
            self.head = int(self.rng.random() * self.estimates.heads)

    def act(self, state: int) -> Step:
        if self.behavior.first or not self.chooses_ahead:
            self._choose(state)
        return self.window.coming

    def _choose(self, state: int) -> None:
        self.window.coming.state = state
        self.method.choose(self.window.coming, self.head)

    def learn_from(self, step: Step) -> None:
        for head in range(self.masked_heads) if self.masked_heads else ():
            step.mask[head] = self.rng.random() < self.mask_probability
        closed = self.window.add()
        self.behavior.observe(step)
        self.behavior.steps = trained = max(0, self.window.count - self.warmup)
        if self.chooses_ahead and step.next_state != END:
            self._choose(step.next_state)
            step.next_action = self.window.coming.action
        if trained == 0:
            return
        for time in () if self.only_replays else closed:
            self._learn(time)
        if self.replay is not None and self.window.closed and self._replays_at(trained):
            for _ in range(self.replay * len(self.times)):
                self._learn(self.window.sample(self.capacity, self.rng))
        if self.target_period is not None and trained % self.target_period == 0:
            self.estimates.approximator.copy_to_targets()

    def _replays_at(self, steps: int) -> bool:
        return self.train_every is None or steps % self.train_every == 0

    def _learn(self, time: int) -> None:
        """At once, or when its batch is full."""
        if not self.is_batched:
            self.method.learn(time)
            self.has_learned = True
            return
        step, last = self.window[time], self.window[time + self.window.length(time) - 1]
        next_state = step.state if last.next_state == END else last.next_state
        self.estimates.approximator.expect(self.gathered, step.state, next_state)
        self.times[self.gathered] = time
        self.gathered += 1
        if self.gathered == len(self.times):
            self.method.learn_batch(self.times)
            self.has_learned = True
            self.gathered = 0

    def end_episode(self) -> None:
        self.behavior.end_episode(counts=self.behavior.steps > 0)
