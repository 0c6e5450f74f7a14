"""The keys under `agent`."""

from dataclasses import dataclass
from typing import Annotated

from rlrun.values import Count, Probability, Range, Whole


@dataclass(frozen=True)
class AgentOptions:
    """How an agent starts, replays and is evaluated. Each field is a key, such as `agent.replay`."""

    replay: Annotated[int, Range(0, 10_000)] = 0  # updates from replay after each step
    batch: Annotated[int, Range(1, 10_000)] | None = None  # transitions in one update, with none from the step itself
    train_every: Count | None = None  # steps between those that replay; 1 by default
    replay_capacity: Annotated[int, Range(1, 10**7)] = 100_000  # the latest steps that replay draws from
    target_period: Whole = 0  # steps between copies to the target network; 0 for none
    warmup: Whole = 0  # steps before learning and the schedules start
    scale_rewards: bool | None = None  # divide rewards by the running sd of their discounted sum; off by default
    initial_value: float = 0.0  # of every action, or of every state for an actor's critic
    initial_policy: list[Probability] | None = None  # a discrete actor's; uniform by default
    evaluate_every: Count | None = None  # episodes or steps, as the run counts; by default a run is evaluated 20 times
    evaluation_episodes: Annotated[int, Range(1, 10**6)] = 1
    evaluation_steps: Count | None = None  # by default the cap of a training episode
