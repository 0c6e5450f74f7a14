"""Samples for a simulator's functions: the states of a short walk with random actions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from rlrun.compiler.origin import is_users
from rlrun.tasks.simulator import Equations, Simulator
from rlrun.training.crosscheck.compare import SAMPLES, Arguments, compare_compiled
from rlrun.values import Array

Policy = Callable[[Array], Array]  # from an observation to the actions' probabilities


def check_simulator(simulator: Simulator, policies: Sequence[Policy | None] = ()) -> None:
    """Refuse a user's simulator, or a policy for it, that does something else when it is compiled."""
    if simulator.holds_gil:  # it is stepped in Python anyway
        return
    with simulator.open(np.random.default_rng(0)) as dynamics:
        if not isinstance(dynamics, Equations):
            return
        if is_users(dynamics.start):
            compare_compiled(dynamics.start, _start, [(dynamics,)] * SAMPLES)
        if is_users(dynamics.move):
            compare_compiled(dynamics.move, _move, _walk(simulator, dynamics))
        for policy in policies:
            if policy is not None and is_users(policy):
                compare_compiled(policy, _ask, _policy_samples(simulator, dynamics, policy))


def _start(dynamics: Equations) -> None:
    dynamics.reset()


def _move(out: Array, dynamics: Equations, action: int | Array) -> None:
    reward, terminated, _ = dynamics.step(action)
    out[0] = reward
    out[1] = terminated


def _ask(out: Array, dynamics: Equations, policy: Policy) -> None:
    out[:] = policy(dynamics.observation)


def _walk(simulator: Simulator, dynamics: Equations) -> Iterator[tuple[Array, Equations, int | Array]]:
    """The arguments of `_move` for each step. Whoever calls it on them takes that step."""
    rng = np.random.default_rng(1)
    dynamics.reset()
    for _ in range(SAMPLES):
        out = np.zeros(2)
        yield out, dynamics, simulator.random_action(rng)
        terminated = out[1]
        if terminated:
            dynamics.reset()


def _policy_samples(simulator: Simulator, dynamics: Equations, policy: Policy) -> Iterator[Arguments]:
    """The arguments of `_ask` in each state of a walk."""
    for step in _walk(simulator, dynamics):
        yield np.zeros(len(simulator.actions)), dynamics, policy
        with suppress(Exception):  # the policies may never take this action here
            _move(*step)
