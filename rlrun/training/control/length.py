"""Whether long episodes are good ones. That depends on what the task pays for."""

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.simulator import Simulator
from rlrun.training.control.setup import AnyWorld, ModelWorld
from rlrun.values import END, Array

_SAMPLED_STEPS = 500


def longer_is_better(world: AnyWorld) -> bool | None:
    """Return whether a longer episode is a better one.

    It is None where the rewards do not say, as on FrozenLake, whose shortest episodes end in a hole.
    """
    rewards, is_terminal = _possible_steps(world)
    on_the_way = rewards[~is_terminal]
    at_the_end = rewards[is_terminal]
    if on_the_way.any():
        if (on_the_way > 0).all():
            return True
        if (on_the_way <= 0).all():
            return False
        return None
    # Only the last step pays.
    if (at_the_end > 0).all():
        return False
    if (at_the_end < 0).all():
        return True
    return None


def _possible_steps(world: AnyWorld) -> tuple[Array, Array]:
    """The reward of each step that can happen, and whether it is terminal. A simulator gives only a sample."""
    if isinstance(world, ModelWorld):
        model = world.model
        can_happen = np.isin(model.state, world.reached)
        return model.reward[can_happen], model.next_state[can_happen] == END
    try:
        return _random_steps(world.simulator)
    except InputError:
        raise
    except Exception as error:  # a user's environment can raise anything
        raise InputError(f"The task fails under random actions, with {type(error).__name__}: {error}") from error


def _random_steps(simulator: Simulator) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    rewards = np.zeros(_SAMPLED_STEPS)
    is_terminal = np.zeros(_SAMPLED_STEPS, bool)
    with simulator.global_state().numbers_kept(), simulator.open(rng) as dynamics:
        dynamics.reset()
        for index in range(_SAMPLED_STEPS):
            reward, terminated, truncated = dynamics.step(simulator.random_action(rng, dynamics.allowed))
            rewards[index] = reward
            is_terminal[index] = terminated
            if terminated or truncated:
                dynamics.reset()
    return rewards, is_terminal
