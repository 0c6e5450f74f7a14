"""An agent in one run: it acts, and learns from each step once its window has closed."""

from typing import Any

from rlrun.compiler import Constant
from rlrun.control.config import AgentConfig
from rlrun.control.estimates import Estimates
from rlrun.experience.step import Step
from rlrun.experience.window import Window
from rlrun.exploration.behavior import Behavior
from rlrun.values import END


class Agent:
    """`method` is what differs between action values and actors. It has `choose(step, head)` and `learn(time)`."""

    masked_heads: Constant[int]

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
        for time in closed:
            self.method.learn(time)
        if self.replay is not None and self.window.closed:
            for _ in range(self.replay):
                self.method.learn(self.window.sample(self.capacity, self.rng))
        if self.target_period is not None and trained % self.target_period == 0:
            self.estimates.approximator.copy_to_targets()

    def end_episode(self) -> None:
        self.behavior.end_episode(counts=self.behavior.steps > 0)
