"""The checks on what a Gymnasium environment's `reset` and `step` return, which can be anything.

`id` is the environment's, for messages.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.spaces import read_action_mask
from rlrun.values import Array, shown


def read_reset(returned: object, id: str) -> object:
    """The observation that `reset` returned."""
    if isinstance(returned, tuple | list) and len(returned) == 2:
        observation, info = returned
        if info is None or isinstance(info, Mapping):
            return observation
    raise InputError(f"{id}: reset must return an observation and an info dict, not {shown(returned)}.")


def read_step(returned: Any, id: str) -> tuple[object, float, bool, bool]:
    """From what `step` returned: the observation, the reward, and whether the episode is terminated or truncated."""
    try:
        observation, reward, terminated, truncated, _ = returned
        terminated = bool(terminated)
        truncated = bool(truncated)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{id}: step must return an observation, a reward, terminated (true or false), truncated (likewise) and "
            f"an info dict, not {shown(returned)}."
        ) from error
    try:
        number = reward if isinstance(reward, (float, int)) else np.asarray(reward).item()
        is_finite = math.isfinite(number)
    except (TypeError, ValueError):
        is_finite = False
    if not is_finite:
        raise InputError(f"{id} returned the reward {shown(reward)}, but a reward must be one finite number.")
    return observation, number, terminated, truncated


def read_allowed(returned: Any, actions: int, id: str) -> Array:
    """Which actions the mask allows, in what `reset` or `step` returned. Both have their info dict last."""
    info = returned[-1]
    if not isinstance(info, Mapping) or "action_mask" not in info:
        raise InputError(
            f'{id} returned the info {shown(info)}, but task.action_mask needs info["action_mask"] from each reset, '
            "and from each step that does not terminate the episode."
        )
    return read_action_mask(info["action_mask"], actions, f'The info["action_mask"] of {id}')
