"""Whether long episodes are good ones. That depends on what the task pays for."""

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.simulator import Simulator
from rlrun.training.control.setup import ModelWorld, SimulatedWorld
from rlrun.values import END, Array

_SAMPLED_STEPS = 500


def longer_is_better(world: ModelWorld | SimulatedWorld) -> bool | None:
    """None where the rewards do not say, as on FrozenLake, whose shortest episodes end in a hole."""
    if isinstance(world, ModelWorld):
        model = world.model
        can_happen = np.isin(model.state, world.reached)
        rewards, terminal = model.reward[can_happen], model.next_state[can_happen] == END
    else:
        try:
            rewards, terminal = _random_steps(world.simulator)
        except InputError:
            raise
        except Exception as error:  # a user's environment can raise anything
            raise InputError(f"The task fails under random actions, with {type(error).__name__}: {error}") from error
    on_the_way, at_the_end = rewards[~terminal], rewards[terminal]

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


def _random_steps(simulator: Simulator) -> tuple[Array, Array]:
    """The reward of each, and whether it was terminal."""
    rng = np.random.default_rng(0)
    rewards, terminal = np.zeros(_SAMPLED_STEPS), np.zeros(_SAMPLED_STEPS, bool)
    with simulator.global_state().numbers_kept(), simulator.open(rng) as dynamics:
        dynamics.reset()
        for index in range(_SAMPLED_STEPS):
            rewards[index], terminal[index], truncated = dynamics.step(simulator.random_action(rng))
            if terminal[index] or truncated:
                dynamics.reset()
    return rewards, terminal
