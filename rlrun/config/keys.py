"""The keys of a job that belong to no option."""

from typing import Annotated

from rlrun.config.limits import MAX_RUNS
from rlrun.job import RunOptions
from rlrun.modes import Mode
from rlrun.training.control.options import AgentOptions
from rlrun.values import Key, Range, keys_of

RUN_KEYS = keys_of(RunOptions) | {"runs": Key(Annotated[int, Range(1, MAX_RUNS)])}  # conf/config.yaml gives values
AGENT_KEYS = keys_of(AgentOptions, "agent.")


def common_keys(mode: Mode) -> dict[str, Key]:
    """Those that all jobs of one way of learning have."""
    if mode is Mode.PREDICTION:
        return RUN_KEYS | {"agent.scale_rewards": AGENT_KEYS["agent.scale_rewards"]}
    return RUN_KEYS | AGENT_KEYS
